package dashboard

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"

	"example.com/mm/gitops"
	"example.com/mm/internal/agent/setup"
	"example.com/mm/internal/config"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
)

// maxBody leaves room for a job at the queue's limits, with every character escaped.
const maxBody = 6*(queue.MaxRequest+2*queue.MaxConfig) + 4<<10

var (
	errNUL = refusef(http.StatusBadRequest, "the job holds a NUL character, which no command or name can; take it out")
	// errMasked is for a config that was copied from a job as it is served.
	errMasked = refusef(http.StatusBadRequest, "the config has %s in place of a secret; write the secret itself there", safetext.Mask)
)

// submission has a field for each flag of mm-submit that does not read the submitter's
// disk. It is no queue.Spec, since that has fields that only mm may set.
type submission struct {
	Repo      string         `json:"repo"`
	Request   string         `json:"request"`
	Branch    string         `json:"branch"`
	Head      string         `json:"head"`
	Deliver   queue.Deliver  `json:"deliver"`
	Title     string         `json:"title"`
	Config    string         `json:"config"`
	Profile   string         `json:"profile"`
	Model     string         `json:"model"`
	Pool      string         `json:"pool"`
	Priority  queue.Priority `json:"priority"`
	Checks    []string       `json:"checks"`
	Expect    queue.Expect   `json:"expect"`
	Run       string         `json:"run"`
	Each      string         `json:"each"`
	EachCheck string         `json:"eachCheck"`
	Tries     int            `json:"tries"`
	Key       string         `json:"key"`
}

func (d Dashboard) submit(r *http.Request) (queue.Job, error) {
	s, err := decode[submission](r, "")
	if err != nil {
		return queue.Job{}, err
	}
	spec := queue.Spec{
		Repo: strings.TrimSpace(s.Repo), Request: s.Request, Branch: s.Branch, Head: s.Head, Deliver: s.Deliver, Title: s.Title, Config: s.Config,
		Profile: s.Profile, Model: s.Model, Pool: s.Pool, Priority: s.Priority, Checks: s.Checks, Expect: s.Expect, Run: s.Run,
		Each: s.Each, EachCheck: s.EachCheck, Tries: s.Tries,
	}
	if strings.Contains(fmt.Sprint(s), "\x00") {
		return queue.Job{}, errNUL
	}
	for _, value := range setup.OwnEnv(spec) {
		if strings.Contains(value, safetext.Mask) {
			return queue.Job{}, errMasked
		}
	}
	// This comes first, so that a folder which is not allowed is not looked into.
	if err := d.admit(spec.Repo); err != nil {
		return queue.Job{}, err
	}
	if spec, err = d.Prepare(r.Context(), spec); err != nil {
		return queue.Job{}, refusal{http.StatusBadRequest, err}
	}
	// A checkout may now have given way to its origin.
	if err := d.admit(spec.Repo); err != nil {
		return queue.Job{}, err
	}
	return d.Queue.Submit(r.Context(), spec, queue.SubmitOptions{Key: s.Key})
}

// admit keeps a token to the repositories of the worker that it is for.
func (d Dashboard) admit(repo string) error {
	remote, err := gitops.ParseRemote(repo, d.Env.RepoServer())
	if err != nil {
		return refusal{http.StatusBadRequest, err}
	}
	// The caller cannot know which folder the worker runs in.
	if remote.Local && !filepath.IsAbs(repo) && !strings.HasPrefix(repo, "file://") {
		return refusef(http.StatusBadRequest, "%.200q would be a path from the worker's own folder; give a URL, or an absolute path", repo)
	}
	if err := d.Allows(repo); err != nil {
		return refusal{http.StatusBadRequest, err}
	}
	return nil
}

// difference is the body of a retry.
type difference struct {
	Continue bool   `json:"continue"`
	Text     string `json:"text"`
	Config   string `json:"config"`
	Model    string `json:"model"`
}

// retry names the job to the queue, which repeats the spec that is stored, and never the masked one that was served.
func (d Dashboard) retry(r *http.Request, job queue.Job) (queue.Job, error) {
	body, err := decode[difference](r, "{}")
	if err != nil {
		return queue.Job{}, err
	}
	opts, err := body.options(job.Spec)
	if err != nil {
		return queue.Job{}, err
	}
	if err := d.admit(job.Spec.Repo); err != nil {
		return queue.Job{}, err
	}
	return d.Queue.RetryWith(r.Context(), job.ID, opts)
}

func (b difference) options(old queue.Spec) (queue.RetryOptions, error) {
	opts := queue.RetryOptions{
		Continue: b.Continue, Words: strings.TrimSpace(strings.ReplaceAll(b.Text, "\r\n", "\n")), Model: strings.TrimSpace(b.Model),
	}
	switch {
	case strings.Contains(fmt.Sprint(b), "\x00"):
		return opts, errNUL
	case strings.TrimSpace(b.Config) == "":
		return opts, nil
	case strings.Count(b.Config, safetext.Mask) > strings.Count(old.Config, safetext.Mask):
		return opts, errMasked
	}
	opts.Config = b.Config
	if _, err := config.Resolve(old.Profile, config.Layer{Name: "the config", Text: b.Config}); err != nil {
		return opts, refusal{http.StatusBadRequest, err}
	}
	return opts, nil
}

func (d Dashboard) answer(r *http.Request, job queue.Job) (queue.Job, error) {
	body, err := decode[struct {
		Text   string `json:"text"`
		Number int    `json:"question_number"`
	}](r, "")
	if err != nil {
		return queue.Job{}, err
	}
	// An answer can tell the agent to do anything that a request can.
	if err := d.admit(job.Spec.Repo); err != nil {
		return queue.Job{}, err
	}
	return d.Queue.AnswerTo(r.Context(), job.ID, body.Number, body.Text)
}

func (d Dashboard) cancel(r *http.Request, job queue.Job) (queue.Job, error) {
	return d.Queue.Cancel(r.Context(), job.ID)
}

// decode reads a body that is one JSON object, with no field that Body lacks. A blank body is read as ifBlank.
func decode[Body any](r *http.Request, ifBlank string) (body Body, _ error) {
	text, err := config.ReadText("the body", r.Body, maxBody)
	if err != nil {
		return body, refusal{http.StatusBadRequest, err}
	}
	text = cmp.Or(strings.TrimSpace(text), ifBlank)
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&body)
	switch wrong, mistyped := errors.AsType[*json.UnmarshalTypeError](err); {
	case mistyped && wrong.Field != "":
		err = fmt.Errorf("%q cannot be a JSON %s", wrong.Field, wrong.Value)
	case mistyped, errors.Is(err, io.EOF):
		err = errors.New("it must be a JSON object")
	case err == nil && strings.TrimSpace(text[decoder.InputOffset():]) != "":
		err = errors.New("text follows the object")
	case err == nil:
		return body, nil
	}
	return body, refusef(http.StatusBadRequest, "the body: %.200s; docs/api.md lists its fields", strings.TrimPrefix(err.Error(), "json: "))
}
