package gocache

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"testing"
	"time"

	"pgregory.net/rapid"

	"example.com/mm/internal/testing/testkit"
)

func TestBuildCacheReturnsWhatWasPut(t *testing.T) {
	lower := Cache{Top: t.TempDir()}
	upper := Cache{Top: t.TempDir(), Lower: []string{lower.Top}}
	rapid.Check(t, func(rt *rapid.T) {
		body := rapid.SliceOf(rapid.Byte()).Draw(rt, "body")
		below, above := sum(append([]byte("below"), body...)), sum(append([]byte("above"), body...))
		for action, cache := range map[string]Cache{string(below): lower, string(above): upper} {
			var in, out bytes.Buffer
			encoder := json.NewEncoder(&in)
			testkit.Must(t, encoder.Encode(cacheRequest{ID: 1, Command: "put", ActionID: []byte(action), OutputID: sum(body), BodySize: int64(len(body))}))
			if in.WriteString("\n"); len(body) > 0 {
				testkit.Must(t, encoder.Encode(body))
			}
			testkit.Must(t, cache.serve(bufio.NewReader(&in), bufio.NewWriter(&out)))
		}
		for _, action := range [][]byte{below, above} {
			if got, err := os.ReadFile(upper.get(action).DiskPath); err != nil || !bytes.Equal(got, body) {
				rt.Fatalf("got %q, %v", got, err)
			}
		}
		if !lower.get(above).Miss {
			rt.Fatal("a write reached the lower layer")
		}
	})
}

func FuzzBuildCacheEntry(f *testing.F) {
	output := sum([]byte("x"))
	for _, seed := range []string{fmt.Sprintf("v1 00 %x 1 1\n", output), fmt.Sprintf("v1 00 %x 2 1\n", output), "v1 00 ../x 1 1", "v1 00 0 1 1", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, entry string) {
		cache, action := Cache{Top: t.TempDir()}, []byte{1}
		stored, err := cache.put(action, output, []byte("x"))
		testkit.Must(t, err)
		testkit.Must(t, os.WriteFile(cachePath(cache.Top, action, "-a"), []byte(entry), 0o600))
		if got := cache.get(action); !got.Miss && (got.DiskPath != stored.DiskPath || got.Size != 1) {
			t.Fatalf("%q gave %+v", entry, got)
		}
	})
}

func TestMovingAddsTestBinariesAndDropsOldOnes(t *testing.T) {
	from, to := t.TempDir(), t.TempDir()
	testkit.Write(t, from, testkit.Files{"tests/01/new.test": "new"})
	testkit.Write(t, to, testkit.Files{"tests/02/other.test": "other", "tests/03/old.test": "old"})
	testkit.Must(t, os.Chtimes(to+"/tests/03/old.test", time.Time{}, time.Now().Add(-2*time.Hour)))
	testkit.Must(t, Move(from, to, time.Hour))
	if kept, _ := fs.Glob(os.DirFS(to), "tests/*/*"); fmt.Sprint(kept) != "[tests/01/new.test tests/02/other.test]" {
		t.Errorf("it keeps %s", kept)
	}
}
