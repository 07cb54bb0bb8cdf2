package known

import "path"

// parsers are the commands that check the syntax of one file, for languages with no package here.
var parsers = map[string]string{".sh": "bash -O extglob -n", ".rb": "ruby -c", ".php": "php -l", ".lua": "luac -p"}

// ParseCommand returns the command that checks a file's syntax when its name is added, or "".
func ParseCommand(name string) string { return parsers[path.Ext(name)] }
