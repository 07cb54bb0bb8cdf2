package safetext

import (
	"net/url"
	"strings"

	"github.com/joho/godotenv"

	"example.com/mm/internal/text/lazy"
)

var (
	// A name that has a sure word is a secret's. With a likely one, its value must look the part too.
	sureName   = lazy.Regexp(`(?i)PASSW(?:OR)?D|PASSPHRASE|(?:SECRET|TOKEN|CREDENTIALS?|(?:API|ACCESS|PRIVATE|LICENSE)_?KEY)(?:$|[_\d])|(?:^|_)(?:PASS|PW|PAT)$|_PWD$`)
	likelyName = lazy.Regexp(`(?i)(?:^|_)(?:KEY|AUTH)(?:$|[_\d])`)
	// aboutName matches the names of settings that are about a secret, and are not it.
	aboutName = lazy.Regexp(`(?i)_(?:FILE|PATH|DIR|UR[LI]|ENDPOINT|HOST|ID|NAME|USER|TYPE|MODE|METHOD|HEADER|PREFIX|ALGORITHM|LENGTH|LIMIT|TTL|EXPIRY|ENABLED|ENV)$`)

	isPath = lazy.Regexp(`^(?:~|\.{0,2})(?:/[\w.-]{1,24})+$|^[\w./-]+\.(?:json|ya?ml|toml|pem|key|crt|asc|p12|pub|txt)$`)
	// standIn matches what samples and tests have in the place of a secret.
	standIn = lazy.Regexp(`(?i)^[a-z_. -]*(?:your|example|sample|change.?(?:me|it|this)|dummy|fake|test|placeholder|xxx)[a-z_. -]*$|\.\.\.|…`)
	// inCode matches what code has where a value would be: a reference, an expression, or a name.
	inCode = lazy.Regexp(`^[$%<\[{(*+, ]|^[0-9.]{1,7}$|^[A-Za-z_][\w.]*[(\[].*[)\]][,;]?$|^[\w.]+[,;)]+$|^[A-Za-z]+(?:[_.][A-Za-z]+)+$`)

	variablesFile = lazy.Regexp(`(?:^|/)\.env(?:rc|\.[^/]+)?$|\.env$`)
	patternFile   = lazy.Regexp(`(?i)(?:example|sample|template|dist)[^/]*$`)
)

// namesSecret reports whether a variable's name says that its value is a secret.
func namesSecret(name, value string) bool {
	if aboutName().MatchString(name) || isPath().MatchString(value) {
		return false
	}
	return sureName().MatchString(name) || likelyName().MatchString(name) && strings.ContainsAny(value, "0123456789")
}

// chosen reports whether a text in the place of a password could be one.
func (set *ruleSet) chosen(value string) bool {
	return !standIn().MatchString(value) && !inCode().MatchString(value) && !set.isWord(value)
}

// AddVariable makes a variable's value known if its name says that it is a secret, and else the parts that look like one.
func (r *Redactor) AddVariable(name, value string) {
	what, grade := "the value of "+name, Given
	if standIn().MatchString(value) {
		grade = Guessed // it is masked, and a test may still use it
	}
	if namesSecret(name, value) {
		r.learn(value, grade, what)
	}
	line := name + "=" + value
	for _, f := range byShape("", line) {
		r.learn(line[f.start:f.end], grade, what)
	}
	if u, err := url.Parse(value); err == nil {
		password, _ := u.User.Password()
		r.learn(password, grade, what)
	}
}

// HoldsVariables reports whether a file is a .env or its like, and no pattern for one.
func HoldsVariables(path string) bool {
	return variablesFile().MatchString(path) && !patternFile().MatchString(path)
}

// AddVariables is AddVariable for each variable of such a file.
func (r *Redactor) AddVariables(text string) {
	// A line that does not parse, as in a shell's file, must not hide the others. A value may also have several lines.
	parts := strings.FieldsFunc(text, func(c rune) bool { return c == '\n' || c == '\r' || c == '\ufeff' })
	for _, part := range append(parts, text) {
		if strings.Contains(part, allowMark) {
			continue
		}
		variables, _ := godotenv.Unmarshal(part)
		for name, value := range variables {
			if !standIn().MatchString(value) {
				r.AddVariable(name, value)
			}
		}
	}
}
