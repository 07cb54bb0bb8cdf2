package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"example.com/mm/internal/sandbox/supervisor"
)

func landlockABI() int {
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0
	}
	return abi
}

// enterLandlock confines this thread and has it become the supervisor, which
// leaves no thread of the process with the old rights.
func enterLandlock(in io.Reader, encodedConfig string) error {
	var rules landlockRules
	if err := json.NewDecoder(in).Decode(&rules); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	runtime.LockOSThread()
	supervisor.VolunteerForOOMKiller()
	config, allowed := rules.compile()
	if err := errors.Join(restrictThread(config, allowed...), dropCapabilities()); err != nil {
		return fmt.Errorf("enter Landlock: %w", err)
	}
	return syscall.Exec(self, []string{self, roleConfined, encodedConfig}, nil)
}

func (r landlockRules) compile() (landlock.Config, []landlock.Rule) {
	config := landlock.Config{HandledAccessFS: landlock.V9.HandledAccessFS, Scoped: landlock.V9.Scoped}
	var rules []landlock.Rule
	for _, path := range r.Read {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			rules = append(rules, landlock.RODirs(path).WithResolveUnix())
		} else if err == nil {
			rules = append(rules, landlock.ROFiles(path))
		}
	}
	for _, path := range r.Write {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			rules = append(rules, landlock.RWDirs(path).WithRefer().WithResolveUnix())
		} else if err == nil {
			rules = append(rules, landlock.RWFiles(path).WithIoctlDev())
		}
	}
	if r.AnyPort {
		return config, rules
	}
	// Landlock knows ports but not addresses, and tests connect to any high port
	// on loopback. So it can close only the low ones: the web, ssh, mail.
	config.HandledAccessNet = ll.AccessNetConnectTCP
	for port := firstHighPort; port <= math.MaxUint16; port++ {
		rules = append(rules, landlock.ConnectTCP(uint16(port)))
	}
	return config, rules
}

// restrictThread applies as much of the config as this kernel knows.
func restrictThread(config landlock.Config, rules ...landlock.Rule) error {
	fd, flags, err := config.BestEffort().NewRulesetFD(rules...)
	if err != nil {
		return err
	}
	if fd < 0 {
		return errors.New("this kernel has no Landlock")
	}
	defer unix.Close(fd)
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	return ll.LandlockRestrictSelf(fd, flags)
}

// dropCapabilities lasts through exec even for root, since no_new_privs is set.
func dropCapabilities() error {
	var none [2]unix.CapUserData
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
}

// confineSignals puts this thread, and so every command, one layer below the
// supervisor: commands can signal each other, but not it.
func confineSignals() error {
	if landlockABI() < abiSignals {
		return nil
	}
	// Each layer forbids moving files between folders, unless it says otherwise.
	config := landlock.Config{HandledAccessFS: ll.AccessFSRefer, Scoped: ll.ScopeSignal}
	return restrictThread(config, landlock.PathAccess(ll.AccessFSRefer, "/"))
}
