package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
)

// bounded is a config that can say which of its values are out of range.
type bounded interface {
	// check returns the dotted key of a wrong value, and what it must be.
	check() (key, want string)
}

// document is a YAML text being laid over a config.
type document struct {
	name string
	// misplaced explains a top-level key that belongs to another kind of config.
	misplaced func(key string) string

	source []string       // by line
	lines  map[string]int // by dotted key
	walked map[visit]bool
}

// visit is a node taken as a type. Aliases can lead to one many times, or in a circle.
type visit struct {
	node *yaml.Node
	as   reflect.Type
}

// lineBreak is what YAML counts lines by.
var lineBreak = lazy.Regexp(`\r\n|[\r\n\x{85}\x{2028}\x{2029}]`)

// Decode fills a struct from a YAML file's text, by the same rules as every config. A field may be a yaml.Node.
func Decode[T any](name, text string, into *T) error {
	return document{name: name, misplaced: func(string) string { return "" }}.decode(text, into)
}

// parse returns nil for an empty text.
func (d *document) parse(text string) (*yaml.Node, error) {
	d.source, d.lines, d.walked = lineBreak().Split(text, -1), map[string]int{}, map[visit]bool{}
	root, err := onlyDocument(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %s%s", d.name, strings.TrimPrefix(err.Error(), "yaml: "), d.likelyCause())
	}
	return root, nil
}

// decode sets in config the keys that text has, and leaves the others alone.
// Keys match whatever their letter case. Every error names its line.
func (d document) decode(text string, config any) error {
	root, err := d.parse(text)
	if root == nil {
		return err
	}
	if err := d.walk(root, reflect.TypeOf(config), ""); err != nil {
		return err
	}
	if err := root.Decode(config); err != nil {
		return fmt.Errorf("%s: %s", d.name, strings.Join(strings.Fields(err.Error()), " "))
	}
	if ranged, ok := config.(bounded); ok {
		if key, want := ranged.check(); key != "" {
			return d.errorf(cmp.Or(d.lines[key], root.Line), "%s must be %s", key, want)
		}
	}
	return nil
}

const noBreakSpace = "\u00a0"

// slips are what commonly breaks YAML, and what the parser's errors do not name.
var slips = []struct {
	line *regexp.Regexp
	fix  string
}{
	{regexp.MustCompile("^```"), "is a code fence; remove it"},
	{regexp.MustCompile(`^ *\t\s*[^\s#]`), "is indented with a tab; use spaces"},
	{regexp.MustCompile(`^[^#]*` + noBreakSpace), "has a no-break space; use a plain one"},
	{regexp.MustCompile(`^[^#"']*(?:[-:] +|[\[,] *)\*(?:\W|$)`), "has a value that starts with *; put it in quotes"},
}

// likelyCause is a clause to follow a syntax error, or "".
func (d document) likelyCause() string {
	for i, line := range d.source {
		for _, slip := range slips {
			if slip.line.MatchString(line) {
				return fmt.Sprintf("; line %d %s", i+1, slip.fix)
			}
		}
	}
	return ""
}

func onlyDocument(text string) (root *yaml.Node, err error) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var next yaml.Node
		switch err := decoder.Decode(&next); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, err
		case isNull(next.Content[0]):
		case root != nil:
			return nil, fmt.Errorf("line %d: a second document begins here; remove the ---", next.Line)
		default:
			root = next.Content[0]
		}
	}
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

func (d document) errorf(line int, format string, args ...any) error {
	return fmt.Errorf("%s, line %d: %s", d.name, line, fmt.Sprintf(format, args...))
}

// walk checks a node against the type that it is to fill, and spells its keys as the type does.
func (d document) walk(node *yaml.Node, t reflect.Type, key string) error {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	line := node.Line
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if d.walked[visit{node, t}] {
		return nil
	}
	d.walked[visit{node, t}] = true
	switch raw := t == reflect.TypeFor[yaml.Node](); {
	case raw && !d.tagged(node): // it may hold anything but a tag
		return d.walkEach(node.Content, t, key)
	case !raw && node.Kind == yaml.MappingNode && (t.Kind() == reflect.Struct || t.Kind() == reflect.Map):
		return d.walkMapping(node, t, key)
	case node.Kind == yaml.SequenceNode && t.Kind() == reflect.Slice:
		return d.walkEach(node.Content, t.Elem(), "each entry of "+key)
	case d.tagged(node):
		return d.errorf(line, "YAML takes the ! in %s for a tag; put the value in quotes", key)
	case isNull(node) && t.Kind() == reflect.String:
		return d.errorf(line, `%s has no value; write "" for an empty one`, key)
	case isNull(node) && t.Kind() != reflect.Interface, node.ShortTag() == "!!float" && t.Kind() == reflect.Int, !fits(node, t):
		want := describe(t)
		if node.Kind == yaml.ScalarNode && node.Style != 0 && node.Value != "" && fits(&yaml.Node{Kind: yaml.ScalarNode, Value: node.Value}, t) {
			want += ", without quotes"
		}
		return d.errorf(line, "%s must be %s%s", cmp.Or(key, "the file"), want, d.spaceNote(line))
	}
	return nil
}

