package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Model is a model that a worker offers.
type Model struct {
	// URL is the base of an OpenAI-compatible API.
	URL string `yaml:"url"`
	// Name is what the server calls the model. It may be empty if the server lists just one.
	Name string `yaml:"model"`
	// KeyEnv is the name of the variable that holds the key, if one is needed.
	KeyEnv string `yaml:"keyEnv"`
	// API is the protocol, one of apis. If it is empty, it is found out from the server.
	API string `yaml:"api"`
	// Window is the context window in tokens, for a server that does not tell it.
	Window int `yaml:"window"`
	// Concurrency bounds the requests at once of all the workers that offer a model of this name; 0 is no limit.
	Concurrency int `yaml:"concurrency"`

	// Offered is the name under which the worker offers it.
	Offered string `yaml:"-"`
	// DefaultURL is set if the user did not name URL.
	DefaultURL bool `yaml:"-"`
}

// apis are the protocols that a model can be set to.
var apis = []string{"chat", "responses"}

// ErrNoModel says how to give a worker its first model.
var ErrNoModel = errors.New("no model is configured; set one, such as: export OPENAI_BASE_URL=http://127.0.0.1:8080/v1 " +
	"(with MM_MODEL if the server has several, and OPENAI_API_KEY if it needs a key)")

// addEnvModels adds the models that variables describe. The file's own win.
func (w *Worker) addEnvModels() error {
	add := func(name string, model Model) {
		if _, taken := w.Models[name]; !taken {
			w.Models[name] = model
		}
	}
	if w.Env.hasSecret("GEMINI_API_KEY") {
		// Google retires each version in time, and moves this name to the next.
		add("gemini", Model{URL: "https://generativelanguage.googleapis.com/v1beta/openai", DefaultURL: true, Name: "gemini-flash-latest", KeyEnv: "GEMINI_API_KEY"})
	}
	name, url := w.Env.Get("MM_MODEL"), w.Env.Get("OPENAI_BASE_URL")
	// A key alone is not enough: many shells export one, and its owner has not asked us to spend it.
	if url != "" || name != "" && w.Env.hasSecret("OPENAI_API_KEY") {
		add(cmp.Or(name, "default"), Model{URL: cmp.Or(url, "https://api.openai.com/v1"), DefaultURL: url == "", Name: name, KeyEnv: "OPENAI_API_KEY"})
		name = cmp.Or(name, "default")
	}
	for offered, model := range w.Models {
		model.Offered, model.API = offered, fold(model.API)
		w.Models[offered] = model
	}
	if _, offered := w.Models[name]; offered {
		w.DefaultModel = cmp.Or(w.DefaultModel, name)
	}
	if _, offered := w.Models[w.DefaultModel]; w.DefaultModel != "" && !offered {
		return fmt.Errorf("defaultModel is %q, which is not under models; the worker offers %q", w.DefaultModel, slices.Sorted(maps.Keys(w.Models)))
	}
	return nil
}

// Model returns the model for a job: the one that it names, or else the
// worker's default, the profile's suggestion, or the only one. With anyListed,
// a name that the worker does not offer is asked of the default model's server.
func (w Worker) Model(name, suggested string, anyListed bool) (Model, error) {
	names := slices.Sorted(maps.Keys(w.Models))
	if len(names) == 0 {
		return Model{}, ErrNoModel
	}
	// Another model than the one asked for must not be used in silence.
	if asked := w.Env.Get("MM_MODEL"); name == "" && w.DefaultModel == "" && asked != "" {
		return Model{}, fmt.Errorf("MM_MODEL is %q, which the worker does not offer; make it %s, or set OPENAI_BASE_URL", asked, oneOf(names))
	}
	fallback := w.DefaultModel
	if _, offered := w.Models[suggested]; fallback == "" && offered {
		fallback = suggested
	}
	if fallback == "" && len(names) == 1 {
		fallback = names[0]
	}
	if model, offered := w.Models[cmp.Or(name, fallback)]; offered {
		return model, nil
	}
	if name == "" {
		return Model{}, fmt.Errorf("the worker has several models and no defaultModel; pass --model with %s", oneOf(names))
	}
	if model, offered := w.Models[fallback]; offered && anyListed {
		model.Name, model.Window = name, 0
		return model, nil
	}
	return Model{}, fmt.Errorf("the worker offers no model %q; it has %s. To reach other workers, pass --pool", name, strings.Join(names, ", "))
}
