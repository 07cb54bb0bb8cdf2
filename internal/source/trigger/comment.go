package trigger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/report"
	"example.com/mm/internal/store/kv"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/queue"
)

// Each comment of ours begins with a hidden mark, which has a format's number,
// the requests that it answers, and their job. The account cannot tell which
// comments are ours: mm's token may be that of the person who asks.
const markStart = "<!-- mm:"

var markPattern = lazy.Regexp(`^<!-- mm:\d+ asks=(\S+) job=(\w*)`)

func isOurs(body string) bool { return strings.HasPrefix(body, markStart) }

type ourComment struct {
	forge.Comment
	asks []string
	job  string
}

// marked returns the comments with our mark, but for a stranger's copy of one.
func (k *look) marked(ctx context.Context, comments []forge.Comment) (ours []ourComment, err error) {
	var authors []forge.Author
	for _, c := range comments {
		if mark := markPattern().FindStringSubmatch(c.Body); mark != nil && c.Kind == forge.CommentPlain {
			ours, authors = append(ours, ourComment{c, strings.Split(mark[1], ","), mark[2]}), append(authors, c.Author)
		}
	}
	err = k.vet(ctx, authors...)
	return slices.DeleteFunc(ours, func(c ourComment) bool { return !k.mayBeUs(c.Author) }), err
}

func (k *look) findOurs(ctx context.Context) (err error) {
	k.ours, err = k.marked(ctx, k.thread.Comments)
	return err
}

// bookedOnForge counts the day's jobs by their comments, for a process whose queue began empty.
func (k *look) bookedOnForge(ctx context.Context) (booked []booking, err error) {
	if !k.alone {
		return nil, nil
	}
	recent, err := k.repo.RecentComments(ctx, time.Now().Add(-day))
	if err != nil {
		return nil, err
	}
	ours, err := k.marked(ctx, recent)
	for _, c := range ours {
		if c.job != "" {
			booked = append(booked, booking{c.asks[0], c.Time})
		}
	}
	return booked, err
}

// comment returns the text that a run's comment should have.
func (s *Service) comment(r *run, job queue.Job) string {
	text := "🚫 **No job was started.** " + r.Refusal
	if r.Job != "" {
		status := report.Status{Job: s.redactJob(job), Delayed: r.delayed(job), Cancelled: r.Cancelled, ToAnswer: s.toAnswer(r)}
		if r.Cancelled == "" {
			status.Again = s.again(r)
			if r.Alone {
				status.Cancelled = "The workflow run that had the job stopped early. Its log says why."
			}
		}
		text = status.Markdown()
	}
	if r.Source != "" {
		text += fmt.Sprintf("\n\n<sub>In answer to [this request](<%s>).</sub>", r.Source)
	}
	return fmt.Sprintf("%s1 asks=%s job=%s -->\n\n%s", markStart, strings.Join(r.Asks, ","), r.Job, s.redact(text))
}

// redactJob comes before the rendering, which could cut a secret in two.
func (s *Service) redactJob(job queue.Job) queue.Job {
	job.Question, job.Answer, job.Detail = s.redact(job.Question), s.redact(job.Answer), s.redact(job.Detail)
	return job
}

func (s *Service) again(r *run) string {
	if r.OnPull {
		return "To try again, ask in a new comment."
	}
	return "To try again, remove the label `" + s.settings.Label + "` and add it again."
}

func (s *Service) toAnswer(r *run) string {
	switch {
	case !r.Alone:
		return "Someone with write access can answer in a new comment, and the job goes on from where it is."
	case r.OnPull:
		return "The workflow run has ended. Ask again in a new comment, with the answer in it."
	}
	return "The workflow run has ended, and the next one will not see this question. Write a comment that is clear without it, " +
		"then remove the label `" + s.settings.Label + "` and add it again."
}

func (k *look) commentsOf(r *run) []ourComment {
	return slices.DeleteFunc(slices.Clone(k.ours), func(c ourComment) bool { return c.asks[0] != r.Asks[0] })
}

// shows reports whether the forge had the text when the thread was read.
func (k *look) shows(r *run, text string) bool {
	return slices.ContainsFunc(k.commentsOf(r), func(c ourComment) bool { return c.Body == text })
}

// show gives a run one comment, with this text.
func (k *look) show(ctx context.Context, r *run, text string) (err error) {
	for _, c := range k.commentsOf(r) {
		if r.Comment == 0 {
			r.Comment = c.ID // it was posted by a worker that then died
		}
		// A worker that stalled past its lease may have posted a second.
		if c.ID != r.Comment {
			if err := k.repo.DeleteComment(ctx, k.thread.Ref, c.ID); err != nil {
				return err
			}
		}
	}
	if r.Shown == kv.Name(text) {
		return nil
	}
	if r.Comment != 0 {
		err = k.repo.EditComment(ctx, k.thread.Ref, r.Comment, text)
	}
	if r.Comment == 0 || errors.Is(err, forge.ErrGone) {
		r.Comment, err = k.repo.AddComment(ctx, k.thread.Ref, text)
	}
	if err != nil {
		return err
	}
	r.Shown = kv.Name(text)
	k.ours = append(slices.DeleteFunc(k.ours, func(c ourComment) bool { return c.asks[0] == r.Asks[0] }),
		ourComment{forge.Comment{Kind: forge.CommentPlain, ID: r.Comment, Body: text}, r.Asks, r.Job})
	return k.save(ctx)
}
