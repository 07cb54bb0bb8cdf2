package agentloop

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/mm/internal/text/phrase"
	"example.com/mm/tools"
)

// runTool carries out a call. Whatever is wrong with the call goes back to the model as its result.
func (a *Agent) runTool(ctx context.Context, call Call, last step) (Event, error) {
	if err := a.checkTime(); err != nil {
		return Event{}, err
	}
	result := Event{Kind: KindResult, CallID: call.ID, Tool: call.Name}
	tool, known := a.tool(call.Name)
	if call.Redacted { // Run as it is recorded, it would write the mask into a file.
		call.Args = a.written[call.ID]
	}
	switch {
	case call.Redacted && call.Args == nil:
		result.Text = "Not run: the work was interrupted. Make the call again."
	case call.Problem != "":
		result.Text = "Not run: " + call.Problem
	case !known:
		result.Text = fmt.Sprintf("There is no tool %q. The tools are: %s.", call.Name, a.toolNames())
	case last.has(KindQuestion):
		result.Text = "Not run: you made this call before you had the user's answer. Make it again if you still need it."
	}
	if result.Text != "" {
		result.Failed = true
		return result, nil
	}

	start := time.Now()
	limited, cancel := context.WithTimeout(ctx, a.timeLeft())
	defer cancel()
	output, err := tool.Run(limited, call.Args)
	if ctx.Err() != nil {
		return Event{}, context.Cause(ctx) // An interrupted call has no result, so resuming runs it again.
	}
	result.Text, result.Seconds = output, seconds(time.Since(start))
	if question, ok := errors.AsType[*tools.Question](err); ok {
		result.Kind, result.Text = KindQuestion, question.Text
	} else if err != nil {
		result.Text, result.Failed = strings.TrimLeft(output+"\n"+err.Error(), "\n"), true
	}
	return result, nil
}

// tool finds a tool by its name, or by another that models use for it.
func (a *Agent) tool(name string) (tools.Tool, bool) {
	for _, candidate := range []string{name, tools.Canonical(name)} {
		if i := slices.IndexFunc(a.cfg.Tools, func(t tools.Tool) bool { return t.Name == candidate }); i >= 0 {
			return a.cfg.Tools[i], true
		}
	}
	return tools.Tool{}, false
}

func (a *Agent) toolNames() string {
	return strings.Join(phrase.Each(a.cfg.Tools, func(t tools.Tool) string { return t.Name }), ", ")
}

// target returns the file that a call is about, if any, and whether its tool may change it.
func (a *Agent) target(call Call) (path string, writes bool) {
	var args struct {
		Action   string
		Path     string
		File     string
		FilePath string `json:"file_path"`
		Edits    []struct{ Path string }
	}
	_ = json.Unmarshal(call.Args, &args) // Fields of the right type are set even if others are not.
	paths := []string{args.Path, args.File, args.FilePath}
	for _, edit := range args.Edits {
		paths = append(paths, edit.Path)
	}
	tool, _ := a.tool(call.Name)
	path = cmp.Or(paths...)
	asks := tool.Name == "lsp" && !strings.Contains(strings.ToLower(args.Action), "rename")
	return path, path != "" && tool.Writes && !asks
}
