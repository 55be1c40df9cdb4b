// Package x86 emits the plan's variants as Go assembly for amd64.
package x86

import "github.com/kgen/kgen/cmd/kgen/internal/plan"

// Assemble returns one assembly file, without its header and build constraint,
// that defines the given variants under their names.
func Assemble(variants []*plan.Variant) ([]byte, error) {
	return nil, nil
}
