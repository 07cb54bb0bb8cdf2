package journey_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"
	"github.com/go-rod/rod/lib/utils"
	"github.com/tidwall/gjson"

	"example.com/mm/internal/testing/scripted"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/queue"
)

// chromium starts a headless browser that lives as long as the test.
func chromium(t testing.TB) *rod.Browser {
	// Its helpers outlive it by a moment, and may still write there, which t.TempDir would take for a failure.
	profile, err := os.MkdirTemp("", "mm-chromium")
	testkit.Must(t, err)
	cmd := exec.Command(testkit.Need(t, "chromium-headless-shell"), "--disable-gpu", "--disable-background-networking", "--disable-dev-shm-usage",
		"--remote-debugging-port=0", "--user-data-dir="+profile)
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // as root, it does not start otherwise
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	said := watch(t, cmd)
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		<-said.ended
		os.RemoveAll(profile)
	})
	_, address, _ := strings.Cut(said.await("DevTools listening on "), " on ")
	browser := rod.New().ControlURL(address).NoDefaultDevice()
	testkit.Must(t, browser.Connect())
	return browser
}

// watched is the standard error of a running program.
type watched struct {
	t     testing.TB
	ended chan struct{}
	news  chan struct{}
	mu    sync.Mutex
	text  bytes.Buffer
}

func watch(t testing.TB, cmd *exec.Cmd) *watched {
	w := &watched{t: t, ended: make(chan struct{}), news: make(chan struct{}, 1)}
	cmd.Stderr, cmd.WaitDelay = w, time.Second
	testkit.Must(t, cmd.Start())
	go func() {
		defer close(w.ended)
		_ = cmd.Wait() // those who care read the exit code
	}()
	return w
}

func (w *watched) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	select {
	case w.news <- struct{}{}:
	default:
	}
	return w.text.Write(data)
}

func (w *watched) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.String()
}

// await returns the first whole line that holds a text.
func (w *watched) await(text string) string {
	w.t.Helper()
	for limit := time.After(patience); ; {
		for line := range strings.Lines(w.String()) {
			if strings.Contains(line, text) && strings.HasSuffix(line, "\n") {
				return strings.TrimSpace(line)
			}
		}
		select {
		case <-w.news:
		case <-w.ended:
			w.t.Fatalf("the program ended without saying %q:\n%s", text, w)
		case <-limit:
			w.t.Fatalf("the program never said %q:\n%s", text, w)
		}
	}
}

// dashboard is the built mm-worker with --http and a scripted model, and a tab of a browser that has never seen it.
type dashboard struct {
	t     testing.TB
	tab   *rod.Page
	model *scripted.Server
	// hold, while locked, keeps the model from taking any request but its first.
	hold sync.RWMutex
	home string
	env  []string
	// place is where the worker's queue is.
	place queue.Options

	worker *exec.Cmd
	log    *watched
	url    string
}

func newDashboard(t testing.TB, browser *rod.Browser, steps ...scripted.Step) *dashboard {
	testkit.Need(t, "bwrap")
	d := &dashboard{t: t, home: t.TempDir(), model: scripted.New(scripted.Options{}, steps...), url: "http://127.0.0.1:0"}
	model := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if len(d.model.Requests()) > 0 {
			d.hold.RLock()
			defer d.hold.RUnlock()
		}
		d.model.ServeHTTP(out, r)
	}))
	t.Cleanup(func() { go model.Close() }) // it would wait for a request that a failed test left on hold
	testkit.Write(t, d.home, testkit.Files{".gitconfig": "[user]\nname = Sam Roe\nemail = sam@example.com\n"})
	d.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + d.home, "MM_HOME=" + filepath.Join(d.home, "mm"), "GIT_CONFIG_NOSYSTEM=1", "OPENAI_BASE_URL=" + model.URL + "/v1"}
	d.place = queue.Options{Dir: filepath.Join(d.home, "mm", "queue")}

	fresh := browser.MustIncognito()
	t.Cleanup(func() { _ = fresh.Close() }) // the browser is ended in any case
	d.tab = fresh.MustPage().Context(t.Context()).MustSetViewport(1280, 800, 1, false)
	go d.tab.EachEvent(func(thrown *proto.RuntimeExceptionThrown) {
		t.Errorf("the page threw %s", thrown.ExceptionDetails.Exception.Description)
	})()
	return d
}

