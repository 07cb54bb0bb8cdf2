package journey_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"code.gitea.io/sdk/gitea"
	"go.yaml.in/yaml/v3"

	"example.com/mm/internal/forge/giteatest"
	"example.com/mm/internal/forge/githubtest"
)

func (j *journey) person(name string) giteatest.Person {
	return j.forge.gitea.Person(j.t, name, j.forge.gitea.User, j.repoName())
}

func (j *journey) repoName() string {
	return strings.TrimSuffix(path.Base(j.ts.Getenv("REPO")), ".git")
}

// as has a user do one of these on the forge, and on GitHub writes the event to event.json:
//
//	join                        get write access
//	open TITLE BODY             an issue
//	label N LABEL...
//	say N TEXT                  on GitHub, "<FILE" stands for its text
//	review N TEXT FILE COMMENT  only on Gitea, as are the next two
//	unlabel N LABEL
//	fail BRANCH CHECK TEXT      report a failed check
func (j *journey) as(_ bool, args []string) {
	user, verb, args := args[0], args[1], args[2:]
	if j.forge.gitea == nil {
		j.onGitHub(user, verb, args)
		return
	}
	switch p := j.person(user); verb {
	case "join":
		j.person(j.forge.gitea.User).Invite(user, gitea.AccessModeWrite)
	case "open":
		p.OpenIssue(args[0], args[1])
	case "label":
		p.Label(j.number(args[0]), args[1:]...)
	case "unlabel":
		p.Unlabel(j.number(args[0]), args[1])
	case "say":
		p.Say(j.number(args[0]), args[1])
	case "review":
		p.Review(j.number(args[0]), gitea.ReviewStateComment, args[1], args[2], args[3])
	case "fail":
		branch, _, err := p.Client.GetRepoBranch(j.forge.gitea.User, j.repoName(), args[0])
		j.ts.Check(err)
		_, _, err = p.Client.CreateStatus(j.forge.gitea.User, j.repoName(), branch.Commit.ID,
			gitea.CreateStatusOption{State: gitea.StatusFailure, Context: args[1], Description: args[2]})
		j.ts.Check(err)
	default:
		j.ts.Fatalf("nobody can %s on Gitea", verb)
	}
}

func (j *journey) onGitHub(user, verb string, args []string) {
	var event []byte
	switch repo := j.forge.hosted; verb {
	case "join":
		repo.Role(user, "write")
	case "open":
		event = repo.OpenIssue(user, args[0], args[1]).Payload(user, "opened", nil)
	case "label":
		issue := repo.Issue(j.number(args[0]))
		issue.Label(user, args[1:]...)
		event = issue.Payload(user, "labeled", map[string]any{"label": map[string]any{"name": args[1]}})
	case "say":
		issue := repo.Issue(j.number(args[0]))
		text := args[1]
		if file, ok := strings.CutPrefix(text, "<"); ok {
			text = strings.TrimSuffix(j.ts.ReadFile(file), "\n")
		}
		comment := map[string]any{"id": issue.Say(user, text), "body": text, "created_at": time.Now()}
		event = issue.Payload(user, "created", map[string]any{"comment": comment})
	default:
		j.ts.Fatalf("nobody can %s on the GitHub test server", verb)
	}
	j.ts.Check(os.WriteFile(j.ts.MkAbs("event.json"), event, 0o600))
}

func (j *journey) told(_ bool, args []string) {
	number, pattern := j.number(args[0]), regexp.MustCompile(args[1])
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		ours := slices.DeleteFunc(j.comments(number), func(body string) bool { return !strings.HasPrefix(body, "<!-- mm:") })
		if len(ours) > 0 && pattern.MatchString(ours[len(ours)-1]) {
			data, err := json.Marshal(ours)
			j.ts.Check(err)
			j.printed = string(data)
			fmt.Fprintln(j.ts.Stdout(), strings.Join(ours, "\n"))
			return
		}
		if time.Now().After(deadline) {
			for name, p := range j.background {
				j.ts.Logf("%s logged:\n%s", name, j.ts.ReadFile(p.stderr))
			}
			j.ts.Fatalf("mm's comments on %d are still:\n%s", number, strings.Join(ours, "\n"))
		}
	}
}

func (j *journey) comments(number int) (bodies []string) {
	if j.forge.gitea != nil {
		return j.person(j.forge.gitea.User).Comments(number)
	}
	for _, c := range j.forge.hosted.Issue(number).Comments() {
		bodies = append(bodies, c.Body)
	}
	return bodies
}

func (j *journey) hook(_ bool, args []string) {
	j.logged(false, []string{args[0], "serving HTTP"})
	url := regexp.MustCompile(`"url":"([^"]+)"`).FindStringSubmatch(j.ts.ReadFile(j.background[args[0]].stderr))[1]
	_, _, err := j.forge.gitea.Client.CreateRepoHook(j.forge.gitea.User, j.repoName(), gitea.CreateHookOption{
		Type: gitea.HookTypeGitea, Active: true,
		Config: map[string]string{"url": url + "/webhook", "content_type": args[1], "secret": j.ts.Getenv("MM_WEBHOOK_SECRET")},
		Events: []string{"issues_only", "issue_label", "issue_comment", "pull_request_only", "pull_request_comment", "pull_request_review"},
	})
	j.ts.Check(err)
}

// workflow gives the step a runner's variables: a new folder each time, and the token of Actions.
func (j *journey) workflow(_ bool, _ []string) {
	text, err := os.ReadFile("../../../deploy/actions/mm.yml")
	j.ts.Check(err)
	var file struct {
		Jobs map[string]struct{ Steps []struct{ Run string } }
	}
	j.ts.Check(yaml.Unmarshal(text, &file))
	steps := file.Jobs["mm"].Steps
	const token = "ghs_madeUpForTests0123456789abcdefghijkl"
	j.hub.Set(githubtest.Options{Token: token, NoPermissions: true})
	j.setenv([]string{"GITHUB_TOKEN=" + token, "RUNNER_TEMP=" + j.t.TempDir(), "GITHUB_EVENT_PATH=" + j.ts.MkAbs("event.json")})
	j.ts.Check(j.ts.Exec("bash", "-e", "-c", steps[len(steps)-1].Run))
}

func (j *journey) branch(_ bool, _ []string) {
	pulls := j.forge.pulls()
	j.ts.Setenv("BRANCH", pulls[len(pulls)-1].Head)
}
