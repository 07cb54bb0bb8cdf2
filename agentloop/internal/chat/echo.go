package chat

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"example.com/mm/internal/text/phrase"
)

// echo is what a server attached to a reply, and wants back as it was. It is
// stored in jobs' logs, so its fields keep their names.
type echo struct {
	// Details are OpenRouter's reasoning_details.
	Details []json.RawMessage `json:"details,omitempty"`
	// Items are the reasoning items of the Responses API, and Phase is its label for the message.
	Items []reasoningItem `json:"items,omitempty"`
	Phase string          `json:"phase,omitempty"`
}

// reasoningItem has Sealed, or else the ID under which the reply's plain reasoning goes back.
type reasoningItem struct {
	ID     string `json:"id,omitempty"`
	Sealed string `json:"encrypted_content,omitempty"`
}

func readEcho(data json.RawMessage) (e echo) {
	if json.Unmarshal(data, &e) != nil {
		return echo{}
	}
	return e
}

func (e echo) write() json.RawMessage {
	data, err := encode(e)
	if data = bytes.TrimSpace(data); err != nil || string(data) == "{}" {
		return nil
	}
	return data
}

// Screen returns a reply's Echo less the parts whose readable text holds a
// secret: with a mask in it, a part would fail its signature. Signatures and
// encrypted text look like secrets, and are never shown to holdsSecret.
func Screen(data json.RawMessage, holdsSecret func(text string) bool) json.RawMessage {
	e := readEcho(data)
	e.Details = slices.DeleteFunc(e.Details, func(raw json.RawMessage) bool {
		var fields map[string]json.RawMessage
		found := json.Unmarshal(raw, &fields) != nil
		for name, value := range fields {
			opaque := name == "signature" || name == "data" || name == "id"
			phrase.MapStrings(value, func(text string) string {
				found = found || (!opaque || unencrypted(text)) && holdsSecret(text)
				return ""
			})
		}
		return found
	})
	e.Items = slices.DeleteFunc(e.Items, func(item reasoningItem) bool { return unencrypted(item.Sealed) && holdsSecret(item.Sealed) })
	return e.write()
}

// unencrypted tells prose, which some servers put where encrypted text belongs.
func unencrypted(text string) bool { return strings.ContainsAny(text, " \n") }

// details puts reasoning_details together. A block of text is streamed in
// pieces with its signature last, and is only taken back in one piece.
type details []*detail

type detail struct {
	// fields is a map so that those which are not known here are kept.
	fields map[string]json.RawMessage
	// prose names the field that is streamed, if one is, and text is its value so far.
	prose string
	text  strings.Builder
}

func (d *detail) get(name string) string {
	var value text
	_ = json.Unmarshal(d.fields[name], &value) // A missing field is empty.
	return string(value)
}

// add takes the list in a chunk, or in a whole message, which replaces all before it.
func (all *details) add(list json.RawMessage, whole bool) {
	var pieces []map[string]json.RawMessage
	if len(list) == 0 || json.Unmarshal(list, &pieces) != nil {
		return
	}
	if whole {
		*all = nil
	}
	for _, fields := range pieces {
		piece := &detail{fields: fields}
		if kind := piece.get("type"); kind == "reasoning.text" || kind == "reasoning.summary" {
			piece.prose = strings.TrimPrefix(kind, "reasoning.")
		}
		if n := len(*all); n > 0 && !whole && (*all)[n-1].goesOnIn(piece) {
			(*all)[n-1].join(piece)
		} else if fields != nil {
			piece.text.WriteString(piece.get(piece.prose))
			*all = append(*all, piece)
		}
	}
}

func (d *detail) goesOnIn(piece *detail) bool {
	signature := d.get("signature")
	return d.prose != "" && d.prose == piece.prose && bytes.Equal(d.fields["index"], piece.fields["index"]) &&
		(signature == "" || signature == piece.get("signature"))
}

func (d *detail) join(piece *detail) {
	d.text.WriteString(piece.get(d.prose))
	for name, value := range piece.fields {
		if had := cmp.Or(string(d.fields[name]), "null"); had == "null" || had == `""` {
			d.fields[name] = value
		}
	}
}

func (all details) whole() []json.RawMessage {
	var list []json.RawMessage
	for _, d := range all {
		// Both were read from JSON, and so can be written.
		if d.text.Len() > 0 {
			d.fields[d.prose], _ = encode(d.text.String())
		}
		data, _ := encode(d.fields)
		list = append(list, data)
	}
	return list
}
