package config

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"example.com/mm/agentloop"
	"example.com/mm/queue"
	"example.com/mm/tools"
)

// RepoFile is the job config that a repository keeps at its root.
const RepoFile = ".mm.yaml"

// Job is how one job is run. The doc tags are the comments of a printed profile.
type Job struct {
	Profile          string             `yaml:"profile" doc:"The built-in profile that the other keys are laid over."`
	Model            string             `yaml:"model,omitempty" doc:"The model that suits this profile. The worker's own choice wins."`
	Strategy         string             `yaml:"strategy" doc:"guided: the worker leads. agent: the model leads, with tools. auto: guided for a known failure, then the agent."`
	Tries            int                `yaml:"tries" doc:"Fresh starts from the base, until one is green."`
	EscalateTo       string             `yaml:"escalateTo,omitempty" doc:"The worker's model that has one more try when those of the job's own have failed."`
	Tools            []string           `yaml:"tools,flow" doc:"The tools that the model is offered."`
	ToolCalls        string             `yaml:"toolCalls" doc:"native, or text for a model without tool calling."`
	FetchContentTool bool               `yaml:"fetchContentTool" doc:"Offers fetch_url, for the hosts that the worker allows."`
	Sampling         agentloop.Sampling `yaml:"sampling,omitempty" doc:"Sent with each request. What is left out is up to the server."`
	EchoReasoning    bool               `yaml:"echoReasoning" doc:"Sends all the model's reasoning back, and not only what its server needs."`
	Context          Context            `yaml:"context"`
	MaxTurns         int                `yaml:"maxTurns" doc:"Replies of the model in one try, repairs included."`
	MaxTokens        int                `yaml:"maxTokens" doc:"Input and output tokens over the whole job, with all its tries and parts; 0 is no limit."`
	Timeout          time.Duration      `yaml:"timeout" doc:"The agent's active work. Waiting for a server or a person is free."`
	MaxWait          time.Duration      `yaml:"maxWait" doc:"How long to wait, in all, for a model, a forge or a remote that is busy or down, or for a worker that can take the job."`
	CommandTimeout   time.Duration      `yaml:"commandTimeout" doc:"For each bash call that names no timeout."`
	AgentsMd         AgentsMd           `yaml:"agentsMd,omitempty"`
	SkillsDir        string             `yaml:"skillsDir" doc:"The repository's skills, each in <name>/SKILL.md; empty for none."`
	Env              map[string]string  `yaml:"env,omitempty" doc:"For setup, commands and checks."`
	Setup            []string           `yaml:"setup,omitempty" doc:"Commands run before the agent, and again before the checks."`
	Validate         Validate           `yaml:"validate"`
	Transcript       string             `yaml:"transcript,omitempty" doc:"full, or summary to keep the transcript off the remote."`
	PullRequest      PullRequest        `yaml:"pullRequest"`
	SignOff          bool               `yaml:"signOff" doc:"Adds the committer's Signed-off-by to each commit."`
	Yolo             bool               `yaml:"yolo" doc:"Act without asking for approval. A queued job never asks."`
	SystemPrompt     string             `yaml:"systemPrompt" doc:"The skills' list and the rules file are added after it."`

	// MaxWaitSet tells a MaxWait that a config wrote out from the profile's.
	MaxWaitSet bool `yaml:"-"`
}

// Context says when the conversation is compacted.
type Context struct {
	Window    int `yaml:"window" doc:"In tokens; 0 takes the server's word, or else 32768."`
	Threshold int `yaml:"threshold" doc:"Compact at this percent of the window; 0 chooses from the window."`
}

// AgentsMd names the repository's rules file.
type AgentsMd struct {
	Path string `yaml:"path,omitempty" doc:"The repository's rules for agents."`
}

// PullRequest is a repository's house rules for pull requests.
type PullRequest struct {
	Labels    []string `yaml:"labels,flow" doc:"Put on each pull request."`
	Reviewers []string `yaml:"reviewers,flow" doc:"Asked for a review: users, or teams as org/team."`
	Draft     bool     `yaml:"draft" doc:"Makes even a green pull request a draft."`
	Template  bool     `yaml:"template" doc:"Ends the description with the repository's template."`
	Repairs   int      `yaml:"repairs" doc:"Times that a conflict, red checks or red CI go back to the model, for each commit of a person's or new request."`
	AutoMerge bool     `yaml:"autoMerge" doc:"Merges it once it is green on the current base, CI passes and the forge's rules are met."`
}

