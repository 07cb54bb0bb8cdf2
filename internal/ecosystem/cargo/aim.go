package cargo

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
)

// Aim implements ecosystem.Aiming.
func (t *crates) Aim(_ ecosystem.Projects, change ecosystem.Change) (aimed []ecosystem.Aimed) {
	touched := map[string][]string{} // by the workspace's folder
	for _, file := range change.Files {
		name := path.Base(file)
		if c := t.owner(file); c != nil && (isRust(file) || name == manifestName || name == "Cargo.lock") {
			dir := t.workspaces[c.dir].dir
			touched[dir] = append(touched[dir], file)
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(touched)) {
		w := t.workspaces[dir]
		aimed = append(aimed, t.compile(w, touched[dir])...)
		if !change.OwnChecks && !slices.Contains(t.usual(), w) && t.hasTests(w) {
			aimed = append(aimed, ecosystem.Aimed{Check: testCheck(dir)})
		}
		aimed = append(aimed, t.linters(w, change.Recipes)...)
	}
	for _, dir := range t.users(slices.Collect(maps.Keys(touched)), change.Files) {
		aimed = append(aimed, ecosystem.Aimed{Check: buildCheck(dir)})
	}
	return aimed
}

// Inspect implements ecosystem.Inspecting. It finds committed builds, which a test may run in place of the changed code.
func (t *crates) Inspect(_ context.Context, _ ecosystem.Projects, change ecosystem.Change, _ ecosystem.Run) (remarks []ecosystem.Remark, _ error) {
	if len(t.byDir) == 0 || !slices.ContainsFunc(change.Files, func(file string) bool { return !ecosystem.IsProse(file) }) {
		return nil, nil
	}
	built := map[string]bool{}
	for _, file := range t.Files {
		if path.Base(file) == ".rustc_info.json" { // cargo writes it into its target folder, whatever that is called
			built[path.Dir(file)] = true
		}
		for dir := path.Dir(path.Dir(file)); dir != "."; dir = path.Dir(dir) {
			if path.Base(dir) == "target" && t.byDir[path.Dir(dir)] != nil {
				built[dir] = true
			}
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(built)) {
		remarks = append(remarks, ecosystem.Remark{
			Kind: ecosystem.NotChecked, Subject: dir, Detail: "The repository tracks this build, so a test may have run it in place of the changed code.",
		})
	}
	return remarks, nil
}

// users returns the other workspaces that depend by path, directly or not, on one of some, or on a crate whose manifest was deleted.
func (t *crates) users(touched, changed []string) []string {
	reached, dirs := slices.Clone(touched), slices.Sorted(maps.Keys(t.byDir))
	for known := -1; known < len(reached); {
		known = len(reached)
		for _, dir := range dirs {
			isReached := func(d dependency) bool {
				used := path.Join(dir, d.path)
				if w := t.workspaces[used]; w != nil {
					return slices.Contains(reached, w.dir)
				}
				return slices.Contains(changed, path.Join(used, manifestName))
			}
			if own := t.workspaces[dir].dir; !slices.Contains(reached, own) && slices.ContainsFunc(t.byDir[dir].dependencies(), isReached) {
				reached = append(reached, own)
			}
		}
	}
	return reached[len(touched):]
}

func (t *crates) compile(w *workspace, changed []string) []ecosystem.Aimed {
	files := t.byReach(w, changed)
	aimed := []ecosystem.Aimed{{Check: buildCheck(w.dir), Files: files[always]}}
	if len(files[inTests]) > 0 {
		// It shares its work with the tests, and passes even if one of them fails.
		aimed = append(aimed, ecosystem.Aimed{Check: cargoCheck(w.dir, "cargo test --workspace --no-run"), Files: files[inTests]})
	}
	for _, file := range files[sometimes] {
		edition := w.setting(t.owner(file), func(p *packageTable) any { return p.Edition })
		aimed = append(aimed, ecosystem.Aimed{Check: parseCheck(w.dir, file, cmp.Or(edition, "2015")), Files: []string{file}})
	}
	for _, command := range t.featureChecks(w) {
		aimed = append(aimed, ecosystem.Aimed{Check: cargoCheck(w.dir, command)})
	}
	return aimed
}

// featureChecks returns the commands that compile what a plain build of a workspace leaves out.
// With --keep-going, the errors do not depend on which target fails first, so they can be compared with the base's.
func (t *crates) featureChecks(w *workspace) (commands []string) {
	if slices.ContainsFunc(w.members, func(c *crate) bool { return c.hasFeatures() || t.hasBenchmarks(c) }) {
		commands = append(commands, "cargo check --workspace --all-targets --all-features --keep-going")
	}
	if slices.ContainsFunc(w.members, func(c *crate) bool { return len(c.Features["default"]) > 0 }) {
		commands = append(commands, "cargo check --workspace --no-default-features --keep-going")
	}
	return commands
}

func (t *crates) hasBenchmarks(c *crate) bool {
	return len(c.Bench) > 0 || t.Holds(path.Join(c.dir, "benches"))
}

// byReach sorts the Rust files among some changed ones by when they are compiled.
func (t *crates) byReach(w *workspace, changed []string) map[reach][]string {
	m := &modules{Tree: t.Tree, reached: map[string]reach{}}
	files := map[reach][]string{}
	read := map[*crate]bool{}
	for _, file := range changed {
		if !isRust(file) || !t.Has(file) {
			continue
		}
		// Its own crate nearly always declares it, which spares reading the others.
		for _, c := range append([]*crate{t.owner(file)}, w.members...) {
			if !read[c] && m.reached[file] == never {
				read[c] = true
				m.addCrate(c)
			}
		}
		r := m.reachOf(file)
		files[r] = append(files[r], file)
	}
	return files
}

// parseCheck parses a file that this system may never compile: as a crate that is switched off, so that nothing in it is resolved.
func parseCheck(dir, file, edition string) ecosystem.Check {
	c := cargoCheck(dir, "rustc")
	c.ID, c.Command = "rustc "+file, "rustc (syntax only) "+file
	c.Script = strings.Join([]string{
		"file=" + ecosystem.ShellWord(file),
		`[ -e "$file" ] || exit 0`,
		// A byte order mark or a shebang may only come first.
		`code() { printf '#![cfg(any())]'; LC_ALL=C sed -e $'1s/^\xef\xbb\xbf//' -e '1s|^#! */.*||' <"$file"; }`,
		`errors=$(code | { ` + ecosystem.InFolder(dir, "rustc --edition "+ecosystem.ShellWord(edition)) +
			` --crate-type lib --emit metadata="$TMPDIR/parsed.rmeta" --cap-lints allow --error-format short -; } 2>&1) && exit`,
		`echo "${errors//<anon>/"$file"}"`,
		"exit 1",
	}, "\n")
	return c
}
