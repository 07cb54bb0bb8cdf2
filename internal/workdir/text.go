package workdir

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// Encoding is the way in which a file stores its text. The zero value is UTF-8.
type Encoding struct {
	// Name is empty for plain UTF-8.
	Name  string
	mark  string
	codec encoding.Encoding
}

var marked = []Encoding{
	{"UTF-8 with a byte order mark", "\xef\xbb\xbf", nil},
	{"UTF-16", "\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{"UTF-16", "\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

func encodingOf(data []byte) Encoding {
	for _, e := range marked {
		if bytes.HasPrefix(data, []byte(e.mark)) {
			return e
		}
	}
	// UTF-8 with a stray byte stays UTF-8: a Go string carries that byte along.
	if valid := bytes.ToValidUTF8(data, nil); len(valid) < len(data) && utf8.RuneCount(valid) == len(valid) {
		return Encoding{Name: "Latin-1", codec: charmap.ISO8859_1}
	}
	return Encoding{}
}

// Decode returns a file's text, if Encode gives the very same bytes back from it.
func Decode(data []byte) (text string, e Encoding, ok bool) {
	e = encodingOf(data)
	text = string(data[len(e.mark):])
	if e.codec != nil {
		text, _ = e.codec.NewDecoder().String(text)
		if again, err := e.Encode(text); err != nil || !bytes.Equal(again, data) {
			return "", e, false
		}
	}
	return text, e, !strings.Contains(text, "\x00")
}

// Encode returns the bytes that store text.
func (e Encoding) Encode(text string) ([]byte, error) {
	if e.codec != nil {
		var err error
		if text, err = e.codec.NewEncoder().String(text); err != nil {
			return nil, fmt.Errorf("the file is in %s, which lacks a character of the new text; do without that character", e.Name)
		}
	}
	return []byte(e.mark + text), nil
}

// ReadText is Read, then Decode.
func (d *Dir) ReadText(name string) (string, Encoding, error) {
	data, err := d.Read(name)
	if err != nil {
		return "", Encoding{}, err
	}
	text, e, ok := Decode(data)
	if !ok {
		return "", e, fmt.Errorf("%s is a binary file of %d bytes, not text", name, len(data))
	}
	return text, e, nil
}

// WriteText is Encode, then Write.
func (d *Dir) WriteText(name, text string, e Encoding) error {
	data, err := e.Encode(text)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return d.Write(name, data)
}
