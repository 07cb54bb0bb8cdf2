package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// npmSettings are carried into boxes, besides the registries. None holds a credential.
var npmSettings = []string{"cafile", "strict-ssl", "omit-lockfile-registry-resolved", "replace-registry-host", "legacy-peer-deps"}

// askNpm gives boxes an .npmrc with the worker's registries. An npm that does
// not run is left for the jobs that need it to find.
func (t *toolchains) askNpm(ctx context.Context, cacheDir string) {
	program, err := exec.LookPath("npm")
	if err != nil {
		return
	}
	// npm takes longer to answer than all the rest of Open, so its answer is kept.
	memo := filepath.Join(cacheDir, "npm", t.npmInputs(program))
	var settings map[string]string
	if data, err := os.ReadFile(memo); err != nil || !fresh(memo, staysWarm) || json.Unmarshal(data, &settings) != nil {
		if settings, err = listNpmSettings(ctx); err != nil {
			return
		}
		data, _ = json.Marshal(settings) // strings always encode
		_ = writeAtomically(memo, data)  // npm is asked again next time
	}
	var npmrc []byte
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if isNpmRegistry(key) {
			t.addSource(settings[key])
		}
		npmrc = fmt.Appendf(npmrc, "%s=%s\n", key, settings[key])
	}
	t.paths = append(t.paths, settings["cafile"])
	t.files["home/.npmrc"] = npmrc
}

func isNpmRegistry(key string) bool { return key == "registry" || strings.HasSuffix(key, ":registry") }

// npmInputs changes when npm's settings would.
func (t *toolchains) npmInputs(program string) string {
	inputs := []string{realPath(program)}
	files := []string{filepath.Join(t.home, ".npmrc"), filepath.Join(program, "../../etc/npmrc"), "/etc/npmrc"}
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
	return digest(inputs...)
}

func listNpmSettings(ctx context.Context) (map[string]string, error) {
	var all map[string]json.RawMessage
	if err := askJSON(ctx, &all, "npm", "config", "list", "--json", "--no-update-notifier", "--logs-max=0"); err != nil {
		return nil, err
	}
	settings := map[string]string{}
	for key, value := range all {
		if text := strings.Trim(string(value), `"`); text != "null" && (isNpmRegistry(key) || slices.Contains(npmSettings, key)) {
			settings[key] = userInfo.ReplaceAllString(text, "://")
		}
	}
	return settings, nil
}

func (w *warmer) warmNpm(ctx context.Context, projects []string) {
	for _, dir := range projects {
		// npm builds a dependency that comes from git even when told to ignore scripts.
		w.download(ctx, "npm", Command{Dir: dir, Args: []string{"npm", "ci", "--ignore-scripts", "--git=false"}})
	}
}
