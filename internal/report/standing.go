package report

import (
	"fmt"

	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/queue"
)

const (
	green     = "✅ **Green:** the checks pass on exactly these files, and mm found no weakened test."
	draftLead = "⚠️ **This is a draft.** "
)

// Standing is a pull request's status line, and what follows from it.
type Standing struct {
	// Short is set if the change is less than was asked for.
	Short bool

	line                  string
	draft, broken, closed bool
}

// Judged is the standing that a job's verdict gives.
func Judged(job queue.Job) Standing {
	s := Standing{line: green, draft: job.State == queue.NeedsReview}
	s.Short = verdict.Has(job.Findings, verdict.Shortfalls...)
	switch {
	case job.Verdict == "":
		s.line = "⚠️ **No verdict:** no check was run."
	case job.Verdict == verdict.Red:
		s.line = "❌ **Red:** the checks fail."
	case Doubt(job) != "":
		s.line = draftLead + Doubt(job)
	case job.Evidence != nil && len(job.Evidence.Checks) == 0:
		s.line = "✅ **Green, but no check was run:** the configuration asks for none."
	}
	return s
}

// Broken is the standing of a pull request that must not be merged, for a cause in plain text.
func Broken(cause string) Standing {
	return Standing{line: "❌ **Do not merge.** " + sentence(cause), draft: true, broken: true}
}

// Needless is the standing of a pull request that mm closes, for a cause in plain text.
func Needless(cause string) Standing {
	return Standing{line: "🚫 **No longer needed.** " + sentence(cause), closed: true}
}

// Note is a comment of mm's on its own pull request. Its Mark is hidden, and tells it from any other.
type Note struct{ Mark, Body string }

func note(id string, parts ...string) Note {
	mark := fmt.Sprintf("<!-- mm:note job=%s -->", id)
	return Note{mark, phrase.Blocks(mark, noCommand(phrase.Blocks(parts...)), "<sub>mm job "+name(id)+"</sub>")}
}

// Closing is the comment with which a job closes a pull request.
func Closing(id, cause string) Note {
	return note(id, Needless(cause).line, "If it is reopened, mm leaves it open.")
}

// Pushed is the comment on a commit that a job has put on a pull request. Since are the files that differ from what was there.
func Pushed(job queue.Job, commit, why string, since []queue.FileChange) Note {
	what := changed(since)
	if len(since) == 0 {
		what = "The files are as they were, with the base merged in."
	}
	return note(job.ID, "🔁 **Pushed** "+commit+". "+sentence(why), what, checked(job.Evidence), findings(OtherFindings(job)), answer(job.Answer))
}
