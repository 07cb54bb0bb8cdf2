package brief

import (
	"slices"
	"strings"
	"unicode"
)

// commonWords are frequent in English, and rare in other languages.
var commonWords = strings.Fields(`the and of to is are it this that these with for from you we not what why how which where when
	does did be has have if should can all any my our please tell about at by there`)

// englishShare returns the bytes in a text's common English words, and in all of its words.
func englishShare(text string) (common, all int) {
	for word := range strings.FieldsSeq(strings.ToLower(pasted.ReplaceAllString(text, " "))) {
		word = strings.TrimFunc(word, unicode.IsPunct)
		if strings.ContainsAny(word, "./_=`(") {
			continue // it is code
		}
		if all += len(word); slices.Contains(commonWords, word) {
			common += len(word)
		}
	}
	return common, all
}

// InEnglish reports whether a text is plainly in English.
func InEnglish(text string) bool {
	common, all := englishShare(text)
	return 10*common > all
}

// Foreign reports whether the request is plainly in another language than English.
func (in Intent) Foreign() bool {
	common, all := englishShare(in.request)
	return common == 0 && all >= 30 && !in.any(mends, changes, runs, commits, opensQuestion)
}
