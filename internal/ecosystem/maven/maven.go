// Package maven is the ecosystem of Java projects that Maven builds.
package maven

import "example.com/mm/internal/ecosystem"

// Ecosystem is Java with Maven.
type Ecosystem struct{}

const manifestName = "pom.xml"

// Traits implements ecosystem.Ecosystem.
func (Ecosystem) Traits() ecosystem.Traits {
	return ecosystem.Traits{
		Name:         "Java",
		Extensions:   []string{".java"},
		Manifests:    []string{manifestName},
		Pins:         []string{manifestName},
		Programs:     []string{"mvn", "java"},
		Installed:    jdks,
		Variables:    []string{"JAVA_HOME"},
		Idioms:       &idioms,
		Settings:     `(^|/)(\.mvn/(maven\.config|jvm\.config|extensions\.xml)|junit-platform\.properties|testng\.xml)$`,
		Builds:       `^mvn( -\S+| clean)* (test-)?compile( -[^\s;&|]+)*$`,
		Lenient:      `-D(skipTests|maven\.test\.(skip|failure\.ignore))(=true)?(\s|$)|--fail-never`,
		Runners:      map[string]*ecosystem.Runner{"mvn": runner, "mvnw": runner},
		StandIns:     []string{"mvn"},
		Noise:        `^\[INFO\]|^\[ERROR\] *($|-> \[Help|\[Help \d|To see the full stack|Re-run Maven|For more information about the errors)`,
		OwnFrames:    `(?m)^\tat (java\.base/|(jdk|sun)\.|org\.(junit|testng|apache\.maven)\.).*\n`,
		CompileError: `(?m)^\S+\.java:\d+(:\d+)?: error: .*(\n .*)*`,
		Syntax:       &syntax,
		Linters: []ecosystem.Linter{
			{Name: "checkstyle", Config: `(?i)checkstyle.*\.xml$|^(google|sun)_checks\.xml$`},
			{Name: "pmd", Config: `(?i)(^|[._-])pmd.*\.xml$`},
			{Name: "spotless", Config: `(?i)^\.?spotless[._-]`},
		},
	}
}

var runner = &ecosystem.Runner{
	Filters: "Dtest= Dgroups= DexcludedGroups= pl= projects= rf= resume-from= N non-recursive",
	Extras:  "P= activate-profiles=",
	Others:  "f= file= s= settings= T= threads=",
	Picks:   func([]string, string) bool { return true }, // its other arguments are goals
}
