package journey_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"example.com/mm/internal/testing/testkit"
)

func (j *journey) pat(_ bool, args []string) {
	repo := j.acme.repos[j.number(args[1])-1]
	switch pat := repo.Person(j.t, "pat"); args[0] {
	case "approve":
		pat.Approve(1)
	case "ready":
		pat.SetDraft(1, false)
	case "object":
		pat.RequestChanges(1, "Not like this.")
	case "commit":
		pat.Commit(args[2], testkit.Files{args[3]: args[4] + "\n"})
	case "ci":
		pat.SetStatus(testkit.Git(j.t, repo.Dir, "rev-parse", args[2]), "tests", args[3], "")
	default:
		j.ts.Fatalf("pat cannot %s", args[0])
	}
}

func (j *journey) chat(_ bool, _ []string) {
	j.posts = make(chan string, 100)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var message struct{ Text string }
		if err := json.NewDecoder(r.Body).Decode(&message); err != nil || r.Header.Get("Content-Type") != "application/json" {
			http.Error(w, "invalid_payload", http.StatusBadRequest)
			return
		}
		j.posts <- message.Text
	}))
	j.ts.Defer(server.Close)
	j.ts.Setenv("CHAT_URL", server.URL+"/hooks/open-sesame-open-sesame")
}

func (j *journey) posted(_ bool, args []string) {
	for len(j.messages) < j.number(args[0]) || len(j.posts) > 0 {
		select {
		case text := <-j.posts:
			j.messages = append(j.messages, text)
		case <-time.After(patience):
			j.ts.Fatalf("only these were posted: %q", j.messages)
		}
	}
	data, err := json.Marshal(j.messages)
	j.ts.Check(err)
	j.printed = string(data)
	fmt.Fprintln(j.ts.Stdout(), j.printed)
}
