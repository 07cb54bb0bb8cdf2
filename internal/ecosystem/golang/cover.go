package golang

import (
	"path"
	"strconv"
	"strings"

	"golang.org/x/tools/cover"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/golang/gotest"
	"example.com/mm/internal/text/lazy"
)

// coverScript builds a package's tests, runs each pattern on a row, and prints the blocks that it ran and how it ended.
const coverScript = `out=$(mktemp -d) && trap 'rm -rf "$out"' EXIT
go test -c -vet=off -cover -covermode=set -coverpkg="$1" -o "$out/test" . >/dev/null 2>&1 || exit
shift
SECONDS=0
while [ $# -gt 0 ] && [ $SECONDS -lt 6 ]; do
	: >"$out/profile"
	` + ecosystem.RowVar + `=$2 "$out/test" -test.run="$1" -test.timeout=3s -test.coverprofile="$out/profile" >/dev/null 2>&1
	ended=$?
	grep -v ' 0$' "$out/profile"
	echo "--- $ended"
	shift 2
done`

var coverEnd = lazy.Regexp(`(?m)^--- (\d+)\n`)

// CoverCommand implements ecosystem.Covering.
func (t *modules) CoverCommand(dir string, runs []ecosystem.CoverRun) []string {
	file := t.byDir[t.moduleOf(dir)]
	if file == nil || file.Module == nil {
		return nil
	}
	args := []string{"bash", "-c", coverScript, "bash", file.Module.Mod.Path + "/..."}
	for _, r := range runs {
		args = append(args, gotest.AnyOf([]string{r.Test}), strconv.Itoa(r.Row))
	}
	return args
}

// ReadCover implements ecosystem.Covering.
func (t *modules) ReadCover(output string, runs []ecosystem.CoverRun) []ecosystem.CoverRun {
	ends, from := coverEnd().FindAllStringSubmatchIndex(output, len(runs)), 0
	for i, end := range ends {
		runs[i].Blocks, runs[i].Failed = t.blocksOf(output[from:end[0]]), output[end[2]:end[3]] != "0"
		from = end[1]
	}
	return runs[:len(ends)]
}

func (t *modules) blocksOf(profile string) (blocks []ecosystem.Block) {
	files, _ := cover.ParseProfilesFromReader(strings.NewReader(profile)) // one that was cut short counts as none
	for _, file := range files {
		if dir, ok := t.DirOf(path.Dir(file.FileName)); ok {
			name := path.Join(dir, path.Base(file.FileName))
			for _, b := range file.Blocks {
				blocks = append(blocks, ecosystem.Block{File: name, Line: b.StartLine, Column: b.StartCol})
			}
		}
	}
	return blocks
}
