package batch

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"example.com/mm/internal/text/phrase"
)

// ShortName is a repository's owner/name, or the name of its folder.
func ShortName(repo string) string {
	key := RepoKey(repo)
	if filepath.IsAbs(key) {
		return filepath.Base(key)
	}
	_, name, _ := strings.Cut(key, "/")
	return name
}

func shortNames(tasks []task) []string {
	names, uses := make([]string, len(tasks)), map[string]int{}
	for i, t := range tasks {
		names[i] = ShortName(t.Repo)
		uses[names[i]]++
	}
	for i, t := range tasks {
		if uses[names[i]] > 1 {
			names[i] = RepoKey(t.Repo)
		}
	}
	return names
}

// Pick returns the rows of the repositories named, each once; with no names, all.
// A name is any spelling of the address, or an end of it that only one has.
func (r Report) Pick(names []string) ([]Row, error) {
	if len(names) == 0 {
		return r.Repos, nil
	}
	keys := phrase.Each(r.Repos, func(row Row) string { return RepoKey(row.Repo) })
	var picked []int
	for _, name := range names {
		i, err := r.find(keys, strings.TrimSpace(name))
		if err != nil {
			return nil, err
		}
		picked = append(picked, i)
	}
	var rows []Row
	for _, i := range slices.Compact(slices.Sorted(slices.Values(picked))) {
		rows = append(rows, r.Repos[i])
	}
	return rows, nil
}

func (r Report) find(keys []string, name string) (int, error) {
	bare := func(text string) string {
		return strings.ToLower(strings.TrimSuffix(strings.TrimRight(text, "/"), ".git"))
	}
	var ends []int
	known, exact := []string{}, RepoKey(name)
	for i, key := range keys {
		if key == exact || r.Repos[i].Name == name {
			return i, nil
		}
		known = append(known, r.Repos[i].Name)
		if strings.HasSuffix("/"+bare(key), "/"+bare(name)) {
			ends = append(ends, i)
		}
	}
	switch {
	case len(ends) == 1:
		return ends[0], nil
	case len(ends) > 1:
		return 0, fmt.Errorf("%q could be %s or %s; give more of the name", name, keys[ends[0]], keys[ends[1]])
	case len(known) == 0:
		return 0, fmt.Errorf("the batch %s has no repositories yet", r.Name)
	}
	return 0, fmt.Errorf("the batch %s has no repository %q; did you mean %q?", r.Name, name, phrase.Nearest(name, known))
}
