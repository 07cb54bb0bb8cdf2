package config

import (
	"reflect"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/mm/queue"
)

// BatchRepo is one repository of a batch, as queue.Spec names it.
type BatchRepo struct {
	Repo     string `json:"repo"`
	Checkout string `json:"checkout,omitempty"`
}

// Locator answers what the reader of a spec must ask of git and of the disk. Package batch has one.
type Locator interface {
	// Find reads one repository as a person wrote it. Its key is the same for every spelling. A relative path starts at dir.
	Find(entry, dir string, job queue.Spec) (repo BatchRepo, key string, err error)
	IsBranchName(name string) bool
}

var remark = regexp.MustCompile(`(^|\s)#.*`)

// repoSet gathers a spec's repositories, and keeps the first spelling of each.
type repoSet struct {
	reader *batchReader
	job    queue.Spec
	seen   map[string]bool
	repos  []BatchRepo
}

func (s *repoSet) add(in document, line int, entry string) {
	repo, key, err := s.reader.locate.Find(entry, s.reader.dir, s.job)
	if err != nil {
		s.reader.mistakes = append(s.reader.mistakes, in.errorf(line, "%s", err))
	} else if !s.seen[key] {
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
