// Package config reads what people configure: the environment, the worker's
// settings, job configs and the built-in profiles.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFile bounds each file that this package reads, in bytes.
const maxFile = 64 << 10

// ReadText reads at most limit bytes of UTF-8, or of UTF-16 with a byte order
// mark. What names the source in errors.
func ReadText(what string, r io.Reader, limit int) (string, error) {
	text := transform.NewReader(r, transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator))
	data, err := io.ReadAll(io.LimitReader(text, int64(limit)+1))
	if before, _, hasNUL := bytes.Cut(data, []byte{0}); hasNUL || errors.Is(err, encoding.ErrInvalidUTF8) {
		return "", fmt.Errorf("%s, line %d: this is not UTF-8 text; save it as UTF-8", what, 1+bytes.Count(before, []byte("\n")))
	}
	if err != nil {
		return "", fmt.Errorf("reading %s: %w", what, err)
	}
	if len(data) > limit {
		return "", fmt.Errorf("%s is over the limit of %d KiB", what, limit>>10)
	}
	return string(data), nil
}

// ReadFile reads a file of settings.
func ReadFile(path string) (string, error) { return ReadUpTo(path, maxFile) }

// ReadUpTo is ReadText for a file.
func ReadUpTo(path string, limit int) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return ReadText(path, file, limit)
}
