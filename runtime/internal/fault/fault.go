// Package fault holds the kinds of error that the runtime returns.
package fault

import (
	"errors"
	"fmt"
)

// The kinds. Package runtime exports and documents them.
var (
	ErrShape  = errors.New("wrong shape or type")
	ErrIndex  = errors.New("wrong index")
	ErrAlias  = errors.New("overlapping operands")
	ErrOption = errors.New("wrong option")
	ErrDevice = errors.New("device failure")
	ErrLimit  = errors.New("past a limit")
)

// New returns an error of a kind, whose text is the message alone.
func New(kind error, format string, args ...any) error {
	return &fault{kind, fmt.Sprintf(format, args...)}
}

type fault struct {
	kind    error
	message string
}

func (f *fault) Error() string { return f.message }
func (f *fault) Unwrap() error { return f.kind }
