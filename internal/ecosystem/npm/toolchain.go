package npm

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"example.com/mm/internal/disk/space"
	"example.com/mm/internal/ecosystem"
)

// These are in a box's own folder, and the first two under the same names in a repository's caches.
const (
	// cacheDir is npm's cache, and ownDir holds pnpm, Yarn and theirs.
	cacheDir, ownDir = "npm", "js"
	npmrcName        = "home/.npmrc"
)

type toolchain struct {
	*ecosystem.Machine
	node string // "" if the worker has none
}

// Find implements ecosystem.Ecosystem.
func (Ecosystem) Find(ctx context.Context, m *ecosystem.Machine) (ecosystem.Toolchain, error) {
	m.CarryPaths("NODE_EXTRA_CA_CERTS")
	m.Paths = append(m.Paths, os.Getenv("PNPM_HOME")) // whose programs are scripts
	m.Hidden = append(m.Hidden, "/usr/etc/npmrc")
	t := toolchain{Machine: m}
	t.node, _ = exec.LookPath("node")
	t.askNpm(ctx)
	return t, nil
}

// npmSettings are carried into boxes, besides the registries. None holds a credential.
var npmSettings = []string{"cafile", "strict-ssl", "omit-lockfile-registry-resolved", "replace-registry-host", "legacy-peer-deps"}

// askNpm gives boxes an .npmrc with the worker's registries. An npm that does
// not run is left for the jobs that need it to find.
func (t toolchain) askNpm(ctx context.Context) {
	program, err := exec.LookPath("npm")
	if err != nil {
		return
	}
	// npm takes longer to answer than all the rest of Open, so its answer is kept.
	memo := filepath.Join(t.CacheDir, "npm", t.npmInputs(program))
	var settings map[string]string
	if data, err := os.ReadFile(memo); err != nil || !space.Fresh(memo, ecosystem.StaysWarm) || json.Unmarshal(data, &settings) != nil {
		if settings, err = listNpmSettings(ctx); err != nil {
			return
		}
		data, _ = json.Marshal(settings) // strings always encode
		_ = space.Save(memo, data)       // npm is asked again next time
	}
	var npmrc []byte
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if isNpmRegistry(key) {
			t.AddSource(settings[key])
		}
		npmrc = fmt.Appendf(npmrc, "%s=%s\n", key, settings[key])
	}
	t.Paths = append(t.Paths, settings["cafile"])
	t.Files[npmrcName], t.Files["home/.yarnrc.yml"] = npmrc, yarnrc(settings)
}

func isNpmRegistry(key string) bool { return key == "registry" || strings.HasSuffix(key, ":registry") }

// npmInputs changes when npm's settings would.
func (t toolchain) npmInputs(program string) string {
	target, _ := filepath.EvalSymlinks(program) // it was just found
	inputs := []string{target}
	files := []string{filepath.Join(t.Home, ".npmrc"), filepath.Join(program, "../../etc/npmrc"), "/etc/npmrc"}
	for _, entry := range slices.Sorted(slices.Values(os.Environ())) {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(strings.ToLower(name), "npm_config_") {
			inputs = append(inputs, entry)
			if strings.HasSuffix(strings.ToLower(name), "config") {
				files = append(files, value)
			}
		}
	}
	for _, file := range files {
		content, _ := os.ReadFile(file) // absent is as good as empty
		inputs = append(inputs, string(content))
	}
	return space.Key(inputs...)
}

func listNpmSettings(ctx context.Context) (map[string]string, error) {
	var all map[string]json.RawMessage
	if err := ecosystem.AskJSON(ctx, &all, "npm", "config", "list", "--json", "--no-update-notifier", "--logs-max=0"); err != nil {
		return nil, err
	}
	settings := map[string]string{}
	for key, value := range all {
		if text := strings.Trim(string(value), `"`); text != "null" && (isNpmRegistry(key) || slices.Contains(npmSettings, key)) {
			settings[key] = ecosystem.WithoutPasswords(text)
		}
	}
	return settings, nil
}

// yarnrc gives npm's settings to Yarn from version 2 on, which reads no .npmrc.
func yarnrc(settings map[string]string) []byte {
	type scope struct {
		Registry string `json:"npmRegistryServer,omitempty"`
	}
	rc := struct {
		scope
		Scopes    map[string]scope `json:"npmScopes"`
		PlainHTTP []string         `json:"unsafeHttpWhitelist,omitempty"`
		Telemetry bool             `json:"enableTelemetry"`
		StrictSSL bool             `json:"enableStrictSsl"`
	}{Scopes: map[string]scope{}, StrictSSL: settings["strict-ssl"] != "false"}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		registry, err := url.Parse(strings.TrimSuffix(settings[key], "/"))
		if err != nil || !isNpmRegistry(key) {
			continue
		}
		if name, scoped := strings.CutSuffix(key, ":registry"); scoped {
			rc.Scopes[strings.TrimPrefix(name, "@")] = scope{registry.String()}
		} else {
			rc.Registry = registry.String()
		}
		if registry.Scheme == "http" {
			rc.PlainHTTP = append(rc.PlainHTTP, registry.Hostname())
		}
	}
	text, _ := json.Marshal(rc) // it always encodes, and JSON is YAML
	return text
}

//go:embed scripts/launcher.cjs
var launcher string

//go:embed scripts/confine.cjs
var confine string

const confineName = "confine.cjs"

// nodeForChecks is the node on a check's PATH. It adds the preload even where a script sets NODE_OPTIONS anew.
const nodeForChecks = `#!/bin/sh
preload="--require \"$MM_BIN/js/preload.cjs\""
case $NODE_OPTIONS in
*"$preload"*) ;;
*) [ -z "$MM_TEST_SESSION" ] || export NODE_OPTIONS="$NODE_OPTIONS $preload" ;;
esac
exec %s "$@"
`

func (t toolchain) Enter(b ecosystem.Box) map[string]string {
	env := map[string]string{
		"npm_config_cache": filepath.Join(b.Inside.Own, cacheDir), "npm_config_globalconfig": filepath.Join(b.Inside.Own, "npmrc"),
		"npm_config_update_notifier": "false", "npm_config_audit": "false", "npm_config_fund": "false",
	}
	if t.node == "" {
		return env
	}
	programs := map[string]string{"check/node": fmt.Sprintf(nodeForChecks, ecosystem.ShellWord(t.node)), confineName: confine}
	if t.Files[npmrcName] != nil { // without npm, the worker's own pnpm and Yarn must do
		programs["bin/pnpm"], programs["bin/yarn"] = launcher, launcher
	}
	for name, text := range programs {
		// A command that needs one which could not be written fails, and names it.
		file := filepath.Join(b.Outside.Own, ownDir, name)
		_, _ = os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(text), 0o700)
	}
	env["PATH"], env["MM_NODE"] = filepath.Join(b.Inside.Own, ownDir, "bin"), filepath.Join(b.Inside.Own, ownDir, "check")
	return env
}
