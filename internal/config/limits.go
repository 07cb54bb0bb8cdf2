package config

import (
	"cmp"
	"time"
)

// Limits cap what any job config asks for. Zero means no cap.
type Limits struct {
	MaxTurns        int           `yaml:"maxTurns"`
	MaxTokens       int           `yaml:"maxTokens"`
	Timeout         time.Duration `yaml:"timeout"`
	MaxWait         time.Duration `yaml:"maxWait"`
	CommandTimeout  time.Duration `yaml:"commandTimeout"`
	ValidateTimeout time.Duration `yaml:"validateTimeout"`
	Repairs         int           `yaml:"repairs"`
	// Tries counts that of escalateTo too.
	Tries int `yaml:"tries"`
	// ChangeMB bounds the lines and files that one job adds, together.
	ChangeMB int `yaml:"changeMB"`
	// TranscriptMB bounds the log of one job.
	TranscriptMB int `yaml:"transcriptMB"`
	// Attempts bounds how often a job is started again after its worker died.
	Attempts int `yaml:"attempts"`
}

// Cap returns job with its budgets cut down to the limits.
func (l Limits) Cap(job Job) Job {
	job.MaxTurns = atMost(job.MaxTurns, l.MaxTurns)
	job.MaxTokens = atMost(cmp.Or(job.MaxTokens, l.MaxTokens), l.MaxTokens)
	job.Timeout = atMost(job.Timeout, l.Timeout)
	job.MaxWait = atMost(job.MaxWait, l.MaxWait)
	job.CommandTimeout = atMost(job.CommandTimeout, l.CommandTimeout)
	job.Validate.Timeout = atMost(job.Validate.Timeout, l.ValidateTimeout)
	job.Validate.Repairs = atMost(job.Validate.Repairs, l.Repairs)
	job.PullRequest.Repairs = atMost(job.PullRequest.Repairs, l.Repairs)
	if job.Tries = atMost(job.Tries, l.Tries); job.Tries == l.Tries {
		job.EscalateTo = ""
	}
	return job
}

func atMost[T int | time.Duration](value, limit T) T { return min(value, cmp.Or(limit, value)) }
