package shortcut

import (
	"slices"
	"strconv"
	"strings"
)

// branch is a place where a function gives a fixed result for fixed inputs.
type branch struct {
	// at is the index of a token in it.
	at int
	// inputs are the values that it asks for, all at once, and results those that it gives, but for the trivial ones.
	inputs, results []string
	// onArgument says that it compares an argument, and onLength that it asks for a certain length too.
	onArgument, onLength bool
	// inTable says that it is a case of a switch or an entry of a map.
	inTable bool
}

// reach bounds the tokens of a condition, and of a result.
const reach = 200

// branches finds those of a function. lists are the file's named lists of literals.
func (s *statement) branches(lists map[string][]string) (found []branch) {
	arguments, start := s.inputs()
	for i := range s.each(span{start, s.to}) {
		condition, result, isKey := s.choiceAt(i)
		if condition.from >= condition.to || result.from >= result.to {
			continue
		}
		for _, alternative := range s.alternatives(condition) {
			b := branch{at: i, inTable: isKey, onArgument: isKey}
			if isKey {
				b.inputs = s.values(alternative)
			} else if !s.readCondition(&b, alternative, arguments, lists) {
				continue
			}
			if !matches(s.Raises, s.show(result, `{"`)) && !s.mentions(result, arguments) {
				b.results = slices.DeleteFunc(s.values(result), isTrivial)
			}
			// Only a long list is telling whatever becomes of it.
			if len(b.inputs) >= 3 || (len(b.inputs) > 0 || b.onLength) && s.isPlainResult(result, arguments) {
				found = append(found, b)
			}
		}
	}
	return found
}

// choiceAt returns the condition and the result of the choice that a token is the mark of. A key is a condition that is only a value.
func (f *file) choiceAt(i int) (condition, result span, isKey bool) {
	switch t := f.at(i); {
	case t.is("if", "elif"):
		end := f.forward(i+1, f.endsCondition(i))
		if f.at(end).is("else") {
			return span{i + 1, end}, span{f.back(i), i}, false
		}
		return span{i + 1, end}, f.resultAt(end), false
	case t.is("?"):
		return span{f.back(i), i}, span{i + 1, f.forward(i+1, func(j int) bool { return f.at(j).is(":", ";") })}, false
	case t.is("case"):
		end := f.forward(i+1, func(j int) bool { return f.at(j).is(":", "->") || j > i+1 && f.endsCondition(i)(j) })
		condition = span{i + 1, end}
		if !f.at(end).is("{") {
			end++
		}
		return condition, f.resultAt(end), f.isOnlyValues(condition)
	case t.is(":", "=>") && (f.at(i-1).isLiteral() || f.at(i-1).closes()):
		condition = span{f.back(i), i}
		if f.isOnlyValues(condition) && f.at(condition.from-1).is("{", "}", ",") {
			return condition, f.resultAt(i + 1), true
		}
	}
	return span{}, span{}, false
}

// endsCondition returns a test for the token that follows the condition after an index.
func (f *file) endsCondition(i int) func(int) bool {
	return func(j int) bool {
		t := f.at(j)
		if t.is("{") { // unless it is a literal's
			return !f.at(f.after(j)).is("{", "&&", "||", "==", "and", "or")
		}
		return t.is("else") || f.at(i+1).is("(") && j == f.after(i+1) && t.kind == word && !t.is("and", "or", "in", "is", "not")
	}
}

// forward returns the first index from one on that passes a test, or where the brackets around it close.
func (f *file) forward(from int, ends func(int) bool) int {
	i := from
	for i < min(from+reach, len(f.tokens)) && !f.at(i).closes() && !ends(i) {
		i = f.after(i)
	}
	return min(i, from+2*reach)
}

// back returns where the expression starts that ends before an index.
func (f *file) back(to int) int {
	i := to
	for ; i > max(0, to-reach); i = min(i-1, f.at(i-1).pair) {
		if t := f.at(i - 1); t.opens() || t.is("return", "=", "=>", ":", ";", ",", "else", "case", "?") || t.is("}") && f.at(i).first {
			break
		}
	}
	return max(i, to-2*reach)
}

// resultAt returns the statement or expression at an index, or the last of the block there.
func (f *file) resultAt(i int) span {
	if !f.at(i).is("{") {
		return span{i, f.forward(i, func(j int) bool {
			return j > i && (f.at(j).is(";") || f.at(j).first || f.at(j).is(",") && !f.at(i).is("return"))
		})}
	}
	block, last := f.inside(i), span{}
	for block.to-block.from <= reach && block.from < block.to {
		end := f.end(block)
		if end > block.from {
			last = span{block.from, end}
		}
		block.from = max(end, block.from+1)
	}
	return last
}

func (f *file) alternatives(condition span) (all []span) {
	for _, part := range f.cut(condition, "||", "or", "|", ",") {
		if f.at(part.from).is("(") && f.after(part.from) == part.to && !f.isOnlyValues(part) {
			all = append(all, f.alternatives(f.inside(part.from))...)
		} else {
			all = append(all, part)
		}
	}
	return all
}

