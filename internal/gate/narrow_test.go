package gate

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/sandbox"
	"example.com/mm/internal/testing/testkit"
)

// module adds one whose tests do not start unless an expression is "old".
func module(dir, manifest, imports, value string) edit {
	return func(_ *testing.T, f files) {
		name := filepath.Base(dir)
		f[dir+"/go.mod"] = "module a.test/" + name + "\n\ngo 1.22\n" + manifest
		f[dir+"/a_test.go"] = "package " + name + "\n\n" + imports + "\n\nfunc text(b []byte, _ error) string { return string(b) }\n\n" +
			"func init() {\n\tif " + value + " != \"old\" {\n\t\tpanic(\"it changed\")\n\t}\n}\n"
	}
}

var library = files{
	"top/lib/go.mod": "module a.test/lib\n\ngo 1.22\n", "top/lib/word.txt": "old",
	"top/lib/lib.go": "package lib\n\nimport _ \"embed\"\n\n//go:embed word.txt\nvar Word string\n",
}

func TestABreakThatReachesAnotherModuleIsRed(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "git")
	base := edited(t, library, put("go.work", "go 1.22\n\nuse (\n\t./top/lib\n\t./mid\n\t./far\n\t./apart\n)\n"),
		put("mid/go.mod", "module a.test/mid\n\ngo 1.22\n"), put("mid/mid.go", "package mid\n\nimport \"a.test/lib\"\n\nvar Word = lib.Word\n"),
		module("far", "", `import "a.test/mid"`, "mid.Word"),
		module("replaces", "require a.test/lib v0.0.0\nreplace a.test/lib => ../top/lib\n", `import "a.test/lib"`, "lib.Word"),
		module("climbs", "", `import "os"`, `text(os.ReadFile("../top/lib/word.txt"))`),
		module("links", "", `import "os"`, `text(os.ReadFile("word"))`),
		module("starts", "", `import "os/exec"`, `text(exec.Command("sh", "-c", "cat $(dirname $(pwd))/top/lib/word.txt").Output())`),
		module("top", "", `import "os"`, `text(os.ReadFile("lib/word.txt"))`),
		module("apart", "", "", `"old"`))
	dir := testkit.Repo(t, base)
	testkit.Must(t, os.Symlink("../top/lib/word.txt", filepath.Join(dir, "links/word")))
	testkit.Git(t, dir, "add", "--all")
	testkit.Git(t, dir, "commit", "--quiet", "--message=Link")
	p := projectIn(t, dir, nil)
	tree, err := p.repo.With(p.repo.Base().Tree, map[string][]byte{"top/lib/word.txt": []byte("new")})
	testkit.Must(t, err)
	j, err := p.gate(t, Config{}).Judge(t.Context(), tree)
	testkit.Must(t, err)
	expect(t, j, verdict.Red)
	var broken []string
	for _, c := range j.Evidence.Checks {
		if !c.Passed && !c.FailsOnBase {
			broken = append(broken, strings.Fields(c.Command)[1])
		}
	}
	if want := []string{"./climbs", "./far", "./links", "./replaces", "./starts", "./top"}; !slices.Equal(broken, want) {
		t.Errorf("it breaks %q, want %q", broken, want)
	}
	if steps := strings.Join(p.steps, "\n"); strings.Contains(steps, "./apart") {
		t.Errorf("a module that is apart ran:\n%s", steps)
	}
	if !slices.Contains(j.Evidence.Notes, "These Go projects were not checked, since the change cannot reach them: apart.") {
		t.Errorf("the notes are %q", j.Evidence.Notes)
	}
}

func TestOfManyProjectsOnlyThoseThatAreCheckedAreCompiledAhead(t *testing.T) {
	t.Parallel()
	base := edited(t, library, module("a", "", "", `"old"`), module("b", "", "", `"old"`), module("c", "", "", `"old"`), module("d", "", "", `"old"`))
	p := newProject(t, base)
	for _, warms := range []bool{true, false} {
		p.steps = nil
		expect(t, p.judge(t, Config{}, put("a/a.go", "package a\n")), verdict.Green)
		if slices.Contains(p.steps, "warmed the caches") != warms {
			t.Errorf("the steps are %q", p.steps)
		}
	}
	spec := sandbox.Spec{Repo: p.repo.Key(), Tree: p.repo.Base().Tree}
	if !p.host.Compiled(spec, []string{"a"}) || p.host.Compiled(spec, []string{"b"}) {
		t.Error("a alone must be compiled")
	}
}

func TestWhenNoProjectIsLeftOut(t *testing.T) {
	t.Parallel()
	p := newProject(t, edited(t, library, module("broken", "", "", `"new"`)))
	word := put("top/lib/word.txt", "new")
	for name, c := range map[string]struct {
		config Config
		edits  []edit
		kept   bool
	}{
		"as a rule":           {edits: []edit{word}},
		"a plain variable":    {Config{Env: map[string]string{"TZ": "UTC"}}, []edit{word}, false},
		"a variable's path":   {Config{Env: map[string]string{"DATA": "../top"}}, []edit{word}, true},
		"setup":               {Config{Setup: []string{"cp -r top broken"}}, []edit{word}, true},
		"a failure to mend":   {Config{Mending: true}, []edit{word}, true},
		"git's attributes":    {Config{}, []edit{word, put(".gitattributes", "* eol=crlf\n")}, true},
		"no project reached":  {Config{}, []edit{put("README.md", "Hello.\n")}, true},
		"nothing has changed": {kept: true},
	} {
		s, err := p.gate(t, c.config).Survey(t.Context(), p.tree(t, c.edits...), 0)
		if testkit.Must(t, err); slices.Contains(s.Checks, "cd ./broken && go build ./...") != c.kept {
			t.Errorf("%s: the checks are %q", name, s.Checks)
		}
	}
	expect(t, p.judge(t, Config{}, word), verdict.Green)

	g := p.gate(t, Config{})
	_, err := g.Survey(t.Context(), p.repo.Base().Tree, time.Hour)
	testkit.Must(t, err)
	j, err := g.Judge(t.Context(), p.tree(t, word))
	testkit.Must(t, err)
	expect(t, j, verdict.NoWorse)
}
