package golang

import (
	"fmt"
	"go/version"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
)

// versionScript lets the go command fetch the toolchain if it may. Any other fault of the module is the job's to mend.
const versionScript = `said=$(go list -m 2>&1 >/dev/null) && exit
lacks=$(grep -m1 -E 'requires go >= |^go: download go1|^go: cannot find "go1' <<<"$said") || exit 0
echo "${lacks#go: }, and only GOTOOLCHAIN=auto, with a GOPROXY that has it, would fetch that"
exit 1`

// Versions implements ecosystem.Pinned.
func (t *Code) Versions() []ecosystem.Check { return t.newerThan(installedVersion()) }

func (t *modules) newerThan(installed string) (checks []ecosystem.Check) {
	for _, dir := range slices.Sorted(maps.Keys(t.byDir)) {
		if t.needsNewer(dir, installed) {
			checks = append(checks, ecosystem.Check{
				ID: "go version " + dir, Command: t.prefix(dir) + "go list -m", Script: t.enter(dir) + versionScript,
				Project: dir, Needs: "go", Installs: true,
			})
		}
	}
	return checks
}

func (t *modules) needsNewer(dir, installed string) bool {
	wanted := t.goVersion(dir)
	if work, _ := t.workspace(dir); t.inWorkspace(dir) && work.Go != nil {
		wanted = slices.MaxFunc([]string{wanted, "go" + work.Go.Version}, version.Compare)
	}
	// Before 1.21, the go line was only advice.
	return version.Compare(wanted, "go1.21") >= 0 && version.Compare(wanted, installed) > 0 && t.holds(dir, isBuilt)
}

// installedVersion reads the version of the worker's Go without starting it. It is "" if that cannot be told.
func installedVersion() string {
	root := ecosystem.HomeOf("go")
	// Such a GOTOOLCHAIN names another version to use.
	if root == "" || strings.HasPrefix(os.Getenv("GOTOOLCHAIN"), "go") {
		return ""
	}
	text, _ := os.ReadFile(filepath.Join(root, "VERSION"))
	first, _, _ := strings.Cut(string(text), "\n")
	return first
}

// goVersion returns a module's go line as a toolchain's name.
func (t *modules) goVersion(dir string) string {
	if line := t.byDir[dir].Go; line != nil {
		return "go" + line.Version
	}
	return "go1.16" // as the go command assumes
}

// lowered finds the modules that ask for an older Go in the result.
func (t *modules) lowered(result *modules) (found []ecosystem.Weakening) {
	for _, dir := range slices.Sorted(maps.Keys(t.byDir)) {
		if result.byDir[dir] == nil || result.byDir[dir].Module == nil {
			continue
		}
		was, is := t.goVersion(dir), result.goVersion(dir)
		if version.Compare(is, was) < 0 && is+".0" != was {
			found = append(found, ecosystem.Weakening{
				Subject: path.Join(dir, "go.mod"), OfCheck: true,
				Detail: fmt.Sprintf("The module now asks for %s in place of %s, which can change what its code means.", is, was),
			})
		}
	}
	return found
}
