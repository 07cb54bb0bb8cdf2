package queue

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"example.com/mm/internal/store/streams"
)

// Limits on what a submitter sends, in bytes.
const (
	// MaxRequest bounds a request with its background, and the answer to a question.
	MaxRequest = 256 << 10
	// MaxConfig bounds a job config, and each command and name of a Spec.
	MaxConfig = 64 << 10
)

// MaxTries bounds the tries of a job.
const MaxTries = 20

// SubmitOptions are the parts of a submit that do not describe the work.
type SubmitOptions struct {
	// Key makes the submit safe to repeat: the same Spec with the same key
	// gives the first job again, and another Spec is refused.
	Key string
	// Pack holds the git objects of Spec.Uncommitted.
	Pack []byte
}

// Validate says what is wrong with a Spec, as an ErrRefused.
func (s Spec) Validate() error {
	request := strings.TrimSpace(s.Request) != ""
	switch {
	case s.Repo == "":
		return refuse("the job names no repository")
	case !request && s.Run == "":
		return refuse("the job has no request; say what to do, or give a command to run")
	case len(s.Request)+len(s.Background) > MaxRequest:
		return refuse("the request is over the limit of %d KiB; put the long part in a file of the repository", MaxRequest>>10)
	case len(s.Config) > MaxConfig:
		return refuse("the config is over the limit of %d KiB", MaxConfig>>10)
	case len(strings.Join(s.Replaced, "")) > 2*MaxConfig:
		return refuse("the job's config has been replaced too often; submit it anew")
	case len(s.Repo+s.Branch+s.Head+s.Title+s.Profile+s.Model+s.Run+s.Rules+s.If+s.Each+s.EachCheck+s.Batch+strings.Join(s.Checks, "")) > MaxConfig:
		return refuse("the job's commands and names are together over the limit of %d KiB; put long commands in a script", MaxConfig>>10)
	case s.Deliver != "" && s.Deliver != DeliverPR && s.Deliver != DeliverBranch && s.Deliver != DeliverPush && s.Deliver != DeliverNone:
		return refuse("cannot deliver by %q; choose pr, branch, push or none", s.Deliver)
	case s.Priority != "" && s.Priority != PriorityNormal && s.Priority != PriorityLow:
		return refuse("there is no priority %q; choose normal or low", s.Priority)
	case s.Pool != "" && CheckPool(s.Pool) != nil:
		return CheckPool(s.Pool)
	case s.Expect != "" && s.Expect != ExpectChange && s.Expect != ExpectAnswer:
		return refuse("cannot expect %q; choose change or answer", s.Expect)
	case s.Expect == ExpectAnswer && (s.Run != "" || len(s.Checks) > 0):
		return refuse("a job that expects an answer runs no check and no command; leave them out, or expect a change")
	case s.Standing != nil && (s.Head == "" || s.Deliver == DeliverPush):
		return refuse("a standing branch needs a head of its own, and cannot be delivered by push")
	case s.Keeps != "" && s.Standing == nil:
		return refuse("a job that keeps up a pull request needs its standing branch")
	case s.Tries < 0 || s.Tries > MaxTries:
		return refuse("a job cannot have %d tries; give it 1 to %d", s.Tries, MaxTries)
	case s.Closes < 0, s.Publishes != "" && (s.Hold || !validID(s.Publishes)):
		return refuse("the job names an issue or a held job that cannot be")
	case s.Head != "" && s.Head == s.Branch:
		return refuse("the head branch %q is also the base; deliver by push to commit onto it", s.Head)
	}
	for _, check := range s.Checks {
		if strings.TrimSpace(check) == "" {
			return refuse("a check is empty, so it could never fail; give it a command")
		}
	}
	return s.validateParts()
}

func (s Spec) validateParts() error {
	blank := func(command string) bool { return command != "" && strings.TrimSpace(command) == "" }
	switch {
	case s.Part != nil:
		return refuse("a part is queued only by its whole job; retry job %.12s", s.Part.Job)
	case s.Continues != "" && !validID(s.Continues):
		return refuse("the job goes on from one that cannot be")
	case blank(s.Each) || blank(s.EachCheck):
		return refuse("the command that prints or checks the parts is empty")
	case s.Each == "" && s.EachCheck != "":
		return refuse("the job has a check for each part, and no command that prints the parts")
	case s.Each != "" && s.Expect == ExpectAnswer:
		return refuse("a job that expects an answer has no parts")
	case s.Each != "" && s.Uncommitted != nil:
		return refuse("parts start from a commit; commit your changes first")
	}
	return nil
}

// Submit stores a job and wakes a worker for it.
func (q *Queue) Submit(ctx context.Context, spec Spec, opts SubmitOptions) (Job, error) {
	return q.submit(ctx, Job{Spec: spec}, opts)
}

func (q *Queue) submit(ctx context.Context, job Job, opts SubmitOptions) (_ Job, err error) {
	if err := job.Spec.Validate(); err != nil {
		return Job{}, err
	}
	job.ID, job.State, job.Created = newID(), Queued, time.Now().UTC()
	key := ""
	if opts.Key != "" {
		key = bindingKey(opts.Key)
		if job.ID, err = q.bindKey(ctx, opts.Key, job); err != nil {
			return Job{}, err
		}
	}
	if job.Spec.Uncommitted != nil && len(opts.Pack) > 0 {
		start := *job.Spec.Uncommitted
		if start.Pack, err = q.putBlob(ctx, job.ID, opts.Pack); err != nil {
			return Job{}, err
		}
		job.Spec.Uncommitted = &start
	}
	return q.create(ctx, job, key)
}

