package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
)

// No Author here is a Bot. The account of an access token is a member with a role, and counts as that.

func toIssue(issue *gitlab.Issue) forge.Issue {
	return forge.Issue{
		Ref: forge.Ref{Number: int(issue.IID)}, URL: issue.WebURL, Title: issue.Title, Body: issue.Description,
		Author: forge.Author{Login: cmp.Or(issue.Author, new(gitlab.IssueAuthor)).Username}, Open: issue.State == "opened",
		Labels: issue.Labels, Confidential: issue.Confidential, Replies: int(issue.UserNotesCount), Updated: timeOf(issue.UpdatedAt),
	}
}

func asIssue(mr *gitlab.BasicMergeRequest) forge.Issue {
	return forge.Issue{
		Ref: forge.Ref{Number: int(mr.IID), Apart: true}, URL: mr.WebURL, Title: mr.Title, Body: restore(mr.Description),
		Author: forge.Author{Login: cmp.Or(mr.Author, new(gitlab.BasicUser)).Username}, Open: stateOf(mr.State) == forge.PullOpen,
		IsPull: true, Labels: mr.Labels, Replies: int(mr.UserNotesCount), Updated: timeOf(mr.UpdatedAt),
	}
}

func (g *remote) Issues(_ context.Context, filter forge.IssueFilter) (found []forge.Issue, now time.Time, err error) {
	options := gitlab.ListProjectIssuesOptions{UpdatedAfter: new(filter.Since.UTC())}
	if filter.Label != "" {
		options = gitlab.ListProjectIssuesOptions{State: new("opened"), Labels: &gitlab.LabelOptions{filter.Label}}
	}
	if g.project.IssuesAccessLevel != gitlab.DisabledAccessControl { // as where they are kept in another tracker
		issues, err := pages(func(page gitlab.ListOptions) ([]*gitlab.Issue, *gitlab.Response, error) {
			options.ListOptions = page
			return g.client.Issues.ListProjectIssues(g.id(), &options)
		})
		if err != nil {
			return nil, now, err
		}
		found = phrase.Each(issues, toIssue)
	}
	if filter.Label != "" {
		return found, g.loaded, nil
	}
	pulls, err := g.list(gitlab.ListProjectMergeRequestsOptions{UpdatedAfter: options.UpdatedAfter})
	return append(found, phrase.Each(pulls, asIssue)...), g.loaded, err
}

func (g *remote) Issue(_ context.Context, ref forge.Ref) (forge.Issue, int64, error) {
	if ref.Apart {
		mr, err := g.get(ref.Number)
		return asIssue(mr), g.project.ID, err
	}
	issue, reply, err := g.client.Issues.GetIssue(g.id(), int64(ref.Number))
	if err != nil {
		return forge.Issue{}, 0, failure(reply, err)
	}
	return toIssue(issue), g.project.ID, nil
}

func (g *remote) Labellings(_ context.Context, number int) ([]forge.Labelling, error) {
	events, err := pages(func(page gitlab.ListOptions) ([]*gitlab.LabelEvent, *gitlab.Response, error) {
		return g.client.ResourceLabelEvents.ListIssueLabelEvents(g.id(), int64(number), &gitlab.ListLabelEventsOptions{ListOptions: page})
	})
	slices.SortFunc(events, func(a, b *gitlab.LabelEvent) int { return cmp.Compare(a.ID, b.ID) })
	return phrase.Each(events, func(e *gitlab.LabelEvent) forge.Labelling {
		return forge.Labelling{
			ID: e.ID, Label: e.Label.Name, Added: e.Action == "add", By: forge.Author{Login: e.User.Username}, Time: timeOf(e.CreatedAt),
		}
	}), err
}

func kindOf(note gitlab.NoteTypeValue) forge.CommentKind {
	if note == gitlab.DiffNote {
		return forge.CommentLine
	}
	return forge.CommentPlain
}

// edited is how GitLab's own notes tell of an edit, which a planner, a reporter or an assignee may make of anyone's issue.
// One that also ticks a box may be told only as that.
var edited = lazy.Regexp(`^(?:<\w+>)*(?:changed (?:the description|title)|marked the (?:task|checklist item))`)

