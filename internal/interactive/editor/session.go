package editor

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strings"
	"sync"

	"github.com/coder/acp-go-sdk"

	"example.com/mm/agentloop"
	"example.com/mm/internal/agent/approval"
	"example.com/mm/internal/interactive"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/internal/text/safetext"
)

const maxTitle = 200

// session is the interactive.Front of one of the editor's threads.
type session struct {
	id   acp.SessionId
	conn *acp.AgentSideConnection
	life context.Context
	end  context.CancelFunc

	// mu is held through a turn.
	mu       sync.Mutex
	desk     *interactive.Session
	closed   bool
	warnings []string // for the first turn: before it, the editor does not know the session
	// shown is what the call under way was approved as, which stays in sight beside its result.
	shown []acp.ToolCallContent
	// spoke is set while the editor's last entry is words, which more words would run into.
	spoke, replied bool
}

func (s *session) turn(ctx context.Context, message string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(s.life, stop)()
	if s.closed {
		return context.Canceled
	}
	s.spoke = false
	for _, warning := range s.warnings {
		s.Show(interactive.Event{Kind: interactive.Warning, Text: warning})
	}
	s.warnings = nil
	outcome, err := s.desk.Turn(ctx, message)
	if outcome.Question != "" {
		s.paragraph(outcome.Question) // the next prompt answers it
	} else if errors.Is(err, agentloop.ErrBudget) {
		s.paragraph(err.Error())
	}
	return err
}

func (s *session) close() {
	s.end()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.closed = true
		s.desk.Close()
	}
}

// send goes on after a turn is cancelled, since the editor is to hear how its calls ended.
func (s *session) send(update acp.SessionUpdate) {
	// It fails only when the editor has left, which ends the turn.
	_ = s.conn.SessionUpdate(context.WithoutCancel(s.life), acp.SessionNotification{SessionId: s.id, Update: update})
}

func (s *session) say(words string) {
	if s.spoke && s.replied {
		words = "\n\n" + words
	}
	s.spoke, s.replied = true, false
	s.send(acp.UpdateAgentMessageText(safetext.Terminal(words)))
}

func (s *session) paragraph(text string) {
	s.replied = true
	s.say(text)
	s.replied = true
}

var kinds = map[string]acp.ToolKind{
	"bash": acp.ToolKindExecute, "setup": acp.ToolKindExecute, "fetch_url": acp.ToolKindFetch,
	"read_file": acp.ToolKindRead, "list_dir": acp.ToolKindRead, "read_skill": acp.ToolKindRead, "lsp": acp.ToolKindSearch,
	"write_file": acp.ToolKindEdit, "edit_file": acp.ToolKindEdit, "delete_file": acp.ToolKindDelete, "plan": acp.ToolKindThink,
}

// Show implements interactive.Front.
func (s *session) Show(event interactive.Event) {
	call, id := event.Call, acp.ToolCallId(event.Call.ID)
	switch event.Kind {
	case interactive.Thought:
		s.send(acp.UpdateAgentThoughtText(safetext.Terminal(event.Text)))
	case interactive.Note:
		s.send(acp.UpdateAgentThoughtText("\n\n" + safetext.Terminal(event.Text) + "\n\n"))
	case interactive.Words:
		s.say(event.Text)
	case interactive.Replied:
		s.replied = true
	case interactive.Warning:
		s.paragraph("Warning: " + safetext.Line(event.Text, 1000))
	case interactive.Calling:
		if call.Reason != "" {
			s.paragraph(call.Reason)
		}
		s.spoke, s.shown = false, nil
		s.send(acp.StartToolCall(id, call.Title(maxTitle),
			acp.WithStartKind(cmp.Or(kinds[call.Tool], acp.ToolKindOther)), acp.WithStartStatus(acp.ToolCallStatusInProgress)))
	case interactive.Called:
		status, content := acp.ToolCallStatusCompleted, s.shown
		if event.Failed {
			status = acp.ToolCallStatusFailed
		}
		if event.Text != "" {
			content = append(content, verbatim(safetext.Terminal(event.Text)))
		}
		s.send(acp.UpdateToolCall(id, acp.WithUpdateStatus(status), acp.WithUpdateContent(content)))
	case interactive.Planned:
		s.send(acp.UpdatePlan(entriesOf(event.Steps)...))
	}
}

