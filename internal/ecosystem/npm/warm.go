package npm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/text/lazy"
)

var shared = map[string]ecosystem.Sharing{
	cacheDir + "/_cacache/content-v2": ecosystem.Link, cacheDir + "/_cacache/index-v5": ecosystem.Clone,
	ownDir + "/pnpm": ecosystem.Link, ownDir + "/berry/cache": ecosystem.Link,
}

// wholeFolders hold package managers, and the packages of Yarn 1, each in a folder that never changes.
var wholeFolders = []string{ownDir + "/managers", ownDir + "/yarn/v6"}

func (toolchain) Share(_, name string, isDir bool) ecosystem.Sharing {
	switch {
	case isDir && slices.ContainsFunc(wholeFolders, func(dir string) bool { return strings.HasPrefix(dir+"/", name+"/") }):
		return ecosystem.Descend
	case isDir && slices.Contains(wholeFolders, path.Dir(name)) && !strings.HasPrefix(path.Base(name), "."):
		return ecosystem.Link
	case !isDir && strings.HasPrefix(name, ownDir+"/pnpm/") && strings.HasPrefix(path.Base(name), "index.db"):
		return ecosystem.Clone
	}
	return ecosystem.ShareFolders(shared, name, isDir)
}

func (toolchain) Warm(ctx context.Context, w ecosystem.Warmer) {
	if len(w.Dirs(manifestName)) == 0 {
		return
	}
	var t packages
	w.Do(func() (err error) {
		t, err = readForWarming(w.Box().Outside.Checkout)
		return err
	})
	confined := []string{
		"env", "npm_config_script_shell=/bin/true", "npm_config_git=false", "YARN_IGNORE_PATH=1",
		fmt.Sprintf("NODE_OPTIONS=--require %q", path.Join(w.Box().Inside.Own, ownDir, confineName)),
	}
	for _, root := range rootsOf(t.all(func(p pkg) bool { return !p.isSample() })) {
		if command := t.warming(root); command != "" {
			w.Download(ctx, "npm", root, slices.Concat(confined, strings.Fields(command))...)
		}
	}
}

// readForWarming reads a copy of a checkout, and deletes its scripts, and Yarn's settings, which can name plugins and another Yarn.
func readForWarming(checkout string) (packages, error) {
	root, err := os.OpenRoot(checkout)
	if err != nil {
		return packages{}, err
	}
	defer root.Close()
	tree, err := ecosystem.ListTree(ecosystem.Confined(checkout))
	for _, name := range tree.Files {
		switch path.Base(name) {
		case ".yarnrc", ".yarnrc.yml":
			err = errors.Join(err, root.Remove(name))
		case manifestName:
			err = errors.Join(err, dropScripts(root, name))
		}
	}
	return packagesOf(tree), err
}

// dropScripts deletes a manifest's scripts, or all of one that it cannot read.
func dropScripts(root *os.Root, name string) error {
	text, _ := root.ReadFile(name) // no text is no JSON
	var fields map[string]json.RawMessage
	if json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &fields) != nil {
		return root.Remove(name)
	} else if fields["scripts"] == nil {
		return nil
	}
	delete(fields, "scripts")
	text, _ = json.Marshal(fields) // it was just decoded
	return root.WriteFile(name, text, 0o600)
}

// warming returns the command, if any, that downloads a project's package manager and its dependencies.
func (t packages) warming(root string) string {
	m := t.managerOf(root)
	switch install := t.installCommand(root); {
	case m == withNpm && install == "":
		return ""
	case m != withNpm && (!t.isLocked(root, m) || m != withPnpm && !t.yarnOnlyDownloads(root)):
		return m.program + " --version"
	case m == withPnpm:
		return "pnpm fetch --ignore-scripts --config.ignore-pnpmfile=true"
	case m == withBerry:
		return "yarn install --no-immutable --mode=skip-build"
	default:
		return install + " --ignore-scripts"
	}
}

var (
	// fromRegistry matches the versions that Yarn gets without building anything: ranges, aliases, members, folders and patches of those.
	fromRegistry = lazy.Regexp(`^((patch:@?[^@]+@)?(npm(:|%3A)(@?[^@:]+@)?)?[^:/#%]*(#[^:]*\.patch)?|(workspace|link|portal|file):[^:]*)$`)
	// builtSource matches a lockfile's entry for a package that comes from git or from a script.
	builtSource = lazy.Regexp(`(?m)^\s+resol(ved|ution):? .*(git[+@:]|\.git\b|#commit=|codeload\.|exec(:|%3A))`)
)

// yarnOnlyDownloads reports whether an install builds no dependency. Yarn has no flag against that.
func (t packages) yarnOnlyDownloads(root string) bool {
	for _, p := range t.members(root) {
		for _, version := range slices.AppendSeq(slices.Collect(maps.Values(p.dependencies())), maps.Values(p.Resolutions)) {
			if !fromRegistry().MatchString(version) {
				return false
			}
		}
	}
	return !builtSource().Match(t.Read(path.Join(root, "yarn.lock")))
}
