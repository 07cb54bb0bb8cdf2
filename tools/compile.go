package tools

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"go/parser"
	"go/scanner"
	"go/token"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
)

const (
	defaultCompileTimeout = 3 * time.Second
	maxCompileErrors      = 10
	maxCompileError       = 500 // bytes
)

// revision is one write to a file.
type revision struct {
	name          string
	before, after string
	created       bool
}

// errorNote tells of the errors that a write to a Go file has caused.
func (s *Set) errorNote(ctx context.Context, r revision) string {
	if path.Ext(r.name) != ".go" {
		return ""
	}
	if note := syntaxNote(r.name, r.after); note != "" {
		return note
	}
	found := s.newErrors(ctx, r)
	if len(found) == 0 {
		return ""
	}
	note := "\nWarning: new compile errors. Fix them next."
	for _, e := range found[:min(len(found), maxCompileErrors)] {
		note += "\n" + phrase.Clip(s.env.Redact(e.text), maxCompileError)
	}
	if more := len(found) - maxCompileErrors; more > 0 {
		note += fmt.Sprintf("\n[and %d more]", more)
	}
	return note
}

// syntaxNote shows the first syntax error of a Go file; later ones mostly follow from it.
func syntaxNote(name, text string) string {
	_, err := parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
	var list scanner.ErrorList
	if !errors.As(err, &list) || len(list) == 0 {
		return ""
	}
	line := 1 + strings.Count(text[:min(list[0].Pos.Offset, len(text))], "\n")
	return fmt.Sprintf("\nWarning: the file now has a Go syntax error. Fix it next.\n%v\n%s",
		list[0], numbered(splitLines(newView(text).text), line-3, line+2))
}

// newErrors compiles the file's package and its tests. Only if that fails is the
// package compiled as it was, so a sound edit costs one build, which a later
// go test finds in the cache. A build that cannot be had in time says nothing.
func (s *Set) newErrors(ctx context.Context, r revision) []compileError {
	if s.env.Shell == nil || s.env.CompileTimeout < 0 || r.before == r.after {
		return nil
	}
	folder := path.Dir(r.name)
	b, ok := s.buildOf(folder)
	if !ok || s.slow.skips(folder) {
		return nil
	}
	b.deadline = time.Now().Add(s.env.CompileTimeout)
	now, err := b.errors(ctx, nil)
	var old []compileError
	if len(now) > 0 {
		old, err = b.errors(ctx, &r)
	}
	s.slow.record(folder, errors.Is(err, errSlowBuild))
	if err != nil {
		return nil
	}
	return r.subtract(now, old)
}

// backoff keeps a package that builds too slowly from delaying every edit. It
// is tried again ever more rarely, since its cache may only have been cold.
type backoff struct {
	mu       sync.Mutex
	byFolder map[string]pause
}

// pause is a number of edits to skip.
type pause struct{ length, left int }

func (b *backoff) skips(folder string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	p := b.byFolder[folder]
	if p.left > 0 {
		b.byFolder[folder] = pause{p.length, p.left - 1}
	}
	return p.left > 0
}

func (b *backoff) record(folder string, slow bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !slow {
		delete(b.byFolder, folder)
		return
	}
	if b.byFolder == nil {
		b.byFolder = map[string]pause{}
	}
	length := 2*b.byFolder[folder].length + 1
	b.byFolder[folder] = pause{length, length}
}

var errSlowBuild = errors.New("the build takes too long")

// build compiles one Go package.
type build struct {
	shell    Shell
	deadline time.Time
	// module and folder are the module's and the package's, in the workspace.
	module, folder string
	// pinned is a go overlay of the files that the go command may rewrite by
	// itself. It refuses to write a file that is in an overlay.
	pinned map[string]string
}

// buildOf fails for a folder that is no part of a module.
func (s *Set) buildOf(folder string) (b build, ok bool) {
	if slices.Contains(strings.Split(folder, "/"), "testdata") {
		return b, false
	}
	exists := func(dir, name string) bool {
		_, err := s.dir.Stat(path.Join(dir, name))
		return err == nil
	}
	b = build{shell: s.env.Shell, folder: folder, pinned: map[string]string{}}
	pin := func(dir, name string) {
		seen := path.Join(s.dir.SeenAs, dir, name)
		b.pinned[seen] = ""
		if exists(dir, name) {
			b.pinned[seen] = seen
		}
	}
	for dir := folder; ; dir = path.Dir(dir) {
		if b.module == "" && exists(dir, "go.mod") {
			b.module = dir
			pin(dir, "go.mod")
			pin(dir, "go.sum")
		}
		if exists(dir, "go.work") {
			pin(dir, "go.work.sum")
		}
		if dir == "." {
			return b, b.module != ""
		}
	}
}

// errors compiles the package as it is, or as it was before undone.
func (b build) errors(ctx context.Context, undone *revision) ([]compileError, error) {
	output, err := b.run(ctx, undone, "")
	if strings.Contains(output, ": too many errors") {
		// The flag is part of the cache's key, so it is given only when needed.
		output, err = b.run(ctx, undone, "-gcflags=-e")
	}
	return parseErrors(output, b.module), err
}

