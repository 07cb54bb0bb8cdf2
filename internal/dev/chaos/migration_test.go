//go:build linux

package chaos

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/mm/internal/testing/testkit"
	"example.com/mm/queue"
)

const (
	migrationWorkers = 4
	// fewParts is just enough for each kill to come round.
	fewParts = 12
)

// act is what a worker is about to do: a request, or else a message to NATS.
type act struct {
	at      moment
	subject string
	payload []byte
	// record is set if the message stores a job's record, and previous is the last one that the same worker stored.
	record, previous storedJob
}

// storedJob is as much of a record as tells how far a job has got.
type storedJob struct {
	Job   queue.Job
	Parts struct{ Round int }
	Seal  string
}

func (s storedJob) isEndedPart() bool { return s.Job.Spec.Part != nil && s.Job.State.Ended() }

// kill ends the worker at the nth act that it picks out. A request is served first, and a message is lost.
type kill struct {
	when string
	nth  int
	// recurs makes that every nth act.
	recurs bool
	picks  func(act) bool
}

const atTheModel = "before it gets the model's reply"

var kills = []kill{
	{"with half of the parts queued", 1, false, func(a act) bool {
		return a.record.Job.Spec.Part != nil && a.record.Job.Spec.Part.Index == *parts/2
	}},
	{"between storing a part and its message", 1, false, func(a act) bool { return strings.HasPrefix(a.subject, "mm.queue.default.low.") }},
	{atTheModel, 37, true, func(a act) bool { return a.at == asking }},
	{"as it stores a part's end", 9, true, func(a act) bool { return a.record.isEndedPart() }},
	{"before it tells the whole of a part's end", 11, true, func(a act) bool { return a.previous.isEndedPart() && a.record.Parts.Round > 0 }},
	{"in its search for the part that clashes", 2, false, func(a act) bool {
		return strings.HasPrefix(a.subject, "mm.log.") && bytes.Contains(a.payload, []byte(`"joined `))
	}},
	{"as it queues that part again", 1, false, func(a act) bool { return a.record.Parts.Round == 2 }},
	{"as it seals the joined commits", 1, false, func(a act) bool { return a.record.Seal != "" }},
	{"after the push", 1, false, func(a act) bool { return a.at == pushing }},
	{"after the pull request", 1, false, func(a act) bool { return a.at == opening }},
	{"after the retry's push", 1, false, func(a act) bool { return a.at == pushing && a.previous.Job.RetryOf != "" }},
}

// migration is one job of many parts, on workers that are killed at each stage of it.
type migration struct {
	*fleet

	state        sync.Mutex
	last         map[*process]storedJob
	picked, done map[string]int // by the kill's when
}

func TestAMigrationInParts(t *testing.T) {
	if *parts < fewParts {
		t.Fatalf("give -parts of at least %d", fewParts)
	} else if *parts == fewParts {
		t.Parallel() // a larger one keeps the machine busy by itself
	}
	m, began := startMigration(t), time.Now()
	kinds := slices.Repeat([]kind{plain}, *parts)
	kinds[0], kinds[*parts/2], kinds[*parts-1] = red, red, red
	kinds[*parts/4], kinds[*parts*3/4] = sitter, sitter
	whole := task{name: "task1"}.withParts(kinds...)
	testkit.Must(t, m.submit(&whole))
	first := m.holdToEnd(whole, whole.job)
	took, asked := time.Since(began), m.model.usage()

	whole = whole.mended()
	m.model.learn(whole)
	out, err := m.mm("retry", "--detach", "--json", whole.job)
	testkit.Must(t, err)
	var retry queue.Job
	testkit.Must(t, json.Unmarshal(out, &retry))
	all := m.holdToEnd(whole, retry.ID)

	m.state.Lock()
	defer m.state.Unlock()
	var text strings.Builder
	total, u := 0, m.model.usage()
	for _, k := range kills {
		fmt.Fprintf(&text, "%6d  killed %s\n", m.done[k.when], k.when)
		if total += m.done[k.when]; m.done[k.when] == 0 {
			t.Errorf("no worker was killed %s", k.when)
		}
	}
	fmt.Fprintf(&text, "%6d  commits after %s, with %d replies of the model\n", first, took.Round(time.Second), asked.replies)
	fmt.Fprintf(&text, "%6d  commits after the retry, with %d more replies\n", all, u.replies-asked.replies)
	t.Logf("%d parts, %d workers killed\n%s%6d  replies to a repeated request", *parts, total, &text, u.repeated)
}

