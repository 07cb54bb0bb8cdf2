package gitops

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// What this package calls a pack is a git pack with no deltas, so that its
// headers tell its true size. If it points to LFS files, it is a tar archive of
// that pack, under this name, and of those files, each under its hash.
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
	pack, err := packObjects(ctx, r.git(), r.packLimit(), commits, []string{r.base.Commit, r.base.Tree, tree})
	if err != nil {
		return nil, err
	}
	return withLFS(pack, r.packLimit(), r.dir)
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
	if _, err := scanPack(pack, r.packLimit()); err != nil {
		return err
	}
	// With --strict, an object is written only after all that it names, so
	// whatever the store has is complete.
	return blame(r.git().withInput(pack).run(ctx, "unpack-objects", "--strict", "-q"), ErrBadObjects)
}

// packObjects packs what is reachable from want and not from have; "" is skipped in both.
func packObjects(ctx context.Context, g git, limit int64, want, have []string) ([]byte, error) {
	var revisions strings.Builder
	for _, hash := range want {
		if hash != "" {
			revisions.WriteString(hash + "\n")
		}
	}
	for _, hash := range have {
		if hash != "" {
			revisions.WriteString("^" + hash + "\n")
		}
	}
	g.limit = limit
	pack, err := g.withInput([]byte(revisions.String())).output(ctx,
		"pack-objects", "--revs", "--stdout", "--quiet", "--window=0", "--no-reuse-delta", "--no-use-bitmap-index", "--no-sparse", "--compression=1")
	const emptyPack = 32 // a header and a checksum
	if len(pack) <= emptyPack {
		return nil, err
	}
	return pack, err
}

// scanPack bounds what a pack unpacks to, and returns the LFS files that it points to.
func scanPack(pack []byte, limit int64) (oids []string, err error) {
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
		if header.Type.IsDelta() {
			return nil, errDamaged(errors.New("it holds a delta"))
		}
		if left -= header.Length; left < 0 || header.Length < 0 {
			return nil, tooLarge(limit, "")
		}
		var start []byte
		if _, _, err := scanner.NextObject(writerFunc(func(p []byte) {
			start = append(start, p[:min(len(p), maxPointer+1-len(start))]...)
		})); err != nil {
			return nil, errDamaged(err)
		}
		if oid := lfsOID(start); oid != "" && header.Type == plumbing.BlobObject {
			oids = append(oids, oid)
		}
	}
	slices.Sort(oids)
	return slices.Compact(oids), nil
}

// withLFS adds to a git pack the LFS files that it points to, from the first of
// the stores that has each.
func withLFS(pack []byte, limit int64, stores ...string) ([]byte, error) {
	if pack == nil {
		return nil, nil
	}
	oids, err := scanPack(pack, limit)
	if err != nil || len(oids) == 0 {
		return pack, err
	}
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	add := func(name string, data []byte) error {
		if err := archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(data))}); err != nil {
			return err
		}
		_, err := archive.Write(data)
		return err
	}
	for _, oid := range oids {
		data, err := findLFS(oid, limit, stores)
		if err == nil && data != nil {
			err = add(oid, data)
		}
		if err != nil {
			return nil, err
		}
		if int64(out.Len()) > limit {
			return nil, tooLarge(limit, "")
		}
	}
	err = errors.Join(add(packName, pack), archive.Close())
	return out.Bytes(), err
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
