package config

import (
	"testing"

	"example.com/mm/internal/testing/testkit"
)

func TestAModelKnowsItsProtocolAndWhetherTheUserNamedIt(t *testing.T) {
	for _, c := range []struct {
		process    vars
		file, api  string
		defaultURL bool
	}{
		{process: vars{"OPENAI_API_KEY": "k", "MM_MODEL": "m", "OPENAI_BASEURL": "mistyped"}, defaultURL: true},
		{process: vars{"GEMINI_API_KEY": "k"}, defaultURL: true},
		{process: vars{"OPENAI_API_KEY": "k", "MM_MODEL": "m", "OPENAI_BASE_URL": "L"}},
		{file: "models: {a: {url: A, api: Responses}}", api: "responses"},
	} {
		w, err := loadWorker(t, c.process, c.file)
		testkit.Must(t, err)
		model, err := w.Model("", "", false)
		if err != nil || model.API != c.api || model.DefaultURL != c.defaultURL {
			t.Errorf("%+v gives %+v, %v", c, model, err)
		}
	}
}

func TestTheProfileMiniGetsAGeminiThatIsNotRetired(t *testing.T) {
	w, err := loadWorker(t, vars{"GEMINI_API_KEY": "k"}, "models: {a: {url: A}}")
	testkit.Must(t, err)
	mini, err := Profile("mini")
	testkit.Must(t, err)
	if model, err := w.Model("", mini.Model, false); err != nil || model.Name != "gemini-flash-latest" {
		t.Errorf("got %+v, %v", model, err)
	}
}