// Validate is what the gate asks of a change.
type Validate struct {
	// Checks is nil for the default checks, and empty for none.
	Checks       []string      `yaml:"checks,omitempty"`
	Require      []string      `yaml:"require,omitempty"`
	Timeout      time.Duration `yaml:"timeout" doc:"For setup and the checks."`
	Repairs      int           `yaml:"repairs" doc:"Times that a failure goes back to the model."`
	KnownFailing []string      `yaml:"knownFailing,flow" doc:"Tests whose failure is excused."`
	RequireTests bool          `yaml:"requireTests" doc:"A change to code must add or change a test."`
	Protect      []string      `yaml:"protect,flow" doc:"A change to one of these paths needs review."`
}

// The values of Job.Transcript and Job.ToolCalls that are not the default.
const (
	TranscriptSummary = "summary"
	ToolCallsText     = "text"
)

// The values of Job.Strategy.
const (
	StrategyAuto   = "auto"
	StrategyGuided = "guided"
	StrategyAgent  = "agent"
)

const (
	minWindow   = 1024
	windowSizes = "at least 1024 tokens, or 0"
)

// Layer is one job config as a person wrote it.
type Layer struct {
	// Name is how errors refer to it.
	Name string
	Text string
}

// Resolve lays configs over a profile, later ones winning. The profile is the
// one given, or else the last that a layer names, or else the default.
func Resolve(profile string, layers ...Layer) (Job, error) {
	// A first pass finds the profile, and any mistake.
	named, err := resolve(defaultProfile, layers)
	if err != nil {
		return Job{}, err
	}
	profile = fold(cmp.Or(profile, named.Profile))
	job, err := resolve(profile, layers)
	job.Profile = profile
	return job, err
}

func resolve(profile string, layers []Layer) (Job, error) {
	job, err := Profile(profile)
	if err != nil {
		return Job{}, err
	}
	for _, layer := range layers {
		if err := layer.over(&job); err != nil {
			return Job{}, err
		}
		job.MaxWaitSet = job.MaxWaitSet || queue.Spec{Config: layer.Text}.MaxWait() > 0
	}
	return job, nil
}

func (l Layer) over(job *Job) error {
	return document{name: l.Name, misplaced: workersAlone}.decode(l.Text, job)
}

func workersAlone(key string) string {
	if spelling(reflect.TypeFor[Worker](), key) != "" || slices.Contains([]string{"url", "baseurl", "base_url", "endpoint", "apikey", "api_key", "network"}, fold(key)) {
		return fmt.Sprintf("unknown key %q: only the worker's own config and environment can set that", key)
	}
	return ""
}

// fold makes a word from a fixed set comparable, however it was typed.
func fold(word string) string { return strings.ToLower(strings.TrimSpace(word)) }

