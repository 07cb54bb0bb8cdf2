package cargo

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
)

// workspace is the crates that one cargo command builds. It may be a single crate.
type workspace struct {
	*crate
	// members has the root first.
	members []*crate
	// stray marks a crate below a workspace that neither lists nor excludes it. Cargo refuses to build that.
	stray bool
}

// crates are a tree's Rust projects.
type crates struct {
	*ecosystem.Tree
	// byDir has each manifest, and workspaces has the workspace of each, by the manifest's folder.
	byDir      map[string]*crate
	workspaces map[string]*workspace
}

// Read implements ecosystem.Ecosystem.
func (Ecosystem) Read(tree *ecosystem.Tree) ecosystem.Projects { return cratesOf(tree) }

func cratesOf(tree *ecosystem.Tree) *crates {
	t := &crates{tree, map[string]*crate{}, map[string]*workspace{}}
	for _, name := range t.Named(manifestName) {
		t.byDir[path.Dir(name)] = crateOf(path.Dir(name), t.Read(name))
	}
	all := slices.SortedFunc(maps.Values(t.byDir), func(a, b *crate) int { return strings.Compare(a.dir, b.dir) })
	for _, root := range all {
		if root.Workspace == nil {
			continue
		}
		w := &workspace{crate: root}
		t.join(w, root)
		for _, c := range all {
			if c.Workspace == nil && root.lists(root.Workspace.Members, c.dir) && !root.lists(root.Workspace.Exclude, c.dir) {
				t.join(w, c)
			}
		}
	}
	for _, c := range all {
		t.join(&workspace{crate: c, stray: t.isClaimed(c.dir)}, c)
	}
	return t
}

// join adds a crate that has no workspace yet to one, with those that cargo makes members for being its dependencies.
func (t *crates) join(w *workspace, c *crate) {
	if t.workspaces[c.dir] != nil {
		return
	}
	t.workspaces[c.dir], w.members = w, append(w.members, c)
	for _, d := range c.dependencies() {
		if other := t.byDir[path.Join(c.dir, d.path)]; other != nil && other.Workspace == nil && w.claims(other.dir) {
			t.join(w, other)
		}
	}
}

// claims reports whether a manifest is that of a workspace above a folder, and does not exclude it.
func (c *crate) claims(dir string) bool {
	return c.Workspace != nil && ecosystem.Within(c.dir, dir) &&
		!slices.ContainsFunc(c.Workspace.Exclude, func(out string) bool { return ecosystem.Within(path.Join(c.dir, out), dir+"/") })
}

func (t *crates) isClaimed(dir string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(t.byDir)), func(c *crate) bool { return c.claims(dir) })
}

// owner returns the crate nearest above a file, or nil.
func (t *crates) owner(file string) *crate { return t.byDir[ecosystem.Owner(t.byDir, file)] }

// usual returns the workspaces that are checked whatever the change.
func (t *crates) usual() (found []*workspace) {
	for _, dir := range slices.Sorted(maps.Keys(t.workspaces)) {
		if w := t.workspaces[dir]; w.dir == dir && (dir == "." || !w.stray && !ecosystem.IsSample(dir) && t.hasTests(w)) {
			found = append(found, w)
		}
	}
	return found
}

func (t *crates) hasTests(w *workspace) bool {
	return slices.ContainsFunc(t.Files, func(file string) bool {
		if !isRust(file) || !slices.Contains(w.members, t.owner(file)) {
			return false
		}
		source := string(t.Read(file))
		return testMark().MatchString(source) || len(examples(source)) > 0
	})
}

func isRust(file string) bool { return path.Ext(file) == ".rs" }

