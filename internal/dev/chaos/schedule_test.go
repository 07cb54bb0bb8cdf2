//go:build linux

package chaos

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

// schedule is what a seed decides: the tasks, and at which request each fault is due.
// It counts requests and not seconds, so a slow machine meets the same faults as a fast one.
type schedule struct {
	tasks []task
	due   map[moment][]appointment // the earliest first
}

type appointment struct {
	request int // how many of its moment pass before it
	fault   int // its place in faults
	luck    uint64
}

// mix is dealt out again and again, so even a short storm has every kind.
var mix = []kind{
	plain, repair, push, red, plain, clash, plain, push, repair, conflict, retried, plain, push, divided, plain, plain,
	plain, divided, plain, plain,
}

// divisions are the parts of the divided tasks, which have them in turn.
var divisions = [][]kind{{lister, retried, lister}, {sitter, red, sitter, repair}}

func newSchedule(seed uint64, jobs int) schedule {
	random := rand.New(rand.NewPCG(seed, 0))
	s := schedule{due: map[moment][]appointment{}}
	// sure counts requests that must come, so that each fault gets its turn.
	sure := map[moment]int{}
	wholes := 0
	for i, place := range random.Perm(jobs) {
		t := task{name: fmt.Sprint("task", i+1), kind: mix[place%len(mix)], repo: i % stormRepos}
		if t.kind == divided {
			t = t.withParts(divisions[wholes%len(divisions)]...)
			wholes++
		}
		s.tasks = append(s.tasks, t)
		sure[asking] += (steps + 1) * max(1, len(t.parts))
		sure[fetching] += 4
		if t.publishes() {
			sure[pushing]++
		}
		if t.opensPull() {
			sure[reading]++
			sure[listing]++
			sure[opening]++
		}
	}
	for i, f := range faults {
		for range (f.rate*jobs + 99) / 100 {
			s.due[f.at] = append(s.due[f.at], appointment{random.IntN(max(1, sure[f.at]*9/10)), i, random.Uint64()})
		}
	}
	for _, due := range s.due {
		slices.SortStableFunc(due, func(a, b appointment) int { return cmp.Compare(a.request, b.request) })
	}
	return s
}

func TestTheSeedDecidesTheSchedule(t *testing.T) {
	if !reflect.DeepEqual(newSchedule(7, 100), newSchedule(7, 100)) {
		t.Error("one seed gave two schedules")
	}
	if a, b := newSchedule(7, 100), newSchedule(8, 100); reflect.DeepEqual(a.tasks, b.tasks) || reflect.DeepEqual(a.due, b.due) {
		t.Error("two seeds gave the same tasks, or the same faults")
	}
}
