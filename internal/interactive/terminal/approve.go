package terminal

import (
	"cmp"
	"context"
	"fmt"

	"example.com/mm/internal/interactive"
	"example.com/mm/internal/interactive/dialogue"
)

// Ask implements interactive.Front.
func (t *Terminal) Ask(ctx context.Context, request interactive.Request) (interactive.Answer, error) {
	t.present(ctx, request)
	defer func() {
		t.Lock()
		defer t.Unlock()
		t.await("running")
	}()
	for ctx.Err() == nil {
		// What was typed before the question was there is no answer to it. An editor
		// keeps the keys that it has read ahead, so each question gets a new one.
		dropTyped()
		// An editor that was left behind with its turn would take the keys of the next message.
		line, err := new(input).read(cmp.Or(t.conversation, ctx), dialogue.AnswerPrompt)
		if err != nil {
			break
		}
		if answer, ok := dialogue.ParseAnswer(line); ok {
			return answer, nil
		}
		fmt.Fprintln(t.Out, "  "+dialogue.AnswerHelp)
	}
	return interactive.Answer{}, dialogue.ErrStopped
}

// present shows all of what is asked for, unless the turn is stopped meanwhile.
func (v *view) present(ctx context.Context, request interactive.Request) {
	v.Lock()
	defer v.Unlock()
	v.Restart(nil)
	for _, line := range append(dialogue.Proposal(request), dialogue.Asking(request)) {
		if ctx.Err() != nil {
			return
		}
		v.write(line)
	}
	v.line(dialogue.Choices(v.screen(), request))
}