// create stores a new job, unless its id has one, and wakes a worker for it.
func (q *Queue) create(ctx context.Context, job Job, key string) (Job, error) {
	data, err := q.encode(ctx, record{Job: job, Key: key, MaxWait: cmp.Or(job.Spec.MaxWait(), DefaultMaxWait)})
	if err != nil {
		return Job{}, err
	}
	if data, err = q.records.Create(ctx, recordKey(job.ID), data); err != nil {
		return Job{}, err
	}
	stored, err := q.decode(ctx, job.ID, data)
	if err != nil || stored.Job.State != Queued {
		return stored.Job, err
	}
	return stored.Job, q.wakeOrLeave(ctx, stored.Job)
}

// binding ties an idempotency key to the job that first used it.
type binding struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
	Spec   string `json:"spec"` // a digest
}

func bindingKey(key string) string { return keyPrefix + digest([]byte(key)) }

func (s Spec) digest() string {
	text, _ := json.Marshal(s) // none of its fields can fail
	return digest(text)
}

func decodeBinding(key string, data []byte) (b binding, err error) {
	err = streams.Decode(fmt.Sprintf("key %q", key), data, &b, &b.Format, format)
	return b, err
}

// bindKey returns the id that belongs to key: job's own, if the key is new.
func (q *Queue) bindKey(ctx context.Context, key string, job Job) (string, error) {
	spec := job.Spec.digest()
	data, err := json.Marshal(binding{Format: format, ID: job.ID, Spec: spec})
	if err != nil {
		return "", err
	}
	if data, err = q.records.Create(ctx, bindingKey(key), data); err != nil {
		return "", err
	}
	first, err := decodeBinding(key, data)
	if err != nil {
		return "", err
	}
	if first.Spec != spec {
		return "", refuse("key %q belongs to job %s, which asked for something else; choose another key", key, first.ID)
	}
	return first.ID, nil
}

// unbind frees a key, unless it has been used for another job since.
func (q *Queue) unbind(ctx context.Context, key, id string) error {
	entry, err := q.records.Get(ctx, key)
	var bound binding
	if err != nil || json.Unmarshal(entry.Value, &bound) != nil || bound.ID != id {
		return err
	}
	return q.records.Delete(ctx, key)
}

// wakeOrLeave wakes a worker for a job that is stored. If NATS fails just then,
// the sweep will, so the caller must not be told that nothing was queued.
func (q *Queue) wakeOrLeave(ctx context.Context, job Job) error {
	if err := q.wake(ctx, job); !errors.Is(err, ErrUnreachable) {
		return err
	}
	return nil
}

// Answer gives a waiting job the answer to its question, and queues it again.
func (q *Queue) Answer(ctx context.Context, id, text string) (Job, error) {
	return q.AnswerTo(ctx, id, 0, text)
}

// AnswerTo is Answer, refused unless the job still asks the question with this QuestionNumber. 0 means whichever it asks.
func (q *Queue) AnswerTo(ctx context.Context, id string, number int, text string) (Job, error) {
	if strings.TrimSpace(text) == "" || len(text) > MaxRequest {
		return Job{}, refuse("an answer must be neither empty nor over %d KiB", MaxRequest>>10)
	}
	r, err := q.change(ctx, id, func(r *record) error {
		if r.Job.State != Waiting {
			return refuse("job %s is not waiting for an answer: its state is %s", id, r.Job.State)
		}
		if number != 0 && number != r.Replies+1 {
			return refuse("job %s now asks its question %d, and this answer is to question %d; read the new one first", id, r.Replies+1, number)
		}
		r.Job.State, r.Job.Question = Queued, ""
		r.Reply, r.Replies = text, r.Replies+1
		return nil
	})
	if err != nil {
		return r.Job, err
	}
	return r.Job, q.wakeOrLeave(ctx, r.Job)
}

// Cancel ends a job, unless it has ended or has begun to publish. Its worker,
// if it has one, loses its claim. Cancelling a cancelled job does nothing.
func (q *Queue) Cancel(ctx context.Context, id string) (Job, error) {
	r, err := q.change(ctx, id, func(r *record) error {
		switch {
		case r.Job.State.Ended():
			return refuse("job %s has already ended: its state is %s", id, r.Job.State)
		case r.Publishing:
			return refuse("job %s has begun to publish, and can no longer be cancelled", id)
		}
		if err := q.readUsage(ctx, r); err != nil {
			return err
		}
		r.Job.State, r.Job.Question, r.Job.Detail, r.Delay = Cancelled, "", "", nil
		return nil
	})
	if r.Job.State == Cancelled && errors.Is(err, ErrRefused) {
		err = nil
	}
	if err == nil && r.Parts != nil {
		return q.Get(ctx, id)
	}
	return r.Job, err
}

const (
	idLength   = 12
	idAlphabet = "abcdefghijklmnopqrstuvwxyz234567"
)

// newID is random from its first letter on, so that a short prefix is unique.
func newID() string { return strings.ToLower(rand.Text()[:idLength]) }

func validID(id string) bool { return len(id) == idLength && strings.Trim(id, idAlphabet) == "" }
