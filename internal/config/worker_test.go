package config

import (
	"errors"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"example.com/mm/internal/testing/testkit"
)

func loadWorker(t *testing.T, process vars, text string) (Worker, error) {
	t.Helper()
	return LoadWorker(loadEnv(t, process, testkit.Files{"worker.yaml": text}), "")
}

func TestWorkerNeedsNoFileUnlessOneIsNamed(t *testing.T) {
	env := loadEnv(t, nil, nil)
	w, err := LoadWorker(env, "")
	testkit.Must(t, err)
	if w.Concurrency != 1 || w.Lease != 30*time.Second || w.Sandbox.Mode != "auto" || w.Sandbox.Network != "deps" || w.Limits != (Limits{ChangeMB: 50, TranscriptMB: 64, Attempts: 3}) {
		t.Errorf("got %+v", w)
	}
	if _, err := w.Model("", "", true); !errors.Is(err, ErrNoModel) {
		t.Errorf("got %v", err)
	}
	_, err = LoadWorker(env, filepath.Join(env.Home, "gone.yaml"))
	refused(t, "a missing file", err, "gone.yaml: no such file")
}

func TestWorkerConfigAsPeopleSaveIt(t *testing.T) {
	const clean = "models:\n  Big: {url: 'http://127.0.0.1:1/v1'}\nsandbox:\n  network: off\n  ports: [5432]\nlimits:\n  timeout: 1h\n" +
		"languageServers:\n  - command: [ra]\n    extensions: [.rs]\n    options: {Cargo: {sysRoot: null}, unset: null}\n"
	forms := saved(t, clean)
	forms["letter case"] = strings.NewReplacer("url", "URL", "off", "Off", "limits", "Limits", "command", "Command").Replace(clean)
	for form, text := range forms {
		w, err := loadWorker(t, nil, text)
		testkit.Must(t, err)
		if w.Models["Big"].URL != "http://127.0.0.1:1/v1" || !reflect.DeepEqual(w.Sandbox, Sandbox{Mode: "auto", Network: "off", Ports: []string{"5432"}}) ||
			w.Limits != (Limits{Timeout: time.Hour, ChangeMB: 50, TranscriptMB: 64, Attempts: 3}) || len(w.LanguageServers[0].Options) != 2 {
			t.Errorf("%s: got %+v", form, w)
		}
	}
}

func TestWrongWorkerConfig(t *testing.T) {
	for text, want := range map[string]string{
		"\nconcurency: 2":                            `line 2: unknown key "concurency"; did you mean "concurrency"?`,
		"Validate: {}":                               "it belongs in a job config",
		"model: big":                                 `did you mean "models"?`,
		"lease: 10ms":                                "lease must be at least 1s",
		"git: {name: Pat}":                           "both a name and an email",
		"sandbox:\n  mode: docker":                   "line 2: sandbox.mode must be one of auto,",
		"limits: {maxTurns: -1}":                     "limits must be 0 or more",
		"limits: {tries: -1}":                        "limits must be 0 or more",
		"models:\n  a: {model: b}":                   "line 2: models.a must be a model with its url",
		"models:\n  a: {url: u, keyEnv: sk-hunter2}": "line 2: models.a.keyEnv must be the name of the variable",
		"models: {a: {url: A, api: messages}}":       "models.a.api must be one of",
		"defaultModel: big":                          `defaultModel is "big", which is not under models`,
		"fetchHosts: [https://example.com/]":         "line 1: fetchHosts must be hosts such as",
		"\nlanguageServers: [{command: [pylsp]}]":    "line 2: languageServers must be servers that can be used: language server pylsp needs extensions",
		"sandbox: {passEnv: [GH_TOKEN]}":             "would give the secret GH_TOKEN to the agent",
		"sandbox: {passEnv: [K]}\nmodels: {a: {url: u, keyEnv: K}}": "would give the secret K to the agent",
	} {
		_, err := loadWorker(t, nil, text)
		refused(t, text, err, want)
	}
}

func TestWorkerKnowsEverySecretAndItsFile(t *testing.T) {
	env := loadEnv(t, vars{"BIG_KEY": "secret-of-model", "GITEA_TOKEN": "secret-in-use"}, testkit.Files{
		"worker.yaml": "models: {big: {url: u, keyEnv: BIG_KEY}}", "given.env": "GITEA_TOKEN_FILE=$MM_HOME/token", "token": "secret-overridden",
	})
	w, err := LoadWorker(env, "")
	testkit.Must(t, err)
	if got := env.Secrets.Redact("secret-of-model secret-in-use secret-overridden"); strings.Contains(got, "secret-") {
		t.Errorf("not redacted: %s", got)
	}
	for _, name := range []string{"", "worker.yaml", "given.env", "token"} {
		if !slices.Contains(w.Private, filepath.Join(env.Home, name)) {
			t.Errorf("%q is not in %q", name, w.Private)
		}
	}
}