// Checks builds and tests each usual workspace. One of the base's stays while its code does.
func (t *crates) Checks(base ecosystem.Projects) (checks []ecosystem.Check) {
	var dirs []string
	for _, w := range t.usual() {
		dirs = append(dirs, w.dir)
	}
	for _, w := range base.(*crates).usual() {
		if now := t.workspaces[w.dir]; now != nil && now.dir == w.dir || ecosystem.HasOrphans(t.Tree, t.byDir, w.dir, ".rs") {
			dirs = append(dirs, w.dir)
		}
	}
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(dirs))) {
		checks = append(checks, buildCheck(dir), testCheck(dir))
	}
	return checks
}

// cargoCheck runs a command in a workspace's folder.
func cargoCheck(dir, command string) ecosystem.Check {
	command = ecosystem.InFolder(dir, command)
	return ecosystem.Check{ID: command, Command: command, Script: command, Project: dir, Needs: "cargo"}
}

func buildCheck(dir string) ecosystem.Check {
	c := cargoCheck(dir, "cargo build --workspace")
	c.Builds = true
	return c
}

func testCheck(dir string) ecosystem.Check {
	c := cargoCheck(dir, "cargo test --workspace --no-fail-fast")
	// Fewer crates would get other features, and be compiled again. So only Session.Only narrows a run.
	c.ForSuites = c.Script + " && :"
	return c
}

func (t *crates) NamesTests() bool { return len(t.byDir) > 0 }

func (t *crates) Dependencies() map[string]string {
	return t.Tree.Dependencies(manifestName, func(manifest string) (names []string) {
		for _, d := range t.byDir[path.Dir(manifest)].dependencies() {
			names = append(names, d.name)
		}
		return names
	})
}

func (t *crates) Weakened(later ecosystem.Projects, changed []string) (found []ecosystem.Weakening) {
	result := later.(*crates)
	for _, name := range changed {
		dir := path.Dir(name)
		was, is := t.byDir[dir], result.byDir[dir]
		if path.Base(name) != manifestName || was == nil || is == nil {
			continue
		}
		dropped := func(c *crate) bool {
			return result.byDir[c.dir] != nil && result.workspaces[c.dir] != result.workspaces[dir]
		}
		if is.switchedOff() > was.switchedOff() || was.Workspace != nil && slices.ContainsFunc(t.workspaces[dir].members, dropped) {
			found = append(found, ecosystem.Weakening{Subject: name, Detail: "This manifest now keeps cargo from running some tests.", OfCheck: true})
		}
	}
	return found
}

// Versions implements ecosystem.Pinned. Rustup itself names a toolchain that a rust-toolchain file asks for in vain.
func (t *crates) Versions() (checks []ecosystem.Check) {
	for _, w := range t.usual() {
		var least []string
		for _, c := range w.members {
			least = append(least, w.setting(c, func(p *packageTable) any { return p.RustVersion }))
		}
		const script = `have=$(rustc --version 2>&1) || { grep -m 1 ^error <<<"$have" || echo "$have"; exit 1; }; ` +
			`have=${have##*$'\n'}; want=$(printf '%s\n' "$@" | sort -V | tail -n 1); ` +
			`printf '%s\n' "rustc $want" "$have" | sort -V -C || { echo "Cargo.toml asks for Rust $want, and the worker has $have."; exit 1; }`
		pinned := func(file string) bool {
			return strings.TrimSuffix(path.Base(file), ".toml") == "rust-toolchain" && ecosystem.Within(path.Dir(file), w.dir+"/")
		}
		if cmp.Or(least...) != "" || slices.ContainsFunc(t.Files, pinned) {
			c := cargoCheck(w.dir, "rustc --version")
			c.Script = ecosystem.InFolder(w.dir, "{ set -- 1 "+ecosystem.ShellWords(least)+"; "+script+"; }")
			checks = append(checks, c)
		}
	}
	return checks
}

// setting returns a string of a member's [package], which it may inherit.
func (w *workspace) setting(c *crate, of func(*packageTable) any) string {
	if c.Package == nil {
		return ""
	}
	if _, inherits := of(c.Package).(map[string]any); inherits && w.Workspace != nil {
		return plain(of(&w.Workspace.Package))
	}
	return plain(of(c.Package))
}
