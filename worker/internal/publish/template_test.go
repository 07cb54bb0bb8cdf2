package publish

import (
	"strings"
	"testing"
	"testing/fstest"

	"example.com/mm/internal/config"
	"example.com/mm/internal/forge/forges"
	"example.com/mm/internal/testing/testkit"
)

func TestTheTemplateIsFoundAsPeopleSaveIt(t *testing.T) {
	const want = "## Checklist\n\n---\n\n- [ ] Tested"
	for name, text := range map[string]string{
		".forge/Own.md":                    want,
		".github/pull_request_template.md": want,
		"PULL_REQUEST_TEMPLATE.txt":        "\ufeff" + strings.ReplaceAll(want, "\n", "\r\n"),
		".gitea/Pull_Request_Template.md":  "\r\n---\r\nname: Any\r\nlabels:\r\n  - bot\r\n---\r\n" + want,
		"docs/pull_request_template.md":    "--- \n\nname: Any\n\n--- \n" + want,
	} {
		got, err := findTemplate(fstest.MapFS{name: {Data: []byte(text)}}, ".forge/own.md", forgeFolders(t))
		if err != nil || strings.TrimSpace(strings.ReplaceAll(got, "\r", "")) != want {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	const ruled = "---\n## Why\n---\nBecause."
	got, err := findTemplate(fstest.MapFS{"pull_request_template.md": {Data: []byte(ruled)}}, "", forgeFolders(t))
	if got != ruled || err != nil {
		t.Errorf("a template that begins with a rule became %q, %v", got, err)
	}
	_, err = findTemplate(fstest.MapFS{"pull_request_template.md": {Data: make([]byte, maxTemplate+1)}}, "", forgeFolders(t))
	if err == nil {
		t.Error("a template over the limit was taken")
	}
}

func forgeFolders(t *testing.T) []string {
	home := t.TempDir()
	env, err := config.LoadEnv(func(name string) string { return map[string]string{"HOME": home}[name] }, "")
	testkit.Must(t, err)
	return forges.New(env, false).Folders()
}
