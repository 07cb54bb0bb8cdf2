package github

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/google/go-github/v66/github"

	"example.com/mm/internal/forge"
)

// variables are those of all queries and mutations.
type variables struct {
	Owner  string `json:"owner,omitempty"`
	Name   string `json:"name,omitempty"`
	Number int    `json:"number,omitempty"`
	ID     string `json:"id,omitempty"`
}

// graphError is a fault in a reply whose status is 200.
type graphError struct {
	Type, Message string
	// Path has the names of fields, and places in lists.
	Path       []json.RawMessage
	Extensions struct{ Code string }
}

func (e graphError) under(field string) bool {
	return slices.ContainsFunc(e.Path, func(part json.RawMessage) bool { return string(part) == `"`+field+`"` })
}

// status is the one that REST would give.
func (e graphError) status() int {
	switch e.Type {
	case "RATE_LIMITED", "RATE_LIMIT":
		return http.StatusTooManyRequests
	case "FORBIDDEN", "INSUFFICIENT_SCOPES":
		return http.StatusForbidden
	case "NOT_FOUND":
		return http.StatusGone
	case "INTERNAL", "SERVICE_UNAVAILABLE":
		return http.StatusBadGateway
	case "":
		if e.Extensions.Code == "" { // a timeout; a query that does not fit the schema has a code
			return http.StatusBadGateway
		}
	}
	return http.StatusUnprocessableEntity
}

// graph sends a query or a mutation. If the token may not read the field named optional, that is null, and denied is set.
func graph[T any](ctx context.Context, c *github.Client, query string, vars variables, optional string) (data T, denied bool, err error) {
	address := "graphql"
	if strings.HasSuffix(c.BaseURL.Path, "/v3/") {
		address = "../graphql" // an Enterprise server has /api/v3 and /api/graphql
	}
	request := struct {
		Query     string    `json:"query"`
		Variables variables `json:"variables"`
	}{query, vars}
	var answer struct {
		Data   *T
		Errors []graphError
	}
	reply, err := send(ctx, c, http.MethodPost, address, request, &answer)
	if err != nil {
		return data, false, failure(reply, err)
	}
	for _, e := range answer.Errors {
		if e.status() == http.StatusForbidden && e.under(optional) {
			denied = true
			continue
		}
		failed := forge.NewFailure(reply.Response, e.Message, nil)
		failed.Status = e.status()
		return data, false, failed
	}
	if answer.Data == nil {
		return data, false, forge.NewFailure(reply.Response, "the reply has no data", nil)
	}
	return *answer.Data, denied, nil
}

// queryPull reads the repository of a query about one pull request. A query changes nothing, so it is not paced.
func queryPull[T any](ctx context.Context, g *remote, query string, number int, optional string) (repo T, denied bool, err error) {
	vars := variables{Owner: g.Owner, Name: g.Name, Number: number}
	data, denied, err := graph[struct{ Repository T }](ctx, newClient(g.link.Unpaced()), query, vars, optional)
	// A plain 404 is about the API's address, and not about the pull request.
	if failed := forge.Refusal(err); failed != nil && failed.Status == http.StatusGone {
		err = forge.ErrGone
	}
	return data.Repository, denied, err
}