func (j *Job) check() (key, want string) {
	j.Profile, j.Strategy, j.ToolCalls, j.Transcript = fold(j.Profile), fold(j.Strategy), fold(j.ToolCalls), fold(j.Transcript)
	j.EscalateTo = strings.TrimSpace(j.EscalateTo)
	for i, name := range j.Tools {
		j.Tools[i] = tools.Canonical(fold(name))
	}
	unknownTool := func(name string) bool { return !slices.Contains(tools.Names(), name) }
	// A shell does not split words at a no-break space, and "! a-missing-program" passes.
	badCommand := func(command string) bool {
		return strings.TrimSpace(command) == "" || strings.Contains(command, noBreakSpace)
	}
	badName := func(name string) bool { return name == "" || strings.ContainsAny(name, "= \x00") }
	badPattern := func(pattern string) bool { return !doublestar.ValidatePattern(pattern) }
	const inside, commands = "a path inside the repository", "commands, none of them empty or with a no-break space"
	for i, reviewer := range j.PullRequest.Reviewers {
		j.PullRequest.Reviewers[i] = strings.TrimPrefix(strings.TrimSpace(reviewer), "@")
	}
	for i, label := range j.PullRequest.Labels {
		j.PullRequest.Labels[i] = strings.TrimSpace(label)
	}
	s := &j.Sampling
	s.ReasoningEffort = fold(s.ReasoningEffort)
	// Its chat template fails every request on any other effort, and it loops when sampled greedily.
	qwen38 := strings.Contains(fold(j.Model), "qwen3.8")
	return firstBroken(
		rule{"profile", slices.Contains(ProfileNames(), j.Profile), oneOf(ProfileNames())},
		rule{"strategy", slices.Contains([]string{StrategyAuto, StrategyGuided, StrategyAgent}, j.Strategy), "auto, guided or agent"},
		rule{"tools", !slices.ContainsFunc(j.Tools, unknownTool), "taken from " + strings.Join(tools.Names(), ", ")},
		rule{"toolCalls", j.ToolCalls == "native" || j.ToolCalls == ToolCallsText, "native or text"},
		rule{"transcript", slices.Contains([]string{"", "full", TranscriptSummary}, j.Transcript), "full or summary"},
		rule{"pullRequest.labels", !slices.Contains(j.PullRequest.Labels, ""), "names, none of them empty"},
		rule{"pullRequest.reviewers", !slices.ContainsFunc(j.PullRequest.Reviewers, badName), "a list of users, or of teams as org/team"},
		rule{"sampling.temperature", within(s.Temperature, 0, 2), "from 0 to 2"},
		rule{"sampling.temperature", !qwen38 || s.Temperature == nil || *s.Temperature > 0, "above 0 for Qwen3.8"},
		rule{"sampling.top_p", within(s.TopP, 0, 1), "from 0 to 1"},
		rule{"sampling.top_k", within(s.TopK, -1, math.MaxInt), "a count of tokens, or 0 or -1 for all"},
		rule{"sampling.max_tokens", within(s.MaxTokens, 1, math.MaxInt), "at least 1"},
		rule{"sampling.reasoning_effort", !qwen38 || slices.Contains([]string{"", "low", "medium", "high", "xhigh"}, s.ReasoningEffort), "low, medium, high or xhigh for Qwen3.8"},
		rule{"context.window", j.Context.Window == 0 || j.Context.Window >= minWindow, windowSizes},
		rule{"context.threshold", j.Context.Threshold >= 0 && j.Context.Threshold <= 100, "a percentage, from 0 to 100"},
		rule{"tries", j.Tries > 0 && j.Tries <= queue.MaxTries, fmt.Sprintf("from 1 to %d", queue.MaxTries)},
		rule{"pullRequest.repairs", j.PullRequest.Repairs >= 0, "0 or more"},
		rule{"maxTurns", j.MaxTurns > 0, "at least 1"},
		rule{"maxTokens", j.MaxTokens >= 0, "0 or more"},
		rule{"timeout", j.Timeout > 0, "longer than 0s"},
		rule{"maxWait", j.MaxWait > 0, "longer than 0s"},
		rule{"commandTimeout", j.CommandTimeout > 0, "longer than 0s"},
		rule{"agentsMd.path", fs.ValidPath(path.Clean(j.AgentsMd.Path)), inside},
		rule{"skillsDir", fs.ValidPath(path.Clean(j.SkillsDir)), inside},
		rule{"env", !slices.ContainsFunc(slices.Collect(maps.Keys(j.Env)), badName), "names of variables with their values, such as {APP_MODE: test}"},
		rule{"setup", !slices.ContainsFunc(j.Setup, badCommand), commands},
		rule{"validate.checks", !slices.ContainsFunc(j.Validate.Checks, badCommand), commands},
		rule{"validate.require", !slices.ContainsFunc(j.Validate.Require, badCommand), commands},
		rule{"validate.timeout", j.Validate.Timeout > 0, "longer than 0s"},
		rule{"validate.repairs", j.Validate.Repairs >= 0, "0 or more"},
		rule{"validate.protect", !slices.ContainsFunc(j.Validate.Protect, badPattern), "path patterns, such as docs/**"},
	)
}
