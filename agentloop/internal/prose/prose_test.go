package prose

import (
	"fmt"
	"strings"
	"testing"
)

func TestAsks(t *testing.T) {
	for text, want := range map[string]bool{
		"Which files should I commit?":                    true,
		"Quels fichiers dois-je valider ?":                true,
		"**Which one do you mean?**\n1. stats.go\n2. all": true,
		"Please specify the file.":                        true,
		"The test fails. Would you like me to fix it?":    true,
		"Why did it fail? Median did not sort.":           false,
		"Fixed. Is there anything else I can do?":         false,
		"Use this:\n```go\nok := a == b // equal?\n```":   false,
		"What was wrong?\n- no sort\n\nIt sorts now.":     false,
		"": false,
	} {
		if got := Asks(text, false); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestAnnounces(t *testing.T) {
	for text, want := range map[string]bool{
		"Let me look at the file.":                               true,
		"The sort is missing. Now, I’ll add it:":                 true,
		"To find out, I need to run the tests.":                  true,
		"I'll fix it like this:\n```go\nsort.Ints(a)\n```":       true,
		"I will:\n1. Read the file\n2. Fix it":                   true,
		"Sort the sample in Median\n\nAll tests pass.":           false,
		"Let me know if more is needed.":                         false,
		"If you want, I'll add a test.":                          false,
		"I'll leave the README as it is.":                        false,
		"Let me list the changes:\n- Median sorts\n- a new test": false,
		"I said I'll fix it. It is fixed.":                       false,
	} {
		if got := Announces(text); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestRepeats(t *testing.T) {
	const passage = "No. No. Wait, it is the sign. "
	for n, want := range map[int]bool{0: false, 5: false, 6: true, 5000: true} {
		if got := Repeats("A start. "+strings.Repeat(passage, n)+"No. N", 6, 100); got != want {
			t.Errorf("%d times: got %v", n, got)
		}
	}
	var counted string
	for i := range 30 {
		counted += fmt.Sprintf("Try %d fails. ", i)
	}
	if Repeats(counted, 6, 100) || !Counts(counted, 6, 100) || Repeats(strings.Repeat(passage, 9)+"It is done.", 6, 100) {
		t.Error("wrong about a counted passage, or one that has ended")
	}
}
