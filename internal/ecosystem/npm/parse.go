package npm

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/evanw/esbuild/pkg/api"
)

// parserName is the name under which this program parses files for a check. That needs no node and no install.
const parserName = "mm-parse-js"

func init() {
	if filepath.Base(os.Args[0]) != parserName {
		return
	}
	code := 0
	for _, name := range os.Args[1:] {
		text, err := os.ReadFile(name)
		complaints := syntaxErrors(name, string(text))
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // the base may lack it
			complaints = []string{err.Error()}
		}
		for _, complaint := range complaints {
			fmt.Println(complaint)
			code = 1
		}
	}
	syscall.Exit(code) // os.Exit would run the hooks of a -race or -cover build
}

var declarations = regexp.MustCompile(`\.d\.([^./]+\.)?[cm]?ts$`)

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
		if declarations.MatchString(name) {
			// There, as in such a block, a constant needs no value.
			text = "declare module 'm' {" + strings.TrimPrefix(text, "\ufeff") + "\n}"
		}
		options.TsconfigRaw = `{"compilerOptions": {"experimentalDecorators": true}}`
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
