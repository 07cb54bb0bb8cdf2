package npm

import (
	"bytes"
	"path"
	"slices"
	"strings"
)

// manager is a package manager.
type manager struct {
	program   string
	lockfiles []string
	// frozen installs what the lockfile says, and lockless installs without leaving one.
	frozen, lockless string
}

var (
	withNpm  = &manager{"npm", []string{"package-lock.json", "npm-shrinkwrap.json"}, "npm ci", "npm install --no-package-lock"}
	withPnpm = &manager{"pnpm", []string{"pnpm-lock.yaml"}, "pnpm install --frozen-lockfile", "pnpm install --no-lockfile"}
	// Yarn 1 alone refuses a package that asks for another version of node.
	withYarn = &manager{
		"yarn", []string{"yarn.lock"}, "yarn install --frozen-lockfile --ignore-engines", "yarn install --no-lockfile --ignore-engines",
	}
	// withBerry is Yarn from version 2 on.
	withBerry = &manager{"yarn", []string{"yarn.lock"}, "yarn install --immutable", "yarn install --no-immutable"}

	lockfiles = slices.Concat(withNpm.lockfiles, withPnpm.lockfiles, withYarn.lockfiles)
)

// managerOf goes by the manifest's packageManager, and then by the lockfile.
func (t packages) managerOf(root string) *manager {
	name, version, _ := strings.Cut(t.byDir[root].PackageManager, "@")
	switch {
	case name == "npm":
		return withNpm
	case name == "pnpm":
		return withPnpm
	case name == "yarn" && strings.HasPrefix(version, "1."):
		return withYarn
	case name == "yarn":
		return withBerry
	case t.isLocked(root, withPnpm) || t.Has(path.Join(root, pnpmWorkspace)):
		return withPnpm
	case t.isLocked(root, withNpm) || !t.isLocked(root, withYarn):
		return withNpm
	case bytes.Contains(t.Read(path.Join(root, "yarn.lock")), []byte("\n__metadata:")):
		return withBerry
	}
	return withYarn
}

func (t packages) isLocked(root string, m *manager) bool {
	return slices.ContainsFunc(m.lockfiles, func(name string) bool { return t.Has(path.Join(root, name)) })
}

// installCommand returns "" if there is nothing to install.
func (t packages) installCommand(root string) string {
	m, p := t.managerOf(root), t.byDir[root]
	switch {
	case len(p.dependencies())+len(p.Workspaces) == 0 && m != withBerry: // which runs no script before an install
		return ""
	case t.isLocked(root, m):
		return m.frozen
	}
	return m.lockless
}
