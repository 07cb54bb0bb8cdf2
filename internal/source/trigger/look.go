package trigger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/store/kv"
	"example.com/mm/queue"
)

// look is one reconciliation of a thread with its ledger. Each decision is
// stored before it is acted on, and each action is safe to repeat.
type look struct {
	*Service
	hold    hold
	ledger  ledger
	notes   map[string]note
	repo    *forge.Repo
	thread  forge.Thread
	writers map[string]bool // by login, as far as the forge has been asked
	ours    []ourComment
	log     zerolog.Logger
}

func (k *look) reconcile(ctx context.Context, ref forge.Ref) (err error) {
	for _, n := range k.notes {
		if !n.Since.IsZero() && (k.ledger.Since.IsZero() || n.Since.Before(k.ledger.Since)) {
			k.ledger.Since = n.Since
		}
	}
	if k.thread, err = k.repo.Thread(ctx, ref); errors.Is(err, forge.ErrGone) {
		k.log.Warn().Msg("the thread was deleted, or the token may not read issues")
		err = k.cancelAll(ctx, "")
		k.ledger.Runs = nil
		return err
	} else if err != nil {
		return err
	}
	k.redactThread()
	if err := k.findOurs(ctx); err != nil {
		return err
	}
	if !k.thread.Open {
		if err := k.cancelAll(ctx, "This was closed before the job was done."); err != nil {
			return err
		}
	}
	for more := true; more; {
		if err := k.advanceAll(ctx); err != nil {
			return err
		}
		if more, err = k.decide(ctx); err != nil {
			return err
		}
	}
	return k.lagging()
}

// redactThread comes before any text is cut to size, which could leave part of a secret.
func (k *look) redactThread() {
	t := &k.thread
	t.Title, t.Body = k.redact(t.Title), k.redact(t.Body)
	for i := range t.Comments {
		c := &t.Comments[i]
		c.Body, c.Hunk = k.redact(c.Body), k.redact(c.Hunk)
	}
}

func (k *look) save(ctx context.Context) error {
	return k.hold.change(ctx, func(stored *ledger) { *stored = k.ledger })
}

// lag is how long a forge's lists may take to show what a delivery told of.
const lag = 30 * time.Second

var errLagging = errors.New("the forge does not yet list what its delivery told of")

func (k *look) lagging() error {
	last, _ := k.labelling(k.settings.Label)
	for _, n := range k.notes {
		noComment := n.Comment != "" && !slices.ContainsFunc(k.thread.Comments, func(c forge.Comment) bool { return idOf(c) == n.Comment })
		noEvent := n.Sighting != nil && slices.ContainsFunc(k.thread.Labels, k.isTrigger) &&
			(!last.Added || n.Sighting.Labelled && n.Sighting.Updated.Sub(last.Time) > slack)
		if time.Since(n.Made) < lag && (noComment || noEvent) {
			return errLagging
		}
	}
	return nil
}

// vet asks the forge about those of the authors that it has not been asked about.
func (k *look) vet(ctx context.Context, authors ...forge.Author) error {
	var logins []string
	for _, author := range authors {
		if _, asked := k.writers[author.Login]; !asked && author.Login != "" && !author.Bot {
			logins = append(logins, author.Login)
		}
	}
	if len(logins) == 0 {
		return nil
	}
	writers, err := k.repo.Writers(ctx, logins)
	if err != nil {
		return err
	}
	for _, login := range logins {
		k.writers[login] = writers[login]
	}
	return nil
}

// writes is for an author who has been vetted.
func (k *look) writes(author forge.Author) bool { return k.writers[author.Login] }

// mayBeUs is true of any account that mm's token could be of.
func (k *look) mayBeUs(author forge.Author) bool { return author.Bot || k.writes(author) }

// heard returns those of the comments that keep accepts, that people with write access wrote, and that are not ours.
func (k *look) heard(ctx context.Context, keep func(forge.Comment) bool) ([]forge.Comment, error) {
	var comments []forge.Comment
	var authors []forge.Author
	for _, c := range k.thread.Comments {
		if strings.TrimSpace(c.Body) != "" && !isOurs(c.Body) && keep(c) {
			comments, authors = append(comments, c), append(authors, c.Author)
		}
	}
	err := k.vet(ctx, authors...)
	return slices.DeleteFunc(comments, func(c forge.Comment) bool { return !k.writes(c.Author) }), err
}

