package worker_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"example.com/mm/queue"
	"example.com/mm/worker"
)

// A program serves a queue until its one job has ended.
func Example() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	dir, err := os.MkdirTemp("", "example-")
	check(err)
	defer os.RemoveAll(dir)

	// A local repository stands in for a URL.
	origin := filepath.Join(dir, "origin")
	git("init", "--initial-branch=main", origin)
	git("-C", origin, "-c", "user.name=Pat", "-c", "user.email=pat@example.com", "commit", "--allow-empty", "--message=Start")

	// With os.Getenv, these are the settings that mm-worker would have.
	env := map[string]string{"MM_HOME": filepath.Join(dir, "home"), "MM_CACHE": filepath.Join(dir, "cache")}
	settings, err := worker.LoadSettings(func(name string) string { return env[name] }, "")
	check(err)
	settings.AllowRepos = []string{"*"}
	settings.Sandbox.Mode = "none" // only because this program wrote the job's commands
	w, err := worker.New(ctx, worker.Options{Settings: settings})
	check(err)
	defer w.Close()

	q, err := queue.Open(ctx, queue.Options{Dir: filepath.Join(dir, "queue")}) // or the URL of the fleet's NATS
	check(err)
	defer q.Close()
	served := make(chan error)
	go func() { served <- w.Serve(ctx, q, nil) }()

	spec := queue.Spec{Repo: origin, Head: "greeting", Run: "echo Hello >README.md", Checks: []string{"grep Hello README.md"}}
	job, err := q.Submit(ctx, spec, queue.SubmitOptions{})
	check(err)
	job, err = q.Follow(ctx, job.ID, nil)
	check(err)
	stop()
	check(<-served)

	fmt.Println(job.State, job.Verdict)
	fmt.Print(git("-C", origin, "show", "greeting:README.md"))
	// Output:
	// succeeded green
	// Hello
}

func git(args ...string) string {
	out, err := exec.Command("git", args...).Output()
	check(err)
	return string(out)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
