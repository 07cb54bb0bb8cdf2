package host

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"example.com/mm/gitops"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/queue"
)

// AllowList holds patterns over a repository's normalised host/path, or over
// the absolute path of a local one. A * stays within one part of the name, and
// ** covers any number of parts of the path.
type AllowList []string

// everything is the one pattern that spans host and path.
const everything = "*"

var ownerAndName = lazy.Regexp(`^[\w-]+/[^/]+$`)

func parseAllowList(patterns []string) (AllowList, error) {
	if len(patterns) == 0 {
		return nil, errors.New(`no repository is allowed; pass --allow-repo with a pattern such as "github.com/acme/*", or "*" for all`)
	}
	var list AllowList
	for _, typed := range patterns {
		pattern := strings.TrimPrefix(strings.TrimSpace(typed), "file://")
		if !strings.HasPrefix(pattern, "/") {
			pattern = strings.TrimSuffix(strings.ToLower(pattern), ".git")
		}
		host, path, _ := strings.Cut(pattern, "/")
		badHost := strings.HasSuffix(host, ":") || strings.Contains(host, "**") || strings.Contains(host, "@")
		if pattern != everything && (path == "" || badHost || !doublestar.ValidatePattern(pattern)) {
			return nil, fmt.Errorf(`the pattern %q is not host/path; write it like "github.com/acme/*", with no scheme or user`, typed)
		}
		// It may also be a host with a short name, so to take it for an owner could let a stranger's repositories in.
		if ownerAndName().MatchString(pattern) && host != "localhost" {
			return nil, fmt.Errorf(`the pattern %q names no host; write it like "github.com/%s". If %s is a host, write "{%[3]s}/%s"`, typed, pattern, host, path)
		}
		list = append(list, pattern)
	}
	return list, nil
}

// Check says why the list does not allow a repository; nil if it does.
func (list AllowList) Check(remote gitops.Remote) error {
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

// Allows says why neither this worker nor any of the others would take a repository; nil if one would.
func (h *Host) Allows(repo string, others []queue.Worker) error {
	remote, err := h.Remote(repo)
	if err != nil {
		return err
	}
	list := slices.Clone(h.Allow)
	for _, other := range others {
		list = append(list, other.AllowRepos...)
	}
	return list.Check(remote)
}
