package dashboard

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"example.com/mm/internal/config"
	"example.com/mm/internal/testing/testkit"
)

func statusWith(token Token, given string) int {
	request, out := httptest.NewRequest(http.MethodGet, "/api/none", nil), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+given)
	Dashboard{Token: token}.guard(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})).ServeHTTP(out, request)
	return out.Code
}

func TestWorkersThatStartTogetherMakeOneToken(t *testing.T) {
	env := environment(t, nil)
	token, err := NewToken(env)
	testkit.Must(t, err)
	var group errgroup.Group
	made := make([]string, 8)
	for i := range made {
		group.Go(func() (err error) {
			made[i], err = token.Read()
			return err
		})
	}
	testkit.Must(t, group.Wait())
	for _, secret := range made {
		if statusWith(token, secret) != http.StatusOK || env.Secrets.RedactOwn(secret) == secret {
			t.Fatalf("%q of %q is not the token, or not redacted", secret, made)
		}
	}
	info, err := os.Stat(token.File)
	testkit.Must(t, err)
	if left, _ := os.ReadDir(env.Home); info.Mode() != 0o600 || len(left) != 1 {
		t.Errorf("the file's mode is %v, and the folder has %v", info.Mode(), left)
	}
	testkit.Must(t, os.Remove(token.File))
	if got := statusWith(token, made[0]); got != http.StatusUnauthorized {
		t.Errorf("after its file was deleted, the token got %d", got)
	}
}

func TestTokenRotatesAndIsNeverWeak(t *testing.T) {
	dir := t.TempDir()
	testkit.Write(t, dir, testkit.Files{"token": "\ufeff" + testToken + "\r\n"})
	token, err := NewToken(environment(t, map[string]string{config.HTTPToken + "_FILE": filepath.Join(dir, "token")}))
	testkit.Must(t, err)
	if got := statusWith(token, testToken); got != http.StatusOK {
		t.Errorf("the token got %d", got)
	}
	testkit.Write(t, dir, testkit.Files{"token": testToken + "-2"})
	if old, now := statusWith(token, testToken), statusWith(token, testToken+"-2"); old != http.StatusUnauthorized || now != http.StatusOK {
		t.Errorf("the old token got %d, and the new one %d", old, now)
	}
	testkit.Write(t, dir, testkit.Files{"token": ""})
	if got := statusWith(token, ""); got != http.StatusServiceUnavailable {
		t.Errorf("an empty token got %d", got)
	}
	for _, weak := range []string{"short", "sixteen and more letters", "sechzehn-zeichen-ä"} {
		if _, err := NewToken(environment(t, map[string]string{config.HTTPToken: weak})); err == nil || strings.Contains(err.Error(), weak) {
			t.Errorf("%q: %v", weak, err)
		}
	}
}
