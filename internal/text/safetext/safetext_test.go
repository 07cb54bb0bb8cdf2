package safetext

import (
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

var terminalCases = map[string]string{
	"a\tb\nc é 👩‍💻":                      "a\tb\nc é 👩‍💻",
	"\x1b[1;31mred\x1b[0m":               "red",
	"\x1b]0;title\x07text":               "text",
	"\x1b]8;;http://x\x1b\\a\x1b]8;;\a":  "a",
	"\x1b]52;never ended\nnext":          "]52;never ended\nnext",
	"\u009b2Jx\x9b":                      "x\ufffd",
	"a\r\nb\rc\u2028d":                   "a\nb\nc\nd",
	"\ufeffa\x00\b\x7f\u202eb\U000e0041": "ab",
}

var inertCases = map[string]string{
	"Fixes GL-12": "Fixes ticket GL-12",
	"Closes https://x.test/a/-/issues/incident/1": "Closes ticket https://x.test/a/-/issues/incident/1",
	"Fixes #12":                        "Fixes ticket #12",
	"closes: acme/api#3, RESOLVED !4":  "closes ticket: acme/api#3, RESOLVED ticket !4",
	"fix https://x.test/a/b/issues/1":  "fix ticket https://x.test/a/b/issues/1",
	"**fixed**\n[#7] and reopens GH-8": "**fixed ticket**\n[#7] and reopens ticket GH-8",
	"fix issue #5":                     "fix ticket #5",
	"fi\x1b[0mx\u200b #1":              "fix ticket #1",
	"@pat, (@acme/team) _@x_ @@y":      "@ pat, (@ acme/team) _@ x_ @@ y",
	"[skip ci] [CI Skip] ***NO_CI***":  "(skip ci) (CI Skip) **(NO_CI)**",
	"skip-checks: true":                "skip checks: true",
}

func TestTerminal(t *testing.T) {
	for in, want := range terminalCases {
		if got := Terminal(in); got != want {
			t.Errorf("Terminal(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestLine(t *testing.T) {
	for limit, want := range map[int]string{9: "één twee", 8: "één twee", 7: "één tw…", 5: "één…", 1: "…", 0: "", -1: ""} {
		if got := Line(" één\r\n\ttwee ", limit); got != want {
			t.Errorf("within %d: got %q, want %q", limit, got, want)
		}
	}
}

func TestInert(t *testing.T) {
	for in, want := range inertCases {
		if got := Inert(in); got != want {
			t.Errorf("Inert(%q) = %q, want %q", in, got, want)
		}
	}
	if got := InertPage("@pat fixes #1"); got != "@\u2060pat fixes ticket #1" {
		t.Errorf("InertPage gives %q", got)
	}
	for _, harmless := range []string{"see #12", "the prefix #1", "fix the bug", "pat@example.com", "yaml@v3", "@@ -1 +1 @@", "we skip CI here"} {
		if got := Inert(harmless); got != harmless {
			t.Errorf("Inert(%q) = %q", harmless, got)
		}
	}
}

// acts is what the forges document, written apart from Inert's own patterns.
var acts = regexp.MustCompile(`(?i)\b(close[sd]?|fix(e[sd])?|resolve[sd]?):?\s+(issues? )?([\w.-]+/[\w.-]+)?[#!]\d` +
	`|(?-i:(^|\W)@[A-Za-z0-9])|\[(skip ci|ci skip|no ci|skip actions|actions skip)\]|skip-checks: ?true`)

func checkText(t interface{ Fatalf(string, ...any) }, in string) {
	safe, inert, line := Terminal(in), Inert(in), Line(in, 20)
	for _, out := range []string{safe, inert, line} {
		if !utf8.ValidString(out) || strings.ContainsFunc(out, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
			t.Fatalf("%q gives %q, which has controls", in, out)
		}
	}
	if Terminal(safe) != safe || Inert(inert) != inert {
		t.Fatalf("a second pass changes %q or %q", safe, inert)
	}
	if acts.MatchString(inert) || acts.MatchString(InertPage(in)) {
		t.Fatalf("Inert(%q) = %q, which still acts", in, inert)
	}
	if utf8.RuneCountInString(line) > 20 || strings.ContainsAny(line, "\n\t") {
		t.Fatalf("Line(%q) = %q", in, line)
	}
}

func TestTextProperties(t *testing.T) {
	pieces := rapid.OneOf(rapid.StringN(0, 2, -1), rapid.SampledFrom([]string{
		"fix", "Closes", "resolved", "issue", " ", " ", "\n", "\r", ":", "#1", "!2", "a/b", "@", "pat", "_", "*",
		"[", "]", "skip ci", "skip-checks: true", "\x1b", "[0m", "\u200b", "\xc2", "\x9b",
	}))
	rapid.Check(t, func(t *rapid.T) {
		for _, parts := range rapid.SliceOfN(rapid.SliceOfN(pieces, 3, 12), 20, 20).Draw(t, "texts") {
			checkText(t, strings.Join(parts, ""))
		}
	})
}

func FuzzText(f *testing.F) {
	for _, cases := range []map[string]string{terminalCases, inertCases} {
		for in := range cases {
			f.Add(in)
		}
	}
	f.Fuzz(func(t *testing.T, in string) { checkText(t, in) })
}

func TestRedact(t *testing.T) {
	const secret, keyLine = `made/up+key "7"?`, "MadeUpKeyLine0123456789MadeUpKeyLine0123456789"
	r := NewRedactor(secret+"\n", "", "none", "abcdefgh", "efghijkl", "-----BEGIN KEY-----\n"+keyLine+"\n-----END KEY-----")
	for in, want := range map[string]string{
		"a\n" + secret + "\nb":                            "a\n[redacted]\nb",
		secret + secret:                                   "[redacted][redacted]",
		"?k=" + url.QueryEscape(secret) + "&x":            "?k=[redacted]&x",
		"/" + url.PathEscape(secret):                      "/[redacted]",
		`{"k":"made/up+key \"7\"?"}`:                      `{"k":"[redacted]"}`,
		hex.EncodeToString([]byte(secret)):                "[redacted]",
		base64.StdEncoding.EncodeToString([]byte(secret)): "[redacted]",
		"<abcdefghijkl>":                                  "<[redacted]>",
		"abcd\r\nefgh\r\n":                                "[redacted]\r\n",
		"2: " + keyLine:                                   "2: [redacted]",
		"none of -----BEGIN KEY-----\n":                   "none of -----BEGIN KEY-----\n",
	} {
		if got := r.Redact(in); got != want || r.knows(in) != (in != want) {
			t.Errorf("Redact(%q) = %q, want %q; knows is %t", in, got, want, r.knows(in))
		}
	}
	if got := (*Redactor)(nil).Redact(secret); got != secret {
		t.Errorf("a nil Redactor gives %q", got)
	}
}

func TestRedactInsideWrappedBase64(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[!-~]{8,60}`).Draw(t, "secret")
		enc := rapid.SampledFrom([]*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding}).Draw(t, "encoding")
		text := enc.EncodeToString([]byte(rapid.String().Draw(t, "before") + secret + rapid.String().Draw(t, "after")))
		at := rapid.IntRange(0, len(text)).Draw(t, "break")
		got := NewRedactor(secret).Redact("«" + text[:at] + "\n" + text[at:] + "»")
		if !strings.Contains(got, Mask) || !strings.HasPrefix(got, "«") || !strings.HasSuffix(got, "»") {
			t.Fatalf("got %q", got)
		}
	})
}

func FuzzRedact(f *testing.F) {
	f.Add("", "")
	f.Add("made-up-", "\r\n-secret")
	f.Fuzz(func(t *testing.T, before, after string) {
		r := NewRedactor("made-up-secret")
		if got := r.Redact(before + "made-up-secret" + after); r.knows(got) || !strings.Contains(got, Mask) {
			t.Errorf("got %q", got)
		}
	})
}

func TestRedactorLearnsWhileInUse(t *testing.T) {
	r := NewRedactor()
	var group sync.WaitGroup
	for _, secret := range []string{"first-secret", "second-secret", "third-secret"} {
		group.Go(func() {
			if r.Add(secret); r.Redact(secret) != Mask {
				t.Errorf("%s is not redacted", secret)
			}
		})
	}
	group.Wait()
}

func BenchmarkRedactMegabyte(b *testing.B) {
	r, text := NewRedactor("made-up-secret-one", "another/made+up/secret"), strings.Repeat("ok  \texample.com/pkg\t0.012s\n", 1<<20/28)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		r.Redact(text)
	}
}

func TestPlaceholderKeysAreNoSecrets(t *testing.T) {
	const text = `<input placeholder="lm-studio"> not-needed NOT_NEEDED`
	if got := NewRedactor("placeholder", "lm-studio", "not-needed", "NOT_NEEDED").Redact(text); got != text {
		t.Errorf("got %s", got)
	}
}

// knows reports whether text has a secret that r was told, as opposed to one that only looks like one.
func (r *Redactor) knows(text string) bool { return len(r.byValue(text)) > 0 }
