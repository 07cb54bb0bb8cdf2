package worker

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"example.com/mm/internal/gitops"
)

// allowList holds patterns over a repository's normalised host/path, or over
// the absolute path of a local one. A * stays within one part of the name, and
// ** covers any number of parts of the path.
type allowList []string

// everything is the one pattern that spans host and path.
const everything = "*"

func parseAllowList(patterns []string) (allowList, error) {
	if len(patterns) == 0 {
		return nil, errors.New(`no repository is allowed; pass --allow-repo with a pattern such as "github.com/acme/*", or "*" for all`)
	}
	var list allowList
	for _, typed := range patterns {
		pattern := strings.TrimPrefix(strings.TrimSpace(typed), "file://")
		if !strings.HasPrefix(pattern, "/") {
			pattern = strings.TrimSuffix(strings.ToLower(pattern), ".git")
		}
		host, path, _ := strings.Cut(pattern, "/")
		if pattern != everything && (path == "" || strings.HasSuffix(host, ":") || strings.Contains(host, "**") || strings.Contains(host, "@") || !doublestar.ValidatePattern(pattern)) {
			return nil, fmt.Errorf(`the pattern %q is not host/path; write it like "github.com/acme/*", with no scheme or user`, typed)
		}
		list = append(list, pattern)
	}
	return list, nil
}

func (list allowList) check(remote gitops.Remote) error {
	name := remote.Key()
	if !remote.Local {
		name = strings.ToLower(name) // forges ignore letter case
	}
	if slices.ContainsFunc(list, func(pattern string) bool {
		return pattern == everything || remote.Local == strings.HasPrefix(pattern, "/") && doublestar.MatchUnvalidated(pattern, name)
	}) {
		return nil
	}
	return fmt.Errorf("the worker does not take %s; its owner can allow it with --allow-repo", remote.Key())
}
