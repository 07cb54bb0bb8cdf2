package worker

import (
	"strings"
	"testing"

	"example.com/mm/internal/testing/testkit"
)

// The example serves a job and stops, so this finds any goroutine that outlives Serve.
func TestMain(m *testing.M) { testkit.MainWithoutLeaks(m) }

func TestNewRefusesSettingsThatCannotWork(t *testing.T) {
	home := t.TempDir()
	for want, spoil := range map[string]func(*Settings){
		"LoadSettings": func(s *Settings) { *s = Settings{} },
		"Concurrency":  func(s *Settings) { s.Concurrency = 0 },
		"Lease":        func(s *Settings) { s.Lease = 0 },
		"is allowed":   func(s *Settings) { s.AllowRepos = nil },
	} {
		settings, err := LoadSettings(func(name string) string { return map[string]string{"HOME": home}[name] }, "")
		testkit.Must(t, err)
		settings.AllowRepos = []string{"*"}
		spoil(&settings)
		if _, err := New(t.Context(), Options{Settings: settings}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a word of %q", err, want)
		}
	}
}
