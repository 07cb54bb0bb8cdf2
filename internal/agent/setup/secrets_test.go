package setup

import (
	"fmt"
	"strings"
	"testing"

	"example.com/mm/queue"
)

func TestASecretOutlivesTheConfigThatARetryReplaced(t *testing.T) {
	const secret = "w7Kq2mZp9Xv4Lr8T"
	first := queue.Job{State: queue.Failed, Spec: queue.Spec{Repo: "r", Run: "login " + secret, Config: "env: {API_TOKEN: " + secret + "}"}}
	spec, err := first.Again(queue.RetryOptions{Config: "maxTurns: 9"})
	if shown := fmt.Sprint(Shown(spec)); err != nil || strings.Contains(shown, secret) {
		t.Errorf("got %s, %v", shown, err)
	}
}
