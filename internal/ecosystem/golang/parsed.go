package golang

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/golang/claims"
	"example.com/mm/internal/ecosystem/golang/gotest"
)

// Tests implements ecosystem.Parsed.
func (t *Code) Tests() []*ecosystem.Test { return t.Source.Tests }

// Folder implements ecosystem.Parsed.
func (t *Code) Folder(dir string) ecosystem.Folder {
	return ecosystem.Folder{
		HasCode: t.Source.Has(dir), HasTests: t.Source.TestPackage(dir) != "", IsHelper: t.Source.Helper(dir), IsRoot: t.byDir[dir] != nil,
	}
}

// Fixture implements ecosystem.Parsed.
func (t *Code) Fixture(file string, byFolder bool) bool { return t.Source.Fixture(file, byFolder) }

// Compare implements ecosystem.Parsed.
func (t *Code) Compare(result ecosystem.Projects) ecosystem.Comparison {
	return claims.Compare(t.Source, result.(*Code).Source)
}

// Probe implements ecosystem.Parsed.
func (t *Code) Probe(dir, secret string) (file, text, test string) {
	test = gotest.ProbePrefix + secret
	text = fmt.Sprintf("package %s\n\nimport \"testing\"\n\nfunc %s(t *testing.T) { t.Fail() }\n", t.Source.TestPackage(dir), test)
	return path.Join(dir, strings.ToLower(test)+"_test.go"), text, test
}

func sameCode(old, now []byte) bool { return slices.Equal(claims.Tokens(old), claims.Tokens(now)) }
