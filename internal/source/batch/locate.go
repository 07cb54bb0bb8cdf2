package batch

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"example.com/mm/gitops"
	"example.com/mm/internal/config"
	"example.com/mm/internal/forge/forges"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/queue"
)

// Locator is the config.Locator that says where a spec's repositories are.
type Locator struct {
	// Server has those that are written as owner/name; empty means the first forge's public service.
	Server string
	// Local is given a job on a path or a file:// URL, and returns what a worker should be told.
	Local func(queue.Spec) (config.BatchRepo, error)
}

var (
	sshPort   = lazy.Regexp(`:\d+$`)
	ownerName = lazy.Regexp(`^\w[\w-]*/[\w.-]+$`)
	pathLike  = lazy.Regexp(`^(\.\.?(/|$)|/)`)
)

// IsBranchName implements config.Locator.
func (Locator) IsBranchName(name string) bool { return gitops.CheckBranchName(name) == nil }

// Find implements config.Locator.
func (l Locator) Find(entry, dir string, job queue.Spec) (config.BatchRepo, string, error) {
	repo, err := l.find(entry, dir, job)
	return repo, RepoKey(repo.Repo), err
}

func (l Locator) find(entry, dir string, job queue.Spec) (config.BatchRepo, error) {
	entry = strings.TrimSpace(entry)
	folder := entry
	if !filepath.IsAbs(entry) {
		folder = filepath.Join(dir, entry)
	}
	info, err := os.Stat(folder)
	switch name := strings.TrimSuffix(strings.TrimRight(entry, "/"), ".git"); {
	case entry == "":
		return config.BatchRepo{}, errors.New("a repository is empty; name one, or take the entry out")
	case strings.HasPrefix(entry, "file://"):
		job.Repo = entry
		return l.Local(job)
	case err == nil && info.IsDir(), pathLike().MatchString(entry):
		if job.Repo, err = filepath.Abs(folder); err != nil {
			return config.BatchRepo{}, err
		}
		return l.Local(job)
	case strings.ContainsFunc(entry, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,;"'`, r) }):
		return config.BatchRepo{}, errors.New("this is not one repository; give each an entry of its own, with no quotes, commas or other columns")
	case ownerName().MatchString(name):
		entry = strings.TrimRight(cmp.Or(l.Server, forges.Kinds[0].Public), "/") + "/" + name + ".git"
	case !strings.Contains(entry, ":"):
		return config.BatchRepo{}, fmt.Errorf("%q is not owner/name, a URL that starts with https:// or ssh://, or a folder", entry)
	}
	remote, err := gitops.ParseRemote(entry, "")
	if err == nil && remote.Local {
		err = errors.New("this is not owner/name, a URL or a folder")
	}
	return config.BatchRepo{Repo: remote.URL}, err
}

// RepoKey is the same for every spelling of a repository's address. What a batch remembers is stored under it.
func RepoKey(address string) string {
	if filepath.IsAbs(address) {
		return filepath.Clean(address)
	}
	if u, err := url.Parse(address); err == nil && u.Scheme == "file" {
		return filepath.Clean(u.Path)
	}
	remote, err := gitops.ParseRemote(address, forges.Kinds[0].Public)
	if err != nil {
		return address
	}
	host := remote.Host
	if strings.HasPrefix(remote.URL, "ssh://") {
		host = sshPort().ReplaceAllString(host, "")
	}
	for _, kind := range forges.Kinds {
		host = kind.Host(host)
	}
	return host + "/" + strings.ToLower(remote.Path) // forges ignore letter case
}