func TestChoiceOfModel(t *testing.T) {
	const two = "models: {a: {url: A}, b: {url: B}}\n"
	local := vars{"OPENAI_BASE_URL": "L", "MM_MODEL": "small"}
	for _, c := range []struct {
		process                vars
		file, asked, suggested string
		anyListed              bool
		want, refusal          string
	}{
		{process: vars{"OPENAI_BASE_URL": "L"}, want: "L "},
		{process: local, file: two, suggested: "a", want: "L small"},
		{process: local, file: two + "defaultModel: b", want: "B "},
		{process: local, file: two, asked: "a", want: "A "},
		{process: local, asked: "other", anyListed: true, want: "L other"},
		{process: local, asked: "other", refusal: `offers no model "other"; it has small`},
		{process: vars{"OPENAI_API_KEY": "k"}, refusal: "no model is configured"},
		{process: vars{"OPENAI_API_KEY": "k", "MM_MODEL": "m"}, want: "https://api.openai.com/v1 m"},
		{process: vars{"GEMINI_API_KEY": "k"}, file: two, suggested: "gemini", want: "https://generativelanguage.googleapis.com/v1beta/openai gemini-flash-latest"},
		{process: vars{"GEMINI_API_KEY": "k", "MM_MODEL": "gemini-pro"}, refusal: `MM_MODEL is "gemini-pro", which the worker does not offer`},
		{process: vars{"MM_MODEL": "b"}, file: two, want: "B "},
		{file: two, refusal: "pass --model with one of a, b"},
	} {
		w, err := loadWorker(t, c.process, c.file)
		testkit.Must(t, err)
		model, err := w.Model(c.asked, c.suggested, c.anyListed)
		if c.refusal != "" {
			refused(t, c.file, err, c.refusal)
		} else if got := model.URL + " " + model.Name; got != c.want || err != nil {
			t.Errorf("%+v gives %q, %v", c, got, err)
		}
	}
}

func TestLimitsCapEachBudgetAndRaiseNone(t *testing.T) {
	budgets := func(j Job) []int {
		return []int{j.MaxTurns, j.MaxTokens, int(j.Timeout), int(j.MaxWait), int(j.CommandTimeout), int(j.Validate.Timeout), j.Validate.Repairs}
	}
	rapid.Check(t, func(rt *rapid.T) {
		a, l := rapid.SliceOfN(rapid.IntRange(1, 9), 7, 7).Draw(rt, "asked"), rapid.SliceOfN(rapid.IntRange(0, 9), 7, 7).Draw(rt, "limits")
		type d = time.Duration
		job := Job{MaxTurns: a[0], MaxTokens: a[1], Timeout: d(a[2]), MaxWait: d(a[3]), CommandTimeout: d(a[4]), Validate: Validate{Timeout: d(a[5]), Repairs: a[6]}}
		limits := Limits{MaxTurns: l[0], MaxTokens: l[1], Timeout: d(l[2]), MaxWait: d(l[3]), CommandTimeout: d(l[4]), ValidateTimeout: d(l[5]), Repairs: l[6]}
		for i, got := range budgets(limits.Cap(job)) {
			if capped := l[i] > 0 && l[i] < a[i]; capped && got != l[i] || !capped && got != a[i] {
				rt.Fatalf("budget %d is %d", i, got)
			}
		}
	})
	if got := (Limits{MaxTokens: 5, Repairs: 5}).Cap(Job{}); got.MaxTokens != 5 || got.Validate.Repairs != 0 {
		t.Errorf("unlimited tokens and no repairs become %d and %d", got.MaxTokens, got.Validate.Repairs)
	}
}

func FuzzWorkerConfig(f *testing.F) {
	for _, seed := range []string{
		"models: {a: {url: u}}\nlimits: {attempts: 2}", "models: &m {a: *m}", "languageServers: [{options: &o {a: *o}}]", "languageServers: [~]", "models: ~",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		w, err := loadWorker(t, vars{"OPENAI_BASE_URL": "L"}, text)
		if key, want := w.check(); err == nil && (key != "" || len(w.Models) == 0) {
			t.Errorf("it was accepted with %d models, but %s must be %s", len(w.Models), key, want)
		}
	})
}
