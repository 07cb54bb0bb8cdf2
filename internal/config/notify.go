package config

import (
	"errors"
	"fmt"
	"net/url"
	"path"
)

// Notify is the webhook that is told what needs a person.
type Notify struct {
	// URLEnv names the variable that holds its address, which is a secret.
	URLEnv string `yaml:"urlEnv"`
}

// NotifyURL returns the webhook's address, read anew; "" if notify is not set. No error holds any of it.
func (w Worker) NotifyURL() (string, error) {
	name := w.Notify.URLEnv
	if name == "" {
		return "", nil
	}
	address, err := w.Env.Secret(name)
	if err != nil {
		return "", err
	} else if address == "" {
		return "", errors.New("notify.urlEnv names a variable that is not set; set it to the webhook's address, or take notify out")
	}
	if u, err := url.Parse(address); err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" {
		return "", fmt.Errorf("%s is not a web address; write it as https://chat.example.com/hooks/KEY", name)
	}
	w.hideParts(address)
	return address, nil
}

// hideParts masks the key of a webhook's address where it stands alone too.
func (w Worker) hideParts(address string) {
	const shortestKey = 16 // a shorter last part is a word, such as "messages"
	u, err := url.Parse(address)
	if err != nil {
		return
	}
	parts := []string{path.Base(u.Path)}
	for _, values := range u.Query() {
		parts = append(parts, values...)
	}
	for _, part := range parts {
		if len(part) >= shortestKey {
			w.Env.Secrets.Add(part)
		}
	}
}
