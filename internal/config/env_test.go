package config

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/mm/internal/testing/testkit"
)

func hasVars(t *testing.T, what string, env *Env, want vars) {
	t.Helper()
	for name, value := range want {
		if got := env.Get(name); got != value {
			t.Errorf("%s: %s is %q, want %q", what, name, got, value)
		}
	}
}

func TestTheProcessWinsOverTheEnvFileAndThatOverHome(t *testing.T) {
	here := t.TempDir()
	testkit.Write(t, here, testkit.Files{".env": "MM_D=stranger"})
	t.Chdir(here)
	env := loadEnv(t, vars{"MM_A": "process"}, testkit.Files{
		"given.env": "MM_A=given\nMM_B=given", ".env": "MM_A=home\nMM_B=home\nMM_C=home",
	})
	hasVars(t, "layers", env, vars{"MM_A": "process", "MM_B": "given", "MM_C": "home", "MM_D": ""})
	if value, exported := os.LookupEnv("MM_C"); exported {
		t.Errorf("child processes would get %q", value)
	}
	_, err := LoadEnv(home(t, nil, nil).lookup, "gone.env")
	refused(t, "a missing file", err, "gone.env: no such file")
}

func TestFolders(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	for want, process := range map[string]vars{
		"/.local/state/mm /.cache/mm": {"HOME": dir, "XDG_STATE_HOME": "relative"},
		"/s/mm /c/mm":                 {"HOME": dir, "XDG_STATE_HOME": dir + "/s", "XDG_CACHE_HOME": dir + "/c"},
		"/h /c":                       {"MM_HOME": "h", "MM_CACHE": "c", "XDG_CACHE_HOME": dir + "/other"},
	} {
		env, err := LoadEnv(process.lookup, "")
		testkit.Must(t, err)
		if got := strings.ReplaceAll(env.Home+" "+env.Cache, dir, ""); got != want {
			t.Errorf("%v gives %s, want %s", process, got, want)
		}
	}
	_, err := LoadEnv(vars{}.lookup, "")
	refused(t, "no variables", err, "set MM_HOME")
}

func TestEnvFileAsPeopleSaveIt(t *testing.T) {
	const clean = "MM_MODEL=café:7b\nNATS_URL=\nGITEA_URL=http://git/#a\n"
	forms := saved(t, clean)
	forms["as a script"] = "export MM_MODEL=\"café:7b\"\nexport GITEA_URL='http://git/#a'"
	forms["letter case and spaces"] = "  mm_model = café:7b\n\tGitea_Url\t=\thttp://git/#a"
	for form, text := range forms {
		hasVars(t, form, loadEnv(t, nil, testkit.Files{".env": text}), vars{"MM_MODEL": "café:7b", "NATS_URL": "", "GITEA_URL": "http://git/#a"})
	}
}

func TestEnvFileExpandsAsAShellDoes(t *testing.T) {
	env := loadEnv(t, vars{"PORT": "80"}, testkit.Files{
		".env": "MM_CACHE=~/cache\nA=$HOME/key\nHOST=box\nB=\"http://${HOST}:$PORT\"\nC='a$UNSET'\nD=a\\$UNSET\n",
	})
	hasVars(t, "expanded", env, vars{"MM_CACHE": "/home/pat/cache", "A": "/home/pat/key", "B": "http://box:80", "C": "a$UNSET", "D": "a$UNSET", "UNSET": ""})
}

func TestWrongEnvFileNamesItsLineAndNoValue(t *testing.T) {
	for text, want := range map[string]string{
		"A=1\nhunter2":                     "line 2: expected NAME=value",
		"A=1\nhunter2\nB=2\n":              "line 2: expected NAME=value",
		"A=\"two\nlines\"\nKEY=\"hunter2":  "line 3: expected NAME=value",
		"set KEY=hunter2\r\n":              "line 1: expected NAME=value",
		"=hunter2\nA=1":                    "line 1: expected NAME=value",
		"A=1\n\nKEY=hunter2$HUNTER2\nB=\"": "line 3: the value of KEY uses a variable that is not set",
		"KEY=“hunter2”":                    "line 1: the value of KEY begins with a curly quote",
	} {
		_, err := LoadEnv(home(t, nil, testkit.Files{".env": text}).lookup, "")
		if refused(t, text, err, ".env, "+want); err != nil && strings.Contains(fold(err.Error()), "hunter2") {
			t.Errorf("%v shows the secret", err)
		}
	}
}

func TestSecretFileIsReadOnEachUse(t *testing.T) {
	env := loadEnv(t, vars{"GITEA_TOKEN": "the-variable", "GITEA_TOKEN_FILE": "<home>/token"}, nil)
	for content, want := range map[string]string{"first-secret-1\n": "first-secret-1", "\uFEFF second-secret-2\r\n\r\n": "second-secret-2"} {
		testkit.Write(t, env.Home, testkit.Files{"token": content})
		if got, err := env.Secret("GITEA_TOKEN"); got != want || err != nil {
			t.Errorf("%q gives %q, %v", content, got, err)
		}
	}
	if got := env.Secrets.Redact("first-secret-1 second-secret-2"); strings.Contains(got, "secret-") {
		t.Errorf("a secret that was read is not redacted: %s", got)
	}

	testkit.Write(t, env.Home, testkit.Files{"token": "# for Gitea\nthird-secret-3\n"})
	_, err := env.Secret("GITEA_TOKEN")
	refused(t, "two lines", err, "GITEA_TOKEN_FILE", "several lines")
	testkit.Must(t, os.Remove(filepath.Join(env.Home, "token")))
	_, err = env.Secret("GITEA_TOKEN")
	refused(t, "no file", err, "GITEA_TOKEN_FILE", "no such file")
}

func TestSecretOfTheProcessWinsUnderAnyOfItsNames(t *testing.T) {
	env := loadEnv(t, vars{"GH_TOKEN": "process"}, testkit.Files{".env": "GITHUB_TOKEN=home\nGH_TOKEN_FILE=$MM_HOME/token", "token": "file"})
	if got, err := env.Secret("GITHUB_TOKEN", "GH_TOKEN"); got != "process" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestSingleQuotesKeepAnyValue(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		value := rapid.StringMatching(`[a-z$"][ -&(-\[\]-~é]{0,20}`)
		want := rapid.MapOf(rapid.StringMatching(`[A-Z_][A-Z0-9_]{0,2}`), value).Draw(rt, "variables")
		end := rapid.SampledFrom([]string{"\n", "\r\n", " # $A's\n\n"}).Draw(rt, "end")
		var text string
		for name, value := range want {
			text += name + "='" + value + "'" + end
		}
		if got, err := parseEnvFile(text, vars{}.lookup); err != nil || !maps.Equal(got, want) {
			rt.Fatalf("%q gives %q, %v", text, got, err)
		}
	})
}

func FuzzEnvFile(f *testing.F) {
	for _, seed := range []string{"export A=\"a\\n$B\" # c", "A=$A\nB=${A}x", "A='", "export ", "A= # b", "A=~/$(b)\r=", "B=\"\\$A\\\\$A\""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data string) {
		text, err := ReadText("seed", strings.NewReader(data), 1024)
		if err != nil {
			return
		}
		got, err := parseEnvFile(text, func(string) string { return "outer" })
		if err != nil {
			refused(t, text, err, "line ")
		}
		for name, value := range got {
			if !variableName().MatchString(name) || strings.Contains(value, "\x00") {
				t.Errorf("%q gives %q=%q", text, name, value)
			}
		}
	})
}
