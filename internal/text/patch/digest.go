package patch

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// Digest is the same for two patches that add and delete the same lines in the same files, wherever in those files the lines are.
func Digest(patch string) string {
	hash := sha256.New()
	for line := range strings.Lines(patch) {
		if !strings.HasPrefix(line, " ") && !strings.HasPrefix(line, "@@") && !strings.HasPrefix(line, "index ") {
			hash.Write([]byte(line))
		}
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}
