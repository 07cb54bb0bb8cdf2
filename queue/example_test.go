package queue_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"example.com/mm/queue"
)

// A program submits a job and looks at it. With a worker running, Follow would
// return the job at its end.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "queue")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	q, err := queue.Open(ctx, queue.Options{Dir: dir}) // or the URL of the fleet's NATS
	if err != nil {
		log.Fatal(err)
	}
	defer q.Close()

	job, err := q.Submit(ctx, queue.Spec{Repo: "https://github.com/acme/api", Request: "Fix the failing test."}, queue.SubmitOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(job.State)
	// Output: queued
}
