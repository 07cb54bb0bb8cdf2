package chat

import (
	"io"
	"net/http"
	"runtime"
	"testing"
	"weak"
)

func TestABodyThatWasSentIsNotHeld(t *testing.T) {
	var request http.Request
	var written weak.Pointer[byte]
	if err := setBody(&request, func() ([]byte, error) {
		data := make([]byte, 1<<10)
		written = weak.Make(&data[0])
		return data, nil
	}); err != nil {
		t.Fatal(err)
	}
	sent, err := io.ReadAll(request.Body)
	if runtime.GC(); written.Value() != nil || err != nil || int64(len(sent)) != request.ContentLength {
		t.Errorf("sent %d of %d bytes (%v), and whether they are held: %t", len(sent), request.ContentLength, err, written.Value() != nil)
	}
	runtime.KeepAlive(&request)
}