func startMigration(t *testing.T) *migration {
	m := &migration{last: map[*process]storedJob{}, picked: map[string]int{}, done: map[string]int{}}
	// With one job on each worker, it is known what each kill costs.
	m.fleet = newFleet(t, setup{
		nodes: 1, repositories: []rules{{}}, concurrency: 1, lease: time.Second, drain: patience,
		worker: program(t, "mm-worker"), begun: func(string) {},
		intercept: func(c *call) {
			// A worker first tries the model with an empty request, which is refused.
			if reply := c.work(); reply.Code < http.StatusBadRequest && m.strikes(c.from, act{at: c.at}) {
				c.from.kill()
			} else {
				c.reply(reply)
			}
		},
	})
	var machines sync.WaitGroup
	for i := range migrationWorkers {
		machine := fmt.Sprint("worker-", i+1)
		natsURL := tap(t, m.nats.nodes[0].client, func(subject string, payload []byte) bool {
			return m.meet(m.workerOn(machine), act{subject: subject, payload: payload})
		}, func() {})
		machines.Go(func() { m.keepRunning(machine, natsURL) })
	}
	t.Cleanup(machines.Wait)
	return m
}

// meet kills a worker if a kill is due at its message, and reports whether it did.
func (m *migration) meet(from *process, a act) bool {
	if strings.HasPrefix(a.subject, "$KV.mm_jobs.") {
		_, body, _ := bytes.Cut(a.payload, []byte("\r\n\r\n")) // the headers come first
		_ = json.Unmarshal(body, &a.record)                    // what is no job's record leaves it empty
	}
	if !m.strikes(from, a) {
		return false
	}
	from.kill()
	return true
}

// strikes reports whether a worker is to be killed at an act.
func (m *migration) strikes(p *process, a act) bool {
	m.state.Lock()
	defer m.state.Unlock()
	if a.previous = m.last[p]; a.record.Job.ID != "" {
		m.last[p] = a.record
	}
	for _, k := range kills {
		if !k.picks(a) || m.done[k.when] > 0 && !k.recurs {
			continue
		}
		if m.picked[k.when]++; m.picked[k.when] >= k.nth && !p.struck.Swap(true) {
			m.picked[k.when] = 0
			m.done[k.when]++
			return true
		}
	}
	return false
}

// holdToEnd waits for the whole's job, or for its retry, and judges all that has been published. It returns the commits on the branch.
func (m *migration) holdToEnd(whole task, job string) (commits int) {
	t := m.t
	record := m.await(task{name: whole.name, job: job})
	m.awaitAcks()
	m.holdTo(m.judge([]task{whole}), []task{whole}, map[string]queue.Job{whole.job: record})

	m.state.Lock()
	lost := m.done[atTheModel]
	m.state.Unlock()
	if repeated := m.model.usage().repeated; repeated != lost {
		t.Errorf("%d requests to the model were repeated, and %d replies were lost with their workers", repeated, lost)
	}
	if t.Failed() {
		t.FailNow()
	}
	pull := m.repos[0].Pulls()[0]
	for _, part := range whole.parts {
		if part.kind == red && !strings.Contains(pull.Body, part.file()) {
			t.Errorf("the pull request does not say that %s was left out:\n%s", part.file(), pull.Body)
		}
	}
	if strings.Contains(pull.Body, "check.sh:") != whole.has(red) {
		t.Errorf("the pull request must name the check that failed just as long as a part is left out:\n%s", pull.Body)
	}
	return len(strings.Fields(testkit.Git(t, m.remotes[0].dir, "rev-list", "main.."+pull.Head)))
}
