package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

// views are the other commands that read the queue, and what the dashboard's pages ask for.
func views() []probe {
	all := []probe{command("`mm-submit logs`", 0, "logs", 12)}
	for _, name := range []string{"inbox", "workers", "batch list", "schedule list", "list --state failed"} {
		all = append(all, command("`mm-submit "+name+"`", 0, name, 0))
	}
	for _, route := range strings.Fields(`/ /api/inbox /api/counts /api/activity /api/jobs /api/jobs?state=failed /api/jobs?repo=nowhere
		/api/jobs/ID /api/jobs/ID/log /api/workers /api/batches /api/schedules`) {
		all = append(all, probe{"`GET " + route + "`", 0, func(ctx context.Context, a *archive, id string) error {
			return a.get(ctx, strings.Replace(route, "ID", id, 1))
		}})
	}
	return all
}

func (a *archive) startDashboard(ctx context.Context) error {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	a.dashboard = free.Addr().String()
	free.Close()
	_, err = a.startWorker(ctx, "--http", a.dashboard)
	return err
}

func (a *archive) get(ctx context.Context, route string) error {
	token, err := os.ReadFile(filepath.Join(a.home, "http-token"))
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+a.dashboard+route, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return err
}
