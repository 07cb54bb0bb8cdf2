package gate

import (
	"context"
	"strings"

	"example.com/mm/internal/sandbox"
)

// rehearsal is a trial that was opened before its tree was known to be the last.
type rehearsal struct {
	tree   string
	cancel context.CancelFunc
	// trial is set, unless something failed, once done is closed.
	trial *trial
	done  chan struct{}
}

// Rehearse gets ready, in the background, to judge a tree: it makes the gate's
// own checkout and sandbox, and there compiles and links the Go tests. It runs
// none of the tree's code. If another tree is judged, all that is thrown away.
func (g *Gate) Rehearse(ctx context.Context, tree string) {
	// Any command of the job's own could change what the tests must be linked with.
	if c := g.Config; c.Checks != nil || len(c.Setup)+len(c.Require) > 0 || g.Sandbox.Mode() == sandbox.ModeNone {
		return
	}
	if g.rehearsal != nil && g.rehearsal.tree == tree {
		return
	}
	g.Close()
	ctx, cancel := context.WithTimeout(ctx, g.Config.Timeout)
	r := &rehearsal{tree: tree, cancel: cancel, done: make(chan struct{})}
	g.rehearsal = r
	go func() {
		defer close(r.done)
		t, err := g.open(tree)
		if err != nil {
			return // Judge meets the same error, and reports it
		}
		if t.rehearse(ctx) != nil {
			t.close()
			return
		}
		r.trial = t
	}()
}

func (t *trial) rehearse(ctx context.Context) (err error) {
	if t.ready, err = t.openBench(ctx, t.resultPlan()); err != nil {
		return err
	}
	for _, c := range t.checks {
		if prefix, ok := strings.CutSuffix(c.Script, testCommand); ok {
			compile := sandbox.Command{Args: sandbox.Shell(prefix + `go test -exec="$MM_KEEPER" ./...`), Env: []string{"MM_KEEPER=" + t.ready.box.TestKeeper()}}
			if _, err := t.ready.box.Run(ctx, compile); err != nil {
				return err
			}
		}
	}
	return nil
}

// rehearsed waits for the rehearsal of a tree and takes its trial. It returns nil if there is none.
func (g *Gate) rehearsed(ctx context.Context, tree string) (t *trial) {
	defer g.Close()
	if r := g.rehearsal; r != nil && r.tree == tree {
		defer context.AfterFunc(ctx, r.cancel)()
		<-r.done
		t, r.trial = r.trial, nil
	}
	return t
}

// Close ends any rehearsal. The Gate can still be used.
func (g *Gate) Close() {
	r := g.rehearsal
	if r == nil {
		return
	}
	r.cancel()
	if <-r.done; r.trial != nil {
		r.trial.close()
	}
	g.rehearsal = nil
}