func (d document) walkEach(nodes []*yaml.Node, t reflect.Type, key string) error {
	for _, node := range nodes {
		if err := d.walk(node, t, key); err != nil {
			return err
		}
	}
	return nil
}

func fits(node *yaml.Node, t reflect.Type) bool {
	return node.Decode(reflect.New(t).Interface()) == nil
}

// spaceNote points out a no-break space on a line that looks right to the eye.
func (d document) spaceNote(line int) string {
	if line <= len(d.source) && strings.Contains(d.source[line-1], noBreakSpace) {
		return "; the line has a no-break space"
	}
	return ""
}

// tagged reports whether a node was written with a tag. The
// parser leaves no trace of a lone !, and would read "! grep x" as its opposite.
func (d document) tagged(node *yaml.Node) bool {
	if node.Style&yaml.TaggedStyle != 0 {
		return true
	}
	if node.Kind != yaml.ScalarNode || node.Line > len(d.source) {
		return false
	}
	line := []rune(d.source[node.Line-1])
	written := string(line[min(node.Column-1, len(line)):])
	return strings.HasPrefix(strings.TrimSpace(strings.TrimPrefix(written, "&"+node.Anchor)), "!")
}

func (d document) walkMapping(node *yaml.Node, t reflect.Type, parent string) error {
	var kept []*yaml.Node
	seen := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		name, value := pair[0], pair[1]
		if name.ShortTag() == "!!merge" {
			if err := d.walk(value, t, parent); err != nil {
				return err
			}
			kept = append(kept, pair...)
			continue
		}
		// YAML does not take it for indentation, so the key would land a level too high.
		if strings.Contains(name.Value, noBreakSpace) {
			return d.errorf(name.Line, "there is a no-break space at the key %s; use plain spaces", strings.TrimSpace(name.Value))
		}
		valueType, err := d.field(name, t, parent)
		if err != nil {
			return err
		}
		key := strings.TrimPrefix(parent+"."+name.Value, ".")
		if first, twice := seen[name.Value]; twice {
			return d.errorf(name.Line, "%s is already set on line %d; keep one", key, first)
		}
		seen[name.Value], d.lines[key] = name.Line, name.Line
		// A key whose entries are all commented out sets nothing.
		if isNull(value) && t.Kind() == reflect.Struct {
			continue
		}
		if err := d.walk(value, valueType, key); err != nil {
			return err
		}
		kept = append(kept, pair...)
	}
	node.Content = kept
	return nil
}

// field returns the type of the value under a key.
func (d document) field(name *yaml.Node, t reflect.Type, parent string) (reflect.Type, error) {
	if t.Kind() == reflect.Map {
		return t.Elem(), nil
	}
	if known := spelling(t, name.Value); known != "" {
		name.Value = known
		return fieldsOf(t)[known].Type, nil
	}
	if parent == "" {
		if why := d.misplaced(name.Value); why != "" {
			return nil, d.errorf(name.Line, "%s", why)
		}
	}
	return nil, d.errorf(name.Line, "unknown key %q; did you mean %q?", name.Value, phrase.Nearest(name.Value, keysOf(t, name.Value)))
}

func fieldsOf(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	if t == reflect.TypeFor[Paces]() {
		for _, forge := range forges {
			fields[forge.Key] = reflect.StructField{Type: reflect.TypeOf(forge.Pace)}
		}
	}
	for field := range t.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); name != "" && name != "-" {
			fields[name] = field
		}
	}
	return fields
}

// spelling returns a key as t spells it, or "" if t has no such key in any letter case.
func spelling(t reflect.Type, key string) string {
	for known := range fieldsOf(t) {
		if strings.EqualFold(known, strings.TrimSpace(key)) {
			return known
		}
	}
	return ""
}

// keysOf returns the keys to suggest for an unknown one: the one that it is a
// level further in, if there is such a key, or else those of t.
func keysOf(t reflect.Type, unknown string) []string {
	fields := fieldsOf(t)
	keys := slices.Sorted(maps.Keys(fields))
	for _, key := range keys {
		if inner := fields[key].Type; inner.Kind() == reflect.Struct && spelling(inner, unknown) != "" {
			return []string{key + "." + spelling(inner, unknown)}
		}
	}
	return keys
}

func describe(t reflect.Type) string {
	if t == reflect.TypeFor[time.Duration]() {
		return "a time with its unit, such as 90s or 30m"
	}
	switch t.Kind() {
	case reflect.Bool:
		return "true or false"
	case reflect.Int:
		return "a whole number"
	case reflect.Float64:
		return "a number"
	case reflect.Slice:
		return "a list, such as [a, b]"
	case reflect.String:
		return "text; put it in quotes"
	default:
		return "keys with values, such as {key: value}"
	}
}
