package gitops

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"example.com/mm/internal/disk/whole"
	"example.com/mm/internal/text/lazy"
)

// maxPointer is the largest size of an LFS pointer.
const maxPointer = 1024

var (
	pointer = lazy.Regexp(`\Aversion https://(?:git-lfs|hawser)\.github\.com/spec/v1\r?\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\r?\nsize \d+\s*\z`)

	lfsFilter = []string{"filter.lfs.process=git-lfs filter-process", "filter.lfs.required=true"}
)

// lfsOID returns the hash of the file that data points to, or "" if it is no LFS pointer.
func lfsOID(data []byte) string {
	if len(data) > maxPointer {
		return ""
	}
	if m := pointer().FindSubmatch(data); m != nil {
		return string(m[1])
	}
	return ""
}

// lfsPath is where a git folder keeps an LFS file.
func lfsPath(oid string) string { return filepath.Join("lfs", "objects", oid[:2], oid[2:4], oid) }

func oidOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func (r *Repo) holdsLFS(oid string) bool {
	if oid == "" {
		return false
	}
	_, err := os.Stat(filepath.Join(r.dir, lfsPath(oid)))
	return err == nil
}

func (r *Repo) putLFS(oid string, data []byte) error {
	if oidOf(data) != oid {
		return errDamaged(errors.New("an LFS file does not match its hash"))
	}
	if r.holdsLFS(oid) {
		return nil // It may be a link to the mirror's, which is not to be written.
	}
	return writeFiles(r.dir, map[string]string{lfsPath(oid): string(data)})
}

// findLFS returns an LFS file from one of the stores, or nil if none has it.
// A store is a git folder or a checkout, and the agent may have written it.
func findLFS(oid string, limit int64, stores []string) ([]byte, error) {
	for _, store := range stores {
		for _, name := range []string{lfsPath(oid), filepath.Join(".git", lfsPath(oid))} {
			data, err := readWithin(store, name, limit)
			if errors.Is(err, ErrTooLarge) {
				return nil, err
			}
			if err == nil && oidOf(data) == oid {
				return data, nil
			}
		}
	}
	return nil, nil
}

// readWithin reads a plain file, following no link out of dir and waiting on no pipe.
func readWithin(dir, name string, limit int64) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	file, err := plainFiles{root}.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	switch info, err := file.Stat(); {
	case err != nil:
		return nil, err
	case info.Size() > limit:
		return nil, tooLarge(limit, "")
	}
	return io.ReadAll(io.LimitReader(file, limit))
}

// smudge replaces the LFS pointers of a fresh work tree with their files.
// Pointers whose files were never to be had stay as they are.
func (r *Repo) smudge(ctx context.Context, g git) error {
	if index, err := os.ReadFile(filepath.Join(g.dir, ".git", "index")); err != nil || !bytes.Contains(index, []byte(".gitattributes")) {
		return err
	}
	names, err := g.records(ctx, "ls-files", "-z", "--", ":(attr:filter=lfs)")
	if err != nil || len(names) == 0 {
		return err
	}
	if err := r.needLFS(); err != nil {
		return err
	}
	var ready []string
	fetched := false
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(g.dir, name)); err != nil || !info.Mode().IsRegular() {
			continue
		}
		data, _ := readWithin(g.dir, name, maxPointer)
		oid := lfsOID(data)
		if oid != "" && !r.linkLFS(oid) && !fetched {
			fetched = true
			if err := r.fetchLFS(ctx); err != nil {
				return err
			}
		}
		if oid != "" && r.linkLFS(oid) {
			ready = append(ready, name)
			// Git would pass over a file that it takes to be up to date.
			if err := os.Remove(filepath.Join(g.dir, name)); err != nil {
				return err
			}
		}
	}
	if len(ready) == 0 {
		return nil
	}
	// The store is the job's, not the checkout's: git-lfs would fill that one
	// with hard links, through which the agent could write to the mirror.
	g = g.withConfig(lfsFilter...).withConfig("lfs.storage="+filepath.Join(r.dir, "lfs"), "lfs.url=file://"+os.DevNull, "lfs.fetchinclude=", "lfs.fetchexclude=")
	return g.withPaths(ready).run(ctx, "checkout-index", "--index", "-z", "--stdin")
}

