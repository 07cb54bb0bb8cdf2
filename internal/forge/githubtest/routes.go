package githubtest

import "net/http"

// call is one API request. Its handler runs with the server locked.
type call struct {
	*http.Request
	server *Server
	body   []byte
	header http.Header // the reply's
	// repo and issue are those that the path names, if it does.
	repo  *Repo
	issue *Issue
}

type handler func(call) (status int, reply any)

const (
	inRepo  = " /repos/{owner}/{repo}"
	inIssue = inRepo + "/issues/{issue_number}"
	inPull  = inRepo + "/pulls/{pull_number}"
)

// routes take a token. They are by pattern, as GitHub's description spells it.
var routes = map[string]handler{
	"GET /rate_limit":             getRateLimit,
	"GET /user":                   getUser,
	"GET /user/repos":             func(c call) (int, any) { return c.listRepos(Login, true) },
	"GET /users/{username}/repos": func(c call) (int, any) { return c.listRepos(c.PathValue("username"), false) },
	"GET /orgs/{org}/repos":       listOrgRepos,

	"GET" + inRepo: getRepo,
	"GET" + inRepo + "/collaborators/{username}/permission": getPermission,
	"GET" + inRepo + "/commits/{ref}/check-runs":            listCheckRuns,
	"GET" + inRepo + "/commits/{ref}/status":                getStatus,
	"GET" + inRepo + "/rules/branches/{branch}":             listRules,
	"GET" + inRepo + "/actions/runs":                        listWorkflowRuns,
	"GET" + inRepo + "/actions/runs/{run_id}/jobs":          listJobs,
	"GET" + inRepo + "/actions/jobs/{job_id}/logs":          redirectToLog,

	"GET" + inRepo + "/issues":                          listIssues,
	"GET" + inRepo + "/issues/comments":                 func(c call) (int, any) { return c.listComments(c.repo.issues...) },
	"PATCH" + inRepo + "/issues/comments/{comment_id}":  changeComment,
	"DELETE" + inRepo + "/issues/comments/{comment_id}": changeComment,

	"GET" + inIssue:                func(c call) (int, any) { return http.StatusOK, c.issue.json() },
	"GET" + inIssue + "/events":    func(c call) (int, any) { return c.onePage(c.issue.events) },
	"GET" + inIssue + "/comments":  func(c call) (int, any) { return c.listComments(c.issue) },
	"POST" + inIssue + "/comments": postComment,
	"POST" + inIssue + "/labels":   onPull(addLabels),

	"GET" + inRepo + "/pulls":                listPulls,
	"POST" + inRepo + "/pulls":               openPull,
	"GET" + inPull:                           onPull(func(repo *Repo, p *Pull, _ change) (int, any) { return http.StatusOK, repo.pullJSON(*p) }),
	"PATCH" + inPull:                         onPull(editPull),
	"PUT" + inPull + "/merge":                mergePull,
	"GET" + inPull + "/commits":              onPull(listCommits),
	"GET" + inPull + "/comments":             func(c call) (int, any) { return c.onePage(c.issue.lines) },
	"GET" + inPull + "/reviews":              onPull(listReviews),
	"POST" + inPull + "/requested_reviewers": onPull(requestReviewers),
}

// appRoutes take the App's JWT, and count against no rate limit.
var appRoutes = map[string]handler{
	"GET /app":                                                getApp,
	"GET" + inRepo + "/installation":                          getInstallation,
	"GET /orgs/{org}/installation":                            getInstallation,
	"GET /users/{username}/installation":                      getInstallation,
	"POST /app/installations/{installation_id}/access_tokens": createToken,
}
