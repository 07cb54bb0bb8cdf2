package config_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"example.com/mm/internal/config"
	"example.com/mm/internal/source/batch"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/queue"
)

const sampleBatch = `name: drop-ioutil
repos: [acme/api, https://git.example.com/acme/web.git]
if: git grep -q io/ioutil
run: go fix ./...
request: Replace io/ioutil with os and io.
title: "refactor: drop io/ioutil"
config: {validate: {require: ["! git grep -q io/ioutil"]}}
`

var asWritten = batch.Locator{Local: func(spec queue.Spec) (config.BatchRepo, error) { return config.BatchRepo{Repo: spec.Repo}, nil }}

func readBatch(t *testing.T, files testkit.Files) (config.Batch, string) {
	t.Helper()
	dir := t.TempDir()
	testkit.Write(t, dir, files)
	b, err := config.ReadBatch(filepath.Join(dir, "b.yaml"), asWritten)
	testkit.Must(t, err)
	return b, dir
}

func TestBatchHoweverItIsSaved(t *testing.T) {
	want, _ := readBatch(t, testkit.Files{"b.yaml": sampleBatch})
	job, err := config.Resolve("", config.Layer{Text: want.Job.Config})
	if err != nil || fmt.Sprint(job.Validate.Require) != "[! git grep -q io/ioutil]" || want.Job.If != "git grep -q io/ioutil" ||
		want.Repos[0].Repo != "https://github.com/acme/api.git" || len(want.Repos) != 2 || want.Limits != (config.BatchLimits{Concurrency: 4}) {
		t.Fatalf("got %+v (%v)", want, err)
	}
	forms := config.Saved(t, sampleBatch)
	forms["upper case"] = strings.NewReplacer("name:", "Name:", "config:", "CONFIG:", "validate:", "Validate:").Replace(sampleBatch)
	forms["block style"] = strings.Split(sampleBatch, "config:")[0] + "config:\n  validate: # why\n    require:\n      - '! git grep -q io/ioutil'\n"
	for form, text := range forms {
		if got, _ := readBatch(t, testkit.Files{"b.yaml": text}); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", form, got)
		}
	}
}

func TestBatchFilesAreBesideTheSpec(t *testing.T) {
	const list = "acme/api\nACME/api.git\ngit@github.com:acme/API\nhttps://www.github.com/acme/api/\nssh://git@ssh.github.com:443/acme/api\n" +
		"acme/local\n./acme/local/\n../missing\nhttps://git.example.com/acme/api\n"
	for form, text := range config.Saved(t, list) {
		b, dir := readBatch(t, testkit.Files{
			"b.yaml": "name: n\nrun: make\nrepos: {file: in/repos.txt}\nconfig: in/job.yaml", "in/repos.txt": text, "in/job.yaml": "maxTurns: 3", "acme/local/x": "",
		})
		want := []config.BatchRepo{
			{Repo: "https://github.com/acme/api.git"}, {Repo: filepath.Join(dir, "acme/local")},
			{Repo: filepath.Join(dir, "../missing")}, {Repo: "https://git.example.com/acme/api"},
		}
		if !reflect.DeepEqual(b.Repos, want) || b.Job.Config != "maxTurns: 3" {
			t.Errorf("%s: got %+v", form, b)
		}
	}
}

func TestBatchConfigMayUseTheSpecsAnchors(t *testing.T) {
	b, _ := readBatch(t, testkit.Files{"b.yaml": "name: n\nrepos: {org: acme}\nrun: &make make all\nconfig: {setup: [*make], env: {<<: {V: 1.10}, W: 'no'}}"})
	job, err := config.Resolve("", config.Layer{Text: b.Job.Config})
	if got := fmt.Sprint(job.Setup, job.Env); err != nil || got != "[make all] map[V:1.10 W:no]" {
		t.Errorf("got %s (%v)", got, err)
	}
}

