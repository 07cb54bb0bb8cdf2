package report

import (
	"strings"
	"testing"
)

func BenchmarkQuote(b *testing.B) {
	const paragraph = "The test fails because `Median` does not sort its input. I will read stats.go first, and then\n" +
		"change it so that it sorts a copy (the caller's slice must stay as it is).\n\n- **Next:** run go test ./... again\n\n"
	text := strings.Repeat(paragraph, 100)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		quote(text)
	}
}
