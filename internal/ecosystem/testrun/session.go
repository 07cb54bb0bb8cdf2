package testrun

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// maxReport bounds what is read of one report, which sandboxed code could have written.
const maxReport = 256 << 20

// SessionVar carries a Session into a stand-in.
const SessionVar = "MM_TEST_SESSION"

// Install puts this program into the folder bin, to stand in for the programs with these names.
func Install(bin string, names []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(bin, 0o700); err != nil {
		return err
	}
	for _, name := range names[1:] {
		if err := os.Symlink(names[0], filepath.Join(bin, name)); err != nil {
			return err
		}
	}
	target := filepath.Join(bin, names[0])
	if os.Link(self, target) == nil {
		return nil
	}
	// The link to the running program holds even after an upgrade has replaced its file.
	from, err := os.Open("/proc/self/exe")
	if err != nil {
		from, err = os.Open(self)
	}
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}

// Session tells the stand-ins how to serve one command.
type Session struct {
	// Bin is where Install put the stand-ins.
	Bin string
	// Root is the checkout.
	Root string
	// Cover names the files, by their paths below Root, whose coverage is wanted.
	Cover []string
	// Reports is an empty folder that the command can write to.
	Reports string
	// Known names tests whose failure alone leaves the exit status 0, so that
	// the rest of a script still runs. They are reported as failed all the same.
	Known []string
	// Only, if set, names the tests to run in place of the command's own choice. Skip names more to skip.
	// A runner that cannot choose may run them all.
	Only, Skip []string
	// Probes runs only the tests that ecosystem.Parsed.Probe wrote, without a name that the code under test could read.
	Probes bool
	// Patience, if set, is how long tests may compute with none starting or ending; they may wait ten times as long.
	// Then their suite counts as timed out.
	Patience time.Duration
}

// Command returns the arguments and the environment that run a command in this session, after some shell assignments.
func (s Session) Command(assignments string, command []string) (args, env []string) {
	settings, _ := json.Marshal(s) // strings always encode
	launch := `export MM_BIN="$1"; PATH="$1:$PATH" ` + assignments + ` exec "${@:2}"`
	return append([]string{"bash", "-c", launch, "bash", s.Bin}, command...), []string{SessionVar + "=" + string(settings)}
}

// Save leaves a report for Collect.
func (s Session) Save(report Report) error {
	file, err := os.CreateTemp(s.Reports, "report")
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(report), file.Close())
}

// Collect returns the reports that the command left, and removes them.
func (s Session) Collect() ([]Report, error) {
	root, err := os.OpenRoot(s.Reports)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	entries, err := fs.ReadDir(root.FS(), ".")
	if err != nil {
		return nil, err
	}
	var reports []Report
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			// A report that a kill cut short counts as none: its tests did not report.
			if report, err := load(root, entry.Name()); err == nil {
				reports = append(reports, report)
			}
		}
		if err := root.RemoveAll(entry.Name()); err != nil {
			return nil, err
		}
	}
	return reports, nil
}

func load(root *os.Root, name string) (Report, error) {
	var report Report
	file, err := root.Open(name)
	if err != nil {
		return report, err
	}
	defer file.Close()
	if err := json.NewDecoder(io.LimitReader(file, maxReport)).Decode(&report); err != nil {
		return report, err
	}
	for path, p := range report.Suites {
		if p == nil {
			return report, fmt.Errorf("no results for %s", path)
		}
	}
	return report, nil
}

// Known reports whether one of the names covers a test of a package. A name is
// "TestX" or "TestX/case", after an optional package ("parse.TestX"), and
// covers its subtests.
func Known(names []string, pkg, test string) bool {
	test = strings.ReplaceAll(test, " ", "_")
	return slices.ContainsFunc(names, func(name string) bool {
		// Go's runner writes a space as an underscore, and others keep it.
		name = strings.TrimPrefix(strings.ReplaceAll(strings.TrimSpace(name), " ", "_"), "./")
		for i := range len(test) + 1 {
			if i < len(test) && test[i] != '/' {
				continue
			}
			where, qualified := strings.CutSuffix(name, "."+test[:i])
			if name == test[:i] || qualified && strings.HasSuffix("/"+pkg, "/"+where) {
				return true
			}
		}
		return false
	})
}
