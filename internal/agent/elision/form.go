package elision

import (
	"strings"

	"example.com/mm/internal/text/lazy"
)

// form is how much a line reads like a placeholder.
type form int

const (
	ordinary form = iota
	// dots is an ellipsis outside a comment, which some languages take as code.
	dots
	// worded is a remark such as "existing code here".
	worded
	// marked is a remark with an ellipsis, such as "// ... other methods".
	marked
)

const (
	// maxLine and maxWords bound a placeholder; anything longer is code or prose.
	maxLine  = 200
	maxWords = 16
	ellipsis = `(?:\.{3,}|…|\. \. \.)`
)

var (
	// commentLine wants a space after the sign, so that #include and --flag are code.
	commentLine = lazy.Regexp(`^(?://|/\*|<!--|(?:#+|--|;+|%+|\*)(?:\s|$))`)
	// comment captures a comment that is a line, or that follows code.
	comment = lazy.Regexp(`(?:^(?:#|--|;|%|'\s|"\s|!\s|(?i:rem)\s|::|"""|''')|(?:^|[\s{(])(?://|/\*|<!--|#\s|--\s)|\{#|\{-|\{\{!|\(\*\s|<%#)(.*)`)
	// aside is a remark with no comment sign. It needs several words, unlike [section] and ...spread.
	aside = lazy.Regexp(`^(?:[\[(<]\s*` + ellipsis + `?\s*\pL+(?: [\pL\d]+)+\s*` + ellipsis + `?\s*[\])>]|` +
		ellipsis + ` [(\[]?[\pL\d][\pL\d ,]*[)\]]?\s*` + ellipsis + `?)$`)
	// bareDots is an ellipsis that is a line, or all of a block.
	bareDots = lazy.Regexp(`^[\[(<]?` + ellipsis + `[\])>]?[,;]?$|\{\s*` + ellipsis + `\s*\}[,;]?$|^(?:async )?(?:def|class) .*: \.\.\.$`)
	leading  = lazy.Regexp(`^[^\pL\d]*?` + ellipsis)
	trailing = lazy.Regexp(ellipsis + `[^\pL\d]*$`)
)

// role is what a word does in a placeholder.
type role int

const (
	foreign role = iota
	filler
	// pointer says which code is meant, and loosePointer does so in many an honest heading too.
	pointer
	loosePointer
	// subject names a piece of code.
	subject
	// state says that it is left out, or stays as it was.
	state
	roles
)

var vocabulary = func() map[string]role {
	all := map[string]role{}
	for r, list := range map[role]string{
		filler: `a an the of and or in to for from as is are was were be it its they this that these those all any your my
			with no not so on do go goes remain remains stay stays keep keeps kept leave left exactly just also still
			above below follow follows continue continues todo insert put add have has been everything else`,
		pointer:      `rest remainder remaining existing previous original earlier prior`,
		loosePointer: `other others more additional old current many similar`,
		subject: `code file script module program source content contents implementation implementations logic body
			function functions func funcs method methods class classes struct type types field fields properties
			import imports includes test tests case cases lines section sections block component components handler handlers
			helper helpers routes config configuration settings rules styles steps jobs entries definitions declarations
			constants variables markup html css template page document dependencies targets commands`,
		state: `unchanged unmodified untouched omitted elided truncated snip snipped brevity same before here etc`,
	} {
		for word := range strings.FieldsSeq(list) {
			all[word] = r
		}
	}
	return all
}()

// idioms are phrases that say "unchanged" in words that alone say nothing.
var idioms = lazy.Regexp(`(?i)\b(?:as[ -]is|as (?:it|they) (?:is|was|are|were)|no(?:thing)? change[sd]?|not (?:shown|changed|modified))\b`)

// formOf judges a line. isName says whether a word is an identifier of the old code.
func formOf(line string, isName func(string) bool) form {
	if len(line) > maxLine {
		return ordinary
	}
	if aside().MatchString(line) {
		return formOfRemark(line, isName)
	}
	if found := comment().FindStringSubmatch(line); found != nil {
		return formOfRemark(found[1], isName)
	}
	if bareDots().MatchString(line) {
		return dots
	}
	return ordinary
}

// formOfRemark weighs the signs of a placeholder against the words that no
// placeholder needs: an honest comment says something of its own.
func formOfRemark(remark string, isName func(string) bool) form {
	all := words(idioms().ReplaceAllString(remark, "unchanged"))
	if len(all) > maxWords {
		return ordinary
	}
	var n [roles]int
	for _, word := range all {
		n[roleOf(word, isName)]++
	}
	opens, closes := leading().MatchString(remark), trailing().MatchString(remark)
	if opens && closes {
		return marked
	}
	signs := min(n[subject], 1) + min(n[state], 1)
	if opens || closes {
		if signs+min(n[pointer]+n[loosePointer], 1) > n[foreign] || opens && n[foreign] == 0 {
			return marked
		}
		return ordinary
	}
	if n[pointer] > 0 || n[loosePointer] > 0 && n[state] > 0 {
		signs++
	}
	if signs >= n[foreign]+2 || n[state] > 0 && n[foreign] == 0 {
		return worded
	}
	return ordinary
}

func roleOf(word string, isName func(string) bool) role {
	lower := strings.ToLower(word)
	if r, ok := vocabulary[lower]; ok {
		return r
	}
	if strings.Trim(word, "0123456789") == "" {
		return filler
	}
	// A plain word such as "input" is English first, even if the code has it too.
	if (word != lower || strings.ContainsAny(word, "_0123456789")) && isName(word) {
		return subject
	}
	return foreign
}
