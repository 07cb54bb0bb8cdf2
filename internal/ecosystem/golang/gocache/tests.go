package gocache

import (
	"bytes"
	"debug/elf"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"example.com/mm/internal/disk/whole"
)

// The go command asks its cache for each test binary before it links one, but
// never stores any, and linking is most of what unchanged packages cost. So
// they are taken from it by -exec. The tests in them still run every time.
// The same holds for programs, which are kept as if they were tests.

// testsDir is the folder of a layer that holds test binaries, each as KEY/NAME.test.
const testsDir = "tests"

const (
	// keyBytes is how much of the link's action ID a binary's build ID starts with.
	keyBytes = 15
	// maxTestBytes bounds what Keeper keeps. The rest are linked as ever.
	maxTestBytes = 1 << 30
)

// Keeper returns a value for go test's -exec that stores each test binary in Top, and runs none.
func (c Cache) Keeper(self string) string { return c.command(self, roleKeep) }

func testDir(layer string, key []byte) string {
	return filepath.Join(layer, testsDir, hex.EncodeToString(key))
}

func (c Cache) keepTest(binary string) error {
	key, err := keyOf(binary)
	if err != nil {
		return err
	}
	kept, _ := filepath.Glob(filepath.Join(c.Top, testsDir, "*", "*")) // a path that is no pattern has none
	var total int64
	for _, path := range append(kept, binary) {
		if info, err := os.Stat(path); err == nil {
			total += info.Size()
		}
	}
	target := filepath.Join(testDir(c.Top, key), filepath.Base(binary))
	if total > maxTestBytes || target == binary {
		return nil
	}
	return copyProgram(binary, target)
}

// keyOf reads the first part of a Go program's build ID.
func keyOf(binary string) ([]byte, error) {
	file, err := elf.Open(binary)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if section := file.Section(".note.go.buildid"); section != nil {
		note, err := section.Data()
		_, id, _ := bytes.Cut(note, []byte("Go\x00\x00"))
		action, _, _ := bytes.Cut(id, []byte("/"))
		if key, bad := base64.RawURLEncoding.AppendDecode(nil, action); errors.Join(err, bad) == nil && len(key) == keyBytes {
			return key, nil
		}
	}
	return nil, fmt.Errorf("%s has no build ID", binary)
}

// getTest gives a copy in Top, since a test may write beside its program, and `go test -c` moves it.
func (c Cache) getTest(action []byte) cacheResponse {
	key := action[:min(keyBytes, len(action))]
	for _, layer := range append([]string{c.Top}, c.Lower...) {
		files, _ := os.ReadDir(testDir(layer, key)) // unreadable is a miss
		for _, file := range files {
			found, path := filepath.Join(testDir(layer, key), file.Name()), filepath.Join(testDir(c.Top, key), file.Name())
			if is, _ := keyOf(found); !bytes.Equal(is, key) || filepath.Ext(found) != ".test" || found != path && copyProgram(found, path) != nil {
				continue
			}
			if info, err := os.Stat(path); err == nil {
				// The go command uses a program's OutputID only to look up its path.
				return cacheResponse{OutputID: action, Size: info.Size(), DiskPath: path}
			}
		}
	}
	return cacheResponse{Miss: true}
}

func trimTests(layer string, life time.Duration) {
	type binary struct {
		path string
		fs.FileInfo
	}
	var kept []binary
	paths, _ := filepath.Glob(filepath.Join(layer, testsDir, "*", "*")) // a path that is no pattern has none
	for _, path := range paths {
		if info, err := os.Lstat(path); err == nil {
			kept = append(kept, binary{path, info})
		}
	}
	slices.SortFunc(kept, func(a, b binary) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, b := range kept {
		if total += b.Size(); total > maxTestBytes || time.Since(b.ModTime()) > life {
			os.RemoveAll(filepath.Dir(b.path))
		}
	}
}

func copyProgram(from, to string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	return whole.Write(to, file, 0o700)
}

// Move moves what one layer holds into another. Each entry arrives by one rename, so no reader sees half of one.
// Test binaries that are older than life then go, and the oldest of those past the limit.
func Move(from, to string, life time.Duration) error {
	defer trimTests(to, life)
	err := fs.WalkDir(os.DirFS(from), ".", func(path string, entry fs.DirEntry, err error) error {
		source, target := filepath.Join(from, path), filepath.Join(to, path)
		switch suffix := path[max(0, len(path)-2):]; {
		case err != nil:
			return err
		case entry.IsDir():
			return os.MkdirAll(target, 0o700)
		case entry.Type().IsRegular() && (suffix == "-a" || suffix == "-d" || filepath.Ext(path) == ".test"):
			return os.Rename(source, target)
		}
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil // nothing was compiled
	}
	return err
}
