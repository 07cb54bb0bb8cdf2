package eval

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// Code returns the declarations that the case starts from, but for those of tests and dependencies.
func (c Case) Code() (found []Declaration) {
	for _, name := range slices.Sorted(maps.Keys(c.files)) {
		if isCode(name) {
			found = append(found, declarations(c.files[name].data)...)
		}
	}
	return found
}

// Faulty returns the declarations that the real fix changes or removes, as they are with the bug.
// It runs nothing of the case, which must be one from a history.
func (c Case) Faulty(ctx context.Context) ([]Declaration, error) {
	if !c.fromHistory() {
		return nil, fmt.Errorf("it has no hidden %s; make cases with mm-worker eval --history REPO --save FOLDER", fixFile)
	}
	fixed, err := c.withFix(ctx)
	if err != nil {
		return nil, err
	}
	differing := func(these, those tree) []Declaration {
		these = maps.Clone(these)
		maps.DeleteFunc(these, func(name string, f file) bool { return bytes.Equal(f.data, those[name].data) })
		return Case{files: these}.Code()
	}
	return changed(differing(c.files, fixed), differing(fixed, c.files)), nil
}

// withFix returns the case's files with the real fix applied.
func (c Case) withFix(ctx context.Context) (tree, error) {
	scratch, err := newScratch()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	dir, patch := filepath.Join(scratch, "project"), filepath.Join(scratch, fixFile)
	if _, err := c.Create(ctx, dir); err != nil {
		return nil, err
	}
	if err := os.WriteFile(patch, c.hidden[fixFile].data, 0o600); err != nil {
		return nil, err
	}
	if _, err := git(ctx, dir, "apply", patch); err != nil {
		return nil, err
	}
	fixed := tree{}
	return fixed, fixed.addFolder(os.DirFS(dir), ".")
}