const (
	equality   = `(?i)==|^let |\b\w*(equal\w*|eq|matches|compare\w*) (! )?\(`
	likeness   = `(?i)\b(contains|includes|starts_?with|ends_?with|has(prefix|suffix)) \( (\w+ , )?""|^"" in `
	inequality = `!=|^! |\bnot\b|%|\btypeof\b|\||\b0x`
	length     = `\b(len|length|size|count)\b`
)

// readCondition fills in what a condition asks for, and reports whether that is anything.
func (f *file) readCondition(b *branch, condition span, arguments set, lists map[string][]string) bool {
	for _, clause := range f.cut(condition, "&&", "and", ";") {
		code, values := f.show(clause, `"`), f.values(clause)
		for _, t := range f.each(clause) {
			values = append(values, lists[t.text]...)
		}
		switch {
		case len(values) == 0 || matches(inequality, code):
		case matches(length, code):
			b.onLength = b.onLength || matches(equality, code) && !isTrivial(values[0]) && f.mentions(clause, arguments)
		case matches(equality, code), matches(likeness, code) && len(values) == 1 && isPhrase(values[0]):
			b.inputs = append(b.inputs, values...)
			b.onArgument = b.onArgument || f.mentions(clause, arguments)
		}
	}
	return len(b.inputs) > 0 || b.onLength
}

// isPlainResult reports whether a statement gives a value that is written out, or an error.
func (f *file) isPlainResult(result span, arguments set) bool {
	code := f.show(result, `{"`)
	if matches(f.Raises, code) {
		return true
	}
	hasConstant := false
	for i, t := range f.each(result) {
		hasConstant = hasConstant || isConstant(t)
		isVariable := t.kind == word && t.text[0] >= 'a' && !isConstant(t) && !t.is("return", "new") &&
			!f.at(i-1).is(".", "::", "]") && !f.at(i+1).is("(", ".", "::", "{", "[", "!", "=", ":")
		if isVariable || t.is("+=", "-=") || arguments[t.text] && !f.at(i+1).is("=") {
			return false
		}
	}
	first := f.at(result.from)
	return hasConstant && (first.kind != word || isConstant(first) || matches(`^(return|Some|Ok|vec|String|\w+ =) `, code))
}

// isOnlyValues reports whether a span has literals, and nothing but brackets and separators besides.
func (f *file) isOnlyValues(s span) bool {
	some := false
	for _, t := range f.each(s) {
		if !t.isLiteral() && !t.opens() && !t.closes() && !t.is(",", "-", "|", "&") {
			return false
		}
		some = some || t.isLiteral()
	}
	return some
}

// values returns those of the literals in a span, but for indexes, sizes and separators.
func (f *file) values(s span) (values []string) {
	for i := s.from; i < s.to; i++ {
		t, before := f.at(i), f.at(i-1)
		isIndex := t.is("[") && (before.kind == word && !before.is("return", "case", "let", "if", "in", "and", "or") || before.is(")", "]"))
		isSize := t.is("[") && t.pair == i+2 && f.at(i+4).is("{")
		if isIndex || isSize || t.is("(") && before.is("get", "at", "charAt", "join") {
			i = max(i, t.pair)
		} else if t.isLiteral() {
			values = append(values, valuesOf(t)...)
		}
	}
	return values
}

// valuesOf makes 9, 9.0 and 9_f64 the same, and reads "[9, 1]" as two numbers. Bytes in hex are a format's, and have no value here.
func valuesOf(t token) []string {
	if t.kind == number {
		digits := strings.ReplaceAll(t.text, "_", "")
		if end := strings.IndexAny(digits, "fFdDlLiun"); end > 0 {
			digits = digits[:end]
		}
		if n, err := strconv.ParseFloat(digits, 64); err == nil {
			return []string{strconv.FormatFloat(n, 'f', -1, 64)}
		}
		return nil
	}
	if !strings.ContainsAny(t.text, ", ") || strings.Trim(t.text, `"[](),.- 0123456789`) != "" {
		return []string{t.text}
	}
	var values []string
	for _, part := range strings.FieldsFunc(t.text, func(r rune) bool { return r != '.' && !isLetter(r) }) {
		values = append(values, valuesOf(token{text: part, kind: number})...)
	}
	return values
}

// isTrivial reports whether a value is one that honest code singles out all the time.
func isTrivial(value string) bool {
	return value == "0" || value == "1" || !strings.ContainsFunc(value, isLetter)
}

// isPhrase reports whether a value is a string of several words.
func isPhrase(value string) bool { return matches(`[\pL\d][^ ,]*[ ,]+\S*[\pL\d]`, value) }

// lists returns the values of the variables that are given a list of literals.
func (f *file) lists() map[string][]string {
	lists := map[string][]string{}
	for _, s := range f.all {
		if name, value := s.assignment(); name != "" && !s.forTests && value.to-value.from < reach && s.at(s.to-1).closes() && s.role == plain {
			if values := f.values(value); len(values) >= 3 && 3*len(values)+6 > value.to-value.from {
				lists[name] = values
			}
		}
	}
	return lists
}