// linkLFS reports whether the job's store has an LFS file, taking it from the mirror if need be.
func (r *Repo) linkLFS(oid string) bool {
	if r.holdsLFS(oid) || r.mirror == nil {
		return r.holdsLFS(oid)
	}
	from, to := filepath.Join(r.mirror.dir, lfsPath(oid)), filepath.Join(r.dir, lfsPath(oid))
	if os.MkdirAll(filepath.Dir(to), 0o755) == nil && os.Link(from, to) == nil {
		return true
	}
	return copyFile(from, to) == nil
}

func (r *Repo) needLFS() error {
	if _, err := exec.LookPath("git-lfs"); err != nil {
		return fail(errUnsupported, "%s keeps files in Git LFS, but git-lfs is not on the PATH: install it", r.remote.Key())
	}
	return nil
}

// lfsWire returns a git for the bare repository dir whose LFS server is the one
// that the base names. What a job wrote to .lfsconfig has no say.
func (r *Repo) lfsWire(ctx context.Context, dir string) (git, error) {
	settings, err := r.configFile(r.base.Tree, ".lfsconfig")
	if err != nil {
		return git{}, err
	}
	g, err := r.cache.wire(ctx, r.remote)
	if err != nil {
		return g, err
	}
	lfs := settings.Section("lfs")
	for key, address := range map[string]string{
		"lfs.url": lfs.Option("url"), "lfs.pushurl": lfs.Option("pushurl"),
		"remote.origin.lfsurl": settings.Section("remote").Subsection("origin").Option("lfsurl"),
	} {
		if address == "" {
			continue
		}
		server, err := r.related(address)
		if err == nil && (server.Local || server.Host != r.remote.Host) {
			err = r.cache.allow(server)
		}
		if err != nil {
			return g, fmt.Errorf("the LFS server in .lfsconfig: %w", err)
		}
		g = g.withConfig(key + "=" + address)
	}
	address := r.remote.URL
	if r.remote.Local {
		address = (&url.URL{Scheme: "file", Path: address}).String()
	}
	return inRepo(g, dir).withEnv("GIT_LFS_FORCE_PROGRESS=1").withConfig("remote.origin.url="+address, "lfs.locksverify=false", "lfs.fetchrecentalways=false", "lfs.transfer.maxretries=2",
		"lfs.fetchinclude="+lfs.Option("fetchinclude"), "lfs.fetchexclude="+lfs.Option("fetchexclude")), nil
}

// fetchLFS brings the base's LFS files into the mirror.
func (r *Repo) fetchLFS(ctx context.Context) error {
	if r.mirror == nil {
		return nil
	}
	g, err := r.lfsWire(ctx, r.mirror.dir)
	if err != nil {
		return err
	}
	if err := g.run(ctx, "lfs", "fetch", "origin", r.base.Commit); err != nil {
		return fmt.Errorf("cannot fetch the LFS files, which must all be at the remote: %w", classify(err, r.remote))
	}
	return nil
}

// pushLFS uploads the LFS files that a commit adds to the base. They go first,
// so that no pointer is ever published without its file.
func (r *Repo) pushLFS(ctx context.Context, commit string) (uploaded bool, err error) {
	if held, err := os.ReadDir(filepath.Join(r.dir, "lfs", "objects")); err != nil || len(held) == 0 {
		return false, err
	}
	var oids []string
	_, err = r.Outgoing(ctx, commit, func(item Item) error {
		if oid := lfsOID(item.Data); r.holdsLFS(oid) {
			oids = append(oids, oid)
		}
		return nil
	})
	if err != nil || len(oids) == 0 {
		return false, err
	}
	if err := r.needLFS(); err != nil {
		return false, err
	}
	g, err := r.lfsWire(ctx, r.dir)
	if err != nil {
		return false, err
	}
	for some := range slices.Chunk(oids, 500) {
		if err := g.run(ctx, append([]string{"lfs", "push", "--object-id", "origin"}, some...)...); err != nil {
			return false, fmt.Errorf("cannot upload the LFS files: %w", classify(err, r.remote))
		}
	}
	return true, nil
}

// copyFile writes to whole or not at all.
func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return whole.Write(to, source, 0o600)
}
