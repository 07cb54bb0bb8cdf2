package guided

import (
	"context"
	"strings"
	"testing"

	"example.com/mm/agentloop"
)

// answering is a Host whose model replies with what the function makes of the code in its task.
type answering struct {
	Host
	reply func(code string) string
	asked int
}

func (a *answering) Ask(_ context.Context, q Question) (agentloop.Event, error) {
	a.asked++
	return agentloop.Event{Text: a.reply(parseReply(q.Task, false).whole())}, nil
}

func TestAPartsReplacementIsAskedForLineByLine(t *testing.T) {
	const read, write = "\tif b, _ := ioutil.ReadFile(p); b == nil {\n\t\treturn // nothing\n\t}\n", "\tioutil.WriteFile(p,\n\t\tnil, 0)\n"
	long := "package p\n\nimport \"io/ioutil\"\n\nfunc F(p string) {\n" + read + read + write + strings.Repeat("\tstep()\n", 200) + "}\n"
	const request = "In p.go, replace ioutil.ReadFile and ioutil.WriteFile by those of os."
	toOS := strings.NewReplacer("ioutil.", "os.").Replace
	for name, c := range map[string]struct {
		request, want string
		reply         func(code string) string
		asked         int
	}{
		"equal lines are asked for once": {request, toOS(long), func(code string) string { return fenced(toOS(code)) }, 2},
		"the old lines come first":       {request, toOS(long), func(code string) string { return fenced(code) + "\nbecomes\n" + fenced(toOS(code)) }, 2},
		"more than was asked for":        {request, long, func(code string) string { return fenced("// Replaced.\n" + toOS(code)) }, 2},
		"what does not parse":            {request, long, func(code string) string { return fenced("func " + code) }, 2},
		"no replacement":                 {"Log each ioutil.ReadFile", long, nil, 0},
	} {
		e, b := editOf(t, c.request, map[string]string{"p.go": long})
		host := &answering{reply: c.reply}
		e.Guide, e.isPart, b.Part = &Guide{Host: host}, true, "p.go"
		changed, err := e.substitute(t.Context(), b, "p.go")
		if got := e.draft.file("p.go").Text; err != nil || got != c.want || changed != (got != long) || host.asked != c.asked {
			t.Errorf("%s: got %v, %v after %d requests:\n%.300s", name, changed, err, host.asked, got)
		}
	}
}