// start starts the worker, on the port that it had before, if it had one.
func (d *dashboard) start() *dashboard {
	d.worker = exec.Command(filepath.Join(bin, "mm-worker"), "--allow-repo", "*", "--drain", "0s", "--http", strings.TrimPrefix(d.url, "http://"))
	d.worker.Env = d.env
	d.log = watch(d.t, d.worker)
	d.t.Cleanup(d.stop)
	d.url = gjson.Get(d.log.await("serving HTTP"), "url").Str
	d.log.await("waiting for jobs")
	return d
}

func (d *dashboard) stop() {
	_ = d.worker.Process.Signal(syscall.SIGTERM) // it may have been stopped before
	<-d.log.ended
}

// token returns the one that the worker made, found as a user would find it.
func (d *dashboard) token() string {
	text, err := os.ReadFile(gjson.Get(d.log.await("token is in a file"), "file").Str)
	testkit.Must(d.t, err)
	return strings.TrimSpace(string(text))
}

func (d *dashboard) signIn() *dashboard {
	d.open("#token=" + d.token())
	d.see("#all", "All jobs")
	return d
}

// submit runs mm-submit, and returns what it prints.
func (d *dashboard) submit(args ...string) string {
	d.t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(filepath.Join(bin, "mm-submit"), args...)
	cmd.Env, cmd.Stderr = d.env, &stderr
	out, err := cmd.Output()
	if err != nil {
		d.t.Fatalf("mm-submit %q: %v\n%s%s", args, err, &stderr, out)
	}
	return strings.TrimSpace(string(out))
}

func (d *dashboard) open(fragment string) {
	d.t.Helper()
	testkit.Must(d.t, d.tab.Navigate(d.url+"/"+fragment))
}

// see waits until an element that fits a selector is shown with a text in it, and returns that element.
func (d *dashboard) see(selector, text string) *rod.Element {
	d.t.Helper()
	const find = `(selector, text) => [...document.querySelectorAll(selector)].find((e) => e.checkVisibility() && e.innerText.includes(text)) ?? null`
	often := func() utils.Sleeper { return utils.BackoffSleeper(10*time.Millisecond, 100*time.Millisecond, nil) }
	found, err := d.tab.Timeout(time.Minute).Sleeper(often).ElementByJS(rod.Eval(find, selector, text))
	if err != nil {
		d.t.Fatalf("no %s shows %q: %v\n[the page]\n%.3000s\n[the worker]\n%s", selector, text, err, d.value("document.body.innerText"), d.log)
	}
	return found.CancelTimeout()
}

// press activates a link, button or fold with the keyboard, so that whatever the tests do can be done without a mouse.
func (d *dashboard) press(selector, text string) {
	d.t.Helper()
	testkit.Must(d.t, d.see(selector, text).Focus())
	testkit.Must(d.t, d.tab.Keyboard.Type(input.Enter))
}

// write replaces what a field holds.
func (d *dashboard) write(selector, text string) {
	d.t.Helper()
	field := d.see(selector, "")
	testkit.Must(d.t, field.SelectAllText())
	testkit.Must(d.t, d.tab.InsertText(text))
}

// choose picks one of the options of a list.
func (d *dashboard) choose(selector, label string) {
	d.t.Helper()
	testkit.Must(d.t, d.see(selector, "").Select([]string{label}, true, rod.SelectorTypeText))
}

func (d *dashboard) value(expression string) string {
	d.t.Helper()
	result, err := d.tab.Eval("async () => String(await (" + expression + "))")
	testkit.Must(d.t, err)
	return result.Value.Str()
}

func (d *dashboard) expect(expression, want string) {
	d.t.Helper()
	if got := d.value(expression); got != want {
		d.t.Errorf("%s is %.500q, want %q", expression, got, want)
	}
}

func (d *dashboard) expectCount(selector string, want int) {
	d.t.Helper()
	d.expect("document.querySelectorAll(`"+selector+"`).length", strconv.Itoa(want))
}

// fitsAPhone fails if the page would scroll sideways, or cut off a card's content, at a phone's width.
func (d *dashboard) fitsAPhone() {
	d.t.Helper()
	d.tab.MustSetViewport(360, 740, 1, false)
	d.expect(`[...document.querySelectorAll("html, .card, .tile")].filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.innerText.slice(0, 40))`, "")
	d.tab.MustSetViewport(1280, 800, 1, false)
}

// followsTheTheme fails unless the page is light or dark as the system asks.
func (d *dashboard) followsTheTheme() {
	d.t.Helper()
	for scheme, light := range map[string]string{"light": "true", "dark": "false"} {
		testkit.Must(d.t, proto.EmulationSetEmulatedMedia{Features: []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}.Call(d.tab))
		d.expect(`getComputedStyle(document.documentElement).backgroundColor.match(/\d+/)[0] > 127`, light)
	}
}
