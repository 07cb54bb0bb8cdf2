package config

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/mm/internal/text/lazy"
	"example.com/mm/queue"
)

const (
	defaultBatchConcurrency = 4
	// maxBatchConcurrency keeps the record of the jobs under way within one message.
	maxBatchConcurrency = 500
	maxBatchFile        = 512 << 10
)

// batchFile is a spec as it is written, but for repos and config, which have several forms.
type batchFile struct {
	Name          string `yaml:"name"`
	If            string `yaml:"if"`
	Run           string `yaml:"run"`
	Request       string `yaml:"request"`
	Each          string `yaml:"each"`
	EachCheck     string `yaml:"eachCheck"`
	Expect        string `yaml:"expect"`
	Title         string `yaml:"title"`
	Branch        string `yaml:"branch"`
	Deliver       string `yaml:"deliver"`
	Profile       string `yaml:"profile"`
	Model         string `yaml:"model"`
	Pool          string `yaml:"pool"`
	Concurrency   int    `yaml:"concurrency"`
	Canary        int    `yaml:"canary"`
	StopAtFailure string `yaml:"stopAtFailureRate"`
	TokenBudget   int    `yaml:"tokenBudget"`
	MaxOpenPulls  int    `yaml:"maxOpenPulls"`

	Repos  repoSource `yaml:"repos"`
	Config Job        `yaml:"config"`
}

// repoSource is repos when it is not a list.
type repoSource struct {
	File     string `yaml:"file"`
	Org      string `yaml:"org"`
	Topic    string `yaml:"topic"`
	Language string `yaml:"language"`
	Pattern  string `yaml:"pattern"`
	Forks    bool   `yaml:"forks"`
	Archived bool   `yaml:"archived"`
}

// Mistakes are all that is wrong with a file, each with its line.
type Mistakes []error

func (m Mistakes) Error() string { return errors.Join(m...).Error() }

// batchReader reads a spec one value at a time, so that a mistake hides no other.
type batchReader struct {
	document
	dir      string
	locate   Locator
	file     batchFile
	list     *yaml.Node // repos, if that is a list
	config   *yaml.Node
	mistakes Mistakes
	broken   map[string]bool // the keys whose values could not be read
}

// ReadBatch reads a batch's spec. If it can be read but is wrong, the error is Mistakes.
func ReadBatch(file string, locate Locator) (Batch, error) {
	text, err := ReadUpTo(file, maxBatchFile)
	if err != nil {
		return Batch{}, err
	}
	return parseBatch(file, text, locate)
}

func parseBatch(file, text string, locate Locator) (Batch, error) {
	r := &batchReader{
		document: document{name: file, misplaced: notOfABatch},
		dir:      filepath.Dir(file), locate: locate, file: batchFile{Concurrency: defaultBatchConcurrency}, broken: map[string]bool{},
	}
	root, err := r.parse(text)
	if err != nil {
		return Batch{}, Mistakes{err}
	}
	if root == nil || root.Kind != yaml.MappingNode {
		return Batch{}, Mistakes{r.errorf(1, "a batch is keys with values, such as name, repos and request")}
	}
	r.lines[""] = root.Line
	r.readKeys(root, reflect.TypeFor[batchFile](), nil)
	b := r.batch()
	b.Job.Config = r.jobConfig()
	b.Repos, b.Org = r.repos(b.Job)
	if len(r.mistakes) == 0 {
		sample := b.Job
		sample.Repo = "any"
		if err := sample.Validate(); err != nil {
			r.wrong("", "%s", err)
		}
	}
	if len(r.mistakes) > 0 {
		slices.SortStableFunc(r.mistakes, func(a, b error) int { return r.lineOf(a) - r.lineOf(b) })
		return Batch{}, r.mistakes
	}
	return b, nil
}

// lineOf puts the mistakes of other files after the spec's own.
func (r *batchReader) lineOf(mistake error) int {
	line := len(r.source) + 1
	if rest, ok := strings.CutPrefix(mistake.Error(), r.name+", line "); ok {
		_, _ = fmt.Sscanf(rest, "%d", &line) // errorf wrote the number
	}
	return line
}

func notOfABatch(key string) string {
	if spelling(reflect.TypeFor[Job](), key) != "" {
		return fmt.Sprintf("%s is a key of a job's config; put it under config", key)
	}
	if spelling(reflect.TypeFor[repoSource](), key) != "" {
		return fmt.Sprintf("%s says which repositories to take; put it under repos", key)
	}
	if slices.Contains([]string{"cron", "schedule"}, fold(key)) {
		return "a spec holds no schedule; give it one with: mm-submit schedule add FILE --cron …"
	}
	return ""
}

