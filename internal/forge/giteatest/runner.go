package giteatest

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"example.com/mm/internal/testing/testkit"
	"example.com/mm/internal/text/phrase"
)

// FailJob plays a runner labelled "test": it takes the repository's next job of
// Actions, runs nothing, and reports that the job failed with this log.
func (s *Server) FailJob(t testing.TB, owner, repo string, log ...string) {
	t.Helper()
	type object = map[string]any
	var runner gjson.Result
	call := func(method string, message object) gjson.Result {
		data, err := json.Marshal(message)
		testkit.Must(t, err)
		header := http.Header{
			"Content-Type": {"application/json"}, "X-Runner-Uuid": {runner.Get("uuid").Str}, "X-Runner-Token": {runner.Get("token").Str},
		}
		return gjson.ParseBytes(send(t, http.MethodPost, s.URL+"/api/actions/runner.v1.RunnerService/"+method, header, data))
	}
	invitation, _, err := s.Client.CreateRepoActionRunnerRegistrationToken(owner, repo)
	testkit.Must(t, err)
	runner = call("Register", object{"name": "test", "token": invitation.Token, "labels": []string{"test"}}).Get("runner")
	var task int64
	Eventually(t, "a job of Actions", func() bool {
		task = call("FetchTask", object{}).Get("task.id").Int()
		return task != 0
	})
	rows := phrase.Each(log, func(line string) object { return object{"time": time.Now(), "content": line} })
	call("UpdateLog", object{"taskId": task, "rows": rows, "noMore": true})
	call("UpdateTask", object{"state": object{"id": task, "result": "RESULT_FAILURE", "stoppedAt": time.Now()}})
}
