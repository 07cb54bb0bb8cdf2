package gotest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"go/build"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem/testrun"
	"example.com/mm/internal/text/lazy"
)

// meter measures which lines of a few files a run of go test reaches.
//
// go test's own -cover would link every test binary afresh, change what the command prints, and make some
// tests skip. So an overlay gives the compiler copies of these files that mark each block in a file of hits.
type meter struct {
	dir   string
	files map[string]measured // by path below the root
}

type measured struct {
	*instrumented
	hits string
}

// startMeter returns nil if there is nothing to measure. A failure only costs the measurement.
func startMeter(s testrun.Session, c call) *meter {
	if len(s.Cover) == 0 || !c.measurable() {
		return nil
	}
	dir, err := os.MkdirTemp("", "mm-cover")
	if err != nil {
		return nil
	}
	m := &meter{dir, map[string]measured{}}
	var overlay struct{ Replace map[string]string }
	overlay.Replace = map[string]string{}
	for i, name := range s.Cover {
		file, hits := filepath.Join(s.Root, name), filepath.Join(dir, fmt.Sprint(i))
		if !c.compiles(name, file) || couldNotice(filepath.Dir(file)) {
			continue
		}
		text, _ := os.ReadFile(file) // unreadable does not parse
		marked := instrument(file, text, fmt.Sprint("_mmHits", i), hits)
		if marked == nil || marked.save(hits) != nil {
			continue
		}
		m.files[name], overlay.Replace[file] = measured{marked, hits}, hits+".go"
		// As the package's first file, it is initialised before the others and leaves their order alone.
		overlay.Replace[filepath.Join(filepath.Dir(file), fmt.Sprintf("000mm%d.go", i))] = hits + "marks.go"
	}
	text, _ := json.Marshal(overlay) // strings always encode
	if len(m.files) == 0 || os.WriteFile(filepath.Join(dir, "overlay.json"), text, 0o600) != nil {
		m.close()
		return nil
	}
	return m
}

func (f *instrumented) save(hits string) error {
	return errors.Join(
		os.WriteFile(hits, make([]byte, len(f.blocks)), 0o600),
		os.WriteFile(hits+".go", f.text, 0o600),
		os.WriteFile(hits+"marks.go", f.marks, 0o600),
	)
}

// measurable reports whether the tests run on this system, and an overlay would disturb nothing that the command asks for.
func (c call) measurable() bool {
	for _, flag := range []string{"cover", "covermode", "coverpkg", "coverprofile", "overlay", "exec", "bench", "fuzz"} {
		if _, given := c.flags[flag]; given {
			return false
		}
	}
	namesFiles := slices.ContainsFunc(c.args, func(arg string) bool { return strings.HasSuffix(arg, ".go") })
	return !namesFiles && build.Default.GOOS == runtime.GOOS
}

// compiles reports whether a file is code, other than a test, of a package that ./... reaches.
func (c call) compiles(name, file string) bool {
	machine := build.Default
	machine.CgoEnabled, machine.BuildTags = os.Getenv("CGO_ENABLED") != "0", strings.Split(c.flags["tags"], ",")
	ok, _ := machine.MatchFile(filepath.Split(file))
	return ok && filepath.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go") && !strings.Contains("/"+name, "/_") && !strings.Contains("/"+name, "/.")
}

// noticing matches code that counts allocations, which marks can cause by keeping a function from being inlined, or that embeds Go files.
var noticing = lazy.Regexp(`AllocsPer|CoverMode\(\)|//go:embed.*(\.go\b|\*(\s|$))`)

// couldNotice reports whether a package might behave otherwise with marks.
func couldNotice(dir string) bool {
	entries, _ := os.ReadDir(dir) // unreadable has no code
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		if filepath.Ext(entry.Name()) != ".go" {
			return false
		}
		text, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
		// The pattern alone is slow on a large package.
		return slices.ContainsFunc([]string{"AllocsPer", "CoverMode", "//go:embed"}, func(word string) bool { return bytes.Contains(text, []byte(word)) }) &&
			noticing().Match(text)
	})
}

func (m *meter) flags() []string {
	if m == nil {
		return nil
	}
	return []string{"-overlay=" + filepath.Join(m.dir, "overlay.json")}
}

func (m *meter) read() map[string]testrun.Coverage {
	if m == nil {
		return nil
	}
	all := map[string]testrun.Coverage{}
	for name, file := range m.files {
		if hits, _ := os.ReadFile(file.hits); len(hits) == len(file.blocks) {
			all[name] = file.coverage(hits)
		}
	}
	return all
}

func (m *meter) close() {
	if m != nil {
		os.RemoveAll(m.dir)
	}
}
