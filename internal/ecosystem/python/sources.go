package python

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/python/manifest"
)

// publicIndex is pip's default, and publicFiles is where its pages lead.
const (
	publicIndex = "https://pypi.org/simple"
	publicFiles = "https://files.pythonhosted.org"
)

// pipSettings are carried into boxes. Only a URL among them can hold a credential.
var pipSettings = []string{"index-url", "extra-index-url", "find-links", "no-index", "trusted-host", "cert", "timeout", "default-timeout"}

func variableOf(setting string) string {
	return "PIP_" + strings.ToUpper(strings.ReplaceAll(setting, "-", "_"))
}

const pipConf = "pip.conf"

// settingsFiles returns where pip and uv look, each later file overriding the earlier. site is the default interpreter's own.
func settingsFiles(home, site string) (pip, uv []string) {
	user := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	pip = []string{
		"/etc/xdg/pip/pip.conf", "/etc/pip.conf", filepath.Join(home, "Library/Application Support/pip/pip.conf"),
		filepath.Join(home, ".pip/pip.conf"), filepath.Join(user, "pip/pip.conf"), site,
	}
	if active := os.Getenv("VIRTUAL_ENV"); active != "" {
		pip = append(pip, filepath.Join(active, pipConf))
	}
	if named := os.Getenv("PIP_CONFIG_FILE"); named != os.DevNull {
		pip = append(pip, named)
	}
	return pip, []string{"/etc/uv/uv.toml", filepath.Join(user, "uv/uv.toml"), os.Getenv("UV_CONFIG_FILE")}
}

// readSources returns pip's settings. Where they name no index, uv's serve.
func readSources(pipFiles, uvFiles []string, getenv func(string) string) map[string]string {
	found := map[string]string{}
	set := func(key string, values ...string) {
		if words := strings.Fields(strings.Join(values, " ")); len(words) > 0 && slices.Contains(pipSettings, key) {
			found[key] = strings.Join(words, " ")
		}
	}
	for _, file := range uvFiles {
		index, extra := uvIndexes(contentOf(file))
		set("index-url", index)
		set("extra-index-url", extra...)
	}
	set("index-url", withoutNames(cmp.Or(getenv("UV_DEFAULT_INDEX"), getenv("UV_INDEX_URL")))...)
	set("extra-index-url", withoutNames(getenv("UV_INDEX")+" "+getenv("UV_EXTRA_INDEX_URL"))...)
	for _, section := range []string{"global", "install"} {
		for _, file := range pipFiles {
			for key, value := range manifest.ParseINI(contentOf(file)).Section(section).KeysHash() {
				set(strings.ReplaceAll(key, "_", "-"), value)
			}
		}
	}
	for _, key := range pipSettings {
		set(key, getenv(variableOf(key)))
	}
	return found
}

func contentOf(file string) []byte {
	content, _ := os.ReadFile(file) // absent is as good as empty
	return content
}

// withoutNames reads uv's list of indexes, each of which may be written NAME=URL.
func withoutNames(list string) (urls []string) {
	for word := range strings.FieldsSeq(list) {
		if name, url, ok := strings.Cut(word, "="); ok && !strings.Contains(name, "/") {
			word = url
		}
		urls = append(urls, word)
	}
	return urls
}

func uvIndexes(text []byte) (index string, extra []string) {
	var config struct {
		URL   string   `toml:"index-url"`
		Extra []string `toml:"extra-index-url"`
		Index []struct {
			URL               string
			Default, Explicit bool
		}
	}
	_ = toml.Unmarshal(text, &config) // if it is broken, uv does not work either
	for _, i := range config.Index {
		if i.Default {
			config.URL = i.URL
		} else if !i.Explicit {
			config.Extra = append(config.Extra, i.URL)
		}
	}
	return config.URL, config.Extra
}

// carrySources gives boxes the settings without their credentials, and opens what they name.
func carrySources(m *ecosystem.Machine, settings map[string]string) {
	for key, value := range settings {
		m.Carry(variableOf(key), ecosystem.WithoutPasswords(value))
	}
	m.Carry("UV_DEFAULT_INDEX", m.Env["PIP_INDEX_URL"])
	m.Carry("UV_INDEX", m.Env["PIP_EXTRA_INDEX_URL"])
	m.Paths = append(m.Paths, settings["cert"])
	sources := strings.Fields(cmp.Or(settings["index-url"], publicIndex) + " " + settings["extra-index-url"] + " " + settings["find-links"])
	if slices.ContainsFunc(sources, func(source string) bool { return strings.HasPrefix(source, publicIndex) }) {
		sources = append(sources, publicFiles)
	}
	for _, source := range sources {
		if folder := strings.TrimPrefix(source, "file://"); filepath.IsAbs(folder) {
			m.Paths = append(m.Paths, folder)
		} else {
			m.AddSource(source)
		}
	}
}
