package gitlabtest

import gitlab "gitlab.com/gitlab-org/api/client-go/v3"

const (
	inProject = " /projects/{project}"
	inIssue   = inProject + "/issues/{issue}"
	inPull    = inProject + "/merge_requests/{pull}"
)

var routes = map[string]handler{
	"GET /user":                        with(getUser),
	"GET /users":                       with(listUsers),
	"GET /personal_access_tokens/self": with(getToken),
	"GET /groups/{group}/projects":     with(listGroupProjects),
	"GET /users/{user}/projects":       with(listUserProjects),

	"GET" + inProject:                                   with(getProject),
	"GET" + inProject + "/languages":                    with(getLanguages),
	"GET" + inProject + "/members/all/{user}":           with(getMember),
	"GET" + inProject + "/events":                       with(listEvents),
	"GET" + inProject + "/repository/branches/{branch}": with(getBranch),

	"GET" + inProject + "/pipelines":                                  with(listPipelines),
	"GET" + inProject + "/pipelines/{pipeline}/jobs":                  with(listJobs),
	"GET" + inProject + "/pipelines/{pipeline}/bridges":               with(listBridges),
	"GET" + inProject + "/jobs/{job}/trace":                           with(getTrace),
	"GET" + inProject + "/repository/commits/{commit}/statuses":       with(listStatuses),
	"GET" + inProject + "/repository/commits/{commit}/merge_requests": with(listPullsOfCommit),

	"GET" + inProject + "/issues":              with(listIssues),
	"GET" + inIssue:                            with(getIssue),
	"GET" + inIssue + "/resource_label_events": with(listLabelEvents),
	"GET" + inIssue + "/notes":                 with(listNotes[gitlab.ListIssueNotesOptions]),
	"POST" + inIssue + "/notes":                with(func(c call, o gitlab.CreateIssueNoteOptions) (int, any) { return c.postNote(*o.Body) }),
	"PUT" + inIssue + "/notes/{note}":          with(func(c call, o gitlab.UpdateIssueNoteOptions) (int, any) { return c.editNote(*o.Body) }),
	"DELETE" + inIssue + "/notes/{note}":       with(deleteNote),

	"GET" + inProject + "/merge_requests":  with(listPulls),
	"POST" + inProject + "/merge_requests": with(openPull),
	"GET" + inPull:                         with(getPull),
	"PUT" + inPull:                         with(editPull),
	"PUT" + inPull + "/merge":              with(mergePull),
	"GET" + inPull + "/notes":              with(listNotes[gitlab.ListMergeRequestNotesOptions]),
	"POST" + inPull + "/notes": with(func(c call, o gitlab.CreateMergeRequestNoteOptions) (int, any) {
		return c.postNote(*o.Body)
	}),
	"PUT" + inPull + "/notes/{note}": with(func(c call, o gitlab.UpdateMergeRequestNoteOptions) (int, any) {
		return c.editNote(*o.Body)
	}),
	"DELETE" + inPull + "/notes/{note}": with(deleteNote),
}
