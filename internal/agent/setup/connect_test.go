package setup

import (
	"testing"

	"example.com/mm/internal/config"
	"example.com/mm/internal/testing/testkit"
)

func TestAnEndpointReadsItsModelsKey(t *testing.T) {
	vars := map[string]string{"HOME": t.TempDir(), "BIG_KEY": "secret-of-model"}
	env, err := config.LoadEnv(func(name string) string { return vars[name] }, "")
	testkit.Must(t, err)
	for keyEnv, want := range map[string]string{"BIG_KEY": "secret-of-model", "": ""} {
		got := Endpoint(config.Worker{Env: env}, config.Model{KeyEnv: keyEnv, API: "responses", DefaultURL: true}, "")
		if key, err := got.Key(); key != want || err != nil || got.API != "responses" || !got.Default {
			t.Errorf("%q gives %+v with the key %q, %v", keyEnv, got, key, err)
		}
	}
}
