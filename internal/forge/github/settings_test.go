package github

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/forge/githubtest"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/internal/text/safetext"
)

func serverFor(t *testing.T, vars map[string]string) (*forge.Server, *safetext.Redactor) {
	env := forge.Env{
		Get:     func(name string) string { return vars[name] },
		Secret:  func(names ...string) (string, error) { return vars[names[0]], nil },
		Secrets: safetext.NewRedactor(), AskCLI: true,
	}
	s, err := newServer(env)
	testkit.Must(t, err)
	return s, env.Secrets
}

func TestGHStandsInForAToken(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	want := func(server, token string) {
		t.Helper()
		s, _ := serverFor(t, map[string]string{"GITHUB_SERVER_URL": server})
		if got, err := s.Token(t.Context()); got != token || err != nil {
			t.Errorf("%q: got %q, %v; want %q", server, got, err, token)
		}
	}
	want("", "")
	script := "#!/bin/sh\n[ \"$*\" = 'auth token --hostname=github.com' ] && echo gho_madeUp\n"
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "gh"), []byte(script), 0o755))
	want("", "gho_madeUp")
	want("https://ghe.example.com", "")
	s, _ := serverFor(t, map[string]string{"GITHUB_API_URL": "https://ghe.example.com/api/v3"})
	if got, _ := s.Token(t.Context()); got != "" {
		t.Errorf("an Enterprise API gets %q, which is github.com's token", got)
	}
}

func TestAppTokensAreRenewedAndRedactedForADay(t *testing.T) {
	hub := githubtest.Start(t)
	hub.Repo(t, "acme/api", nil)
	installed := hub.App(t, time.Hour)
	s, secrets := serverFor(t, map[string]string{"GITHUB_SERVER_URL": hub.URL, "GITHUB_APP_ID": installed.ID, appKey: installed.Key})
	for i, later := range []time.Duration{0, 55 * time.Minute, 48 * time.Hour} {
		s.App.(*app).now = func() time.Time { return time.Now().Add(later) }
		token, err := s.App.Token(t.Context(), forge.Path{Owner: "acme", Name: "api"})
		if all := installed.Tokens(); len(all) != i+1 || token != all[i] || secrets.RedactOwn(token) == token {
			t.Fatalf("after %s: got %q (%v) of %q, want a new one, redacted", later, token, err, all)
		}
	}
	if first := installed.Tokens()[0]; secrets.RedactOwn(first) != first {
		t.Error("a token of two days ago is kept")
	}
}
