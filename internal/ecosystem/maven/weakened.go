package maven

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
)

const surefirePlugin = "maven-surefire-plugin"

// leniencies are the parameters of Surefire and Failsafe that run fewer tests or pass over a failure, with the property that sets each.
var leniencies = [][2]string{
	{"skip", "maven.test.skip"}, {"skipTests", "skipTests"}, {"skipITs", "skipITs"}, {"skipExec", "maven.test.skip.exec"},
	{"testFailureIgnore", "maven.test.failure.ignore"}, {"rerunFailingTestsCount", "surefire.rerunFailingTestsCount"},
	{"test", "test"}, {"groups", "groups"}, {"excludedGroups", "excludedGroups"},
	{"excludes", "surefire.excludes"}, {"excludesFile", "surefire.excludesFile"}, {"disableXmlReport", "disableXmlReport"},
}

// Weakened leaves a narrower <includes> to the comparison of the tests that ran, and a new module's settings to its author.
func (t *builds) Weakened(later ecosystem.Projects, changed []string) (found []ecosystem.Weakening) {
	result := later.(*builds)
	for _, file := range changed {
		dir := path.Dir(file)
		if path.Base(file) != manifestName || t.poms[dir] == nil || result.poms[dir] == nil {
			continue
		}
		was := t.model(dir).leniencies()
		gained := slices.DeleteFunc(result.model(dir).leniencies(), func(setting string) bool { return slices.Contains(was, setting) })
		if len(gained) > 0 {
			detail := "This manifest now has Maven run fewer tests, or pass over their failures: it sets " + gained[0] + "."
			found = append(found, ecosystem.Weakening{Subject: file, Detail: detail, OfCheck: true})
		}
		for _, module := range t.poms[dir].Modules {
			at := t.poms[dir].folder(module)
			if result.poms[at] != nil && result.places[at] != result.places[dir] {
				found = append(found, ecosystem.Weakening{Subject: file, Detail: "This manifest no longer builds the module " + at + ".", OfCheck: true})
			}
		}
	}
	return found
}

// leniencies lists those that a module sets, each as "name=value".
func (m model) leniencies() (found []string) {
	for _, s := range m.sections() {
		for _, names := range leniencies {
			values := slices.Concat(s.settings(surefirePlugin, names[0]), s.settings("maven-failsafe-plugin", names[0]), s.Properties.values(names[1]))
			for _, value := range values {
				// A property that nothing here sets is a switch for the command line.
				if value = cmp.Or(m.expand(value), "false"); value != "false" && value != "0" && !strings.HasPrefix(value, "${") {
					found = append(found, names[0]+"="+value)
				}
			}
		}
	}
	return found
}
