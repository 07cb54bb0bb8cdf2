package npm

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/text/lazy"
)

// importsFlag makes the parser take pairs of a file and one of its relative imports, and follow each of those.
const importsFlag = "--imports"

// importChecks follows the imports that a change may have broken. A test's own show when it runs.
func (t packages) importChecks(base packages, change ecosystem.Change) (aimed []ecosystem.Aimed) {
	changed := slices.DeleteFunc(slices.Clone(change.Files), func(name string) bool { return !isScript(name) && !isComponent(name) })
	if len(changed) == 0 {
		return nil
	}
	doubts := doubtsOf(base, t, changed)
	var pairs []string
	for _, name := range t.Files {
		if !isScript(name) || isInstalled(name) {
			continue
		}
		_, isChanged := slices.BinarySearch(changed, name)
		for _, target := range relativeImports(t.Read(name)) {
			wanted := path.Join(path.Dir(name), target)
			doubted := doubts.lost(wanted) || isChanged && !ecosystem.IsSample(path.Dir(name)) && doubts.unheardOf(wanted)
			if doubted && !change.IsTest(name) && !t.needsBabel(name) {
				pairs = append(pairs, name, target)
			}
		}
	}
	for some := range slices.Chunk(pairs, maxFiles) {
		var files []string
		for pair := range slices.Chunk(some, 2) {
			files = append(files, pair[0])
		}
		aimed = append(aimed, ecosystem.Aimed{Check: ecosystem.Check{
			ID: "imports " + some[0] + " " + some[1], Command: "imports of " + listed(slices.Compact(files)),
			Script: parserName + " " + importsFlag + " " + ecosystem.ShellWords(some), Builds: true,
		}})
	}
	return aimed
}

// relativeImports may also find some in comments and strings.
func relativeImports(text []byte) (targets []string) {
	for _, m := range relativeImport().FindAllSubmatch(text, -1) {
		targets = append(targets, string(m[2]))
	}
	return slices.Compact(slices.Sorted(slices.Values(targets)))
}

// doubts tell which imported paths are worth following.
type doubts struct {
	packages
	// These hold stems: of the deleted files, of the edited ones that exported something, and of what the changed ones imported.
	deleted, edited, imported map[string]bool
	// ignored is the text of each .gitignore, which names what a build writes.
	ignored string
}

func doubtsOf(base, result packages, changed []string) doubts {
	d := doubts{packages: result, deleted: map[string]bool{}, edited: map[string]bool{}, imported: map[string]bool{}}
	for _, name := range changed {
		old := base.Read(name)
		if !result.Has(name) {
			d.deleted[stem(name)] = true
		} else if isScript(name) && bytes.Contains(old, []byte("export")) {
			d.edited[stem(name)] = true
		}
		for _, target := range relativeImports(old) {
			d.imported[stem(path.Join(path.Dir(name), target))] = true
		}
	}
	for _, name := range result.Files {
		if path.Base(name) == ".gitignore" {
			d.ignored += string(result.Read(name))
		}
	}
	return d
}

// lost reports whether the change may have taken away an imported file, or one of its exports.
func (d doubts) lost(wanted string) bool {
	return slices.ContainsFunc([]string{stem(wanted), path.Join(wanted, "index")}, func(name string) bool {
		// Without an extension, a.ios.js or a.d.ts may stand for a.js.
		return d.edited[name] || d.deleted[name] && (isScript(wanted) || !d.hasPrefixed(name+"."))
	})
}

var plainModule = lazy.Regexp(`^[a-zA-Z][\w-]*$`)

// unheardOf reports whether an import is new, leads to nothing, and has no sign of being a build's output.
func (d doubts) unheardOf(wanted string) bool {
	name, dir := stem(wanted), path.Dir(wanted)
	return plainModule().MatchString(path.Base(name)) && !d.imported[name] && d.Holds(dir) && !d.Holds(name) && !d.hasPrefixed(name+".") &&
		!strings.Contains(d.ignored, path.Base(name)) && !outputDir().MatchString(path.Base(wanted)+"/")
}

func (t packages) hasPrefixed(prefix string) bool {
	i, _ := slices.BinarySearch(t.Files, prefix)
	return i < len(t.Files) && strings.HasPrefix(t.Files[i], prefix)
}

var brokenImport = lazy.Regexp(`^(Could not resolve|No matching export) `)

// importErrors bundles a file with one of its imports and no other. esbuild passes over one of types, or one whose failure is caught.
func importErrors(name, target string) (complaints []string) {
	onlyTarget := api.Plugin{Name: "only-target", Setup: func(build api.PluginBuild) {
		build.OnResolve(api.OnResolveOptions{Filter: ".*"}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			return api.OnResolveResult{External: args.Kind != api.ResolveEntryPoint && args.Path != target}, nil
		})
	}}
	built := api.Build(api.BuildOptions{
		EntryPoints: []string{"./" + name}, Bundle: true, Format: api.FormatESModule, Platform: api.PlatformNode,
		Plugins: []api.Plugin{onlyTarget}, Loader: map[string]api.Loader{".js": api.LoaderJSX}, JSX: api.JSXPreserve,
		ResolveExtensions: extensions, TsconfigRaw: oldDecorators, LogLevel: api.LogLevelSilent,
	})
	for _, e := range built.Errors {
		if at := e.Location; at != nil && brokenImport().MatchString(e.Text) {
			complaints = append(complaints, fmt.Sprintf("%s:%d:%d: %s", at.File, at.Line, at.Column+1, e.Text))
		}
	}
	return complaints
}
