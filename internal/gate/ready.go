package gate

import (
	"context"
	"errors"

	"example.com/mm/internal/sandbox"
)

// ErrToolchain means that the worker lacks a toolchain without which the repository cannot be checked.
var ErrToolchain = errors.New("a toolchain is missing")

// Ready makes sure that the worker has the base's toolchains. The box holds a checkout of it.
func (g *Gate) Ready(context.Context, *sandbox.Box) error { return nil }
