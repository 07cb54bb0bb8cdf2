package journey_test

import (
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"golang.org/x/term"

	"example.com/mm/internal/testing/scripted"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/queue"
)

const (
	ctrlC, ctrlD, ctrlO, ctrlZ = "\x03", "\x04", "\x0f", "\x1a"
	up, pageUp, pageDown       = "\x1b[A", "\x1b[5~", "\x1b[6~"
	ctrlHome, ctrlEnd          = "\x1b[1;5H", "\x1b[1;5F"
	wheelUp                    = "\x1b[<64;5;5M"
)

// windowUser reads the screen of a terminal emulator.
type windowUser struct {
	*deskUser
	emulator *vt.Emulator
	fed      int // how much of the output the emulator has had
}

func (u *deskUser) opens(width, height int, args ...string) *windowUser {
	w := u.watches(width, height, exec.Command(filepath.Join(bin, "mm-worker"), append([]string{"agent", "--tui"}, args...)...))
	w.shows("mm in ", "scripted · context")
	return w
}

func (u *deskUser) watches(width, height int, cmd *exec.Cmd) *windowUser {
	u.cmd, cmd.Dir, cmd.Env = cmd, u.dir, append(u.env, "TERM=xterm-256color")
	u.starts(&pty.Winsize{Cols: uint16(width), Rows: uint16(height)})
	w := &windowUser{deskUser: u, emulator: vt.NewEmulator(width, height)}
	go func() {
		_, _ = io.Copy(u.terminal, w.emulator) // its replies, until the terminal is gone
		_, _ = io.Copy(io.Discard, w.emulator)
	}()
	u.t.Cleanup(func() { w.emulator.InputPipe().(io.Closer).Close() })
	return w
}

// until waits for a screen that is as wanted, and returns it.
func (w *windowUser) until(what string, wanted func(screen string) bool) string {
	w.t.Helper()
	for open, late := true, time.After(30*time.Second); ; {
		fresh := w.raw()[w.fed:]
		w.fed += len(fresh)
		_, _ = w.emulator.WriteString(fresh) // it is never closed
		screen := w.emulator.String()
		if wanted(screen) {
			return screen
		}
		if !open {
			w.t.Fatalf("%s never came:\n%s", what, screen)
		}
		select {
		case _, open = <-w.printed:
		case <-late:
			open = false
		}
	}
}

// shows waits for a screen that has the texts in this order.
func (w *windowUser) shows(texts ...string) string {
	w.t.Helper()
	return w.until(fmt.Sprintf("%q", texts), func(screen string) (found bool) {
		for _, text := range texts {
			if _, screen, found = strings.Cut(screen, text); !found {
				break
			}
		}
		return found
	})
}

func (w *windowUser) answers(answer string, texts ...string) {
	w.t.Helper()
	w.shows(append(texts, "[n] never", "a/s/r/n?")...)
	w.types(answer + "\r")
}

func (w *windowUser) resizes(width, height int) {
	w.emulator.Resize(width, height)
	testkit.Must(w.t, pty.Setsize(w.terminal, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}))
}

// hasTerminalBack waits for the window to go, and checks what it leaves.
func (w *windowUser) hasTerminalBack() {
	w.t.Helper()
	w.until("the terminal as it was", func(string) bool {
		off := func(mode string) bool {
			return strings.LastIndex(w.raw(), mode+"l") > strings.LastIndex(w.raw(), mode+"h")
		}
		return !w.emulator.IsAltScreen() && !w.emulator.CursorHidden() && off("\x1b[?1002") && off("\x1b[?2004")
	})
}

func (w *windowUser) exits(code int) {
	w.t.Helper()
	w.hasTerminalBack()
	w.deskUser.exits(code)
	fresh, other, err := pty.Open()
	testkit.Must(w.t, err)
	defer fresh.Close()
	defer other.Close()
	want, err := term.GetState(int(fresh.Fd()))
	testkit.Must(w.t, err)
	if got, err := term.GetState(int(w.terminal.Fd())); err != nil || !reflect.DeepEqual(got, want) {
		w.t.Errorf("the terminal's settings are %v (%v), want %v", got, err, want)
	}
}

func pasted(text string) string { return ansi.BracketedPasteStart + text + ansi.BracketedPasteEnd }

func numbered(format string, count int) (text string) {
	for i := range count {
		text += fmt.Sprintf(format, i+1)
	}
	return text
}

