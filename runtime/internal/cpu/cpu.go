// Package cpu runs checked calls on the host.
package cpu

import (
	"errors"

	"github.com/kgen/kgen/runtime/internal/op"
)

// Run runs a checked call.
func Run(*op.Call) error { return errors.ErrUnsupported }
