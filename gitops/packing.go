package gitops

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
)

// packing is a pack in the making, of what is reachable from want and not from have.
type packing struct {
	// Each of these may hold "", which is skipped. bases are trees that whoever unpacks it has.
	want, have, bases []string

	// whole is a git pack with no deltas, or nil if there is nothing to pack.
	whole []byte
	// lfs has the files that it points to, by their hashes.
	lfs map[string][]byte
}

// worthThinning is the size of pack from which deltas are worth two more runs of git.
const worthThinning = 16 << 10

var packCommand = []string{"pack-objects", "--stdout", "--quiet", "--no-reuse-delta", "--compression=1"}

// gather reads the objects through a git that may be in a sandbox, and each LFS file from the first of the stores that has it.
func (p *packing) gather(ctx context.Context, g git, limit int64, stores ...string) error {
	g.limit = limit
	pack, err := g.withInput(p.revisions()).output(ctx,
		slices.Concat(packCommand, []string{"--revs", "--window=0", "--no-use-bitmap-index", "--no-sparse"})...)
	const emptyPack = 32 // a header and a checksum
	if len(pack) <= emptyPack {
		return err
	}
	oids, err := scanPack(pack, limit, false)
	if err != nil {
		return err
	}
	p.whole, p.lfs = pack, map[string][]byte{}
	left := limit
	for _, oid := range oids {
		data, err := findLFS(oid, limit, stores)
		if err != nil {
			return err
		} else if left -= int64(len(data)); left < 0 {
			return tooLarge(limit, "")
		} else if data != nil {
			p.lfs[oid] = data
		}
	}
	return nil
}

func (p *packing) revisions() []byte { return append(hashLines("", p.want), hashLines("^", p.have)...) }

func hashLines(prefix string, hashes []string) (lines []byte) {
	for _, hash := range hashes {
		if hash != "" {
			lines = append(lines, prefix+hash+"\n"...)
		}
	}
	return lines
}

// into adds what was gathered to a Repo.
func (p *packing) into(ctx context.Context, r *Repo) error {
	for oid, data := range p.lfs {
		if err := r.putLFS(oid, data); err != nil {
			return err
		}
	}
	if p.whole == nil {
		return nil
	}
	return r.unpackObjects(ctx, p.whole)
}

// finish returns the pack to store. Its git has the objects, and is in no sandbox.
func (p *packing) finish(ctx context.Context, g git) ([]byte, error) {
	pack, err := p.thin(ctx, g)
	if err != nil || len(p.lfs) == 0 {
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
	for _, oid := range slices.Sorted(maps.Keys(p.lfs)) {
		if err := add(oid, p.lfs[oid]); err != nil {
			return nil, err
		}
	}
	err = errors.Join(add(packName, pack), archive.Close())
	return out.Bytes(), err
}

// thin packs the objects again as their differences from each other, and from
// what the bases have at the same paths. It returns the whole pack if that is no larger.
func (p *packing) thin(ctx context.Context, g git) ([]byte, error) {
	if len(p.whole) < worthThinning {
		return p.whole, nil
	}
	// Git's own --thin takes only commits for bases, and a snapshot is a tree.
	objects, err := g.withInput(p.revisions()).output(ctx, "rev-list", "--objects", "--stdin")
	if err != nil {
		return nil, err
	}
	g.limit = int64(len(p.whole))
	pack, err := g.withConfig("core.bigFileThreshold=512m").withInput(append(hashLines("-", p.bases), objects...)).output(ctx,
		slices.Concat(packCommand, []string{"--window=10", "--depth=50", "--window-memory=256m", "--threads=1"})...)
	// Git may also be killed for want of memory, which must not cost the job its work.
	if errors.Is(err, ErrTooLarge) || failed(err) {
		return p.whole, nil
	}
	return pack, err
}