// entriesOf takes the first step that is not done for the one under way.
func entriesOf(steps []interactive.Step) (entries []acp.PlanEntry) {
	next := acp.PlanEntryStatusInProgress
	for _, step := range steps {
		status := acp.PlanEntryStatusCompleted
		if !step.Done {
			status, next = next, acp.PlanEntryStatusPending
		}
		entries = append(entries, acp.PlanEntry{Content: safetext.Line(step.Text, 500), Priority: acp.PlanEntryPriorityMedium, Status: status})
	}
	return entries
}

// Ask implements interactive.Front.
func (s *session) Ask(ctx context.Context, request interactive.Request) (interactive.Answer, error) {
	id, tool := acp.ToolCallId(request.Call.ID), request.Call.Tool
	s.shown = s.contentOf(request.Action)
	call := acp.ToolCallUpdate{
		ToolCallId: id, Title: acp.PatchSet(request.Question), Status: acp.PatchSet(acp.ToolCallStatusPending),
		Kind: acp.PatchSet(cmp.Or(kinds[tool], acp.ToolKindOther)), Content: acp.PatchSet(s.shown),
	}
	// Some editors show only the title, so that has all of what will happen.
	if subject := subjectOf(request.Action); subject != "" {
		call.Title = acp.PatchSet(subject)
	}
	if len(request.Changes) > 0 && tool == "lsp" {
		call.Kind = acp.PatchSet(acp.ToolKindEdit)
	}
	response, err := s.conn.RequestPermission(ctx, acp.RequestPermissionRequest{SessionId: s.id, ToolCall: call, Options: []acp.PermissionOption{
		{OptionId: "once", Kind: acp.PermissionOptionKindAllowOnce, Name: "Allow once"},
		{OptionId: "session", Kind: acp.PermissionOptionKindAllowAlways, Name: "Allow " + tool + " for this session"},
		{OptionId: "reject", Kind: acp.PermissionOptionKindRejectOnce, Name: "Reject"},
		{OptionId: "never", Kind: acp.PermissionOptionKindRejectAlways, Name: "Never allow " + tool + " in this session"},
	}})
	if err != nil || response.Outcome.Selected == nil {
		return interactive.Answer{}, cmp.Or(err, context.Canceled)
	}
	s.send(acp.UpdateToolCall(id, acp.WithUpdateStatus(acp.ToolCallStatusInProgress)))
	// Any other option is a rejection.
	choices := map[acp.PermissionOptionId]interactive.Choice{"once": interactive.Once, "session": interactive.ForSession, "never": interactive.Never}
	return interactive.Answer{Choice: choices[response.Outcome.Selected.OptionId]}, nil
}

func subjectOf(action approval.Action) string {
	return interactive.Visible(action.Command) + strings.Join(phrase.Each(action.Changes, interactive.Describe), ", ")
}

func (s *session) contentOf(action approval.Action) (content []acp.ToolCallContent) {
	if action.Command != "" {
		content = append(content, verbatim(interactive.Visible(action.Command)))
	}
	for _, change := range action.Changes {
		path := filepath.Join(s.desk.Root, change.Path)
		// The protocol's diff cannot say that a file is moved, deleted or no text.
		if change.Kind == approval.Move || change.Kind == approval.Delete || change.Opaque != "" {
			content = append(content, verbatim(interactive.Describe(change)))
		}
		if change.Kind == approval.Create {
			content = append(content, acp.ToolDiffContent(path, change.After))
		} else if change.Before != change.After {
			content = append(content, acp.ToolDiffContent(path, change.After, change.Before))
		}
	}
	return content
}

// verbatim is text that an editor does not take for Markdown.
func verbatim(text string) acp.ToolCallContent {
	fence := phrase.Backticks(text)
	return acp.ToolContent(acp.TextBlock(fence + "\n" + text + "\n" + fence))
}
