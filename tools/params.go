package tools

import (
	"encoding/json"
	"fmt"
	"strings"
)

// arguments holds the arguments of any tool, once repaired.
type arguments struct {
	command, path, content, question, name, url string
	action, symbol, newName                     string
	timeout, start, end, count, line            int
	steps                                       []string
	edits                                       []edit
	// edit is what a model gave at the top level instead of inside edits.
	edit edit
}

// param is one argument of a tool.
type param struct {
	name     string
	aliases  []string // in the form that fold gives
	schema   string   // empty for a key that is understood but not advertised
	required bool
	set      func(*arguments, json.RawMessage) error
}

// into makes the set function that parses a value and stores it in one field.
func into[T any](parse func(json.RawMessage) (T, error), field func(*arguments) *T) func(*arguments, json.RawMessage) error {
	return func(a *arguments, raw json.RawMessage) (err error) {
		*field(a), err = parse(raw)
		return err
	}
}

const (
	stringSchema  = `{"type":"string"}`
	integerSchema = `{"type":"integer"}`
)

func described(kind, description string) string {
	return fmt.Sprintf(`{"type":%q,"description":%q}`, kind, description)
}

func pathParam(required bool) param {
	return param{
		name: "path", schema: stringSchema, required: required,
		aliases: []string{"file", "filepath", "filename", "targetfile", "absolutepath", "relativepath", "dir", "directory", "dirpath", "folder"},
		set:     into(asWord, func(a *arguments) *string { return &a.path }),
	}
}

// schemaOf keeps the parameters' order, which constrained decoding follows.
func schemaOf(params []param) json.RawMessage {
	var properties, required []string
	for _, p := range params {
		if p.schema != "" {
			properties = append(properties, fmt.Sprintf("%q:%s", p.name, p.schema))
		}
		if p.required {
			required = append(required, fmt.Sprintf("%q", p.name))
		}
	}
	return fmt.Appendf(nil, `{"type":"object","properties":{%s},"required":[%s]}`,
		strings.Join(properties, ","), strings.Join(required, ","))
}

// usage is the short form of a schema, for an error.
func usage(params []param) string {
	var parts []string
	for _, p := range params {
		switch {
		case p.name == "edits":
			parts = append(parts, "edits: [{old, new}]")
		case p.required:
			parts = append(parts, p.name)
		case p.schema != "":
			parts = append(parts, p.name+"?")
		}
	}
	return "{" + strings.Join(parts, ", ") + "}"
}
