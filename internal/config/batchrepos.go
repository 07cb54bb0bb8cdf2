package config

import (
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/mm/internal/text/lazy"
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

var remark = lazy.Regexp(`(^|\s)#.*`)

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
	for i, line := range lineBreak().Split(text, -1) {
		if entry := strings.TrimSpace(remark().ReplaceAllString(line, "")); entry != "" {
			empty = false
			s.add(list, i+1, entry)
		}
	}
	if empty {
		s.reader.wrong("repos.file", "%s names no repository; write one to a line", list.name)
	}
}

var orgName = lazy.Regexp(`^(https?://[^\s/@?#]+/([\w.-]+/)*)?\w([\w.-]*[\w-])?$`)

func (r *batchReader) repos(job queue.Spec) ([]BatchRepo, *Org) {
	source, found := r.file.Repos, &repoSet{reader: r, job: job, seen: map[string]bool{}}
	switch {
	case r.list != nil:
		found.addList(r.list)
	case r.has("repos.file"):
		for _, key := range slices.Sorted(maps.Keys(fieldsOf(reflect.TypeOf(source)))) {
			if key != "file" && r.has("repos."+key) {
				r.wrong("repos."+key, "repos.%s does not go with repos.file; name a file or an organisation", key)
			}
		}
		found.addFile(source.File)
	case r.has("repos.org"):
		return nil, r.org(source)
	default:
		r.wrong("repos", "repos must be a list such as [acme/api, acme/web], a file such as {file: repos.txt}, or an organisation such as {org: acme}")
	}
	return found.repos, nil
}

func (r *batchReader) org(source repoSource) *Org {
	org := &Org{
		Name: strings.TrimRight(strings.TrimSpace(source.Org), "/"), Topic: fold(source.Topic), Language: fold(source.Language),
		Pattern: fold(source.Pattern), Forks: source.Forks, Archived: source.Archived,
	}
	_, badPattern := path.Match(org.Pattern, "")
	for _, rule := range []rule{
		{"repos.org", orgName().MatchString(org.Name), "an organisation's name, or an address such as https://git.example.com/acme"},
		{"repos.topic", org.Topic != "" && !strings.ContainsAny(org.Topic, ", "), "one topic"},
		{"repos.language", org.Language != "" && !strings.Contains(org.Language, ","), "one language"},
		{"repos.pattern", org.Pattern != "" && badPattern == nil && !strings.Contains(org.Pattern, "/"), `a pattern over a repository's name without its owner, such as "svc-*"`},
	} {
		if r.has(rule.key) && !rule.kept {
			r.wrong(rule.key, "%s must be %s", rule.key, rule.want)
		}
	}
	return org
}
