package config

import "example.com/mm/queue"

// Batch is one change to make in many repositories. It names no file, so it
// means the same to a worker on another machine, on a later night.
type Batch struct {
	Name string `json:"name"`
	// Repos are the repositories, each once. They are empty if there is an Org.
	Repos []BatchRepo `json:"repos,omitempty"`
	Org   *Org        `json:"org,omitempty"`
	// Job is what all the jobs have in common.
	Job    queue.Spec  `json:"job"`
	Limits BatchLimits `json:"limits"`
}

// Org picks repositories from an organisation.
type Org struct {
	// Name is a name on the first forge, or the organisation's address.
	Name     string `json:"name"`
	Topic    string `json:"topic,omitempty"`
	Language string `json:"language,omitempty"`
	// Pattern is over a repository's own name, in lower case, as path.Match reads it.
	Pattern  string `json:"pattern,omitempty"`
	Forks    bool   `json:"forks,omitempty"`
	Archived bool   `json:"archived,omitempty"`
}

// BatchLimits hold a batch back. Zero is no limit, but for Concurrency, which is never zero.
type BatchLimits struct {
	Concurrency int `json:"concurrency"`
	Canary      int `json:"canary,omitempty"`
	// FailureRate is the percentage of failures at which the batch stops.
	FailureRate float64 `json:"failure_rate,omitempty"`
	Tokens      int     `json:"tokens,omitempty"`
	OpenPulls   int     `json:"open_pulls,omitempty"`
}
