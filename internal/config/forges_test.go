package config

import (
	"crypto/x509"
	"encoding/pem"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/forge/github"
	"example.com/mm/internal/forge/githubtest"
	"example.com/mm/internal/testing/testkit"
)

const appKey = "GITHUB_APP_PRIVATE_KEY"

func onGitHub(env *Env) forge.Config {
	return forge.New(forge.Env{Get: env.Get, Secret: env.Secret, Secrets: env.Secrets}, github.Kind)
}

func TestAppKeyAsPeopleSaveIt(t *testing.T) {
	server := githubtest.Start(t)
	repo, app := server.Repo(t, "acme/api", nil), server.App(t, time.Hour)
	block, _ := pem.Decode([]byte(app.Key))
	key, err := x509.ParsePKCS1PrivateKey(block.Bytes)
	testkit.Must(t, err)
	pkcs8, err := x509.MarshalPKCS8PrivateKey(key)
	testkit.Must(t, err)

	escaped := strings.ReplaceAll(app.Key, "\n", `\n`)
	cases := map[string]testkit.Files{}
	for _, value := range []string{escaped, `"` + escaped + `"`, "'" + escaped + "'", `"` + app.Key + `"`, strings.ReplaceAll(app.Key, "\n", " ")} {
		cases[value] = testkit.Files{".env": appKey + "=" + value}
	}
	texts := saved(t, app.Key)
	delete(texts, "comments")
	texts["PKCS#8"] = string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: pkcs8}))
	for name, text := range texts {
		cases[name] = testkit.Files{"app.pem": text, ".env": appKey + "_FILE=${MM_HOME}/app.pem"}
	}
	for name, files := range cases {
		w, err := LoadWorker(loadEnv(t, vars{"GITHUB_SERVER_URL": server.URL, "GITHUB_APP_ID": app.ID}, files), "")
		testkit.Must(t, err)
		if line := strings.Split(app.Key, "\n")[3]; name != "PKCS#8" && w.Env.Secrets.RedactOwn(line) == line {
			t.Errorf("%.40q: a line of the key is not redacted", name)
		}
		if files["app.pem"] != "" && !slices.Contains(w.Private, filepath.Join(w.Env.Home, "app.pem")) {
			t.Errorf("%s: the key's file is not hidden", name)
		}
		if _, token, err := onGitHub(w.Env).Credential(t.Context(), repo.URL); w.Env.Secrets.RedactOwn(token) == token {
			t.Errorf("%.40q: got %q, %v", name, token, err)
		}
	}

	for value, want := range map[string]string{"": "needs both", "/etc/app.pem": appKey + "_FILE"} {
		env := loadEnv(t, vars{"GITHUB_SERVER_URL": server.URL, "GITHUB_APP_ID": app.ID, appKey: value}, nil)
		_, _, err := onGitHub(env).Credential(t.Context(), repo.URL)
		refused(t, value, err, want)
	}
	_, err = LoadWorker(loadEnv(t, nil, testkit.Files{"worker.yaml": "sandbox: {passEnv: [" + appKey + "]}"}), "")
	refused(t, "passEnv", err, "would give the secret")
}
