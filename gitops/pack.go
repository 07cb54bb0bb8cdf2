package gitops

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// What this package calls a pack is a git pack, which may be thin: see packing.thin.
// If it points to LFS files, it is a tar archive of that pack, under this name,
// and of those files, each under its hash.
const packName = "objects.pack"

// Pack returns all that the commits, or trees, add to the base, for Unpack on
// another worker. It is nil if they add nothing.
func (r *Repo) Pack(ctx context.Context, commits ...string) ([]byte, error) {
	return r.PackBeyond(ctx, r.base.Tree, commits...)
}

// PackBeyond is Pack for a worker that has another tree besides the base.
func (r *Repo) PackBeyond(ctx context.Context, tree string, commits ...string) ([]byte, error) {
	if err := errors.Join(checkHashes(tree), checkHashes(commits...)); err != nil {
		return nil, err
	}
	p := packing{want: commits, have: []string{r.base.Commit, r.base.Tree, tree}, bases: []string{tree, r.base.Tree}}
	if err := p.gather(ctx, r.git(), r.packLimit(), r.dir); err != nil {
		return nil, err
	}
	return p.finish(ctx, r.git())
}

// packLimit leaves room for a transcript, and for versions between the base and the last.
func (r *Repo) packLimit() int64 { return 4 * r.cache.opts.MaxBytes }

// Unpack adds a pack's objects to the Repo. It refuses those that are malformed,
// incomplete or unsafe to check out with ErrBadObjects. An empty pack is fine.
func (r *Repo) Unpack(ctx context.Context, pack []byte) error {
	if len(pack) == 0 {
		return nil
	}
	if bytes.HasPrefix(pack, []byte("PACK")) {
		return r.unpackObjects(ctx, pack)
	}
	if int64(len(pack)) > 2*r.packLimit() {
		return tooLarge(r.packLimit(), "")
	}
	for archive := tar.NewReader(bytes.NewReader(pack)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		var data []byte
		if err == nil {
			data, err = io.ReadAll(io.LimitReader(archive, int64(len(pack))))
		}
		switch {
		case err != nil:
			return errDamaged(err)
		case header.Name == packName:
			err = r.unpackObjects(ctx, data)
		default:
			err = r.putLFS(header.Name, data)
		}
		if err != nil {
			return err
		}
	}
}

func (r *Repo) unpackObjects(ctx context.Context, pack []byte) error {
	if _, err := scanPack(pack, r.packLimit(), true); err != nil {
		return err
	}
	// With --strict, an object is written only after all that it names, so
	// whatever the store has is complete.
	return blame(r.git().withInput(pack).run(ctx, "unpack-objects", "--strict", "-q"), ErrBadObjects)
}

// scanPack bounds what a pack unpacks to, and returns the LFS files that its whole
// objects point to. A delta could hide a pointer, so a pack from a sandbox may hold none.
func scanPack(pack []byte, limit int64, deltas bool) (oids []string, err error) {
	scanner := packfile.NewScanner(bytes.NewReader(pack))
	_, count, err := scanner.Header()
	if err != nil {
		return nil, errDamaged(err)
	}
	if count > 2*maxPaths {
		return nil, tooLarge(limit, "")
	}
	left := limit
	for range count {
		header, err := scanner.NextObjectHeader()
		if err != nil {
			return nil, errDamaged(err)
		}
		if header.Type.IsDelta() && !deltas {
			return nil, errDamaged(errors.New("it holds a delta"))
		}
		if header.Length > left || header.Length < 0 {
			return nil, tooLarge(limit, "")
		}
		var start []byte
		if _, _, err := scanner.NextObject(writerFunc(func(p []byte) {
			start = append(start, p[:min(len(p), maxPointer+1-len(start))]...)
		})); err != nil {
			return nil, errDamaged(err)
		}
		weight := uint64(header.Length)
		if header.Type.IsDelta() {
			weight = max(weight, deltaWeight(start))
		} else if oid := lfsOID(start); oid != "" && header.Type == plumbing.BlobObject {
			oids = append(oids, oid)
		}
		if weight > uint64(left) {
			return nil, tooLarge(limit, "")
		}
		left -= int64(weight)
	}
	slices.Sort(oids)
	return slices.Compact(oids), nil
}

// deltaWeight is the size of a delta's result. The delta starts with its base's size and
// that one, and git holds it to both. Git reads the base anew for each delta, so one counts
// for more if its base is over 32 times as large, which in git's own it never is.
func deltaWeight(start []byte) uint64 {
	base, n := binary.Uvarint(start)
	if n <= 0 {
		return math.MaxUint64
	}
	result, n := binary.Uvarint(start[n:])
	if n <= 0 {
		return math.MaxUint64
	}
	return max(result, base/32)
}

func errDamaged(err error) error {
	return fail(ErrBadObjects, "%v: the pack is damaged: %v", ErrBadObjects, err)
}

func tooLarge(limit int64, largest string) error {
	size := fmt.Sprintf("%d bytes", limit)
	if limit%(1<<20) == 0 {
		size = fmt.Sprintf("%d MiB", limit>>20)
	}
	if largest != "" {
		size += fmt.Sprintf(" (its largest file is %q)", largest)
	}
	return fail(ErrTooLarge, "the change is over the limit of %s: remove or ignore large and generated files", size)
}
