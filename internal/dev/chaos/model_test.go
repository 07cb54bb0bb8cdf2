//go:build linux

package chaos

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"example.com/mm/internal/testing/scripted"
)

// model is a scripted double that chooses each reply from the conversation
// alone, so any worker may ask at any point. It numbers its replies, and the
// numbers end up in the task's file, so that work done twice differs.
type model struct {
	// begun is called when a task is first asked about, which is after its base was fixed.
	begun func(name string)

	mu      sync.Mutex
	replies int
	parts   map[string]task // by name
	started map[string]bool
	asked   map[turn]int
	// kept has the replies that workers went on from.
	kept map[turn][]string
}

// turn is a place in the conversation of a task's try.
type turn struct {
	task   string
	kind   kind
	try, n int
	// rounds is how often the conversation has to be held: twice for a part that is done again.
	rounds int
}

func newModel(begun func(string)) *model {
	return &model{begun: begun, parts: map[string]task{}, started: map[string]bool{}, asked: map[turn]int{}, kept: map[turn][]string{}}
}

// learn tells the model what to do for each of a task's parts, which all have one request.
func (m *model) learn(whole task) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, part := range whole.parts {
		m.parts[part.name] = part
	}
}

// subject returns the task or the part that a conversation is about.
func (m *model) subject(text string) (t task, known bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if match := partText.FindStringSubmatch(text); match != nil {
		t, known = m.parts[match[1]]
	} else if match := requestText.FindStringSubmatch(text); match != nil {
		t, known = task{name: match[1], kind: kind(match[2])}, true
	}
	return t, known
}

var replyNumber = regexp.MustCompile(`reply-\d+`)

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/v1/models" {
		fmt.Fprint(w, `{"data":[{"id":"double","max_model_len":131072}]}`)
		return
	}
	var request scripted.Request
	err := json.NewDecoder(r.Body).Decode(&request)
	t, known := m.subject(request.Text())
	if err != nil || !known {
		http.Error(w, "this is no request about a task", http.StatusBadRequest)
		return
	}
	var earlier []string
	calls := 0
	for _, message := range request.Messages {
		// A resumed conversation has a filler in the model's name, which is no turn.
		if reply := replyNumber.FindString(fmt.Sprint(message)); message.Role == "assistant" && reply != "" {
			earlier, calls = append(earlier, reply), calls+len(message.ToolCalls)
		}
	}
	try := strings.Count(request.Text(), triedBefore)
	reply, first := m.note(t, try, earlier)
	if first {
		m.begun(cmp.Or(t.whole, t.name))
	}
	if t.kind == retried && try == 0 {
		t.kind = red
	}
	stream(w, reply, command(t, calls, strings.Contains(request.Text(), checkFailed), reply))
}

// command returns what the model runs next, or "" if it is time to answer.
func command(t task, calls int, toldOfFailure bool, reply string) string {
	// Appending shows a step that ran twice on one workspace.
	step := fmt.Sprintf("echo 'step %d by %s' >> %s", calls+1, reply, t.file())
	switch {
	case calls == 0 && (t.kind == repair || t.kind == red):
		return step + "; echo broken >> " + t.file()
	case calls == 0 && t.kind == lister:
		return fmt.Sprintf("%s; echo %s >> %s", step, t.name, t.list())
	case calls == 0 && t.kind == sitter:
		return fmt.Sprintf(`%s; taken=$(grep -r '^seat .* at %[2]s$' work | wc -l); echo "seat $taken at %[2]s" >> %s`, step, t.whole, t.file())
	case calls == 1:
		return step + "; setsid sleep 3600 > /dev/null 2>&1 &" // a process that the sandbox has to end
	case calls < steps:
		return step
	case calls == steps && t.kind == repair && toldOfFailure:
		return fmt.Sprintf("sed -i /broken/d %s # %s", t.file(), reply)
	}
	return ""
}

func stream(w http.ResponseWriter, reply, command string) {
	type object = map[string]any
	encode := func(v any) string {
		data, _ := json.Marshal(v) // maps of strings always encode
		return string(data)
	}
	delta, finish := object{"role": "assistant", "content": "The file is written, says " + reply + "."}, "stop"
	if command != "" {
		function := object{"name": "bash", "arguments": encode(object{"command": command})}
		delta, finish = object{"role": "assistant", "tool_calls": []object{{"index": 0, "id": reply, "type": "function", "function": function}}}, "tool_calls"
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, choice := range []object{{"index": 0, "delta": delta}, {"index": 0, "delta": object{}, "finish_reason": finish}} {
		fmt.Fprintf(w, "data: %s\n\n", encode(object{"object": "chat.completion.chunk", "choices": []object{choice}}))
	}
	fmt.Fprint(w, "data: [DONE]\n\n")
}

// note counts a request that holds these earlier replies, and names the reply to it.
func (m *model) note(t task, try int, earlier []string) (reply string, first bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	at := turn{task: t.name, kind: t.kind, try: try, rounds: 1}
	if t.redone {
		at.rounds++
	}
	for _, reply := range earlier {
		if !slices.Contains(m.kept[at], reply) {
			m.kept[at] = append(m.kept[at], reply)
		}
		at.n++
	}
	m.asked[at]++
	submit := cmp.Or(t.whole, t.name)
	first, m.started[submit] = !m.started[submit], true
	m.replies++
	return fmt.Sprint("reply-", m.replies), first
}

// usage is what the model saw.
type usage struct {
	replies int
	// repeated counts the replies to a turn that had had one in each of its rounds.
	repeated int
	// forks counts the turns from which workers went on with two different
	// replies. Asking again for a reply in flight makes none.
	forks int
}

func (m *model) usage() usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	u := usage{replies: m.replies}
	for at, times := range m.asked {
		u.repeated += max(0, times-at.rounds)
		if len(m.kept[at]) > at.rounds {
			u.forks++
		}
	}
	return u
}
