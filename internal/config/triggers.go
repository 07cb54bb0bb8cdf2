package config

import (
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/mm/queue"
)

// Triggers say which labels and comments start jobs. docs/issues.md has each key.
type Triggers struct {
	// Label starts a job when it is put on an issue.
	Label string `yaml:"label"`
	// Profiles are by the label that chooses them.
	Profiles map[string]string `yaml:"profiles"`
	// Poll are the repositories that are asked for news, once in each Interval.
	Poll     []string      `yaml:"poll"`
	Interval time.Duration `yaml:"interval"`
	// DailyCap is the most jobs that one repository may start in any 24 hours.
	DailyCap int    `yaml:"dailyCap"`
	Pool     string `yaml:"pool"`
	// Upkeep makes the worker look after mm's open pull requests, a few in each Interval.
	Upkeep bool `yaml:"upkeep"`
}

var defaultTriggers = Triggers{Label: "mm", Interval: time.Minute, DailyCap: 20, Upkeep: true}

func (t *Triggers) rules() []rule {
	t.Label, t.Pool = strings.TrimSpace(t.Label), fold(t.Pool)
	rules := []rule{
		// The forges take a list of labels as one text with commas.
		{"triggers.label", t.Label != "" && !strings.Contains(t.Label, ","), "the name of one label, with no comma"},
		{"triggers.interval", t.Interval >= time.Second, "at least 1s"},
		{"triggers.dailyCap", t.DailyCap > 0 && t.DailyCap <= 5000, "from 1 to 5000"},
		{"triggers.pool", t.Pool == "" || queue.CheckPool(t.Pool) == nil, "a name of up to 32 letters, digits and hyphens"},
	}
	for _, label := range slices.Sorted(maps.Keys(t.Profiles)) {
		t.Profiles[label] = fold(t.Profiles[label])
		rules = append(rules, rule{"triggers.profiles." + label, slices.Contains(ProfileNames(), t.Profiles[label]), oneOf(ProfileNames())})
	}
	return rules
}
