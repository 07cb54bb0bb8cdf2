package journey_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"

	"example.com/mm/internal/testing/testkit"
)

// racing names the journeys whose mm-submit and mm-worker are built with the race detector. The Makefile chooses them.
// Go's test cache heeds a variable only if a running test reads it.
func racing() []string { return strings.Fields(os.Getenv("MM_RACE_JOURNEYS")) }

// racePrograms returns a folder like bin, with those builds.
var racePrograms = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(bin, "race")
	if err := build("-race", "-o", dir+"/", "../../../cmd/..."); err != nil {
		return "", err
	}
	return dir, os.Symlink("../nats-server", filepath.Join(dir, "nats-server"))
})

// watchForRaces fails the journey if a program of it reports a race. The reports
// go to files, since nobody reads the exit code of a program that is killed or left running.
func (j *journey) watchForRaces(env *testscript.Env) (err error) {
	reports := j.t.TempDir()
	env.Setenv("GORACE", "atexit_sleep_ms=0 log_path="+filepath.Join(reports, "race"))
	// A cleanup comes after the script has stopped its programs, so races in a shutdown count too.
	j.t.Cleanup(func() {
		files, err := os.ReadDir(reports)
		testkit.Must(j.t, err)
		for _, file := range files {
			report, err := os.ReadFile(filepath.Join(reports, file.Name()))
			testkit.Must(j.t, err)
			j.t.Errorf("a program reported a race:\n%s", report)
		}
	})
	j.bin, err = racePrograms()
	return err
}
