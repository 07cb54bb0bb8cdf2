package gate

import (
	"context"
	"time"
)

// headStart is a judgement that began before its tree was known to be the last.
type headStart struct {
	tree   string
	cancel context.CancelFunc
	// The rest is set once done is closed.
	done      chan struct{}
	steps     []step
	judgement Judgement
	err       error
}

type step struct {
	text string
	took time.Duration
}

// Begin starts to judge a tree in the background. If Judge is next given that
// tree, the outcome stands, good or bad, so a flaky test gets no extra try.
// Otherwise it is thrown away. Begin does nothing where the checks could meet
// the agent's commands, or might cost much more than its own run of the tests.
func (g *Gate) Begin(ctx context.Context, tree string) {
	if c := g.Config; c.Checks != nil || len(c.Setup)+len(c.Require) > 0 || !g.Sandbox.Isolated() {
		return
	}
	if g.ahead != nil && g.ahead.tree == tree {
		return
	}
	g.Close()
	ctx, cancel := context.WithCancel(ctx)
	h := &headStart{tree: tree, cancel: cancel, done: make(chan struct{})}
	g.ahead = h
	go func() {
		defer close(h.done)
		h.judgement, h.err = g.judge(ctx, tree, func(text string, took time.Duration) { h.steps = append(h.steps, step{text, took}) })
	}()
}

// begun waits for the judgement that Begin started on a tree, if there is one and it ends well.
func (g *Gate) begun(ctx context.Context, tree string) (Judgement, bool) {
	defer g.Close()
	h := g.ahead
	if h == nil || h.tree != tree {
		return Judgement{}, false
	}
	defer context.AfterFunc(ctx, h.cancel)()
	<-h.done
	if h.err != nil {
		return Judgement{}, false
	}
	for _, s := range h.steps {
		g.Step(s.text, s.took)
	}
	return h.judgement, true
}

// Close ends what Begin started. The Gate can still be used.
func (g *Gate) Close() {
	if g.ahead != nil {
		g.ahead.cancel()
		<-g.ahead.done
		g.ahead = nil
	}
}
