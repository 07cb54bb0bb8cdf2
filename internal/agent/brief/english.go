package brief

import (
	"slices"
	"strings"
	"unicode"
)

// Words that are frequent in English and rare elsewhere, and the other way round.
var (
	englishWords = strings.Fields(`the and of to is are it this that these with for from you we not what why how which where when
		does did be has have if should can all any my our please tell about at by there`)
	foreignWords = strings.Fields(`ce cette que quoi et les des est une pour und wie ist das der dieses ein nicht el la este esta
		para por como che questo il di het een dit wat jak jest`)
	namesEnglish = pattern(`\b(?:engl|angl|ingl|engel)|英`)
)

// plainWords returns the words of a text that are not code.
func plainWords(text string) (words []string) {
	for word := range strings.FieldsSeq(strings.ToLower(pasted().ReplaceAllString(text, " "))) {
		if word = strings.TrimFunc(word, unicode.IsPunct); !strings.ContainsAny(word, "./_=`(") {
			words = append(words, word)
		}
	}
	return words
}

// InEnglish reports whether a text is plainly in English.
func InEnglish(text string) bool {
	words, common := plainWords(text), 0
	for _, word := range words {
		if slices.Contains(englishWords, word) {
			common++
		}
	}
	return 6*common > len(words)
}

// Foreign reports whether the request is plainly in another language, and does not speak of English.
func (in Intent) Foreign() bool {
	signs := 0
	for _, word := range plainWords(in.request) {
		if slices.Contains(englishWords, word) {
			return false
		} else if slices.Contains(foreignWords, word) {
			signs++
		}
		for _, r := range word {
			if r > unicode.MaxASCII && unicode.IsLetter(r) {
				signs++
			}
		}
	}
	return signs >= 2 && !namesEnglish().MatchString(in.request)
}
