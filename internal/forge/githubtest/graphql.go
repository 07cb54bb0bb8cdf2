package githubtest

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
	"github.com/vektah/gqlparser/v2/validator"
)

// Query stands for the method of a GraphQL request that only reads, in Requests and in a Fault.
const Query = "QUERY"

// loadSchema reads npm's @octokit/graphql-schema, from beside @octokit/openapi.
var loadSchema = sync.OnceValues(func() (*ast.Schema, error) {
	path, err := descriptionPath()
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(filepath.Join(path, "..", "..", "..", "graphql-schema", "schema.graphql"))
	if err != nil {
		return nil, err
	}
	document, err := parser.ParseSchemas(validator.Prelude, &ast.Source{Input: string(text)})
	if err != nil {
		return nil, err
	}
	// GitHub deprecates some fields in a way that the standard forbids.
	for _, definition := range document.Definitions {
		for _, field := range definition.Fields {
			field.Directives = nil
		}
	}
	return validator.ValidateSchemaDocument(document)
})

// A field's value may be a resolver, which takes its arguments, or a graphError, which makes it null.
type (
	resolver   func(args object) any
	graphError struct{ kind, message string }
)

// execution is one GraphQL request.
type execution struct {
	call
	schema    *ast.Schema // nil where it is not installed
	operation *ast.OperationDefinition
	variables object
	errors    []object
}

// parseGraphQL reads a request, and checks it against the schema.
func parseGraphQL(query string, variables object) (*execution, error) {
	document, err := parser.ParseQuery(&ast.Source{Input: query})
	if err != nil {
		return nil, err
	}
	if len(document.Operations) != 1 {
		return nil, errors.New("there must be one operation")
	}
	e := &execution{operation: document.Operations[0], variables: variables}
	if e.schema, err = loadSchema(); errors.Is(err, os.ErrNotExist) {
		return e, nil // this package's own test asks for it
	} else if err != nil {
		return nil, err
	}
	if faults := validator.ValidateWithRules(e.schema, document, nil); len(faults) > 0 {
		return nil, faults
	}
	_, err = validator.VariableValues(e.schema, e.operation, maps.Clone(variables))
	return e, err
}

func (s *Server) serveGraphQL(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Query     string
		Variables object
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil {
		return // the client left
	}
	e, err := parseGraphQL(request.Query, request.Variables)
	if err != nil {
		s.t.Errorf("the request %s breaks GitHub's schema: %v", request.Query, err)
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	r = r.Clone(r.Context())
	if r.URL.Path = "/graphql"; e.operation.Operation == ast.Query {
		r.Method = Query
	}
	status, reply := s.answer(w, r, func() (int, any) { return s.serve("", e.run, call{Request: r, server: s, header: w.Header()}) })
	if status == http.StatusForbidden && w.Header().Get("X-Ratelimit-Remaining") == "0" {
		status, reply = http.StatusOK, object{"errors": []object{{"type": "RATE_LIMITED", "message": reply.(object)["message"]}}}
	}
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(reply) // the client may have left
}

func (e *execution) run(c call) (int, any) {
	e.call = c
	reply := object{"data": e.pick(c.graphRoot(), e.operation.SelectionSet, nil)}
	if len(e.errors) > 0 {
		reply["errors"] = e.errors
	}
	return http.StatusOK, reply
}

// pick returns what a selection asks of a value.
func (e *execution) pick(value any, selection ast.SelectionSet, path []any) any {
	switch value := value.(type) {
	case graphError:
		e.errors = append(e.errors, object{"type": value.kind, "message": value.message, "path": path})
		return nil
	case []object:
		list := []any{}
		for i, item := range value {
			list = append(list, e.pick(item, selection, append(slices.Clip(path), i)))
		}
		return list
	case object:
		picked := object{}
		for _, part := range selection {
			field := part.(*ast.Field) // mm uses no fragments
			name := cmp.Or(field.Alias, field.Name)
			picked[name] = e.pick(e.resolve(value, field), field.SelectionSet, append(slices.Clip(path), name))
		}
		return picked
	}
	return value
}

func (e *execution) resolve(from object, field *ast.Field) any {
	value, ok := from[field.Name]
	if !ok {
		e.server.t.Errorf("githubtest does not serve the field %s", field.Name)
	}
	if resolve, ok := value.(resolver); ok {
		args := object{}
		for _, arg := range field.Arguments {
			args[arg.Name], _ = arg.Value.Value(e.variables) // only a number out of range fails
		}
		value = resolve(args)
	}
	if word, ok := value.(string); ok && e.schema != nil {
		values := e.schema.Types[field.Definition.Type.Name()].EnumValues
		if len(values) > 0 && values.ForName(word) == nil {
			e.server.t.Errorf("GitHub's schema has no value %q for the field %s", word, field.Name)
		}
	}
	return value
}
