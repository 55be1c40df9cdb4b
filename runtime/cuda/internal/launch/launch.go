// Package launch runs checked calls on a GPU.
package launch

import (
	"github.com/kgen/kgen/runtime/cuda/internal/driver"
	"github.com/kgen/kgen/runtime/internal/fault"
	"github.com/kgen/kgen/runtime/internal/op"
)

// Launcher runs calls in one context. It is safe for concurrent use.
type Launcher struct{ context *driver.Context }

// New returns a launcher that holds no device memory yet.
func New(context *driver.Context) *Launcher { return &Launcher{context} }

// Run does a checked call, and returns when it has finished.
func (l *Launcher) Run(call *op.Call) error {
	return fault.New(fault.ErrDevice, "no CUDA variant of %v is registered", call.Kind)
}

// Close frees the device memory that the launcher holds.
func (l *Launcher) Close() error { return nil }
