package textcall

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"example.com/mm/agentloop/internal/jsonargs"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
)

const gemmaOpen = "<|tool_call>"

var (
	qwenStart   = lazy.Regexp(`^(?:<tool_call>\s*)?<function=["']?([^<>"'\n]*)["']?>`)
	hermesStart = lazy.Regexp(`^<tool_call>\s*`)
	gemmaStart  = lazy.Regexp(`^<\|tool_call>\s*(?:call:)?\s*([\w.:-]*)\s*`)
	lineStart   = lazy.Regexp(`^(TOOL:?[ \t]*)\{`)
	lineReason  = lazy.Regexp(`^[ \t]*-[ \t]*(\{.*)`)
	bareStart   = lazy.Regexp(`^\{\s*"name"\s*:\s*"([\w.-]+)"\s*,\s*"(?:arguments|args|parameters|input)"`)
	nameField   = lazy.Regexp(`["']name["']\s*:\s*["']([\w.-]+)`)
)

// one reads a call in any of the formats from the start of text.
func one(text string, schemas Schemas) (call Call, rest string, ok bool) {
	if m := qwenStart().FindStringSubmatch(text); m != nil {
		call.Name = strings.TrimSpace(m[1])
		schema, _ := schemas(call.Name)
		call.Args, rest, call.Err = parameters(text[len(m[0]):], schema)
	} else if m := hermesStart().FindString(text); m != "" {
		call, rest = jsonCall(text[len(m):], "</tool_call>")
	} else if m := gemmaStart().FindStringSubmatch(text); m != nil {
		call.Name = m[1]
		call.Args, rest, call.Err = jsonargs.Cut(text[len(m[0]):])
	} else if m := lineStart().FindStringSubmatch(text); m != nil {
		call, rest = toolLine(text[len(m[1]):])
	} else if m := bareStart().FindStringSubmatch(text); m != nil && schemas.has(m[1]) {
		call, rest = jsonCall(text, "</tool_call>")
	} else {
		return Call{}, text, false
	}
	return call, rest, true
}

// envelope is a call as a JSON object, under each of the names that models use.
type envelope struct {
	Name, Tool, Reason                 string
	Arguments, Args, Parameters, Input json.RawMessage
	Function                           *envelope
}

func (e envelope) call() (call Call, hasArgs bool) {
	if e.Function != nil {
		return e.Function.call()
	}
	args := cmp.Or(string(e.Arguments), string(e.Args), string(e.Parameters), string(e.Input))
	call = Call{Name: cmp.Or(e.Name, e.Tool), Reason: e.Reason}
	call.Args, call.Err = jsonargs.Repair(args)
	return call, args != ""
}

// jsonCall reads an envelope. A closer after it shows that the model had
// finished, so that a brace which it lacks was forgotten rather than cut off.
func jsonCall(text, closer string) (Call, string) {
	object, rest, err := jsonargs.Cut(text)
	if body, after, closed := strings.Cut(text, closer); err != nil && closed {
		if fixed, extra, again := jsonargs.Cut(body + "}"); again == nil && extra == "" {
			object, rest, err = fixed, closer+after, nil
		}
	}
	var e envelope
	if err == nil && json.Unmarshal(object, &e) != nil {
		err = jsonargs.ErrNotObject
	}
	if err != nil {
		call := Call{Err: err}
		if m := nameField().FindStringSubmatch(text); m != nil {
			call.Name = m[1]
		}
		return call, ""
	}
	call, hasArgs := e.call()
	if !hasArgs {
		call.Args = beside(object)
	}
	return call, strings.TrimLeft(rest, "}")
}

// beside returns the arguments of an envelope that has them next to the tool's name.
func beside(object json.RawMessage) json.RawMessage {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(object, &fields) // It has been read as an object before.
	for _, key := range []string{"name", "tool", "type", "function", "reason", "Reason"} {
		delete(fields, key)
	}
	args, _ := json.Marshal(fields) // Its values are valid JSON.
	return phrase.MapStrings(args, nil)
}

func toolLine(text string) (Call, string) {
	call, rest := jsonCall(text, `-{"Reason"`)
	if m := lineReason().FindStringSubmatch(rest); m != nil {
		// A reason that cannot be read is no cause to refuse the call.
		var e envelope
		if object, _, err := jsonargs.Cut(m[1]); err == nil && json.Unmarshal(object, &e) == nil {
			call.Reason = e.Reason
		}
		rest = rest[len(m[0]):]
	}
	return call, rest
}

