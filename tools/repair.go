package tools

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

type object = map[string]json.RawMessage

var (
	// wrappers are keys under which models nest the real arguments.
	wrappers = []string{"arguments", "args", "parameters", "params", "input", "properties"}
	// remarks are keys that explain a call and ask for nothing.
	remarks = []string{"reason", "description", "explanation", "thought", "comment", "justification", "instruction", "title"}
	// blanks are the values with which an unknown key asks for nothing.
	blanks = []string{"false", `""`, "[]", "{}"}
)

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// fold makes file_path, filePath and File-Path one name.
func fold(name string) string {
	return separators.Replace(strings.ToLower(strings.TrimSpace(name)))
}

// parseArguments reads a call's arguments, fixing the slips that can mean only one thing.
func parseArguments(raw json.RawMessage, params []param) (arguments, error) {
	var args arguments
	given, err := asObject(raw)
	if err != nil {
		return args, errors.New("the arguments must be one JSON object")
	}
	given = unwrap(given)
	if slices.ContainsFunc(params, func(p param) bool { return p.name == "edits" }) {
		if given, err = gatherEdits(given); err != nil {
			return args, err
		}
	}
	return args, assign(&args, given, params)
}

func unwrap(given object) object {
	for key, value := range given {
		if len(given) == 1 && slices.Contains(wrappers, fold(key)) {
			if inner, err := asObject(value); err == nil {
				return inner
			}
		}
	}
	return given
}

func (p param) answersTo(key string) bool {
	return fold(key) == fold(p.name) || slices.Contains(p.aliases, fold(key))
}

func assign(args *arguments, given object, params []param) error {
	var problems []string
	seen := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		value := given[key]
		i := slices.IndexFunc(params, func(p param) bool { return p.answersTo(key) })
		if i < 0 {
			// Ignoring a key such as "append" would do something other than was asked.
			if !slices.Contains(remarks, fold(key)) && !slices.Contains(blanks, string(value)) {
				problems = append(problems, fmt.Sprintf("there is no argument %q", key))
			}
			continue
		}
		p := params[i]
		if other, twice := seen[p.name]; twice && !bytes.Equal(given[other], value) {
			problems = append(problems, fmt.Sprintf("%q and %q disagree: give only %s", other, key, p.name))
		} else if err := p.set(args, value); err != nil {
			problems = append(problems, fmt.Sprintf("%s %v", p.name, err))
		}
		seen[p.name] = key
	}
	for _, p := range params {
		if _, ok := seen[p.name]; p.required && !ok {
			problems = append(problems, p.name+" is missing")
		}
	}
	if len(problems) > 0 {
		return errors.New(strings.Join(problems, "; "))
	}
	return nil
}

// gatherEdits moves a top-level old and new into edits, and a path inside the edits out of them.
func gatherEdits(given object) (object, error) {
	loose := take(given, editParams...)
	var edits []object
	for _, value := range take(given, editsParam) {
		if edits != nil {
			return nil, errors.New("edits is given twice")
		}
		for _, item := range asList(value) {
			one, err := asObject(item)
			if err != nil {
				return nil, errors.New("edits must be a list of objects")
			}
			edits = append(edits, one)
		}
	}
	if len(edits) == 1 {
		maps.Copy(edits[0], take(loose, replaceAllParam))
	}
	switch {
	case len(loose) > 0 && len(edits) > 0:
		return nil, errors.New("old and new belong inside edits")
	case len(loose) > 0:
		edits = []object{loose}
	case len(edits) == 0:
		return given, nil
	}
	if err := hoistPath(given, edits); err != nil {
		return nil, err
	}
	var err error
	given[editsParam.name], err = json.Marshal(edits)
	return given, err
}

func hoistPath(given object, edits []object) error {
	paths := map[string]bool{}
	var last json.RawMessage
	for _, holder := range append([]object{given}, edits...) {
		for _, value := range take(holder, pathParam(true)) {
			name, _ := asWord(value)
			paths[strings.TrimPrefix(name, "./")], last = true, value
		}
	}
	if len(paths) > 1 {
		return errors.New("the edits name several files: make one call for each file")
	}
	if last != nil {
		given["path"] = last
	}
	return nil
}

// take removes and returns the keys that stand for any of the params.
func take(from object, params ...param) object {
	taken := object{}
	for key, value := range from {
		if slices.ContainsFunc(params, func(p param) bool { return p.answersTo(key) }) {
			taken[key] = value
			delete(from, key)
		}
	}
	return taken
}

// unquote returns the JSON that a string holds, or else its argument.
func unquote(raw json.RawMessage) json.RawMessage {
	var text string
	if json.Unmarshal(raw, &text) == nil && json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	return raw
}

