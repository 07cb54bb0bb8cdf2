package npm

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/evanw/esbuild/pkg/api"

	"example.com/mm/internal/text/lazy"
)

// parserName is the name under which this program parses files for a check. That needs no node and no install.
const parserName = "mm-parse-js"

func init() {
	if filepath.Base(os.Args[0]) != parserName {
		return
	}
	complaints := complaintsFor(os.Args[1:])
	for _, complaint := range complaints {
		fmt.Println(complaint)
	}
	syscall.Exit(min(len(complaints), 1)) // os.Exit would run the hooks of a -race or -cover build
}

func complaintsFor(args []string) (complaints []string) {
	if len(args) > 0 && args[0] == importsFlag {
		for i := 2; i < len(args); i += 2 {
			complaints = append(complaints, importErrors(args[i-1], args[i])...)
		}
		return complaints
	}
	for _, name := range args {
		if text, err := os.ReadFile(name); err == nil {
			complaints = append(complaints, syntaxErrors(name, string(text))...)
		} else if !errors.Is(err, fs.ErrNotExist) { // the base may lack it
			complaints = append(complaints, err.Error())
		}
	}
	return complaints
}

const oldDecorators = `{"compilerOptions": {"experimentalDecorators": true}}`

var declarations = lazy.Regexp(`\.d\.([^./]+\.)?[cm]?ts$`)

// syntaxErrors returns none if a bundler could accept the text, with JSX or with either kind of decorators.
func syntaxErrors(name, text string) (complaints []string) {
	options := api.TransformOptions{Loader: api.LoaderJSX, JSX: api.JSXPreserve, LogLevel: api.LogLevelSilent}
	if path.Ext(name) == ".tsx" {
		options.Loader = api.LoaderTSX
	} else if isTypeScript(name) {
		options.Loader = api.LoaderTS
	}
	found := api.Transform(text, options).Errors
	if len(found) > 0 && isTypeScript(name) {
		if declarations().MatchString(name) {
			// There, as in such a block, a constant needs no value.
			text = "declare module 'm' {" + strings.TrimPrefix(text, "\ufeff") + "\n}"
		}
		options.TsconfigRaw = oldDecorators
		found = api.Transform(text, options).Errors
	}
	for _, e := range found {
		line, column := 1, 1
		if e.Location != nil {
			line, column = e.Location.Line, e.Location.Column+1
		}
		complaints = append(complaints, fmt.Sprintf("%s:%d:%d: %s", name, line, column, e.Text))
	}
	return complaints
}
