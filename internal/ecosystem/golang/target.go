package golang

import (
	"bytes"
	"go/build"
	"io"
	"math/bits"
	"path"
	"runtime"
	"slices"
	"strings"

	"example.com/mm/internal/text/lazy"
)

// target is a configuration to build for.
type target struct {
	os, arch string
	cgo      bool
	tags     string // with commas between them
}

var host = target{os: runtime.GOOS, arch: runtime.GOARCH, cgo: true}

// ports has each system and each processor that Go supports, the likeliest first.
var ports = strings.Fields(`darwin/arm64 windows/amd64 linux/amd64 linux/arm64 darwin/amd64 windows/arm64 freebsd/amd64 openbsd/amd64
	netbsd/amd64 dragonfly/amd64 solaris/amd64 illumos/amd64 aix/ppc64 android/arm64 ios/arm64 js/wasm wasip1/wasm plan9/amd64
	linux/386 linux/arm linux/loong64 linux/mips linux/mipsle linux/mips64 linux/mips64le linux/ppc64 linux/ppc64le linux/riscv64
	linux/s390x windows/386`)

var (
	tagWord = lazy.Regexp(`[\w.]+`)
	// ownTag matches the tags that the go command sets, or that no build does.
	ownTag = lazy.Regexp(`\.|^(ignore|unix|cgo|gc|gccgo|hurd|nacl|zos|amd64p32|sparc64|ppc|s390|riscv|` +
		strings.ReplaceAll(strings.Join(ports, "|"), "/", "|") + `)$`)
)

// maxTags bounds the tags of a file whose combinations are tried.
const maxTags = 6

func (c target) builds(s *source) bool {
	machine := build.Default
	machine.GOOS, machine.GOARCH, machine.CgoEnabled, machine.BuildTags = c.os, c.arch, c.cgo, strings.Split(c.tags, ",")
	machine.OpenFile = func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(s.text)), nil }
	// A file whose head is broken counts as built, so that the compiler complains of it.
	ok, err := machine.MatchFile(path.Split(s.path))
	return (ok || err != nil) && (c.cgo || !s.usesC())
}

// targetOf returns the configuration nearest to the worker's own that builds a file.
func targetOf(s *source) (target, bool) {
	systems := []target{host, {os: host.os, arch: host.arch}}
	for _, port := range ports {
		os, arch, _ := strings.Cut(port, "/")
		systems = append(systems, target{os: os, arch: arch})
	}
	sets := tagSets(s.constraint)
	for _, c := range systems {
		for _, c.tags = range sets {
			if c.builds(s) {
				return c, true
			}
		}
	}
	return target{}, false
}

// tagSets returns the combinations of a constraint's custom tags, the smallest first.
func tagSets(constraint string) []string {
	tags := slices.DeleteFunc(tagWord().FindAllString(constraint, -1), ownTag().MatchString)
	tags = slices.Compact(slices.Sorted(slices.Values(tags)))
	tags = tags[:min(len(tags), maxTags)]
	bySize := make([][]string, len(tags)+1)
	for chosen := range uint(1) << len(tags) {
		var set []string
		for i, tag := range tags {
			if chosen>>i&1 == 1 {
				set = append(set, tag)
			}
		}
		size := bits.OnesCount(chosen)
		bySize[size] = append(bySize[size], strings.Join(set, ","))
	}
	return slices.Concat(bySize...)
}

// isConstrained reports whether some configuration leaves a file out.
func (s *source) isConstrained() bool {
	return s.constraint != "" || !target{os: "none", arch: "none"}.builds(s)
}

func (c target) isForeign() bool { return c.os != host.os || c.arch != host.arch }

// variables are the shell assignments with which the go command builds for it.
func (c target) variables() string {
	var words []string
	if c.isForeign() {
		words = append(words, "GOOS="+c.os, "GOARCH="+c.arch)
	}
	if !c.cgo {
		words = append(words, "CGO_ENABLED=0")
	}
	if c.tags != "" {
		words = append(words, `GOFLAGS="$GOFLAGS -tags=`+c.tags+`"`)
	}
	return strings.Join(words, " ")
}

// String says how it differs from the worker's own.
func (c target) String() string {
	var words []string
	if c.isForeign() {
		words = append(words, "GOOS="+c.os, "GOARCH="+c.arch)
	} else if !c.cgo {
		words = append(words, "CGO_ENABLED=0")
	}
	if c.tags != "" {
		words = append(words, "-tags="+c.tags)
	}
	return strings.Join(words, " ")
}
