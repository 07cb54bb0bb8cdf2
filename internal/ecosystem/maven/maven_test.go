package maven

import (
	"regexp"
	"testing"
)

func TestLintersAreKnownByTheirSettings(t *testing.T) {
	for file, want := range map[string]string{
		"checkstyle.xml": "checkstyle", "google_checks.xml": "checkstyle", "pmd-ruleset.xml": "pmd", "spotless.importorder": "spotless",
		"pom.xml": "", "rpmdb.xml": "",
	} {
		got := ""
		for _, linter := range (Ecosystem{}).Traits().Linters {
			if regexp.MustCompile(string(linter.Config)).MatchString(file) {
				got += linter.Name
			}
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", file, got, want)
		}
	}
}