// bareJSON reads a text that is nothing but envelopes, or a list of them. An
// answer may be JSON too, so each must name a tool and have arguments.
func bareJSON(text string, schemas Schemas) []Call {
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		text = text[1 : len(text)-1]
	}
	var calls []Call
	for text != "" {
		object, rest, err := jsonargs.Cut(text)
		var e envelope
		if err != nil || json.Unmarshal(object, &e) != nil {
			return nil
		}
		call, hasArgs := e.call()
		if _, known := schemas(call.Name); !known || !hasArgs {
			return nil
		}
		calls = append(calls, call)
		text = strings.TrimLeft(rest, ", \t\r\n")
	}
	return calls
}

var (
	parameterStart = lazy.Regexp(`^\s*<parameter=["']?([^<>"'\n]+)["']?>(?:\r?\n)?`)
	// A closing tag ends a value only before another tag of the format, so a value may mention it.
	parameterEnd = lazy.Regexp(`(?:\r?\n)?</parameter>(\s*(?:<parameter=|</function>|</tool_call>|$))`)
	unclosedEnd  = lazy.Regexp(`(?:\r?\n)?(<parameter=|</function>)`)
	functionEnd  = lazy.Regexp(`^\s*(?:</function>|</tool_call>)`)
	nextLineTag  = lazy.Regexp(`\r?\n(<parameter=\w+>|</function>\s*</tool_call>)`)

	errParameters = errors.New("its arguments are not written as <parameter=NAME>value</parameter>")
)

// parameters reads the body of a call in Qwen's XML.
func parameters(text string, schema json.RawMessage) (args json.RawMessage, rest string, err error) {
	if object, rest, err := jsonargs.Cut(text); err == nil {
		return object, rest, nil // Llama writes JSON inside the same tag.
	}
	var fields []string
	for {
		if end := functionEnd().FindString(text); end != "" {
			return json.RawMessage("{" + strings.Join(fields, ",") + "}"), text[len(end):], nil
		}
		m := parameterStart().FindStringSubmatch(text)
		if m == nil && strings.Contains(text, "</function>") {
			return nil, "", errParameters
		} else if m == nil {
			return nil, "", jsonargs.ErrCutOff
		}
		text = text[len(m[0]):]
		end := parameterEnd().FindStringSubmatchIndex(text)
		if end == nil {
			end = unclosedEnd().FindStringSubmatchIndex(text)
		} else if early := nextLineTag().FindStringSubmatchIndex(text[:end[0]]); early != nil {
			end = early
		}
		if end == nil {
			return nil, "", jsonargs.ErrCutOff
		}
		key := strings.TrimSpace(m[1])
		fields = append(fields, phrase.Quote(key)+":"+typed(text[:end[0]], key, schema))
		text = text[end[2]:]
	}
}

// typed turns an XML value into JSON. Only the schema can tell a number from a file that holds one.
func typed(value, key string, schema json.RawMessage) string {
	var object struct {
		Properties map[string]struct{ Type json.RawMessage }
	}
	_ = json.Unmarshal(schema, &object) // With no schema to go by, values stay text.
	kind := string(object.Properties[key].Type)
	if kind == "" || strings.Contains(kind, `"string"`) {
		return phrase.Quote(value)
	}
	// Wrapped in an object, a value of any type gets the same repairs as arguments do.
	var wrapper struct{ V json.RawMessage }
	if fixed, err := jsonargs.Repair(`{"v":` + value + `}`); err == nil && json.Unmarshal(fixed, &wrapper) == nil && wrapper.V != nil {
		return string(wrapper.V)
	}
	return phrase.Quote(value)
}

// Line writes a call as a TOOL line.
func Line(name string, args json.RawMessage, reason string) string {
	line := fmt.Sprintf(`TOOL {"name":%s,"args":%s}`, phrase.Quote(name), args)
	if reason != "" {
		line += `-{"Reason":` + phrase.Quote(reason) + "}"
	}
	return line
}

// Instructions tell a model how to write a TOOL line. The list of tools follows them.
const Instructions = `To use a tool, end your reply with one line of this form, outside any code block:
TOOL {"name":"TOOL_NAME","args":{"ARGUMENT":"VALUE"}}-{"Reason":"why, in a few words"}
Then stop: the result comes in the next message. A reply with no TOOL line is your final answer.
The tools, each with the JSON Schema of its args:`
