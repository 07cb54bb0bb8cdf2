package gotest

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var compileError = regexp.MustCompile(`(?m)^(\S+\.go):\d+(?::\d+)?: (.*)$`)

// breaksProduct reports whether the compiler, not vet, refused a file that is no test.
func breaksProduct(output string) bool {
	return !strings.Contains(output, "\n# [") && slices.ContainsFunc(compileError.FindAllStringSubmatch(output, -1), func(match []string) bool {
		return !strings.HasSuffix(match[1], "_test.go") && !strings.Contains(output, ".test]")
	})
}

// Complaints returns the errors of a build without their folders and lines, which an edit can move.
func Complaints(output string) []string {
	var all []string
	for _, match := range compileError.FindAllStringSubmatch(output, -1) {
		all = append(all, path.Base(match[1])+": "+match[2])
	}
	return all
}

var wholeCompileError = regexp.MustCompile(`(?m)^\S+\.go:\d+(?::\d+)?: .*(?:\n\t.*)*`)

// CompileErrors returns each error of a build, with the lines that continue it.
func CompileErrors(output string) []string {
	return slices.DeleteFunc(wholeCompileError.FindAllString(output, -1), func(text string) bool { return strings.HasSuffix(text, ": too many errors") })
}
