package setup

import (
	"cmp"
	"context"

	"example.com/mm/agentloop"
	"example.com/mm/internal/config"
)

// Connect reaches a model, spending no token, and fits the job's context window to it.
func Connect(ctx context.Context, settings config.Worker, model config.Model, job *config.Job) (*agentloop.Client, error) {
	if model.Window > 0 {
		job.Context.Window = min(cmp.Or(job.Context.Window, model.Window), model.Window)
	}
	return agentloop.Connect(ctx, Endpoint(settings, model, job.Model))
}

// Endpoint is how the agent reaches a model. The suggested name is used if the
// model has none of its own and the server lists it.
func Endpoint(settings config.Worker, model config.Model, suggested string) agentloop.Endpoint {
	return agentloop.Endpoint{
		BaseURL: model.URL, Model: model.Name, Prefer: suggested, API: model.API, Default: model.DefaultURL,
		Key: func() (string, error) {
			if model.KeyEnv == "" {
				return "", nil
			}
			return settings.Env.Secret(model.KeyEnv)
		},
	}
}
