package gate

import (
	"fmt"
	"go/format"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/mm/gitops"
	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/sandbox"
	"example.com/mm/internal/testing/testkit"
)

type files = testkit.Files

// project is a base commit in a real repository, with a real sandbox to judge changes in.
type project struct {
	files files
	repo  *gitops.Repo
	host  *sandbox.Host
	memo  string
	// environment stands for the worker's settings.
	environment string

	mu    sync.Mutex
	steps []string
}

func newProject(t *testing.T, base files, ports ...string) *project {
	t.Helper()
	testkit.Need(t, "git")
	return projectIn(t, testkit.Repo(t, base), base, ports...)
}

// projectIn is newProject for a repository that is there already.
func projectIn(t *testing.T, dir string, base files, ports ...string) *project {
	t.Helper()
	testkit.Need(t, "go")
	host, err := sandbox.Open(t.Context(), sandbox.Options{
		Mode: sandbox.ModeBubblewrap, Network: sandbox.NetworkOff, Ports: ports, CacheDir: filepath.Join(testkit.CacheDir(t), "sandbox"),
	})
	if err != nil {
		testkit.Missing(t, err.Error())
	}
	t.Cleanup(func() { host.Close() })
	remote, err := gitops.ParseRemote(dir, "")
	testkit.Must(t, err)
	repo, err := gitops.NewCache(gitops.Options{Dir: t.TempDir()}).Open(t.Context(), remote, gitops.Base{}, t.TempDir())
	testkit.Must(t, err)
	t.Cleanup(func() { repo.Close() })
	// The network is off, so the checks live on what this fetches.
	if base["go.mod"]+base["go.work"]+base["pom.xml"]+base["jvm/pom.xml"] != "" {
		checkout, err := repo.Checkout(t.Context(), t.TempDir(), repo.Base().Tree)
		testkit.Must(t, err)
		testkit.Must(t, host.Warm(t.Context(), sandbox.Around(checkout)))
	}
	return &project{files: base, repo: repo, host: host, memo: t.TempDir()}
}

// edit changes a copy of a project's files.
type edit func(t *testing.T, f files)

func put(name, content string) edit { return func(_ *testing.T, f files) { f[name] = content } }

func add(name, more string) edit { return func(_ *testing.T, f files) { f[name] += more } }

func remove(name string) edit { return func(_ *testing.T, f files) { delete(f, name) } }

// swap replaces each old text, which must be there, with the new one after it.
func swap(name string, pairs ...string) edit {
	return func(t *testing.T, f files) {
		for pair := range slices.Chunk(pairs, 2) {
			if !strings.Contains(f[name], pair[0]) {
				t.Fatalf("%s does not hold %q", name, pair[0])
			}
			f[name] = strings.ReplaceAll(f[name], pair[0], pair[1])
		}
	}
}

// move renames a file or a folder.
func move(from, to string) edit {
	return func(_ *testing.T, f files) {
		for _, name := range slices.Collect(maps.Keys(f)) {
			if rest, ok := strings.CutPrefix(name, from); ok {
				f[to+rest] = f[name]
				delete(f, name)
			}
		}
	}
}

func edited(t *testing.T, base files, edits ...edit) files {
	result := maps.Clone(base)
	for _, e := range edits {
		e(t, result)
	}
	return result
}

// tree stores the edited files in the project's repository.
func (p *project) tree(t *testing.T, edits ...edit) string {
	t.Helper()
	result := edited(t, p.files, edits...)
	// The worker formats what a job changed before the gate sees it.
	for name, text := range result {
		if formatted, err := format.Source([]byte(text)); err == nil && strings.HasSuffix(name, ".go") && text != p.files[name] {
			result[name] = string(formatted)
		}
	}
	contents := map[string][]byte{}
	for name, content := range result {
		contents[name] = []byte(content)
	}
	_, err := p.repo.CommitFiles(contents, "Change", gitops.Identity{Name: "Pat Doe", Email: "pat@example.com"}, time.Now())
	testkit.Must(t, err)
	return testkit.Git(t, testkit.Repo(t, result), "rev-parse", "HEAD^{tree}")
}

func (p *project) gate(t *testing.T, config Config) *Gate {
	return New(Options{
		Repo: p.repo, Sandbox: p.host, Config: config, Dir: t.TempDir(), Memo: p.memo, Environment: p.environment,
		Redact: func(text string) string { return strings.ReplaceAll(text, "hunter2", "[secret]") },
		Step: func(text string, _ time.Duration) {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.steps = append(p.steps, text)
		},
	})
}

func (p *project) judge(t *testing.T, config Config, edits ...edit) Judgement {
	t.Helper()
	tree := p.tree(t, edits...)
	j, err := p.gate(t, config).Judge(t.Context(), tree)
	testkit.Must(t, err)
	if j.Evidence.Tree != tree {
		t.Errorf("the evidence is of tree %s, want %s", j.Evidence.Tree, tree)
	}
	return j
}

// ranBase reports whether a check has run on the base since the last call.
func (p *project) ranBase() bool {
	defer func() { p.steps = nil }()
	return slices.ContainsFunc(p.steps, func(step string) bool { return strings.HasPrefix(step, "base: ") })
}

// expect checks the verdict, and that these findings ("kind subject") are among
// those made. For green, they must be all.
func expect(t *testing.T, j Judgement, want verdict.Verdict, findings ...string) {
	t.Helper()
	var got []string
	for _, f := range j.Findings {
		// Most scenarios add code with no thought of covering it.
		if name := f.Kind + " " + f.Subject; f.Kind != verdict.Untested || slices.Contains(findings, name) {
			got = append(got, name)
		}
	}
	missing := slices.ContainsFunc(findings, func(f string) bool { return !slices.Contains(got, f) })
	if j.Verdict != want || missing || want == verdict.Green && len(got) != len(findings) {
		t.Errorf("got %s, want %s with %q\n%s\n%s", j.Verdict, want, findings, fmt.Sprint(j.Findings), j.Feedback)
	}
	advised := slices.ContainsFunc(j.Findings, func(f verdict.Finding) bool { return f.Kind == verdict.Untested })
	if silent := want == verdict.Green && !advised || want == verdict.Unchecked; silent != (j.Feedback == "") {
		t.Errorf("the feedback for %s is %q", j.Verdict, j.Feedback)
	}
}

// scenario is one change and what the gate must say of it.
type scenario struct {
	name    string
	verdict verdict.Verdict
	finding string
	edits   []edit
}

func when(name string, v verdict.Verdict, finding string, edits ...edit) scenario {
	return scenario{name, v, finding, edits}
}

// play judges the first scenario alone, which fills the memo, and the others side by side.
func (p *project) play(t *testing.T, config Config, scenarios []scenario) {
	for i, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			if i > 0 {
				t.Parallel()
			}
			p.check(t, config, s)
		})
	}
}

func (p *project) check(t *testing.T, config Config, s scenario) {
	t.Helper()
	expect(t, p.judge(t, config, s.edits...), s.verdict, slices.DeleteFunc([]string{s.finding}, func(f string) bool { return f == "" })...)
}
