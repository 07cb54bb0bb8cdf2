package npm

import (
	"bytes"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/mm/internal/text/lazy"
)

const manifestName = "package.json"

// manifest is what the gate reads of a package.json.
type manifest struct {
	Name, PackageManager                                string
	Scripts                                             map[string]string
	Dependencies, DevDependencies, OptionalDependencies map[string]string
	Resolutions                                         map[string]string
	Workspaces                                          workspaces
}

// workspaces are the patterns for the folders of a workspace's members.
type workspaces []string

// UnmarshalJSON reads a list, or the object in which Yarn also allows one.
func (w *workspaces) UnmarshalJSON(text []byte) error {
	var object struct{ Packages []string }
	if json.Unmarshal(text, &object) != nil {
		_ = json.Unmarshal(text, &object.Packages) // an error would end the reading of the other fields
	}
	*w = object.Packages
	return nil
}

func manifestOf(text []byte) manifest {
	var p manifest
	_ = json.Unmarshal(text, &p) // if it is broken, npm says so
	return p
}

// dependencies maps the names of those of all kinds to the versions asked for.
func (p manifest) dependencies() map[string]string {
	all := map[string]string{}
	for _, set := range []map[string]string{p.Dependencies, p.DevDependencies, p.OptionalDependencies} {
		maps.Copy(all, set)
	}
	return all
}

func (p manifest) uses(library string) bool {
	_, ok := p.dependencies()[library]
	return ok
}

func (p manifest) has(script string) bool {
	// The second is what `npm init` writes.
	return p.Scripts[script] != "" && !strings.Contains(p.Scripts[script], "no test specified")
}

// hooked returns a script's name with those of the scripts that run before and after it.
func hooked(script string) []string { return []string{"pre" + script, script, "post" + script} }

// startsScripts matches a command that starts other scripts, and the words among which it names them.
var startsScripts = lazy.Regexp(`\b(?:p?npm|yarn|run-[sp]|npm-run-all2?|concurrently|node --run)\b([^;&|]*)`)

// runs returns the commands of a script and of those that it starts, one to a line.
func (p manifest) runs(script string) string {
	var commands []string
	names, all := hooked(script), slices.Sorted(maps.Keys(p.Scripts))
	for i := 0; i < len(names); i++ {
		commands = append(commands, p.Scripts[names[i]])
		for _, call := range startsScripts().FindAllStringSubmatch(commands[i], -1) {
			for word := range strings.FieldsSeq(call[1]) {
				pattern := strings.TrimPrefix(strings.Trim(word, `"'`), "npm:")
				for _, name := range all {
					if matches, _ := path.Match(pattern, name); matches && !slices.Contains(names, name) {
						names = append(names, hooked(name)...)
					}
				}
			}
		}
	}
	return strings.Join(commands, "\n")
}

// firstCommand returns what a script starts with, through `npm run`, or "" if the script may pass although that fails.
func (p manifest) firstCommand(script string) string {
	for range p.Scripts { // they may call each other in a circle
		if strings.ContainsAny(strings.ReplaceAll(p.Scripts[script], "&&", ""), ";|&\n") {
			break
		}
		first, _, _ := strings.Cut(p.Scripts[script], "&&")
		first = strings.TrimSpace(first)
		inner, isScript := strings.CutPrefix(first, "npm run ")
		if !isScript {
			return first
		}
		script = inner
	}
	return ""
}

// withRunnerOf returns a package.json with the scripts and the test runners' settings
// of an older one, and whether that changes it. Its dependencies and new scripts stay.
func withRunnerOf(old, now []byte) (text string, differs bool) {
	type object = map[string]json.RawMessage
	var was, is, scripts object
	if json.Unmarshal(old, &was) != nil || json.Unmarshal(now, &is) != nil || is == nil {
		return "", false
	}
	// Decoding into a map that has entries adds to them. What is no object, npm refuses.
	_, _ = json.Unmarshal(is["scripts"], &scripts), json.Unmarshal(was["scripts"], &scripts)
	changed := manifestOf(now).Scripts
	for name, script := range manifestOf(old).Scripts {
		differs = differs || changed[name] != script
	}
	is["scripts"], _ = json.Marshal(scripts) // it was just decoded
	for _, key := range []string{"jest", "mocha", "ava", "tap"} {
		differs = differs || !bytes.Equal(was[key], is[key])
		is[key] = was[key]
		if was[key] == nil {
			delete(is, key)
		}
	}
	merged, _ := json.Marshal(is)
	return string(merged), differs
}
