package gitops

import (
	"runtime"
	"testing"
	"time"
	"weak"

	"github.com/go-git/go-git/v5/plumbing"

	"example.com/mm/internal/testing/testkit"
)

func TestAnIdleRepoHoldsNoObjects(t *testing.T) {
	t.Parallel()
	repo := open(t, testkit.Repo(t, files{"a": "a"}))
	var read weak.Pointer[plumbing.MemoryObject]
	must(t, repo.objects.use(plumbing.TreeObject, plumbing.NewHash(repo.Base().Tree), func(obj plumbing.EncodedObject) error {
		read = weak.Make(obj.(*plumbing.MemoryObject))
		return nil
	}))
	for deadline := time.Now().Add(20 * cachedFor); read.Value() != nil; runtime.GC() {
		if time.Now().After(deadline) {
			t.Fatal("the tree is still held")
		}
		time.Sleep(cachedFor / 4)
	}
	runtime.KeepAlive(repo)
}
