package gate

import (
	"bytes"
	"context"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/shortcut"
	"example.com/mm/internal/gate/verdict"
)

// inspect looks for work that was not done, or was not asked for, in a change that the checks let pass.
func (t *trial) inspect(ctx context.Context) error {
	if t.unchanged() || t.Config.none() || t.count(verdict.Red) > 0 {
		return nil
	}
	benches := map[bool]*bench{} // by whether it holds the base
	defer func() {
		for _, b := range benches {
			b.close()
		}
	}()
	run := func(ctx context.Context, onBase bool, script string) (stdout []byte, ok bool, err error) {
		if benches[onBase] == nil {
			p := runSpec{tree: t.result, label: "inspection: "}
			if onBase {
				p.tree = t.base
			}
			b, err := t.openBench(ctx, p)
			if err != nil {
				return nil, false, err
			}
			benches[onBase] = b
			// With no checks, this runs setup alone.
			if _, err := b.runAll(ctx); err != nil {
				return nil, false, err
			}
		}
		return benches[onBase].output(ctx, script)
	}
	change := t.change()
	remarks := shortcut.Find(change)
	for i, p := range t.result.projects {
		if inspecting, ok := p.(ecosystem.Inspecting); ok {
			found, err := inspecting.Inspect(ctx, t.base.projects[i], change, run)
			if err != nil {
				return err
			}
			remarks = append(remarks, found...)
		}
	}
	for _, r := range remarks {
		k := kind{string(r.Kind), verdict.Suspect, remarkAdvice[r.Kind]}
		if r.Kind == ecosystem.NotChecked {
			k = notChecked
		}
		t.find(k, r.Subject, r.Detail)
	}
	return nil
}

// output runs a script as a check is run, and returns what it printed.
func (b *bench) output(ctx context.Context, script string) (stdout []byte, ok bool, err error) {
	var out bytes.Buffer
	command := b.command(b.session, check{Script: script})
	command.Stdout = &out
	result, err := b.box.Run(ctx, command)
	return out.Bytes(), err == nil && result.ExitCode == 0 && !result.TimedOut, err
}
