package supervisor

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	watchInterval = 100 * time.Millisecond
	// tagLimit is a resource limit that Linux keeps, and passes on through fork,
	// exec and setsid, but has long stopped enforcing. Its value tells which
	// command a process came from, even after its parents have gone.
	tagLimit = unix.RLIMIT_LOCKS
)

// MachineMemoryMB returns the size of the machine's memory, or 0 if that is unknown.
func MachineMemoryMB() int {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return 0
	}
	return int(uint64(info.Totalram) * uint64(info.Unit) >> 20) //nolint:unconvert // Totalram has 32 bits on some machines
}

// ownsNamespace reports whether every other process in sight belongs to the box.
func ownsNamespace() bool { return os.Getpid() == 1 }

func protectSupervisor() error {
	// When the machine runs out of memory, the kernel should pick the box, not
	// the worker. Best effort: Landlock keeps /proc read-only, so it is set earlier there.
	VolunteerForOOMKiller()
	return errors.Join(
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), // no ptrace, no /proc/1/mem or /proc/1/fd
		unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0),
		unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}), // a core file would land in the checkout
	)
}

// VolunteerForOOMKiller has the kernel pick this process and its descendants before the worker.
func VolunteerForOOMKiller() {
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
}

// leaveKeyring gives this thread an empty session keyring, since the worker's may
// hold a login's tickets. Where the call is forbidden, commands cannot read keys either.
func leaveKeyring() {
	_, _ = unix.KeyctlInt(unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0, 0, 0)
}

// tagChildren is best effort: without a tag, a command is still known by its session.
func tagChildren(tag uint64) {
	var limit unix.Rlimit
	if unix.Getrlimit(tagLimit, &limit) == nil {
		limit.Cur = tag
		_ = unix.Setrlimit(tagLimit, &limit)
	}
}

// tagOf returns 0 for a process that is gone.
func tagOf(pid int) uint64 {
	var limit unix.Rlimit
	if unix.Prlimit(pid, tagLimit, nil, &limit) != nil {
		return 0
	}
	return limit.Cur
}

// started gives the kernel a ceiling to hold between two looks of the watch. It
// counts threads, hence the room; and only in a namespace does it count the box alone.
func (s *supervisor) started(c *child) {
	if ownsNamespace() {
		tasks := uint64(max(4*s.config.Processes, 4096))
		_ = unix.Prlimit(c.pid, unix.RLIMIT_NPROC, &unix.Rlimit{Cur: tasks, Max: tasks}, nil) // gone, or lower already
	}
}

type process struct {
	pid, parent, session int
	zombie               bool
}

func listPIDs() []int {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1) // what was read is still of use
	var pids []int
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// parseStat reads /proc/PID/stat, whose second field is a name that may hold anything.
func parseStat(pid int, stat []byte) (process, bool) {
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	const state, parent, session, threads = 0, 1, 3, 17
	if len(fields) <= threads {
		return process{}, false
	}
	p := process{pid: pid, zombie: fields[state] == "Z" && fields[threads] == "1"}
	var err1, err2 error
	p.parent, err1 = strconv.Atoi(fields[parent])
	p.session, err2 = strconv.Atoi(fields[session])
	return p, err1 == nil && err2 == nil
}

// descendants lists the box's living processes. Orphans are among them, since the supervisor adopts them.
func descendants() []process {
	children := map[int][]process{}
	for _, pid := range listPIDs() {
		stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat") // empty if it has gone
		if p, ok := parseStat(pid, stat); ok {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	found := children[os.Getpid()]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
		delete(children, found[i].pid)
	}
	return slices.DeleteFunc(found, func(p process) bool { return p.zombie })
}

// killWhere kills until none is left, since a process may fork while it is being listed.
func killWhere(match func(process) bool) {
	for deadline := time.Now().Add(KillTimeout / 2); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		found := false
		for _, p := range descendants() {
			if match(p) {
				found = true
				// Each command has a session of its own, so the group is the box's too.
				if group, err := unix.Getpgid(p.pid); err == nil && group == p.session && group != os.Getpid() && group > 1 {
					_ = unix.Kill(-group, unix.SIGKILL)
				}
				_ = unix.Kill(p.pid, unix.SIGKILL)
			}
		}
		if !found {
			return
		}
	}
}

func killCommand(c *child) {
	killWhere(func(p process) bool { return p.session == c.pid || tagOf(p.pid) == c.tag })
}

func (s *supervisor) killAll() {
	if ownsNamespace() {
		_ = unix.Kill(-1, unix.SIGKILL) // in one step, which no fork bomb outruns
		return
	}
	killWhere(func(process) bool { return true })
}

// watch holds the box to its bounds. It polls, because an ordinary user seldom
// has a cgroup to give, and limits on address space break Go, Node and the race detector.
func (s *supervisor) watch() {
	for {
		began := time.Now()
		s.enforceBounds()
		// Outside a namespace a look covers the whole machine; keep that cheap.
		time.Sleep(min(max(watchInterval, 20*time.Since(began)), 5*watchInterval))
	}
}

func (s *supervisor) enforceBounds() {
	// Under a fork bomb there is little time to be had, so count before reading anything.
	crowded := ownsNamespace() && len(listPIDs())-1 > s.config.Processes
	var all []process
	if !crowded {
		all = descendants()
	}
	if crowded || len(all) > s.config.Processes {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.report(fmt.Sprintf("The sandbox's limit of %d processes was passed, so all of them were killed.", s.config.Processes),
			func(*child) bool { return true })
		s.killAll()
		return
	}
	var total, most int64
	var largest int
	for _, p := range all {
		size := memoryOf(p.pid)
		total += size
		if size > most {
			most, largest = size, p.pid
		}
	}
	if total>>20 > int64(s.config.MemoryMB) {
		tag := tagOf(largest)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.report(fmt.Sprintf("The sandbox's limit of %d MB of memory was passed, so the command that used most was killed.", s.config.MemoryMB),
			func(c *child) bool { return c.tag == tag })
		killWhere(func(p process) bool { return p.pid == largest || tagOf(p.pid) == tag })
	}
}

// report tells the commands that a bound hits or, if they have all returned, the next one.
func (s *supervisor) report(sentence string, hit func(*child) bool) {
	told := false
	for _, c := range s.running {
		if hit(c) {
			c.limit, told = sentence, true
		}
	}
	if !told {
		s.news = "In the background: " + sentence
	}
}

// memoryOf returns the bytes that a process holds and the kernel cannot drop.
func memoryOf(pid int) int64 {
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status") // empty if it has gone
	var total int64
	for line := range strings.Lines(string(status)) {
		switch name, value, _ := strings.Cut(line, ":"); name {
		case "RssAnon", "RssShmem", "VmSwap":
			kB, _ := strconv.ParseInt(strings.Trim(value, " \tkB\n"), 10, 64)
			total += kB << 10
		}
	}
	return total
}
