package cache

import (
	"fmt"
	"math"
	"path/filepath"
	"testing"

	"example.com/mm/internal/testing/testkit"
)

// BenchmarkTrim looks over 100 repositories' caches of 500 files each, and evicts none.
func BenchmarkTrim(b *testing.B) {
	cache, files := b.TempDir(), testkit.Files{"shared.use": ""}
	for i := range 500 {
		files[fmt.Sprintf("shared/go-build/%02x/%d-d", i%64, i)] = ""
	}
	for i := range 100 {
		testkit.Write(b, filepath.Join(cache, "sandbox", "repos", fmt.Sprint(i)), files)
	}
	for _, name := range []string{"first", "later"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if name == "first" {
					known.Delete(cache)
				}
				_, err := Trim(b.Context(), cache, math.MaxInt64)
				testkit.Must(b, err)
			}
		})
	}
}
