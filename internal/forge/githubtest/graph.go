package githubtest

import (
	"fmt"
	"slices"
	"strings"

	"example.com/mm/internal/text/phrase"
)

var notAccessible = graphError{"FORBIDDEN", "Resource not accessible by personal access token"}

// graphRoot has the queries and the mutations of GraphQL.
func (c call) graphRoot() object {
	return object{
		"repository": resolver(func(args object) any {
			name := fmt.Sprint(args["owner"], "/", args["name"])
			repo := c.server.repos[strings.ToLower(name)]
			if _, reaches := c.server.access(bearer(c.Request), repo); !reaches && (repo == nil || !repo.public) {
				return graphError{"NOT_FOUND", "Could not resolve to a Repository with the name '" + name + "'."}
			}
			return repo.graph()
		}),
		"convertPullRequestToDraft":     c.setDraft(true),
		"markPullRequestReadyForReview": c.setDraft(false),
	}
}

func (r *Repo) nodeID(p Pull) string { return fmt.Sprintf("PR_%d_%d", r.id, p.Number) }

func (c call) setDraft(draft bool) resolver {
	return func(args object) any {
		id := fmt.Sprint(args["input"].(object)["pullRequestId"])
		for _, repo := range c.server.repos {
			at := slices.IndexFunc(repo.pulls, func(p Pull) bool { return repo.nodeID(p) == id })
			switch _, reaches := c.server.access(bearer(c.Request), repo); {
			case at < 0 || !reaches:
				continue
			case c.server.options.ReadOnly:
				return notAccessible
			case draft && c.server.options.NoDrafts:
				return graphError{"FORBIDDEN", account(c.Request) +
					" does not have permission to convert the pull request " + id + " to draft."}
			}
			repo.pulls[at].Draft = draft
			repo.issues[repo.pulls[at].Number-1].touch()
			return object{"clientMutationId": nil}
		}
		return graphError{"NOT_FOUND", "Could not resolve to a node with the global id of '" + id + "'"}
	}
}

func (r *Repo) graph() object {
	methods := r.allowed()
	return object{
		"viewerDefaultMergeMethod": strings.ToUpper(methods[0]), "mergeCommitAllowed": slices.Contains(methods, "merge"),
		"squashMergeAllowed": slices.Contains(methods, "squash"), "rebaseMergeAllowed": slices.Contains(methods, "rebase"),
		"pullRequest": resolver(func(args object) any {
			number, _ := args["number"].(float64)
			if p := r.pull(int(number)); p != nil {
				return r.pullGraph(*p)
			}
			return graphError{"NOT_FOUND", fmt.Sprintf("Could not resolve to a PullRequest with the number of %v.", number)}
		}),
	}
}

func (r *Repo) pullGraph(p Pull) object {
	base, head, issue := r.Tip(p.Base), r.headOf(p), r.issues[p.Number-1]
	standing, submitted := r.verdicts(p)
	reply := object{
		"url": p.URL, "state": strings.ToUpper(p.state()), "isDraft": p.Draft, "title": p.Title, "body": p.Body, "updatedAt": issue.updated,
		"baseRefName": p.Base, "baseRef": nil, "headRefName": p.Head, "headRefOid": head, "headRepository": object{"databaseId": r.id},
		"mergeable": "UNKNOWN", "mergeStateStatus": "UNKNOWN", "isMergeQueueEnabled": r.rules.Queue, "mergeCommit": nil,
		"reviewDecision": r.decision(p), "reviews": object{"totalCount": submitted},
		"latestOpinionatedReviews": object{"nodes": phrase.Each(standing, func(state string) object { return object{"state": state} })},
		"commits":                  object{"nodes": []object{{"commit": object{"oid": head, "statusCheckRollup": r.rollup(head)}}}},
	}
	if issue.fork {
		reply["headRepository"] = object{"databaseId": -r.id}
	}
	if base != "" {
		reply["baseRef"] = object{
			"target": object{"oid": base}, "refUpdateRule": object{"requiresLinearHistory": r.rules.Linear},
			"branchProtectionRule": notAccessible,
		}
	}
	if p.Merged {
		reply["state"], reply["mergeCommit"] = "MERGED", object{"oid": p.MergeCommit}
	}
	if !p.Closed && !r.server.options.Checking {
		reply["mergeable"], reply["mergeStateStatus"] = "MERGEABLE", r.mergeState(p, base, head)
	}
	if reply["mergeStateStatus"] == "DIRTY" {
		reply["mergeable"] = "CONFLICTING"
	}
	return reply
}

// rollup is nil for a commit with no CI.
func (r *Repo) rollup(commit string) any {
	if r.server.options.FineGrained {
		return notAccessible
	}
	states := map[string]bool{}
	for _, ci := range r.results {
		if ci.commit == commit {
			states[ci.state] = true
		}
	}
	switch {
	case len(states) == 0:
		return nil
	case states["failure"] || states["error"] || states["timed_out"] || states["cancelled"]:
		return object{"state": "FAILURE"}
	case states["pending"]:
		return object{"state": "PENDING"}
	}
	return object{"state": "SUCCESS"}
}