func (k *look) cancelAll(ctx context.Context, why string) error {
	for _, r := range k.ledger.Runs {
		if err := k.submit(ctx, r); err != nil {
			return err
		}
		if r.Job == "" || r.Cancelled != "" {
			continue
		}
		// A job that has ended, or is publishing, is left to it.
		if _, err := k.queue.Cancel(ctx, r.Job); err == nil {
			r.Cancelled = why
		} else if !errors.Is(err, queue.ErrRefused) && !errors.Is(err, queue.ErrNotFound) {
			return err
		}
	}
	return nil
}

func (k *look) advanceAll(ctx context.Context) error {
	for _, r := range slices.Clone(k.ledger.Runs) {
		over, err := k.advance(ctx, r)
		if err != nil {
			return err
		}
		if over {
			k.ledger.Runs = slices.DeleteFunc(k.ledger.Runs, func(other *run) bool { return other == r })
		}
	}
	return nil
}

// advance takes a run as far as it can go now, and reports whether that is its end.
func (k *look) advance(ctx context.Context, r *run) (over bool, err error) {
	if err := k.submit(ctx, r); err != nil {
		return false, err
	}
	if r.Job == "" {
		if r.Refusal != "" {
			err = k.show(ctx, r, k.comment(r, queue.Job{}))
		}
		return true, err
	}
	job, err := k.queue.Get(ctx, r.Job)
	if errors.Is(err, queue.ErrNotFound) {
		return true, nil // it is past its retention
	}
	if err == nil {
		job, err = k.converse(ctx, r, job)
	}
	if err != nil {
		return false, err
	}
	r.Delayed = r.delayed(job)
	return job.State.Ended(), k.show(ctx, r, k.comment(r, job))
}

func (k *look) submit(ctx context.Context, r *run) error {
	if r.Spec == nil {
		return nil
	}
	// The forge's ids are unique on its host, whatever the repository is called.
	key := fmt.Sprintf("trigger %s %d %s", k.repo.Site().Host, k.thread.RepoID, r.Asks[0])
	job, err := k.queue.Submit(ctx, *r.Spec, queue.SubmitOptions{Key: key})
	switch {
	case errors.Is(err, queue.ErrRefused):
		k.log.Warn().Err(err).Msg("a request has a job already")
	case err != nil:
		return err
	default:
		k.log.Info().Str("job", job.ID).Str("ask", r.Asks[0]).Msg("queued a job")
	}
	r.Spec, r.Job = nil, job.ID
	return k.save(ctx)
}

func (r *run) hasNewQuestion(job queue.Job) bool {
	return job.State == queue.Waiting && (r.Question == nil || r.Question.Turn != job.Usage.Requests)
}

func (r *run) delayed(job queue.Job) bool {
	return job.Deferred || r.Delayed && job.State != queue.Waiting
}

// converse notes where a job's question stands among the comments, and gives it the replies that follow.
func (k *look) converse(ctx context.Context, r *run, job queue.Job) (queue.Job, error) {
	if job.State != queue.Waiting {
		return job, nil
	}
	// Until the question has been shown, no comment is a reply to it.
	if r.hasNewQuestion(job) || r.Shown != kv.Name(k.comment(r, job)) && !k.shows(r, k.comment(r, job)) {
		r.Question = &question{Turn: job.Usage.Requests, Before: map[forge.CommentKind]int64{}}
		for _, c := range k.thread.Comments {
			r.Question.Before[c.Kind] = max(r.Question.Before[c.Kind], c.ID)
		}
		return job, k.save(ctx)
	}
	replies, err := k.heard(ctx, func(c forge.Comment) bool { return c.ID > r.Question.Before[c.Kind] })
	if err != nil || len(replies) == 0 {
		return job, err
	}
	var texts []string
	for _, c := range replies {
		text, asks := parseCommand(c.Body)
		if !asks || text == "" {
			text = c.Body
		}
		texts = append(texts, text)
		k.know(idOf(c))
		if !slices.Contains(r.Asks, idOf(c)) {
			r.Asks = append(r.Asks, idOf(c))
		}
	}
	// The comment's text changes with Asks, and the question still stands in it.
	r.Shown = kv.Name(k.comment(r, job))
	if err := k.save(ctx); err != nil {
		return job, err
	}
	if _, err := k.queue.Answer(ctx, job.ID, k.redact(clip(strings.Join(texts, "\n\n"), maxAsked))); err != nil && !errors.Is(err, queue.ErrRefused) {
		return job, err
	}
	k.log.Info().Str("job", job.ID).Str("by", replies[0].Author.Login).Msg("passed on an answer")
	job.State = queue.Queued
	return job, nil
}
