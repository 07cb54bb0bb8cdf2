package maven

import (
	"regexp"
	"slices"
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

func TestTheJDKInJavaHomeCountsAsInstalled(t *testing.T) {
	t.Setenv("JAVA_HOME", "/opt/jdk")
	if got := (Ecosystem{}).Traits().Installed(); !slices.Contains(got, "/opt/jdk/release") {
		t.Errorf("got %q", got)
	}
}
