package config

import (
	"reflect"
	"testing"
	"time"

	"example.com/mm/internal/testing/testkit"
)

func TestTriggers(t *testing.T) {
	load := func(text string) (Worker, error) {
		return LoadWorker(loadEnv(t, vars{}, testkit.Files{"worker.yaml": text}), "")
	}
	want := Triggers{Label: "Ask mm", Profiles: map[string]string{"mm: Small": "mini"}, Poll: []string{"acme/api"}, Interval: time.Minute, DailyCap: 20, Pool: "gpu", Upkeep: true}
	for name, text := range saved(t, "triggers:\n  label: ' Ask mm'\n  profiles: {'mm: Small': Mini}\n  poll: [acme/api]\n  pool: GPU\n") {
		if w, err := load(text); err != nil || !reflect.DeepEqual(w.Triggers, want) {
			t.Errorf("%s: got %+v, %v", name, w.Triggers, err)
		}
	}
	for line, mend := range map[string]string{
		"label: a, b": "no comma", "interval: 10ms": "at least 1s", "dailyCap: 0": "from 1", "pool: a b": "letters", "profiles: {small: tiny}": "gemma-coder", "lable: mm": "label",
	} {
		_, err := load("triggers:\n  " + line)
		refused(t, line, err, "line 2", mend)
	}
}
