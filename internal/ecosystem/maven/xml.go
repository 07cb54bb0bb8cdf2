package maven

import (
	"bytes"
	"encoding/xml"
	"io"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/mm/internal/text/lazy"
)

var declaration = lazy.Regexp(`^<\?xml[^>]*\sencoding\s*=\s*["']([^"']+)`)

// notInXML matches control characters, and the references that Surefire writes for them. XML forbids both.
var notInXML = lazy.Regexp(`&#(x0*1?[[:xdigit:]]|0*[12]?\d|0*3[01]);|[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]`)

// decoder reads XML as leniently as Maven does. The text is converted first, since encoding/xml
// cannot read a declaration in UTF-16, and stops at a stray byte in UTF-8.
func decoder(text []byte) *xml.Decoder {
	from := unicode.UTF8
	if found := declaration().FindSubmatch(text); found != nil {
		if known, err := htmlindex.Get(string(found[1])); err == nil {
			from = known
		}
	}
	text, _, _ = transform.Bytes(unicode.BOMOverride(from.NewDecoder()), text) // decoders replace what they cannot read
	d := xml.NewDecoder(bytes.NewReader(notInXML().ReplaceAll(bytes.ToValidUTF8(text, nil), []byte(" "))))
	d.Strict, d.Entity = false, xml.HTMLEntity
	d.CharsetReader = func(_ string, converted io.Reader) (io.Reader, error) { return converted, nil }
	return d
}

// decode passes each value through a function on its way.
func decode[T any](text []byte, into *T, value func(string) string) error {
	return xml.NewTokenDecoder(values{decoder(text), value}).Decode(into)
}

type values struct {
	from   *xml.Decoder
	change func(string) string
}

func (v values) Token() (xml.Token, error) {
	token, err := v.from.Token()
	if text, ok := token.(xml.CharData); ok {
		token = xml.CharData(v.change(string(text)))
	}
	return token, err
}
