package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"example.com/mm/internal/text/lazy"
)

// guardSigningKey finds the key that signs commits, and keeps it from the jobs.
func (w *Worker) guardSigningKey(file string) (err error) {
	key := strings.TrimSpace(w.Git.SigningKey)
	if w.Git.SigningKey = key; key == "" {
		return nil
	}
	if w.Git.SigningFormat == "gpg" {
		// Unlike mm's own variables, this one counts only in the process's environment, which gpg gets.
		keyring, err := filepath.Abs(cmp.Or(os.Getenv("GNUPGHOME"), filepath.Join(w.Env.Get("HOME"), ".gnupg")))
		w.Private = append(w.Private, keyring)
		return err
	}
	if rest, ok := strings.CutPrefix(key, "~/"); ok {
		key = filepath.Join(w.Env.Get("HOME"), rest)
	} else if !filepath.IsAbs(key) {
		key = filepath.Join(filepath.Dir(file), key)
	}
	if w.Git.SigningKey, err = filepath.Abs(key); err != nil {
		return err
	}
	if _, err := os.Stat(key); err != nil {
		return fmt.Errorf("%s: git.signingKey: %w; give the path of an ssh key, or set signingFormat to gpg", file, err)
	}
	// Given the public half, ssh-keygen signs with the private one beside it, or with an agent.
	private := strings.TrimSuffix(w.Git.SigningKey, ".pub")
	w.Private = append(w.Private, private)
	if text, err := ReadFile(private); err == nil && pemBlock().MatchString(text) {
		w.Env.Secrets.Add(tidyPEM(text))
	}
	return nil
}

var (
	pemBlock = lazy.Regexp(`(?s)(-----BEGIN [A-Z ]*PRIVATE KEY-----)(.*?)(-----END [A-Z ]*PRIVATE KEY-----)`)
	// escapedBreak has any number of backslashes, since each layer of quoting may double them.
	escapedBreak = lazy.Regexp(`\\+[rn]`)
)

// tidyPEM gives a pasted key its lines back, whether they became escapes or
// spaces, and drops what stands around it. The redactor goes by those lines too.
func tidyPEM(text string) string {
	parts := pemBlock().FindStringSubmatch(text)
	if parts == nil {
		return strings.TrimSpace(text)
	}
	lines := strings.Fields(escapedBreak().ReplaceAllString(parts[2], " "))
	return parts[1] + "\n" + strings.Join(lines, "\n") + "\n" + parts[3]
}