func TestDeskWindowHoldsAConversation(t *testing.T) {
	for _, size := range [][2]int{{80, 24}, {200, 50}} {
		t.Run(fmt.Sprint(size[0], "x", size[1]), func(t *testing.T) {
			w := newDeskUser(t, testkit.Files{"notes.txt": "one\n"},
				scripted.Step{Think: "A plan would help.", Call: scripted.Use("plan", `{"steps":["[x] Look","Translate"]}`).Call},
				scripted.Use("edit_file", `{"path":"notes.txt","edits":[{"old":"one","new":"`+strings.Repeat("请", 120)+`end"}]}`),
				after("They say: in French", bashStep("seq 101 112")),
				scripted.Use("write_file", `{"path":"long.txt","content":"`+numbered(`line %d.\n`, 120)+`"}`),
				after("forbids write_file", scripted.Use("ask_user", `{"question":"Tea or coffee?"}`)),
				scripted.Step{Expect: "tea\nand a biscuit", Say: "Tea it is.", InputTokens: 8000, OutputTokens: 200},
				scripted.Step{Expect: "tea\nand a biscuit", Say: "Let me think about that. ", Hang: true},
			).opens(size[0], size[1])
			w.types("translate the notes\r")
			screen := w.shows("A plan would help.", "[x] Look", "[ ] Translate", "│ -one", "end", "step 2 of 2: Translate", "a/s/r/n?")
			above, below, _ := strings.Cut(screen, "│ -one")
			if got := strings.Count(below, "请"); got != 120 || w.emulator.CellAt(4, strings.Count(above, "\n")).Style.Fg != ansi.Red {
				t.Errorf("want a diff in colour with 120 wide characters, got %d:\n%s", got, screen)
			}
			w.types("a moment\r")
			w.shows("Type a, s, r or n")
			w.types("r in French\r")
			w.answers("a", "Run this command?")

			w.shows("│ create long.txt", "│ +line 1.", "more below", "Make this change?", "[n] never")
			// Each page starts with the last line of the one before.
			for last, page := size[1]-6, size[1]-5; last < 120; last += page {
				w.types(pageDown)
				w.shows(fmt.Sprintf("+line %d.", last), fmt.Sprintf("+line %d.", min(last+page, 120)))
			}
			w.answers("n")
			w.shows("110 more lines", "? Tea or coffee?", "last turn")
			w.types(ctrlHome)
			w.shows("mm in ")
			w.types(ctrlEnd + "tea\nand a biscuit\r")
			w.shows("> tea", "  and a biscuit", "Tea it is.", "context 8.2k", "last turn")

			w.types("/new\r")
			w.shows("A new conversation begins.", "context 0.0k", "last turn")
			w.types(up + up + up + "\r")
			w.shows("Let me think about that.", "writing")
			w.types(ctrlC)
			w.shows("Stopped.")
			w.types("a line to drop" + ctrlC + "/exit\r")
			w.exits(0)
			w.has(testkit.Files{"notes.txt": "one\n", "long.txt": ""})
			if told := w.model.Requests()[6].Text(); strings.Contains(told, "Tea it is") {
				t.Errorf("after /new the model was told %q", told)
			}
		})
	}
}

func TestDeskWindowTakesNoEarlyKeyForAnAnswer(t *testing.T) {
	w := newDeskUser(t, nil, bashStep("touch first"), bashStep("touch second"), scripted.Say("Not done.")).opens(80, 24)
	// A paste is under way as the question comes. The terminal then lags, and keys that were typed before arrive late.
	w.types("go\r" + ansi.BracketedPasteStart + "s\r")
	w.sees("first")
	w.types(ansi.BracketedPasteEnd)
	for !strings.Contains(w.raw(), ansi.RequestCursorPositionReport) {
		if _, open := <-w.printed; !open {
			t.Fatal("the terminal was not asked")
		}
	}
	w.types("a\r")
	w.shows("too soon")
	w.answers("r\ra", "│ touch first")
	w.answers("r", "│ touch second")
	w.shows("Not done.", "> s", "  aa", "last turn")
	w.types(ctrlC + ctrlD)
	w.exits(0)
	w.has(testkit.Files{"first": "", "second": ""})
}

