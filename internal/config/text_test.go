package config

import (
	"strings"
	"testing"
)

func TestReadTextNamesWhatItCannotRead(t *testing.T) {
	for text, want := range map[string]string{
		"one\ncaf\xe9\n":                  "notes, line 2: this is not UTF-8 text; save it as UTF-8",
		"\uFEFFone\ntwo\ncaf\xe9 au lait": "notes, line 3: this is not UTF-8",
		"o\x00n\x00e\x00\n\x00":           "notes, line 1: this is not UTF-8",
		strings.Repeat("a", 1025):         "notes is over the limit of 1 KiB",
	} {
		_, err := ReadText("notes", strings.NewReader(text), 1024)
		refused(t, text, err, want)
	}
	full := strings.Repeat("é", 512)
	if got, err := ReadText("notes", strings.NewReader("\uFEFF"+full), 1024); got != full || err != nil {
		t.Errorf("a text of just the limit gives %d bytes, %v", len(got), err)
	}
}
