package gitops

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-git/go-billy/v5"
	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

// objects reads from several repositories and writes to the first. go-git's own
// way to follow alternates would load their pack indexes again for each object.
type objects struct {
	mu     sync.Mutex // go-git's storage is not safe for concurrent use
	layers []*filesystem.Storage
	// idle empties the layers' caches, which a job would otherwise hold while it waits for its model.
	idle *time.Timer
	// wide has the large folders that were last used, the latest first. Else to look up each file of one would decode it each time.
	wide []folder
}

type folder struct {
	entry
	children map[string]entry
}

const (
	// wideFolder is how many entries make a folder large.
	wideFolder = 64
	// wideKept is enough for a path through four of them, in each of three trees.
	wideKept = 12
	// cachedFor is how long objects stay cached after the last read.
	cachedFor = time.Second
)

func openObjects(dirs ...string) *objects {
	o := &objects{}
	var caches []cache.Object
	for _, dir := range dirs {
		cached := cache.NewObjectLRU(4 * cache.MiByte)
		o.layers, caches = append(o.layers, openStorage(dir, cached)), append(caches, cached)
	}
	o.idle = time.AfterFunc(cachedFor, func() {
		for _, cached := range caches {
			cached.Clear()
		}
	})
	return o
}

func openStorage(dir string, cached cache.Object) *filesystem.Storage {
	options := filesystem.Options{LargeObjectThreshold: 1 << 20}
	return filesystem.NewStorageWithOptions(settled{osfs.New(dir)}, cached, options)
}

// settled hides what another job's fetch is still writing, which go-git would
// take for damage: a pack without its index, and a ref's lock file.
type settled struct{ billy.Filesystem }

func (s settled) ReadDir(dir string) ([]fs.FileInfo, error) {
	files, err := s.Filesystem.ReadDir(dir)
	return slices.DeleteFunc(files, func(file fs.FileInfo) bool {
		if name, ok := strings.CutSuffix(file.Name(), ".pack"); ok && dir == "objects/pack" {
			_, err := s.Stat(s.Join(dir, name+".idx"))
			return err != nil
		}
		return strings.HasSuffix(file.Name(), ".lock")
	}), err
}

// use calls f with an object, under the lock.
func (o *objects) use(kind plumbing.ObjectType, hash plumbing.Hash, f func(plumbing.EncodedObject) error) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	defer o.idle.Reset(cachedFor)
	err := plumbing.ErrObjectNotFound
	// The second round sees the packs that arrived since the first were listed.
	for range 2 {
		for _, layer := range slices.Backward(o.layers) {
			var obj plumbing.EncodedObject
			if obj, err = layer.EncodedObject(kind, hash); err == nil {
				return f(obj)
			} else if !errors.Is(err, plumbing.ErrObjectNotFound) {
				break
			}
		}
		for _, layer := range o.layers {
			layer.Reindex()
		}
	}
	return fmt.Errorf("read %s %s: %w", kind, hash, err)
}

func (o *objects) commit(hash string) (*object.Commit, error) {
	if err := checkHashes(hash); err != nil {
		return nil, err
	}
	commit := &object.Commit{}
	return commit, o.use(plumbing.CommitObject, plumbing.NewHash(hash), commit.Decode)
}

func (o *objects) blob(hash plumbing.Hash) ([]byte, error) {
	data, _, err := o.blobStart(hash, math.MaxInt64)
	return data, err
}

// blobStart returns at most so many bytes of a blob, and whether those are all.
func (o *objects) blobStart(hash plumbing.Hash, most int64) (data []byte, all bool, err error) {
	err = o.use(plumbing.BlobObject, hash, func(obj plumbing.EncodedObject) error {
		r, err := obj.Reader()
		if err != nil {
			return err
		}
		defer r.Close()
		data, all = make([]byte, min(obj.Size(), most)), obj.Size() <= most
		_, err = io.ReadFull(r, data)
		return err
	})
	return data, all, err
}

// size is 0 for all but files and links.
func (o *objects) size(e entry) (size int64, err error) {
	if !e.isBlob() {
		return 0, nil
	}
	err = o.use(plumbing.BlobObject, e.hash, func(obj plumbing.EncodedObject) error {
		size = obj.Size()
		return nil
	})
	return size, err
}

// children returns a folder's entries by name. Anything else has none. The caller must not change them.
func (o *objects) children(dir entry) (map[string]entry, error) {
	if !dir.isDir() || dir == treeEntry(EmptyTree) {
		return nil, nil
	} else if known := o.recall(dir); known != nil {
		return known, nil
	}
	var tree object.Tree
	if err := o.use(plumbing.TreeObject, dir.hash, tree.Decode); err != nil {
		return nil, err
	}
	children := make(map[string]entry, len(tree.Entries))
	for _, e := range tree.Entries {
		if e.Mode == filemode.Deprecated {
			e.Mode = filemode.Regular
		}
		children[e.Name] = entry{e.Mode, e.Hash}
	}
	o.remember(folder{dir, children})
	return children, nil
}

func (o *objects) recall(dir entry) map[string]entry {
	o.mu.Lock()
	defer o.mu.Unlock()
	for i, known := range o.wide {
		if known.entry == dir {
			copy(o.wide[1:], o.wide[:i])
			o.wide[0] = known
			return known.children
		}
	}
	return nil
}

func (o *objects) remember(f folder) {
	if len(f.children) >= wideFolder {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.wide = slices.Insert(o.wide[:min(len(o.wide), wideKept-1)], 0, f)
	}
}

func (o *objects) put(kind plumbing.ObjectType, data []byte) (plumbing.Hash, error) {
	obj := &plumbing.MemoryObject{}
	obj.SetType(kind)
	if _, err := obj.Write(data); err != nil {
		return plumbing.ZeroHash, err
	}
	return o.store(obj)
}

func (o *objects) store(obj plumbing.EncodedObject) (plumbing.Hash, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.layers[0].SetEncodedObject(obj)
}

// putTree encodes the tree itself, since go-git refuses some names that git takes.
func (o *objects) putTree(children map[string]entry) (entry, error) {
	entries := make([]object.TreeEntry, 0, len(children))
	for name, e := range children {
		entries = append(entries, object.TreeEntry{Name: name, Mode: e.mode, Hash: e.hash})
	}
	key := func(e object.TreeEntry) string {
		if e.Mode == filemode.Dir {
			return e.Name + "/"
		}
		return e.Name
	}
	slices.SortFunc(entries, func(a, b object.TreeEntry) int { return strings.Compare(key(a), key(b)) })
	var data []byte
	for _, e := range entries {
		data = append(fmt.Appendf(data, "%o %s\x00", uint32(e.Mode), e.Name), e.Hash[:]...)
	}
	hash, err := o.put(plumbing.TreeObject, data)
	return entry{filemode.Dir, hash}, err
}