func TestDeskWindowSurvivesPastesResizesAndEscapeCodes(t *testing.T) {
	paste := strings.Repeat("a\tpasted line, é\n", queue.MaxRequest/18)
	const roomy = "context: {window: 1000000, threshold: 90}\n" // in which the loop cuts no message
	u := newDeskUser(t, testkit.Files{"title.txt": "\x1b]0;title\x07\x1b[8mtext\n", ".mm.yaml": roomy},
		scripted.Step{Think: "\x1b]52;c;eA==\x07", Say: "Look:\x1b[5m\u202e", Call: bashStep(`cat title.txt; seq 101 109 #\u001b[8m`).Call},
		scripted.Say("Seen."),
		scripted.Step{Say: numbered("Remark %d.\n", 60) + "The end."})
	u.env = append(u.env, "NO_COLOR=1", "AGENT_YOLO=true")
	w := u.opens(80, 24)
	w.shows("AGENT_YOLO turns yolo on", "yolo scripted")
	w.types("look\r")
	w.shows("Look:", "text", "7 more lines", "109", "Seen.", "last turn")
	w.types(ctrlO)
	w.shows("text", "101", "105", "109")
	w.types(ctrlO + pasted(strings.ReplaceAll(paste, "\n", "\r")))
	w.shows("> [paste 1: 14563 lines]")
	w.types("\r")
	w.shows("The end.", "last turn")
	if told := w.model.Requests()[2].News(); !strings.Contains(told, strings.TrimSpace(paste)) {
		t.Errorf("of %d bytes the model got %d, with %q", len(paste), len(told), strings.ReplaceAll(told, "a\tpasted line, é\n", ""))
	}
	w.types(pageUp + wheelUp)
	w.shows("Remark 18.", "more below")
	w.resizes(1, 1)
	w.resizes(26, 3)
	w.shows("The window is too small.")
	w.resizes(200, 50)
	w.shows("Remark 18.", "The end.", strings.Repeat("─", 200), "context")
	w.types(ctrlD)
	w.exits(0)
	for _, code := range []string{"\x1b]0", "\x1b]52", "\x1b[5m", "\x1b[8m", "\u202e", "\x1b[1m", "\x1b[2m", "\x1b[33m", "\x1b[36m"} {
		if strings.Contains(w.raw(), code) {
			t.Errorf("%q reached the terminal", code)
		}
	}
}

func TestDeskWindowGivesTheTerminalBackAtASignal(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(signal.String(), func(t *testing.T) {
			w := newDeskUser(t, nil, scripted.Step{Say: "Let me think about that. ", Hang: true}, bashStep("touch unwanted")).opens(80, 24)
			w.types(ctrlZ)
			w.shows("no shell to go back to")
			w.types("first\r")
			w.shows("Let me think")
			testkit.Must(t, w.cmd.Process.Signal(syscall.SIGINT))
			w.shows("Stopped.")
			w.types("second\r")
			w.shows("Run this command?")
			testkit.Must(t, w.cmd.Process.Signal(signal))
			w.exits(5)
			w.has(testkit.Files{"unwanted": ""})
		})
	}
}

func TestDeskWindowResumesAJobAndIsSuspended(t *testing.T) {
	u := newDeskUser(t, nil, scripted.Use("ask_user", `{"question":"Tea or coffee?"}`), after("\ntea", scripted.Say("Tea it is.")))
	submit := exec.CommandContext(t.Context(), filepath.Join(bin, "mm-submit"), "--json", "make a drink")
	submit.Dir, submit.Env = u.dir, u.env
	out, _ := submit.Output() // a job that waits exits with 3
	var job struct{ ID string }
	testkit.Must(t, json.Unmarshal(out, &job))
	u.env = append(u.env, "PS1=shell:")
	w := u.watches(80, 24, exec.Command("bash", "--norc", "-i"))
	w.types(filepath.Join(bin, "mm-worker") + " agent --tui --resume " + job.ID + "\r")
	w.shows("make a drink", "? Tea or coffee?", "context")
	w.types("te" + ctrlZ)
	w.shows("Stopped", "shell:")
	if w.emulator.IsAltScreen() {
		t.Error("the shell is left in the window")
	}
	w.types("fg\r")
	w.shows("? Tea or coffee?", "> te")
	w.types("a\r")
	w.shows("Tea it is.", "last turn")
	w.types(ctrlD)
	w.shows("shell:fg", "shell:")
	w.types("exit\r")
	w.exits(0)
}
