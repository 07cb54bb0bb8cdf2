package config

import (
	"strings"
	"testing"

	"example.com/mm/internal/testing/testkit"
)

func TestTheWebhooksAddressIsASecret(t *testing.T) {
	const key, notify = "open-sesame-open-sesame", "notify: {urlEnv: CHAT}\n"
	address := "https://chat.example.com/hooks/" + key
	w, err := loadWorker(t, vars{"CHAT": address}, notify)
	testkit.Must(t, err)
	if shown := w.Env.Secrets.Redact("at " + address + ", or with " + key); strings.Contains(shown, "sesame") {
		t.Errorf("before any use, it is shown as %q", shown)
	}
	if got, err := w.NotifyURL(); got != address || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	for _, c := range []struct{ value, text, want string }{
		{address, notify + "sandbox: {passEnv: [CHAT]}", "would give the secret CHAT"},
		{address, "notify: {urlEnv: '" + address + "'}", "the name of the variable"},
		{address, "notify: '" + address + "'", "notify"},
		{address, "notify: {url: '" + address + "'}", "urlEnv"},
		{"chat.example.com/" + key, notify, "CHAT is not a web address"},
		{"https://%" + key, notify, "CHAT is not a web address"},
		{"", notify, "is not set"},
	} {
		if w, err = loadWorker(t, vars{"CHAT": c.value}, c.text); err == nil {
			_, err = w.NotifyURL()
		}
		if refused(t, c.text, err, c.want); err != nil && strings.Contains(err.Error(), "sesame") {
			t.Errorf("the error gives it away: %v", err)
		}
	}
}
