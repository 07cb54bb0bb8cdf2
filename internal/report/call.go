package report

import (
	"cmp"
	"encoding/json"
	"strings"

	"example.com/mm/agentloop"
)

// CallSubject returns the argument that says most about a call, under any name that models give it. It is not yet safe to print.
func CallSubject(call agentloop.Call) string {
	var args struct {
		Command, Cmd, Action, Symbol, Path, File, URL, Name string
		FilePath                                            string `json:"file_path"`
	}
	_ = json.Unmarshal(call.Args, &args) // arguments of the wrong type are shown as none
	return strings.TrimSpace(args.Action + " " + cmp.Or(args.Command, args.Cmd, args.Symbol, args.Path, args.File, args.FilePath, args.URL, args.Name))
}