func TestEveryMistakeOfABatchIsTold(t *testing.T) {
	// A line that is wrong ends in a comment, which its error must hold.
	for _, text := range []string{
		`name: two words # name must be
repos:
  - acme/api
  - api # "api" is not owner/name
  - https://pat:secret@git.example.com/a/b # holds a password
  - [a/b] # each entry of repos must be text
  - a/b, a/c # not one repository
if: ! grep x # YAML takes the !
run: # run must be a command
concurency: 3 # did you mean "concurrency"
canary: few # canary must be a whole number
stopAtFailureRate: 0.2 # with its sign
tokenBudget: 0 # leave it out
deliver: mail # pr, branch, push or none
maxTurns: 3 # put it under config
Canary: 1 # already set on line 11
pool: a.b # pool
config:
  maxTurns: 0 # config.maxTurns must be at least 1
  sandbox: none # only the worker
  validate:
    repair: 1 # did you mean "repairs"
    timeout: 5 # a time with its unit`,
		`name: n # request must be given
repos:
  org: acme/api # repos.org must be
  pattern: "[" # repos.pattern must be
  topics: go # did you mean "topic"
  forks: maybe # true or false`,
		"name: n\nrun: make\nrepos: repos.txt # such as {file: repos.txt}\nconfig: none.yaml # no such file",
		"name: n\nrun: make\nrepos:\n  file: none.txt # no such file\n  topic: go # does not go with",
		"name: n\nrun: make\nrepos: [] # is empty\nconfig: &c {validate: *c} # unknown key",
		"name: n\nrun: make\nrepos: [a/b]\nconfig: &c {setup: [x], setup: *c} # already set",
		"name: n\nrequest: Why?\nrepos: [a/b]\nexpect: words # change or answer",
		"name: n\nrun: make\nrepos: [a/b]\nexpect: Answer # where there is a run command",
		"name: n\nrun: make\nrepos: [a/b]\neach: # each must be a command\neachCheck: ! grep x # YAML takes the !",
		"name: n\nrun: make\nrepos: [a/b]\neachCheck: make # unless each prints\neach-check: make # did you mean \"eachCheck\"",
		"name: n\nrequest: Why?\nrepos: [a/b]\neach: ls\nexpect: answer # where there is an each command",
		"- name: n # keys with values",
	} {
		_, err := config.ParseBatch("b.yaml", text, asWritten)
		mistakes, _ := errors.AsType[config.Mistakes](err)
		for i, line := range strings.Split(text, "\n") {
			if _, want, wrong := strings.Cut(line, " # "); wrong && len(mistakes) == 0 {
				t.Errorf("%q is not refused", line)
			} else if wrong {
				config.Refused(t, line, mistakes[0], fmt.Sprintf("b.yaml, line %d: ", i+1), want)
				mistakes = mistakes[1:]
			}
		}
		if len(mistakes) > 0 || strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("too much was said: %v", err)
		}
	}
}

func TestBatchKeepsAnyText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[!-~]([ -~\né]{0,120}[!-~])?`).Draw(t, "text")
		spec, err := yaml.Marshal(map[string]any{"name": "n", "repos": []string{"a/b"}, "request": text, "config": map[string]any{"setup": []string{text}}})
		if err != nil {
			t.Fatal(err)
		}
		b, err := config.ParseBatch("b.yaml", string(spec), asWritten)
		job, _ := config.Resolve("", config.Layer{Text: b.Job.Config})
		if err != nil || b.Job.Request != text || job.Setup[0] != text {
			t.Fatalf("%s gives %+v (%v)", spec, b, err)
		}
	})
}

func TestSpellingsOfARepositoryAreOne(t *testing.T) {
	spellings := []string{"%s", "%s.git", " %s/ ", "https://GitHub.com/%s", "https://github.com:443/%s.git/", "git@github.com:%s.git", "ssh://git@github.com/%s"}
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringMatching(`[a-zA-Z]\w{0,8}/[a-zA-Z][\w-]{0,8}`).Draw(t, "name")
		_, key, err := asWritten.Find(fmt.Sprintf(rapid.SampledFrom(spellings).Draw(t, "spelling"), name), "/nowhere", queue.Spec{})
		if err != nil || key != "github.com/"+strings.ToLower(name) {
			t.Fatalf("got %q (%v)", key, err)
		}
	})
}

func FuzzBatch(f *testing.F) {
	for _, seed := range []string{
		"name: n\nrun: x\nrepos: {org: https://git.example.com/acme, topic: go, forks: true}\nstopAtFailureRate: 2.5%",
		"&a {name: *a, config: *a, repos: [*a]}", "<<: {name: n, config: {setup: [x]}}\nrun: x\nrepos: [a/b]", "? [a]\n: b", "",
		"name: n\nrun: x\nrepos: [a/b]\nconfig: &c {<<: *c}", sampleBatch,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if regexp.MustCompile(`(?i)file|config: *[^\s{&]`).MatchString(text) {
			t.Skip("it may name a file of this machine")
		}
		b, err := config.ParseBatch("b.yaml", text, asWritten)
		if _, isMistakes := errors.AsType[config.Mistakes](err); isMistakes {
			return
		}
		_, wrong := config.Resolve("", config.Layer{Text: b.Job.Config})
		if err != nil || wrong != nil || b.Name == "" || (b.Org == nil) == (len(b.Repos) == 0) || b.Job.Run+b.Job.Request == "" {
			t.Errorf("got %+v (%v, %v)", b, err, wrong)
		}
	})
}

func FuzzRepoList(f *testing.F) {
	for _, seed := range []string{"a/b\r\n# c\nA/B.git # d", "\uFEFFgit@h:a/b\n\n./x", "a/b,go\n-x\nhttps://\nfile://"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		dir := t.TempDir()
		testkit.Write(t, dir, testkit.Files{"repos.txt": text})
		b, err := config.ParseBatch(filepath.Join(dir, "b.yaml"), "name: n\nrun: x\nrepos: {file: repos.txt}", asWritten)
		keys := map[string]bool{}
		for _, repo := range b.Repos {
			_, key, _ := asWritten.Find(repo.Repo, dir, queue.Spec{})
			keys[key] = true
		}
		if len(keys) != len(b.Repos) || (err == nil) != (len(keys) > 0) {
			t.Errorf("got %+v (%v)", b.Repos, err)
		}
	})
}
