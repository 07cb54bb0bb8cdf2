package githubtest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// description is GitHub's OpenAPI description. It is 13 MB, so its parts stay
// unparsed until an operation needs them.
type description struct {
	Paths      map[string]map[string]json.RawMessage `json:"paths"`
	Components map[string]map[string]json.RawMessage `json:"components"`

	mu       sync.Mutex
	compiler *jsonschema.Compiler
	schemas  map[string]*jsonschema.Schema
}

// part is an operation, parameter, request body or response, or a reference to one.
type part struct {
	Ref         string          `json:"$ref"`
	Name        string          `json:"name"`
	In          string          `json:"in"`
	Schema      json.RawMessage `json:"schema"`
	Content     map[string]part `json:"content"`
	Parameters  []part          `json:"parameters"`
	RequestBody *part           `json:"requestBody"`
	Responses   map[string]part `json:"responses"`
}

var descriptionPath = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("GITHUB_OPENAPI"); path != "" {
		return path, nil
	}
	root, err := exec.Command("npm", "root", "-g").Output()
	if err != nil {
		return "", fmt.Errorf("npm root -g: %w: %w", err, os.ErrNotExist)
	}
	return filepath.Join(strings.TrimSpace(string(root)), "@octokit", "openapi", "generated", "api.github.com.json"), nil
})

var loadDescription = sync.OnceValues(func() (*description, error) {
	path, err := descriptionPath()
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	d := &description{compiler: jsonschema.NewCompiler(), schemas: map[string]*jsonschema.Schema{}}
	d.compiler.DefaultDraft(jsonschema.Draft4)
	d.compiler.UseLoader(d)
	return d, json.Unmarshal(data, d)
})

// Load gives the schema compiler a component, named as in "openapi:///full-repository".
func (d *description) Load(address string) (any, error) {
	return parseSchema(d.Components["schemas"][strings.TrimPrefix(address, "openapi:///")])
}

// parseSchema turns OpenAPI 3.0's dialect into JSON Schema.
func parseSchema(raw []byte) (any, error) {
	raw = bytes.ReplaceAll(raw, []byte("#/components/schemas/"), []byte("openapi:///"))
	schema, err := jsonschema.UnmarshalJSON(bytes.NewReader(raw))
	allowNull(schema)
	return schema, err
}

func allowNull(node any) {
	switch node := node.(type) {
	case []any:
		for _, child := range node {
			allowNull(child)
		}
	case map[string]any:
		for _, child := range node {
			allowNull(child)
		}
		if node["nullable"] == true && (node["allOf"] != nil || node["anyOf"] != nil || node["oneOf"] != nil) {
			inner := maps.Clone(node)
			clear(node)
			node["anyOf"] = []any{inner, map[string]any{"type": "null"}}
		}
		if kind, ok := node["type"].(string); ok && node["nullable"] == true {
			node["type"] = []any{kind, "null"}
			if values, ok := node["enum"].([]any); ok && !slices.Contains(values, nil) {
				node["enum"] = append(values, nil)
			}
		}
	}
}

func (d *description) compile(raw json.RawMessage) (*jsonschema.Schema, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if schema := d.schemas[string(raw)]; schema != nil {
		return schema, nil
	}
	parsed, err := parseSchema(raw)
	if err != nil {
		return nil, err
	}
	name := fmt.Sprintf("inline:///%d", len(d.schemas))
	if err := d.compiler.AddResource(name, parsed); err != nil {
		return nil, err
	}
	d.schemas[string(raw)], err = d.compiler.Compile(name)
	return d.schemas[string(raw)], err
}

func (d *description) resolve(p part) (part, error) {
	kind, name, ok := strings.Cut(strings.TrimPrefix(p.Ref, "#/components/"), "/")
	if !ok {
		return p, nil
	}
	var target part
	return target, json.Unmarshal(d.Components[kind][name], &target)
}

// operation looks up a pattern such as "GET /repos/{owner}/{repo}".
func (d *description) operation(pattern string) (op part, err error) {
	method, path, _ := strings.Cut(pattern, " ")
	raw := d.Paths[path][strings.ToLower(method)]
	if raw == nil {
		return op, fmt.Errorf("GitHub has no %s", pattern)
	}
	return op, json.Unmarshal(raw, &op)
}