// Comments lists the notes on lines too. It leaves out internal ones, which a transcript would show to others.
func (g *remote) Comments(_ context.Context, on forge.Ref) (comments []forge.Comment, err error) {
	number, folder := int64(on.Number), "issues"
	notes, err := pages(func(page gitlab.ListOptions) ([]*gitlab.Note, *gitlab.Response, error) {
		if on.Apart {
			folder = "merge_requests"
			return g.client.Notes.ListMergeRequestNotes(g.id(), number, &gitlab.ListMergeRequestNotesOptions{ListOptions: page, Sort: new("asc")})
		}
		return g.client.Notes.ListIssueNotes(g.id(), number, &gitlab.ListIssueNotesOptions{ListOptions: page, Sort: new("asc")})
	})
	for _, n := range notes {
		if n.System && edited().MatchString(n.Body) {
			comments = append(comments, forge.Comment{Kind: forge.CommentEdit, Author: forge.Author{Login: n.Author.Username}})
		}
		if n.System || n.Internal {
			continue
		}
		at := cmp.Or(n.Position, new(gitlab.NotePosition))
		comments = append(comments, forge.Comment{
			Kind: kindOf(n.Type), ID: n.ID, Author: forge.Author{Login: n.Author.Username}, Body: restore(n.Body), Time: timeOf(n.CreatedAt),
			URL:  fmt.Sprintf("%s/-/%s/%d#note_%d", g.project.WebURL, folder, number, n.ID),
			Path: cmp.Or(at.NewPath, at.OldPath), Line: int(cmp.Or(at.NewLine, at.OldLine)), Settled: n.Resolved,
		})
	}
	return comments, err
}

// Reviews has nothing to add: a review is notes like any others, and the API does not say which belong together.
func (*remote) Reviews(context.Context, int) ([]forge.Comment, error) { return nil, nil }

// RecentComments reads the project's events, which are chosen by whole days, in a zone that the server sets.
func (g *remote) RecentComments(_ context.Context, since time.Time) (comments []forge.Comment, err error) {
	events, err := pages(func(page gitlab.ListOptions) ([]*gitlab.ProjectEvent, *gitlab.Response, error) {
		return g.client.Events.ListProjectVisibleEvents(g.id(), &gitlab.ListProjectVisibleEventsOptions{
			ListOptions: page, Action: new(gitlab.CommentedEventType), After: new(gitlab.ISOTime(since.AddDate(0, 0, -2))),
		})
	})
	for _, e := range events {
		if n := e.Note; !timeOf(n.CreatedAt).Before(since) {
			comments = append(comments, forge.Comment{
				Kind: forge.CommentPlain, ID: n.ID, Author: forge.Author{Login: n.Author.Username}, Body: restore(n.Body), Time: timeOf(n.CreatedAt),
			})
		}
	}
	return comments, err
}

func noteID(note *gitlab.Note, reply *gitlab.Response, err error) (int64, error) {
	if err != nil {
		return 0, failure(reply, err)
	}
	return note.ID, nil
}

func (g *remote) AddComment(_ context.Context, on forge.Ref, body string) (int64, error) {
	notes, number, text := g.client.Notes, int64(on.Number), disarm(&body)
	if on.Apart {
		return noteID(notes.CreateMergeRequestNote(g.id(), number, &gitlab.CreateMergeRequestNoteOptions{Body: text}))
	}
	return noteID(notes.CreateIssueNote(g.id(), number, &gitlab.CreateIssueNoteOptions{Body: text}))
}

func (g *remote) EditComment(_ context.Context, on forge.Ref, id int64, body string) (err error) {
	notes, number, text := g.client.Notes, int64(on.Number), disarm(&body)
	if on.Apart {
		_, err = noteID(notes.UpdateMergeRequestNote(g.id(), number, id, &gitlab.UpdateMergeRequestNoteOptions{Body: text}))
	} else {
		_, err = noteID(notes.UpdateIssueNote(g.id(), number, id, &gitlab.UpdateIssueNoteOptions{Body: text}))
	}
	return err
}

func (g *remote) DeleteComment(_ context.Context, on forge.Ref, id int64) error {
	if on.Apart {
		return check(g.client.Notes.DeleteMergeRequestNote(g.id(), int64(on.Number), id))
	}
	return check(g.client.Notes.DeleteIssueNote(g.id(), int64(on.Number), id))
}
