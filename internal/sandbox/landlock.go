package sandbox

import (
	"errors"
	"os/exec"
)

const minLandlockABI = 3

func landlockWarning(int) string { return "" }

func (b *Box) landlockCommand(supervisorConfig) (*exec.Cmd, error) { return nil, errors.ErrUnsupported }