func (b build) run(ctx context.Context, undone *revision, flags string) (string, error) {
	script := b.script(undone, flags)
	if len(script) > maxCommand {
		return "", errors.New("the file is too large to pass in a command")
	}
	left := time.Until(b.deadline)
	if left <= 0 {
		return "", errSlowBuild
	}
	var output capture
	exit, err := b.shell(ctx, script, left, &output)
	if exit.TimedOut {
		return "", errSlowBuild
	}
	if err != nil || exit.Code == 0 {
		return "", err
	}
	return output.text(func(text string) string { return text }), nil
}

// script uses go list -export, which compiles but neither links nor runs. The old
// text travels in the script, since the shell's temporary folder is its own.
func (b build) script(undone *revision, flags string) string {
	pinned, _ := json.Marshal(b.pinned) // strings always encode
	entries := shellQuote(strings.Trim(string(pinned), "{}"))
	lines := []string{`tmp=$(mktemp -d) || exit`, `trap 'rm -rf "$tmp"' EXIT`, "cd -- " + shellQuote(b.module) + " || exit"}
	if undone != nil {
		key, _ := json.Marshal(b.inModule(undone.name))
		entries += shellQuote("," + string(key) + ":")
		if undone.created {
			entries += `'""'`
		} else {
			entries += `\""$tmp"/` + oldCopy + `\"`
			lines = append(lines, "echo "+pack(undone.before)+` | base64 --decode | gzip -d >"$tmp"/`+oldCopy+" || exit")
		}
	}
	return strings.Join(append(lines,
		`printf '{"Replace":{%s}}' `+entries+` >"$tmp/overlay"`,
		`go list -export -test -buildvcs=false -overlay "$tmp/overlay" `+flags+" "+shellQuote(b.inModule(b.folder))+" >/dev/null",
	), "\n")
}

// oldCopy is the name under which the compiler reads a file's text from before the write.
const oldCopy = "mm-old-copy.go"

func (b build) inModule(name string) string {
	return "." + strings.TrimPrefix(path.Join("/", name), strings.TrimSuffix(path.Join("/", b.module), "/"))
}

func pack(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text)) // a buffer takes all
	_ = w.Close()
	return base64.StdEncoding.EncodeToString(packed.Bytes())
}

// compileError is one error, with the lines that continue it.
type compileError struct {
	text string
	// file and line are empty for an error of the whole package.
	file string
	line int
}

var (
	// sourcePosition captures a file and a line.
	sourcePosition = lazy.Regexp(`(\S+\.go):(\d+)(?::\d+)?`)
	// packageError is what an edit can cause that has no position. All else
	// without one is about the toolchain or the network.
	packageError = lazy.Regexp(`import cycle not allowed|^found packages `)
	errorStart   = lazy.Regexp(`\n[^\t]`)
)

// parseErrors reads the go command's output, and makes its paths the workspace's.
func parseErrors(output, module string) []compileError {
	var found []compileError
	// The package is compiled with its tests and without, so most errors come twice.
	seen := map[string]bool{}
	for output != "" {
		end := len(output)
		if at := errorStart().FindStringIndex(output); at != nil {
			end = at[0] + 1
		}
		var e compileError
		e.text = sourcePosition().ReplaceAllStringFunc(strings.TrimSpace(output[:end]), func(position string) string {
			if !path.IsAbs(position) {
				position = path.Join(module, position)
			}
			if parts := sourcePosition().FindStringSubmatch(position); e.file == "" && parts != nil {
				e.file = parts[1]
				e.line, _ = strconv.Atoi(parts[2])
			}
			return position
		})
		if (e.file != "" || packageError().MatchString(e.text)) && !seen[e.text] {
			found, seen[e.text] = append(found, e), true
		}
		output = output[end:]
	}
	return found
}

// subtract returns the errors of now that old lacks. Lines move, so errors are
// paired by their words: first those on lines of the same text, then the others.
func (r revision) subtract(now, old []compileError) []compileError {
	before, after := splitLines(r.before), splitLines(r.after)
	for _, exact := range []bool{true, false} {
		unpaired := map[errorKey]int{}
		for _, e := range old {
			unpaired[r.key(e, before, exact)]++
		}
		now = slices.DeleteFunc(now, func(e compileError) bool {
			key := r.key(e, after, exact)
			unpaired[key]--
			return unpaired[key] >= 0
		})
		old = slices.DeleteFunc(old, func(e compileError) bool {
			key := r.key(e, before, exact)
			unpaired[key]--
			return unpaired[key] < 0
		})
	}
	return now
}

// errorKey is what stays the same about an error when its line moves.
type errorKey struct{ file, words, source string }

func (r revision) key(e compileError, lines []string, exact bool) errorKey {
	key := errorKey{file: e.file, words: sourcePosition().ReplaceAllString(e.text, "")}
	if path.Base(e.file) == oldCopy {
		key.file = r.name
	}
	if exact && key.file == r.name && 0 < e.line && e.line <= len(lines) {
		key.source = lines[e.line-1]
	}
	return key
}
