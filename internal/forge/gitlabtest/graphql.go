package gitlabtest

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"example.com/mm/internal/text/phrase"
)

// object is JSON for which the client has no type that can be written.
type object = map[string]any

// graphQL answers a query for one merge request. Unlike the REST API, it does not follow a project that has moved.
func graphQL(c call, q gitlab.GraphQLQuery) (int, any) {
	query, err := parser.ParseQuery(&ast.Source{Input: q.Query})
	if err != nil {
		c.t.Errorf("the query is no GraphQL: %v", err)
		return refuse(http.StatusBadRequest)
	}
	data := object{"project": nil}
	if repo := c.find(fmt.Sprint(q.Variables["path"]), false); repo != nil && c.signedIn() {
		text, _ := q.Variables["number"].(string) // anything else finds nothing
		number, _ := strconv.Atoi(text)
		data["project"] = object{"mergeRequest": repo.thread(true, number).node()}
	}
	return http.StatusOK, object{"data": c.selected(query.Operations[0].SelectionSet, data)}
}

// selected returns the fields of a value that a query asks for.
func (c call) selected(fields ast.SelectionSet, value any) any {
	switch value := value.(type) {
	case []object:
		return phrase.Each(value, func(item object) any { return c.selected(fields, item) })
	case object:
		chosen := object{}
		for _, selection := range fields {
			field := selection.(*ast.Field)
			inner, known := value[field.Name]
			if !known {
				c.t.Errorf("gitlabtest knows no GraphQL field %s", field.Name)
			}
			chosen[field.Alias] = c.selected(field.SelectionSet, inner)
		}
		return chosen
	}
	return value
}

func (t *thread) node() any {
	if t == nil {
		return nil
	}
	var pipeline any
	if p := t.headPipeline(); p != nil {
		pipeline = object{"status": strings.ToUpper(p.status())}
	}
	people := func(logins []string) object {
		return object{"nodes": phrase.Each(logins, func(login string) object {
			return object{"username": login, "mergeRequestInteraction": object{"reviewState": cmp.Or(t.reviews[login], "UNREVIEWED")}}
		})}
	}
	return object{
		"webUrl": t.url(), "state": t.state, "draft": t.draft(), "title": t.title, "description": t.body, "updatedAt": t.updated,
		"targetBranch": t.base, "sourceBranch": t.head, "sourceProjectId": t.repo.project.ID, "diffHeadSha": t.headCommit,
		"conflicts": t.conflicts(), "detailedMergeStatus": strings.ToUpper(t.status()), "headPipeline": pipeline,
		"approvedBy": people(t.approvers()), "reviewers": people(t.reviewers),
	}
}
