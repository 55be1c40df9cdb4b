package plan

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/kgen/kgen/cmd/kgen/internal/spec"
	"github.com/kgen/kgen/runtime/abi"
)

// Variant is one kernel to generate.
type Variant struct {
	abi.Key
	In, Out *spec.Dtype
	Dim     int // 0 is any
	// Source is the score or the message that is compiled into the kernel, if any.
	Source *spec.Formula
	// Mask is the mask whose rule a CUDA kernel holds, if any.
	Mask *spec.Mask
	Tuning
	// Geometry is as the variant registers it: a field that is 0 has its default.
	Geometry abi.Geometry
	// General, if set, is the kernel that does the work. The variant is then a Go function that calls it.
	General *Variant
	// Incidental says that no entry names the variant, and one only needs it.
	Incidental bool
	Pos        spec.Pos // of an entry that brought it
	asked      spec.Tune
}

// Tuning is the shape of a kernel's loops.
type Tuning struct {
	Unroll   int // independent chains of work in the innermost loop
	Prefetch int // edges ahead; 0 is none
	Tile     int // vectors of a row that stay in registers
	Block    int // CUDA threads
}

// By returns the field of the key that tells the operations of v's kind apart, and its value. Most kinds have none.
func (v *Variant) By() (field, value string) {
	switch field = kinds[v.Op].by; field {
	case "Reduce":
		value = v.Reduce.String()
	case "Combine":
		value = v.Combine.String()
	}
	return field, value
}

// Operation returns how the kernel's name starts, such as spmm_max. On a GPU, one kernel of a message has all operations.
func (v *Variant) Operation() string {
	name := strings.ReplaceAll(v.Op.String(), "-", "_")
	if _, by := v.By(); by != "" && (v.Target != abi.CUDA || !v.HasMessage()) {
		return name + "_" + by
	}
	return name
}

// Name returns the kernel's symbol, such as spmm_max_bf16_d64_avx2.
func (v *Variant) Name() string {
	words := []string{v.Operation()}
	if v.Source != nil {
		words = append(words, v.Source.Name)
	}
	if v.Mask != nil {
		words = append(words, "mask", v.Mask.Name)
	}
	words = append(words, strings.Fields(v.Form.String())...)
	words = append(words, v.In.Name)
	if v.Out != v.In {
		words = append(words, "to", v.Out.Name)
	}
	if v.Dim != 0 {
		words = append(words, fmt.Sprint("d", v.Dim))
	}
	return strings.Join(append(words, v.Target.String()), "_")
}

// Args returns the struct in package abi that the kernel takes.
func (v *Variant) Args() reflect.Type { return v.Op.Args() }

// Has reports whether the variant has a form.
func (v *Variant) Has(form abi.Form) bool { return v.Form&form != 0 }

// Formula says in one line what the kernel computes.
func (v *Variant) Formula() string { return kinds[v.Op].formula(v) }
