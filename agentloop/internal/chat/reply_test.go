package chat

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func calls(pieces ...string) string {
	var stream string
	for _, piece := range pieces {
		stream += `data: {"choices":[{"delta":{"tool_calls":[` + piece + "]}}]}\n\n"
	}
	return stream + `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}`
}

var responses = []struct{ name, body, want string }{
	{"interleaved calls", calls(
		`{"index":0,"id":"a","function":{"name":"f"}}`, `{"index":1,"id":"b","function":{"name":"f","arguments":"{}"}}`,
		`{"index":0,"function":{"arguments":"{\"x\":1}"}}`), `a f {"x":1};b f {};`},
	{"one index for all", calls(
		`{"index":0,"function":{"name":"f","arguments":"{}"}}`, `{"index":0,"function":{"name":"f","arguments":"{\"x\""}}`,
		`{"index":0,"function":{"arguments":":1}"}}`), ` f {}; f {"x":1};`},
	{"the name on every piece", calls(
		`{"index":0,"id":"a","function":{"name":"f","arguments":"{"}}`, `{"index":0,"id":"a","function":{"name":"f","arguments":"}"}}`,
		`{"index":0,"id":"a","function":{"name":"f","arguments":""}}`), `a f {};`},
	{"a new id on every piece", calls(
		`{"index":0,"id":"a","function":{"name":"f","arguments":"{"}}`, `{"index":0,"id":"b","function":{"arguments":"}"}}`), `a f {};`},
	{"pieces told by id", calls(
		`{"id":"a","function":{"name":"f","arguments":"{"}},{"id":"b","function":{"name":"g","arguments":{}}}`,
		`{"id":"a","function":{"name":null,"arguments":"}"}}`), `a f {};b g {};`},
	{"running usage, comments, CRLF and a late choice", ": ping\r\n\r\n" +
		`data:{"choices":[{"delta":{"content":"a"}}],"usage":{"prompt_tokens":9,"completion_tokens":1},"error":null}` + "\r\n\r\n" +
		`data: {"choices":[{"delta":{"content":"b"},"finish_reason":"length"}],"usage":{"prompt_tokens":9,"completion_tokens":2}}` + "\r\n\r\n" +
		`data: {"choices":[{"delta":{"content":null},"finish_reason":null}],"usage":null}` + "\r\n\r\ndata: [DONE]", "ab 9+2 cut off"},
	{"the whole message again", `data: {"choices":[{"delta":{"content":"a"}}]}` + "\n\n" +
		`data: {"choices":[{"message":{"content":"a"},"finish_reason":"stop"}]}`, "a"},
	{"unstreamed parts", "\n " + `{"choices":[{"message":{"content":[{"type":"text","text":"a"},{"text":"b"}]}}]}`, "ab"},
	{"an error event", "event: error\n" + `data: {"message":"gone"}`, "error: gone"},
	{"no choices", `{"message":"gone"}`, "error: gone"},
	{"nothing but done", "data: [DONE]\n\n", "error: without a finish reason"},
	{"nothing", "", "error: broke off"},
}

func readText(t *testing.T, body string) (Reply, error) {
	client, err := New("http://127.0.0.1/v1", "", "", nil)
	if err != nil {
		t.Fatal(err)
	}
	return client.read(t.Context(), strings.NewReader(body), time.Now(), func(Delta) bool { return true })
}

func TestResponsesOfEveryShape(t *testing.T) {
	for _, c := range responses {
		reply, err := readText(t, c.body)
		if words, fails := strings.CutPrefix(c.want, "error: "); fails {
			if err == nil || !strings.Contains(err.Error(), words) {
				t.Errorf("%s: got the error %v", c.name, err)
			}
			continue
		}
		got := reply.Text
		for _, call := range reply.Calls {
			got += fmt.Sprintf("%s %s %s;", call.ID, call.Function.Name, call.Function.Arguments)
		}
		if reply.CutOff {
			got += fmt.Sprintf(" %d+%d cut off", reply.InputTokens, reply.OutputTokens)
		}
		if err != nil || got != c.want {
			t.Errorf("%s: got %q, %v, want %q", c.name, got, err, c.want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range responses {
		f.Add(c.body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		if _, err := readText(t, body); err != nil && strings.ContainsAny(err.Error(), "\n\x1b") {
			t.Errorf("the error %q is not one plain line", err)
		}
	})
}
