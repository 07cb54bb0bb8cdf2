package gitguard

import (
	"path"
	"strings"

	"example.com/mm/internal/text/lazy"
)

var (
	// plainSetting is a section's heading and one of its lines, if both are just as git writes
	// them, and the setting is one that git init, git switch or a first commit needs.
	plainSetting = lazy.Regexp(`^(?:` +
		`\[core\]\n\t(?:repositoryformatversion = 0|bare = false|(?:filemode|logallrefupdates|ignorecase|precomposeunicode|symlinks) = (?:true|false))` +
		`|\[user\]\n\t(?:name|email) = [^\\"\x00-\x1f]*` +
		`|\[branch "[^\\"\x00-\x1f]+"\]\n\t(?:remote = [\w-]+|remote = \.|merge = refs/[\w./-]+|rebase = true)` +
		`)$`)
	plainHeading = lazy.Regexp(`^\[\w+(?: "[^\\"\x00-\x1f]+")?\]$`)
	continued    = lazy.Regexp(`\\\r?(?:\n|$)`)
	pointer      = lazy.Regexp(`(?im)^\s*(hookspath|path)\s*=\s*"?([^"\r\n]+)`)
)

// potent returns the lines of a git config that could make git run or send
// something, each with its heading. It does not parse as git does: whatever it
// is not sure of counts, so two configs with the same result differ harmlessly.
func potent(config string) (lines []string) {
	if continued().MatchString(config) {
		return []string{config}
	}
	heading := ""
	for line := range strings.SplitSeq(config, "\n") {
		if strings.HasPrefix(strings.TrimLeft(line, " \t\r\v\f\ufeff"), "[") {
			if heading = line; plainHeading().MatchString(line) {
				continue
			}
		}
		if setting := heading + "\n" + line; line != "" && !plainSetting().MatchString(setting) {
			lines = append(lines, setting)
		}
	}
	return lines
}

// pointedAt returns the folder of hooks and the included files that a checkout's config names.
func pointedAt(config string) (names []string) {
	for _, found := range pointer().FindAllStringSubmatch(config, -1) {
		name := strings.TrimSpace(found[2])
		if strings.EqualFold(found[1], "path") && !path.IsAbs(name) {
			name = path.Join(".git", name)
		}
		names = append(names, name)
	}
	return names
}
