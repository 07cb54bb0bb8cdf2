//go:build !linux

package sandbox

import (
	"errors"
	"io"
)

func landlockABI() int                      { return 0 }
func enterLandlock(io.Reader, string) error { return errors.ErrUnsupported }
func confineSignals() error                 { return errors.ErrUnsupported }
