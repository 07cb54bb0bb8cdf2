package journey_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"example.com/mm/internal/config"
	"example.com/mm/internal/forge/githubtest"
	"example.com/mm/internal/source/batch"
	"example.com/mm/internal/source/schedule"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/queue"
)

// organisation is acme on the GitHub test server.
type organisation struct {
	repos   []*githubtest.Repo
	refused int // how many requests had been when the limits were last set
}

// org names the repositories acme/r1 and on, and sets COUNT, and R1 and on to their folders.
// A COUNT such as 12|NAME is the value of that variable, if the tests are run with it.
func (j *journey) org(_ bool, args []string) {
	count, variable, _ := strings.Cut(args[0], "|")
	j.hub = githubtest.Start(j.t)
	if full := os.Getenv(variable); full != "" {
		count = full
	} else {
		j.hub.PageRepos(5)
	}
	j.setenv(append(j.hub.Env(), "COUNT="+count))
	for n := 1; n <= j.number(count); n++ {
		folder := args[1]
		if len(args) > 2 && n%j.number(args[2]) == 0 {
			folder = args[3]
		}
		repo := j.hub.Repo(j.t, fmt.Sprint("acme/r", n), j.files(folder))
		j.acme.repos = append(j.acme.repos, repo)
		j.ts.Setenv(fmt.Sprint("R", n), repo.Dir)
	}
}

// tally also sets ASKED, to the model's requests so far.
func (j *journey) tally(_ bool, _ []string) {
	counts := map[string]int{"pulls": 0, "open": 0, "with_one": 0, "asked": 0, "refused": j.hub.Refused()}
	for _, repo := range j.acme.repos {
		pulls := repo.Pulls()
		if counts["pulls"] += len(pulls); len(pulls) == 1 {
			counts["with_one"]++
		}
		counts["open"] += len(slices.DeleteFunc(pulls, func(p githubtest.Pull) bool { return p.Closed }))
	}
	if j.model != nil {
		counts["asked"] = len(j.model.Requests())
	}
	data, err := json.Marshal(counts)
	j.ts.Check(err)
	j.printed = string(data)
	j.ts.Setenv("ASKED", fmt.Sprint(counts["asked"]))
	fmt.Fprintln(j.ts.Stdout(), j.printed)
}

func (j *journey) limit(_ bool, args []string) {
	window, err := time.ParseDuration(args[2])
	j.ts.Check(err)
	j.hub.Limit(githubtest.Limits{Requests: j.number(args[0]), Writes: j.number(args[1]), Window: window, WriteWindow: window})
	j.acme.refused = j.hub.Refused()
}

func (j *journey) refused(_ bool, _ []string) {
	for deadline := time.Now().Add(patience); j.hub.Refused() == j.acme.refused; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			j.ts.Fatalf("no request went over the limits")
		}
	}
}

func (j *journey) settle(_ bool, args []string) {
	repo := j.acme.repos[j.number(args[1])-1]
	switch pull := repo.Pulls()[0]; args[0] {
	case "merge":
		testkit.Git(j.t, repo.Dir, "update-ref", "refs/heads/"+pull.Base, pull.Head)
		repo.Merge(pull.Number)
	case "close":
		repo.Close(pull.Number)
	case "retarget":
		testkit.Git(j.t, repo.Dir, "branch", "release", pull.Base)
		repo.Retarget(pull.Number, "release")
	case "red":
		repo.Status(testkit.Git(j.t, repo.Dir, "rev-parse", pull.Head), "tests", "failure", "")
	default:
		j.ts.Fatalf("cannot %s a pull request", args[0])
	}
}

func (j *journey) overdue(_ bool, args []string) {
	b, err := config.ReadBatch(j.ts.MkAbs(args[0]), batch.Locator{Server: j.hub.URL})
	j.ts.Check(err)
	q, err := queue.Open(j.t.Context(), queue.Options{URL: j.ts.Getenv("NATS_URL")})
	j.ts.Check(err)
	defer q.Close()
	// Its hour is half a day away, so that it cannot fall due again while the test runs.
	cron := fmt.Sprintf("0 %d * * *", (time.Now().UTC().Hour()+12)%24)
	_, _, err = schedule.Add(j.t.Context(), q, b, cron, "UTC", time.Now().AddDate(0, 0, -7))
	j.ts.Check(err)
}

func (j *journey) fired(_ bool, _ []string) {
	q, err := queue.Open(j.t.Context(), queue.Options{URL: j.ts.Getenv("NATS_URL")})
	j.ts.Check(err)
	defer q.Close()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		schedules, err := schedule.List(j.t.Context(), q)
		if j.ts.Check(err); !schedules[0].Last.IsZero() {
			return
		}
	}
	j.ts.Fatalf("no worker fired the schedule")
}
