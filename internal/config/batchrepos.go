package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"example.com/mm/gitops"
	"example.com/mm/queue"
)

// BatchRepo is one repository of a batch, as queue.Spec names it.
type BatchRepo struct {
	Repo     string `json:"repo"`
	Checkout string `json:"checkout,omitempty"`
}

// Key is the same for every spelling of the repository's address.
func (b BatchRepo) Key() string {
	if filepath.IsAbs(b.Repo) {
		return filepath.Clean(b.Repo)
	}
	if u, err := url.Parse(b.Repo); err == nil && u.Scheme == "file" {
		return filepath.Clean(u.Path)
	}
	remote, err := gitops.ParseRemote(b.Repo, "")
	if err != nil {
		return b.Repo
	}
	host := remote.Host
	if strings.HasPrefix(remote.URL, "ssh://") {
		host = sshPort.ReplaceAllString(host, "")
	}
	if host == "www.github.com" || host == "ssh.github.com" {
		host = "github.com"
	}
	return host + "/" + strings.ToLower(remote.Path) // forges ignore letter case
}

// Locator says where a spec's repositories are.
type Locator struct {
	// GitHub is the server of those written as owner/name; empty means https://github.com.
	GitHub, Server string
	// Local is given a job on a path or a file:// URL, and returns what a worker should be told.
	Local func(queue.Spec) (BatchRepo, error)
}

var (
	sshPort   = regexp.MustCompile(`:\d+$`)
	ownerName = regexp.MustCompile(`^\w[\w-]*/[\w.-]+$`)
	pathLike  = regexp.MustCompile(`^(\.\.?(/|$)|/)`)
	remark    = regexp.MustCompile(`(^|\s)#.*`)
)

// Find reads one repository as a person wrote it. A relative path starts at dir.
func (l Locator) Find(entry, dir string, job queue.Spec) (BatchRepo, error) {
	entry = strings.TrimSpace(entry)
	folder := entry
	if !filepath.IsAbs(entry) {
		folder = filepath.Join(dir, entry)
	}
	info, err := os.Stat(folder)
	switch name := strings.TrimSuffix(strings.TrimRight(entry, "/"), ".git"); {
	case entry == "":
		return BatchRepo{}, errors.New("a repository is empty; name one, or take the entry out")
	case strings.HasPrefix(entry, "file://"):
		job.Repo = entry
		return l.Local(job)
	case err == nil && info.IsDir(), pathLike.MatchString(entry):
		if job.Repo, err = filepath.Abs(folder); err != nil {
			return BatchRepo{}, err
		}
		return l.Local(job)
	case strings.ContainsFunc(entry, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,;"'`, r) }):
		return BatchRepo{}, errors.New("this is not one repository; give each an entry of its own, with no quotes, commas or other columns")
	case ownerName.MatchString(name):
		server := strings.TrimRight(cmp.Or(l.Server, l.GitHub), "/")
		if server == "" {
			server = "https://github.com"
		}
		entry = server + "/" + name + ".git"
	case !strings.Contains(entry, ":"):
		return BatchRepo{}, fmt.Errorf("%q is not owner/name, a URL that starts with https:// or ssh://, or a folder", entry)
	}
	remote, err := gitops.ParseRemote(entry, "")
	if err == nil && remote.Local {
		err = errors.New("this is not owner/name, a URL or a folder")
	}
	return BatchRepo{Repo: remote.URL}, err
}

// repoSet gathers a spec's repositories, and keeps the first spelling of each.
type repoSet struct {
	reader *batchReader
	job    queue.Spec
	locate Locator
	seen   map[string]bool
	repos  []BatchRepo
}

func (s *repoSet) add(in document, line int, entry string) {
	repo, err := s.locate.Find(entry, s.reader.dir, s.job)
	if err != nil {
		s.reader.mistakes = append(s.reader.mistakes, in.errorf(line, "%s", err))
	} else if key := repo.Key(); !s.seen[key] {
		s.seen[key], s.repos = true, append(s.repos, repo)
	}
}

func (s *repoSet) addList(list *yaml.Node) {
	r := s.reader
	if len(list.Content) == 0 {
		r.wrong("repos", "repos is empty; name a repository")
	}
	d := r.document
	for _, entry := range list.Content {
		d.walked = map[visit]bool{}
		if err := d.walk(entry, reflect.TypeFor[string](), "each entry of repos"); err != nil {
			r.mistakes = append(r.mistakes, err)
		} else {
			s.add(d, entry.Line, unalias(entry).Value)
		}
	}
}

// addFile reads one repository a line. A # starts a comment.
func (s *repoSet) addFile(name string) {
	list := document{name: s.reader.path(name)}
	text, err := ReadUpTo(list.name, maxBatchFile)
	if err != nil {
		s.reader.wrong("repos.file", "%s", err)
		return
	}
	empty := true
	for i, line := range lineBreak.Split(text, -1) {
		if entry := strings.TrimSpace(remark.ReplaceAllString(line, "")); entry != "" {
			empty = false
			s.add(list, i+1, entry)
		}
	}
	if empty {
		s.reader.wrong("repos.file", "%s names no repository; write one to a line", list.name)
	}
}
