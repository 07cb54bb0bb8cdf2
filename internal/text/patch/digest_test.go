package patch

import (
	"strings"
	"testing"
)

func TestDigestTellsChangesApartAndNotTheirPlaces(t *testing.T) {
	const text = "diff --git a/a b/a\nindex 111..222 100644\n--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@\n near\n-old\n+new\n" +
		"diff --git a/b b/b\nGIT binary patch\nliteral 3\nKcmZQz\n"
	for was, c := range map[string]struct {
		now  string
		same bool
	}{
		"111": {"333", true}, "-1,2 +1,2": {"-7,2 +7,2", true}, " near": {" far", true},
		"+new": {"+newer", false}, "-old": {"-older", false}, "/a": {"/c", false}, "KcmZQz": {"KcmZQa", false},
	} {
		if same := Digest(text) == Digest(strings.ReplaceAll(text, was, c.now)); same != c.same {
			t.Errorf("with %q for %q, same is %v", c.now, was, same)
		}
	}
}
