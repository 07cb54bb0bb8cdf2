package npm

import (
	"maps"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
)

// Checks installs, builds and tests each project that has tests.
func (t packages) Checks(base ecosystem.Projects) []ecosystem.Check {
	t = t.keeping(base.(packages))
	return t.checksFor(t.all(pkg.isDefault))
}

func (p pkg) isDefault() bool {
	return p.has("test") && !p.isSample() || p.dir == "." && p.has("build")
}

// keeping adds the base's manifests and scripts that are gone, unless their whole folder is.
func (t packages) keeping(base packages) packages {
	t.byDir = maps.Clone(t.byDir)
	for dir, was := range base.byDir {
		now, ok := t.byDir[dir]
		if !ok && (!t.Holds(dir) || len(was.Scripts) == 0) {
			continue
		} else if !ok {
			now = pkg{dir: dir, root: t.rootOf(dir)}
		}
		scripts := map[string]string{}
		maps.Copy(scripts, now.Scripts)
		for _, name := range []string{"build", "test"} {
			if was.has(name) && !now.has(name) {
				scripts[name] = was.Scripts[name]
			}
		}
		now.Scripts = scripts
		t.byDir[dir] = now
	}
	return t
}

func rootsOf(some []pkg) []string {
	return slices.Compact(slices.Sorted(slices.Values(phrase.Each(some, func(p pkg) string { return p.root }))))
}

// checksFor returns, project by project, the tests of some packages after the install and the builds that they need.
func (t packages) checksFor(wanted []pkg) (checks []ecosystem.Check) {
	for _, root := range rootsOf(wanted) {
		here := slices.DeleteFunc(slices.Clone(wanted), func(p pkg) bool { return p.root != root })
		checks = append(checks, t.install(root)...)
		for _, p := range t.running("build", t.withDependencies(root, here)) {
			c := t.check(p, "build", t.managerOf(root).program+" run build")
			c.Builds = true
			checks = append(checks, c)
		}
		for _, p := range t.running("test", here) {
			c := t.check(p, "test", t.managerOf(root).program+" test")
			// Outside CI, runners wait for changes and write the snapshots that are missing.
			c.Script = "export CI=true; " + c.Command
			c.ForSuites = `suites() { local IFS=$'\n'; export MM_SUITES="$*"; ` + c.Script + "; }; suites"
			checks = append(checks, c)
		}
	}
	return checks
}

func (t packages) install(root string) []ecosystem.Check {
	command := t.installCommand(root)
	if command == "" {
		return nil
	}
	c := t.check(t.byDir[root], "install", command)
	c.Installs = true
	return []ecosystem.Check{c}
}

// check returns one that runs in a package's folder. Its ID outlasts a change of package manager.
func (t packages) check(p pkg, step, command string) ecosystem.Check {
	command = ecosystem.InFolder(p.dir, command)
	return ecosystem.Check{ID: "npm " + step + " " + p.dir, Command: command, Script: command, Project: p.root, Needs: "npm"}
}

// withDependencies returns a workspace's root, and then some of its members, each after the members that it depends on.
func (t packages) withDependencies(root string, some []pkg) []pkg {
	members, seen := t.members(root), map[string]bool{root: true}
	ordered := []pkg{t.byDir[root]}
	var visit func(pkg)
	visit = func(p pkg) {
		uses := p.dependencies()
		for _, member := range members {
			// The root's tests may be those of all members.
			if needed := uses[member.Name] != "" || p.dir == root && p.has("test") && !member.isSample(); needed && !seen[member.dir] {
				seen[member.dir] = true
				visit(member)
				ordered = append(ordered, member)
			}
		}
	}
	for _, p := range some {
		isNew := !seen[p.dir]
		seen[p.dir] = true
		if visit(p); isNew {
			ordered = append(ordered, p)
		}
	}
	return ordered
}

var (
	// forMembers matches a command that runs a script in each member of a workspace, and forSome a flag that leaves members out.
	forMembers = lazy.Regexp(`\b(turbo|lerna run|nx run-many|wsrun|lage|moon run|yarn workspaces (run|foreach))\s|` +
		`\bnpm\s(.* )?(--?ws|--workspaces)(=true)?(\s|$)|\bpnpm\s(.* )?(-r|--recursive)(\s|$)`)
	forSome = lazy.Regexp(`\s(-w|-F|--(workspace|filter(-prod)?|scope|ignore|since|affected|changedSince|include|exclude|from|to|` +
		`projects?|package|query|no-private))([\s=]|$)|\b(nx|wsrun)\s(.* )?-p[\s=]`)
	// buildsReferences matches a command that builds all that the folder's tsconfig.json refers to.
	buildsReferences = lazy.Regexp(`\btsc (-b|--build)( +(-\S+|\./?|(\./)?tsconfig(\.\w+)?\.json))*\s*$`)
)

// runsInMembers reports whether a script of a workspace's root does the work of that script in all its members.
func (p pkg) runsInMembers(script string) bool {
	commands := strings.FieldsFunc(p.runs(script), func(r rune) bool { return strings.ContainsRune(";&|\n", r) })
	return slices.ContainsFunc(commands, func(command string) bool {
		words := strings.FieldsFunc(command, func(r rune) bool { return strings.ContainsRune(` =,"'`, r) })
		named := slices.Contains(words, script) || slices.Contains(words, ":"+script) // the latter is moon's
		return named && forMembers().MatchString(command) && !forSome().MatchString(command) ||
			script == "build" && buildsReferences().MatchString(command)
	})
}

// running returns those of some packages whose script must be run: they have it, and their workspace's does not see to it.
func (t packages) running(script string, some []pkg) []pkg {
	return slices.DeleteFunc(slices.Clone(some), func(p pkg) bool { return t.runnerOf(script, p).dir != p.dir || !p.has(script) })
}

// runnerOf returns the package whose script does that work for another: its workspace's root, or itself.
func (t packages) runnerOf(script string, p pkg) pkg {
	if root := t.byDir[p.root]; !p.isSample() && root.has(script) && root.runsInMembers(script) {
		return root
	}
	return p
}

// Versions fetches each project's package manager, unless that is npm.
func (t packages) Versions() (checks []ecosystem.Check) {
	for _, root := range rootsOf(t.all(pkg.isDefault)) {
		if m := t.managerOf(root); m != withNpm {
			c := t.check(t.byDir[root], "version", m.program+" --version")
			c.Script += ` || { echo "its version of ` + m.program + ` cannot be fetched, or does not run on node $(node --version)"; false; }`
			c.Installs = true
			checks = append(checks, c)
		}
	}
	return checks
}