// asList takes a list, a list in a string, or a lone item.
func asList(raw json.RawMessage) []json.RawMessage {
	var items []json.RawMessage
	if json.Unmarshal(unquote(raw), &items) != nil {
		return []json.RawMessage{raw}
	}
	return items
}

// asObject takes an object, also in a string or alone in a list. A null value counts as absent.
func asObject(raw json.RawMessage) (object, error) {
	fields := object{}
	items := asList(raw)
	if len(bytes.TrimSpace(raw)) == 0 || len(items) == 0 {
		return fields, nil
	}
	if len(items) > 1 || json.Unmarshal(unquote(items[0]), &fields) != nil || fields == nil {
		return nil, errors.New("must be an object")
	}
	maps.DeleteFunc(fields, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	return fields, nil
}

// asText takes a string, or a number or truth value that lost its quotes.
func asText(raw json.RawMessage) (string, error) {
	var text string
	if json.Unmarshal(raw, &text) == nil {
		return text, nil
	}
	if bytes.ContainsAny(raw, "[{") {
		return "", errors.New("must be one string")
	}
	return string(raw), nil
}

// asContent also takes the content of a JSON file given as an object.
func asContent(raw json.RawMessage) (string, error) {
	var indented bytes.Buffer
	if bytes.HasPrefix(raw, []byte("{")) && json.Indent(&indented, raw, "", "  ") == nil {
		return indented.String() + "\n", nil
	}
	return asText(raw)
}

// asWord takes text in which surrounding space means nothing, also alone in a list.
func asWord(raw json.RawMessage) (string, error) {
	var items []json.RawMessage
	if json.Unmarshal(raw, &items) == nil && len(items) == 1 {
		raw = items[0]
	}
	text, err := asText(raw)
	return strings.TrimSpace(text), err
}

// asCommand also takes the form ["bash", "-c", script].
func asCommand(raw json.RawMessage) (string, error) {
	var argv []string
	if json.Unmarshal(raw, &argv) == nil && len(argv) == 3 &&
		slices.Contains([]string{"bash", "sh", "/bin/bash", "/bin/sh"}, argv[0]) && (argv[1] == "-c" || argv[1] == "-lc") {
		return argv[2], nil
	}
	return asWord(raw)
}

func asInt(raw json.RawMessage) (int, error) {
	text, err := asWord(raw)
	if err == nil && text == "" {
		return 0, nil
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || n != math.Trunc(n) {
		return 0, errors.New("must be a whole number")
	}
	return int(max(min(n, math.MaxInt32), math.MinInt32)), nil
}

// asSeconds also takes a fraction, or a duration such as "2m".
func asSeconds(raw json.RawMessage) (int, error) {
	text, _ := asWord(raw)
	for _, unit := range []string{"", "s"} {
		if d, err := time.ParseDuration(text + unit); err == nil {
			return int(math.Ceil(d.Seconds())), nil
		}
	}
	return asInt(raw)
}

func asBool(raw json.RawMessage) (bool, error) {
	text, _ := asWord(raw)
	value, err := strconv.ParseBool(text)
	if err != nil {
		return false, errors.New("must be true or false")
	}
	return value, nil
}

func asEdits(raw json.RawMessage) ([]edit, error) {
	var edits []edit
	for i, item := range asList(raw) {
		var one arguments
		fields, err := asObject(item)
		if err == nil {
			err = assign(&one, fields, editParams)
		}
		if err != nil {
			return nil, fmt.Errorf("item %d: %w", i+1, err)
		}
		edits = append(edits, one.edit)
	}
	return edits, nil
}

// asSteps takes a list of strings, one string with a step on each line, or
// the objects that other agents' plans are made of.
func asSteps(raw json.RawMessage) ([]string, error) {
	var steps []string
	for _, item := range asList(raw) {
		text, err := asText(item)
		if err != nil {
			if text, err = asStep(item); err != nil {
				return nil, err
			}
		}
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); line != "" {
				steps = append(steps, line)
			}
		}
	}
	return steps, nil
}

func asStep(raw json.RawMessage) (string, error) {
	fields, _ := asObject(raw)
	mark := ""
	for _, value := range take(fields, param{name: "status", aliases: []string{"state", "done", "completed"}}) {
		if status, _ := asWord(value); slices.Contains([]string{"done", "completed", "complete", "true"}, fold(status)) {
			mark = "[x] "
		}
	}
	for _, key := range []string{"step", "text", "title", "task", "content", "description", "name"} {
		var text string
		if json.Unmarshal(fields[key], &text) == nil && text != "" {
			return mark + text, nil
		}
	}
	return "", errors.New("must be a list of strings")
}

// asString is asText without truth values: "replace": true is a flag, not new text.
func asString(raw json.RawMessage) (string, error) {
	if text := string(raw); text == "true" || text == "false" {
		return "", errors.New("must be a string, in quotes")
	}
	return asText(raw)
}
