// Package lazy compiles a regular expression when it is first used. mm has hundreds, and
// each command, and each helper that a sandbox starts, would otherwise compile them all.
package lazy

import (
	"os"
	"regexp"
	"strings"
	"sync"
)

// Regexp is regexp.MustCompile for a package's variables. In a test it compiles at once, so that a mistake shows.
func Regexp(expr string) func() *regexp.Regexp {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
	if len(os.Args) > 1 && strings.HasPrefix(os.Args[1], "-test.") {
		compiled()
	}
	return compiled
}
