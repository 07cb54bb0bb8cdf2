package config_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/mm/internal/config"
	_ "example.com/mm/internal/forge/forges" // registers the forges, for all tests here
	"example.com/mm/internal/testing/testkit"
)

func TestPaceIsLaidOverEachForgesOwn(t *testing.T) {
	const usual = "map[gitea:{0s 0} github:{1s 500} gitlab:{1s 0}]"
	for text, want := range map[string]string{
		"":                              usual,
		"pace:\n  github:\n  # gap: 0s": usual,
		"pace: {github: {gap: 10ms}}":   "map[gitea:{0s 0} github:{10ms 500} gitlab:{1s 0}]",
		"Pace: {GitHub: &p {PerHour: 0}, gitea: *p}": "map[gitea:{0s 0} github:{1s 0} gitlab:{1s 0}]",
		"pace: {gitea: {gap: 2s, perHour: 9}}":       "map[gitea:{2s 9} github:{1s 500} gitlab:{1s 0}]",
		"pace: {githb: {gap: 1s}}":                   `did you mean "github"`,
		"pace: {github: {gap: soon}}":                "pace.github.gap must be a time",
		"pace: {github: {perHour: -1}}":              "pace must be a gap of 0 or more",
		"pace: fast":                                 "pace must be keys with values",
	} {
		home := t.TempDir()
		testkit.Write(t, home, testkit.Files{"worker.yaml": text})
		env, err := config.LoadEnv(func(name string) string { return map[string]string{"HOME": home, "MM_HOME": home}[name] }, "")
		testkit.Must(t, err)
		w, err := config.LoadWorker(env, "")
		got := fmt.Sprint(w.Pace.ByKind())
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
}