// wrong notes a mistake at a key, unless its value has one already.
func (r *batchReader) wrong(key, format string, args ...any) {
	if !r.broken[key] {
		r.mistakes = append(r.mistakes, r.errorf(cmp.Or(r.lines[key], r.lines[""]), format, args...))
	}
}

func (r *batchReader) has(key string) bool { return r.lines[key] != 0 }

func unalias(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

// readKeys reads a mapping that lies under the keys above, and is to fill a t.
func (r *batchReader) readKeys(mapping *yaml.Node, t reflect.Type, above []*yaml.Node) {
	for pair := range slices.Chunk(mapping.Content, 2) {
		names, value := append(slices.Clone(above), pair[0]), unalias(pair[1])
		known := spelling(t, pair[0].Value)
		key, inner := dotted(above, known), fieldsOf(t)[known].Type
		if known == "" || strings.Contains(pair[0].Value, noBreakSpace) {
			r.readValue(names, pair[1], key)
			continue
		}
		if r.has(key) {
			r.mistakes = append(r.mistakes, r.errorf(pair[0].Line, "%s is already set on line %d; keep one", key, r.lines[key]))
			r.broken["config"] = r.broken["config"] || strings.HasPrefix(key, "config.") // the value that was not read may hold itself
			continue
		}
		pair[0].Value, r.lines[key] = known, pair[0].Line
		if key == "config" {
			r.config = value
		}
		switch {
		case inner.Kind() == reflect.Struct && value.Kind == yaml.MappingNode:
			r.readKeys(value, inner, names)
		case key == "repos" && value.Kind == yaml.SequenceNode:
			r.list = value
		case key == "repos", key == "config" && value.Kind == yaml.ScalarNode: // repos and jobConfig read these
		default:
			r.readValue(names, pair[1], key)
		}
	}
}

func dotted(above []*yaml.Node, last string) (key string) {
	for _, name := range above {
		key += name.Value + "."
	}
	return key + last
}

// readValue reads a spec that has nothing but this one value.
func (r *batchReader) readValue(names []*yaml.Node, value *yaml.Node, key string) {
	alone := value
	for _, name := range slices.Backward(names) {
		alone = &yaml.Node{Kind: yaml.MappingNode, Line: name.Line, Content: []*yaml.Node{name, alone}}
	}
	d, line := r.document, names[len(names)-1].Line
	d.lines, d.walked = map[string]int{}, map[visit]bool{}
	err := d.walk(alone, reflect.TypeFor[batchFile](), "")
	if err == nil {
		r.file.Config, err = Profile(defaultProfile)
	}
	if err == nil {
		if err = alone.Decode(&r.file); err != nil {
			err = r.errorf(line, "%s", strings.Join(strings.Fields(err.Error()), " "))
		} else if wrong, want := r.file.Config.check(); wrong != "" {
			err = r.errorf(line, "config.%s must be %s", wrong, want)
		}
	}
	if err == nil {
		return
	}
	if name := names[len(names)-1].Value; len(names) == 2 && names[0].Value == "config" && key == "config." && workersAlone(name) != "" {
		err = r.errorf(line, "%s", workersAlone(name))
	}
	r.mistakes = append(r.mistakes, err)
	if key != "" {
		r.broken[key] = true
	}
	if len(names) > 1 {
		r.broken[names[0].Value] = true
	}
}

var (
	batchName  = lazy.Regexp(`^[A-Za-z0-9][\w.-]{0,63}$`)
	percentage = lazy.Regexp(`^(\d+(?:\.\d+)?) ?%$`)
)

// batch checks the keys that hold one value.
func (r *batchReader) batch() Batch {
	f, trim := &r.file, strings.TrimSpace
	b := Batch{
		Name: trim(f.Name),
		Job: queue.Spec{
			If: trim(f.If), Run: trim(f.Run), Request: trim(f.Request), Title: trim(f.Title), Branch: trim(f.Branch),
			Deliver: queue.Deliver(fold(f.Deliver)), Profile: fold(f.Profile), Model: trim(f.Model), Pool: fold(f.Pool),
			Expect: queue.Expect(fold(f.Expect)), Each: trim(f.Each), EachCheck: trim(f.EachCheck),
		},
		Limits: BatchLimits{Concurrency: f.Concurrency, Canary: f.Canary, Tokens: f.TokenBudget, OpenPulls: f.MaxOpenPulls},
	}
	if match := percentage().FindStringSubmatch(trim(f.StopAtFailure)); match != nil {
		b.Limits.FailureRate, _ = strconv.ParseFloat(match[1], 64) // too large a number fails its rule
	}
	job, head := b.Job, "mm/"+b.Name
	// A shell does not split words at a no-break space, and a lost "if" would take every repository.
	command := func(key, text string) rule {
		return rule{key, !r.has(key) || text != "" && !strings.Contains(text, noBreakSpace), "a command, with no no-break space in it"}
	}
	for _, rule := range []rule{
		{"name", batchName().MatchString(b.Name) && r.locate.IsBranchName(head),
			"given, such as drop-ioutil: up to 64 ASCII letters, digits, dots and dashes, fit for a branch"},
		command("if", job.If),
		command("run", job.Run),
		command("each", job.Each),
		command("eachCheck", job.EachCheck),
		{"eachCheck", job.EachCheck == "" || r.has("each"), "left out, unless each prints the parts that it is to check"},
		{"request", job.Request != "" || job.Run != "" || r.has("run"), "given, unless there is a run command"},
		{"expect", slices.Contains([]queue.Expect{"", queue.ExpectChange, queue.ExpectAnswer}, job.Expect), "change or answer"},
		{"expect", job.Expect != queue.ExpectAnswer || job.Run == "", "change, or left out, where there is a run command"},
		{"expect", job.Expect != queue.ExpectAnswer || job.Each == "", "change, or left out, where there is an each command"},
		{"title", !strings.Contains(job.Title, "\n"), "one line"},
		{"branch", job.Branch == "" || r.locate.IsBranchName(job.Branch) && job.Branch != head,
			"the name of a branch, and not the batch's own"},
		{"deliver", slices.Contains([]queue.Deliver{"", queue.DeliverPR, queue.DeliverBranch, queue.DeliverPush, queue.DeliverNone}, job.Deliver), "pr, branch, push or none"},
		{"profile", job.Profile == "" || slices.Contains(ProfileNames(), job.Profile), oneOf(ProfileNames())},
		{"concurrency", f.Concurrency >= 1 && f.Concurrency <= maxBatchConcurrency, fmt.Sprintf("from 1 to %d", maxBatchConcurrency)},
		{"canary", f.Canary >= 0, "0 or more"},
		{"stopAtFailureRate", !r.has("stopAtFailureRate") || b.Limits.FailureRate > 0 && b.Limits.FailureRate <= 100, "a percentage above 0, with its sign, such as 20%"},
		// Someone who writes 0 may well mean none at all, and would get no limit.
		{"tokenBudget", !r.has("tokenBudget") || f.TokenBudget > 0, "at least 1; leave it out for no limit"},
		{"maxOpenPulls", !r.has("maxOpenPulls") || f.MaxOpenPulls > 0, "at least 1; leave it out for no limit"},
	} {
		if !rule.kept {
			r.wrong(rule.key, "%s must be %s", rule.key, rule.want)
		}
	}
	if err := queue.CheckPool(job.Pool); job.Pool != "" && err != nil {
		r.wrong("pool", "%s", err)
	}
	return b
}

// jobConfig returns the config as text, from the spec or from the file that it names.
func (r *batchReader) jobConfig() string {
	if r.config == nil || isNull(r.config) || r.broken["config"] {
		return ""
	}
	layer := Layer{Name: fmt.Sprintf("%s, line %d: config", r.name, r.lines["config"])}
	var err error
	if r.config.Kind == yaml.ScalarNode {
		layer.Name = r.path(r.config.Value)
		layer.Text, err = ReadFile(layer.Name)
	} else {
		var text []byte
		text, err = yaml.Marshal(plain(r.config))
		layer.Text = string(text)
	}
	if err != nil {
		r.wrong("config", "config must be keys with values, or a file of them: %s", err)
	} else if _, err := Resolve("", layer); err != nil {
		r.mistakes = append(r.mistakes, err)
	}
	return layer.Text
}

// plain copies a node without its comments, layout and aliases. It can then
// stand alone, and tidying a spec does not make its work look new.
func plain(node *yaml.Node) *yaml.Node {
	node = unalias(node)
	copied := &yaml.Node{Kind: node.Kind, Tag: node.Tag, Value: node.Value}
	if node.ShortTag() == "!!merge" {
		copied.Tag = "" // or it would be written out, and refused
	}
	if node.ShortTag() == "!!str" {
		copied.Style = yaml.DoubleQuotedStyle
	}
	for _, inner := range node.Content {
		copied.Content = append(copied.Content, plain(inner))
	}
	return copied
}

// path takes a relative path from the spec's folder.
func (r *batchReader) path(name string) string {
	if name = strings.TrimSpace(name); filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(r.dir, name)
}