func (d *description) checkRequest(pattern string, r *http.Request, body []byte) error {
	op, err := d.operation(pattern)
	if err != nil {
		return err
	}
	query := r.URL.Query()
	for _, parameter := range op.Parameters {
		if parameter, err = d.resolve(parameter); err != nil {
			return err
		}
		if parameter.In == "query" && query.Has(parameter.Name) {
			if err := d.checkParameter(parameter, query.Get(parameter.Name)); err != nil {
				return fmt.Errorf("parameter %s: %w", parameter.Name, err)
			}
			query.Del(parameter.Name)
		}
	}
	if len(query) > 0 {
		return fmt.Errorf("unknown parameters %s", query.Encode())
	}
	if op.RequestBody == nil {
		return nil
	}
	_, err = d.checkJSON(op.RequestBody.Content["application/json"].Schema, body, false)
	return err
}

func (d *description) checkParameter(parameter part, text string) error {
	schema, err := d.compile(parameter.Schema)
	if err != nil {
		return err
	}
	if number, err := strconv.Atoi(text); err == nil && schema.Validate(number) == nil {
		return nil
	}
	return schema.Validate(text)
}

// completeReply adds the required fields that a reply lacks, and checks it.
func (d *description) completeReply(pattern string, status int, body []byte) ([]byte, error) {
	op, err := d.operation(pattern)
	if err != nil {
		return nil, err
	}
	response, listed := op.Responses[strconv.Itoa(status)]
	if response, err = d.resolve(response); err != nil {
		return nil, err
	}
	schema := response.Content["application/json"].Schema
	if !listed || schema == nil {
		if status < 400 {
			return nil, fmt.Errorf("status %d is not described", status)
		}
		// Any operation can meet a bad token, a limit or an outage.
		schema = json.RawMessage(`{"$ref": "#/components/schemas/basic-error"}`)
	}
	value, err := d.checkJSON(schema, body, true)
	if err != nil {
		return nil, err
	}
	return json.Marshal(value)
}

func (d *description) checkJSON(rawSchema json.RawMessage, body []byte, complete bool) (any, error) {
	schema, err := d.compile(rawSchema)
	if err != nil {
		return nil, err
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if err := walk(schema, value, complete); err != nil {
		return nil, err
	}
	return value, schema.Validate(value)
}

// walk refuses fields that the description does not name, which its schemas
// would let through. With complete, it fills in those that it requires.
func walk(schema *jsonschema.Schema, value any, complete bool) error {
	schema = cmp.Or(schema.Ref, schema)
	if forms := slices.Concat(schema.OneOf, schema.AnyOf, schema.AllOf); len(forms) > 0 && len(schema.Properties) == 0 {
		return walkOne(forms, value, complete)
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			if items, ok := schema.Items.(*jsonschema.Schema); ok {
				if err := walk(items, item, complete); err != nil {
					return err
				}
			}
		}
	case map[string]any:
		return walkFields(schema, value, complete)
	}
	return nil
}

func walkFields(schema *jsonschema.Schema, value map[string]any, complete bool) error {
	for _, name := range schema.Required {
		if _, has := value[name]; !has && complete {
			value[name] = blank(schema.Properties[name])
		}
	}
	for name, field := range value {
		if schema.Properties[name] == nil && slices.Contains(schema.Required, name) {
			continue // the description requires a few fields that it does not describe
		}
		if schema.Properties[name] == nil {
			return fmt.Errorf("field %q is not described", name)
		}
		if err := walk(schema.Properties[name], field, complete); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// walkOne walks the first of several forms that names every field of the value.
func walkOne(forms []*jsonschema.Schema, value any, complete bool) (err error) {
	for _, form := range forms {
		if err = walk(form, value, false); err == nil {
			return walk(form, value, complete)
		}
	}
	return err
}

// blank returns the emptiest value that a schema takes.
func blank(schema *jsonschema.Schema) any {
	if schema == nil {
		return nil
	}
	schema = cmp.Or(schema.Ref, schema)
	if schema.Enum != nil {
		return schema.Enum.Values[0]
	}
	for _, value := range []any{nil, false, 0, []any{}, "", "http://127.0.0.1/", "2020-01-01T00:00:00Z"} {
		if schema.Validate(value) == nil {
			return value
		}
	}
	return map[string]any{}
}
