package ecosystem

import "regexp"

var samplePath = regexp.MustCompile(`(?i)(^|[/_-])(examples?|samples?|demos?|fixtures?|templates?|docs?|website|fuzz|bench(es|marks?)?)(/|$)|` +
	`(^|/)(tests?|src/it)/`)

// IsSample reports whether a project's folder is that of an example, a fixture,
// a template or a docs site. Such a project is checked only when a change touches it.
func IsSample(dir string) bool { return samplePath.MatchString(dir) }

// InFolder returns a command that runs in a project's folder.
func InFolder(dir, command string) string {
	if dir == "." {
		return command
	}
	return "cd " + ShellWord("./"+dir) + " && " + command
}
