package gate

import (
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.com/mm/internal/ecosystem/testrun"
	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/testing/testkit"
)

// toss fails a test if the coin's server says so.
const toss = `c, _ := net.Dial("tcp", "127.0.0.1:%s"); if n, _ := c.Read([]byte{0}); n > 0 { t.Error("tails") }`

// coin returns a port, and a test's body that fails on those of its runs where the pattern has an F.
func coin(t *testing.T, pattern string) (port, body string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for i := 0; ; i++ {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			if i < len(pattern) && pattern[i] == 'F' {
				fmt.Fprint(conn, "F")
			}
			conn.Close()
		}
	}()
	port = strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	return port, fmt.Sprintf(toss, port)
}

func TestFlakyTests(t *testing.T) {
	t.Parallel()
	config, recode := Config{Checks: []string{"go test ./..."}}, swap("tiny.go", "return 2", "return 1 + 1")
	withCoin := func(t *testing.T, pattern string, more ...string) *project {
		port, body := coin(t, pattern)
		return newProject(t, edited(t, tiny, put("coin_test.go", testFile(`"net"`, append([]string{"TestCoin", body}, more...)...))), port)
	}
	t.Run("an old one, beside a change that cannot reach it", func(t *testing.T) {
		expect(t, withCoin(t, "F").judge(t, config, comment), verdict.Green, "flaky TestCoin")
	})
	t.Run("an old one that fails only in the rerun", func(t *testing.T) {
		expect(t, withCoin(t, ".F", "TestOld", "t.Fail()").judge(t, config, comment), verdict.NoWorse, "flaky TestCoin", "fails_on_base TestOld")
	})
	// The runs are: the result twice, the base, the base again until it fails, and then the two by turns.
	t.Run("an old one that fails twice running", func(t *testing.T) {
		j := withCoin(t, "FF..F.F").judge(t, Config{}, reword, recode)
		expect(t, j, verdict.Green, "flaky TestCoin")
		if slices.ContainsFunc(j.Evidence.Checks, func(c verdict.Check) bool { return !c.Passed }) {
			t.Errorf("a green verdict rests on a check that failed: %+v", j.Evidence.Checks)
		}
	})
	t.Run("the same in a script, whose later steps did not run", func(t *testing.T) {
		j := withCoin(t, "FF..F.F").judge(t, Config{Checks: []string{"go test ./... && true"}}, reword)
		expect(t, j, verdict.NoWorse, "fails_on_base TestCoin")
	})
	t.Run("a steady one that the change makes flaky", func(t *testing.T) {
		port, body := coin(t, "F..F..F.F.F.F.F.F.") // a run that fails calls Two again, for its message
		p := newProject(t, edited(t, tiny, put("net.go", "package tiny\n\nimport _ \"net\"\n")), port)
		tossed := "package tiny\n\nimport \"net\"\n\nfunc Two() int { " + strings.Replace(body, `t.Error("tails")`, "return 3", 1) + "; return 2 }\n"
		expect(t, p.judge(t, config, put("tiny.go", tossed)), verdict.Red, "flaky TestTwo")
	})
	t.Run("a new one", func(t *testing.T) {
		port, body := coin(t, "F")
		p := newProject(t, edited(t, tiny, put("net.go", "package tiny\n\nimport _ \"net\"\n")), port)
		expect(t, p.judge(t, config, put("coin_test.go", testFile(`"net"`, "TestCoin", body))), verdict.Red, "flaky TestCoin")
	})
	t.Run("one that lives on its first run's leftovers", func(t *testing.T) {
		second := put("tiny.go", "package tiny\n\nimport \"os\"\n\nfunc Two() int { if os.Mkdir(\"seen\", 0o700) == nil { return 0 }; return 2 }\n")
		expect(t, newProject(t, tiny).judge(t, config, second), verdict.Red, "test_failed TestTwo")
	})
	t.Run("a real break of a test that passes only once in a checkout", func(t *testing.T) {
		once := put("tiny_test.go", testFile(`"os"`, "TestTwo", `if os.Mkdir("seen", 0o700) != nil || Two() != 2 { t.Fail() }`))
		expect(t, newProject(t, edited(t, tiny, once)).judge(t, config, spoil), verdict.Red, "test_failed TestTwo")
	})
}

func TestWhoseFaultFailuresAre(t *testing.T) {
	for _, c := range []struct {
		now, was tally
		want     cause
	}{
		{tally{2, 2}, tally{1, 0}, unknown},
		{tally{5, 5}, tally{4, 0}, unknown},
		{tally{5, 5}, tally{5, 0}, byChange},
		{tally{13, 7}, tally{13, 0}, byChange},
		{tally{13, 1}, tally{13, 0}, unknown},
		{tally{3, 2}, tally{2, 1}, byChance},
		{tally{13, 13}, tally{13, 1}, unknown},
	} {
		if got := causeOf(c.now, c.was); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestOneFailureOfASteadyTestIsNotGreen(t *testing.T) {
	trial := trial{found: map[finding]bool{}}
	trial.weighDoubt(&doubt{id: testID{".", "TestTwo"}, now: tally{maxRounds + 1, 1}, was: tally{maxRounds + 1, 0}, passedAgain: true})
	if trial.count(verdict.Suspect) != 1 {
		t.Errorf("the findings are %+v", trial.findings)
	}
}

// Sampling looks at its counts after each round, and that must not make chance look like the change.
func TestChanceIsRarelyBlamedOnTheChange(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, rate := range []float64{0.05, 0.2, 0.5, 0.8} {
		toss := func(c *tally) {
			c.add(map[bool]testrun.Status{true: testrun.Fail, false: testrun.Pass}[random.Float64() < rate])
		}
		const jobs = 10_000
		blamed := 0
		for range jobs {
			var now, was tally
			for n := 0; n <= maxRounds && causeOf(now, was) == unknown; n++ {
				toss(&now)
				toss(&was)
			}
			if causeOf(now, was) == byChange {
				blamed++
			}
		}
		if float64(blamed)/jobs > significance {
			t.Errorf("a test that fails at the rate %v was blamed on %d changes of %d", rate, blamed, jobs)
		}
	}
}
