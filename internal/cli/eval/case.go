// Package eval measures a model on small tasks whose results a script judges.
//
// It owns the cases, their checkouts, the judging and the report. How a task is
// solved is the caller's business, so the same cases serve any agent.
package eval

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/mm/internal/config"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/queue"
)

const (
	caseFile  = "case.yaml"
	judgeFile = "judge.sh"
)

//go:embed cases
var builtin embed.FS

// Case is one task and the way to judge it.
type Case struct {
	// Name is the name of the case's folder.
	Name string
	Ask

	files, uncommitted, hidden tree
	judge                      string
}

// Ask is what a case asks of a job.
type Ask struct {
	Request string
	// Uncommitted is set when the checkout has changes that the job must start from.
	Uncommitted bool
	Expect      queue.Expect
	// Checks are commands that the gate must see pass.
	Checks []string
	// Config is a job config in YAML, or empty.
	Config string
}

// CreateSample makes the repository of the built-in case fix, and returns its request.
func CreateSample(ctx context.Context, dir string) (string, error) {
	cases, err := Builtin()
	if err != nil {
		return "", err
	}
	if cases, err = Select(cases, []string{"fix"}); err != nil {
		return "", err
	}
	_, err = cases[0].Create(ctx, dir)
	return cases[0].Request, err
}

// Builtin returns the nine built-in cases.
func Builtin() ([]Case, error) {
	cases, err := fs.Sub(builtin, "cases")
	if err != nil {
		return nil, err
	}
	return Load(cases)
}

// Load reads each folder of fsys that has a case.yaml or a judge.sh, in the
// order of their names. Other folders and files are there for cases to share.
func Load(fsys fs.FS) ([]Case, error) {
	entries, err := fs.ReadDir(fsys, ".")
	if err != nil {
		return nil, fmt.Errorf("reading the folder of cases: %w", err)
	}
	var cases []Case
	for _, entry := range entries {
		if !isCase(fsys, entry.Name()) {
			continue
		}
		c, err := loadCase(fsys, entry.Name())
		if err != nil {
			return nil, fmt.Errorf("case %s: %w", entry.Name(), err)
		}
		cases = append(cases, c)
	}
	switch {
	case len(cases) > 0:
		return cases, nil
	case isCase(fsys, "."):
		return nil, errors.New("this folder is a single case; name the folder that holds it")
	default:
		return nil, fmt.Errorf("no case found; each is a folder with a %s and a %s", caseFile, judgeFile)
	}
}

// Select returns the named cases in the order given, or all if none is named.
func Select(cases []Case, names []string) ([]Case, error) {
	if len(names) == 0 {
		return cases, nil
	}
	known := phrase.Each(cases, func(c Case) string { return c.Name })
	var chosen []Case
	for _, name := range names {
		name = strings.TrimSpace(name)
		i := slices.Index(known, name)
		if i < 0 {
			i = slices.IndexFunc(known, func(k string) bool { return strings.EqualFold(k, name) })
		}
		if i < 0 {
			return nil, fmt.Errorf("there is no case %q; choose among %s", name, strings.Join(known, ", "))
		}
		if !slices.ContainsFunc(chosen, func(c Case) bool { return c.Name == known[i] }) {
			chosen = append(chosen, cases[i])
		}
	}
	return chosen, nil
}

func isCase(fsys fs.FS, dir string) bool {
	_, noCase := fs.Stat(fsys, path.Join(dir, caseFile))
	_, noJudge := fs.Stat(fsys, path.Join(dir, judgeFile))
	return noCase == nil || noJudge == nil
}

func loadCase(fsys fs.FS, name string) (Case, error) {
	text, err := readText(fsys, path.Join(name, caseFile))
	if err != nil {
		return Case{}, err
	}
	var m manifest
	if err := config.Decode(caseFile, text, &m); err != nil {
		return Case{}, err
	}
	c := Case{Name: name}
	if c.Ask, err = m.ask(); err != nil {
		return Case{}, fmt.Errorf("%s: %w", caseFile, err)
	}
	if c.judge, err = readText(fsys, path.Join(name, judgeFile)); err != nil {
		return Case{}, err
	}
	if strings.TrimSpace(c.judge) == "" {
		return Case{}, fmt.Errorf("%s is empty, so anything would pass; make it exit non-zero on a wrong result", judgeFile)
	}
	if c.files, err = readLayers(fsys, name, m.Files); err != nil {
		return Case{}, fmt.Errorf("files: %w", err)
	}
	if c.uncommitted, err = readLayers(fsys, name, m.Uncommitted); err != nil {
		return Case{}, fmt.Errorf("uncommitted: %w", err)
	}
	if c.hidden, err = readLayers(fsys, name, m.Hidden); err != nil {
		return Case{}, fmt.Errorf("hidden: %w", err)
	}
	return c, nil
}

// manifest is a case.yaml.
type manifest struct {
	Request     yaml.Node `yaml:"request"`
	Expect      string    `yaml:"expect"`
	Config      yaml.Node `yaml:"config"`
	Checks      list      `yaml:"checks"`
	Files       list      `yaml:"files"`
	Uncommitted list      `yaml:"uncommitted"`
	Hidden      list      `yaml:"hidden"`
}

// list is a list of strings, which may be written as one string.
type list []string

func (l *list) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*l = list{node.Value}
		return nil
	}
	return node.Decode((*[]string)(l))
}

func (m manifest) ask() (Ask, error) {
	ask := Ask{Expect: queue.Expect(strings.ToLower(strings.TrimSpace(m.Expect))), Checks: m.Checks, Uncommitted: len(m.Uncommitted) > 0}
	notText := m.Request.Decode(&ask.Request)
	ask.Request = strings.TrimSpace(ask.Request)
	switch comment := m.Request.LineComment; {
	case notText != nil:
		return ask, errors.New("request must be text; put it in quotes")
	// To YAML, "Fix bug #12" is "Fix bug" and a comment.
	case m.Request.Style == 0 && comment != "" && !strings.HasPrefix(comment, "# "):
		return ask, fmt.Errorf("%q would be dropped as a comment; put the request in quotes", comment)
	case ask.Request == "":
		return ask, errors.New("request is missing; say there what the agent is to do")
	case !slices.Contains([]queue.Expect{"", queue.ExpectChange, queue.ExpectAnswer}, ask.Expect):
		return ask, errors.New("expect must be change or answer")
	case m.Config.IsZero():
		return ask, nil
	case m.Config.Kind != yaml.MappingNode:
		return ask, errors.New("config must hold a job config's keys, such as {maxTurns: 20}")
	}
	text, err := yaml.Marshal(&m.Config) // the worker checks its keys
	ask.Config = string(text)
	return ask, err
}
