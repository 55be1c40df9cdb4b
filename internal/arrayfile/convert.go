package arrayfile

import (
	"fmt"
	"strings"
)

type (
	integer interface {
		int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
	}
	number interface{ integer | float32 | float64 }
)

// Float32s returns numbers or booleans, rounded to the nearest float32.
func (a *Array) Float32s() ([]float32, error) { return convert[float32](a, Float32) }

// Float64s returns numbers or booleans, rounded to the nearest float64.
func (a *Array) Float64s() ([]float64, error) { return convert[float64](a, Float64) }

// Bools returns booleans, or integers that are all 0 or 1.
func (a *Array) Bools() ([]bool, error) {
	if a.Type.Kind == Bool {
		return view[bool](a.data), nil
	}
	if !a.Type.IsInteger() {
		return nil, a.wrongType("booleans")
	}
	if err := a.CheckRange(0, 1); err != nil {
		return nil, err
	}
	bytes, err := convert[uint8](a, Uint8)
	return view[bool](bytes), err
}

// Text returns the string in an array of the kind Bytes or Unicode.
func (a *Array) Text() (string, error) {
	switch a.Type.Kind {
	case Bytes:
		return strings.TrimRight(string(a.data), "\x00"), nil
	case Unicode:
		return strings.TrimRight(string(view[rune](a.data)), "\x00"), nil
	}
	return "", a.wrongType("a string")
}

func (a *Array) wrongType(want string) error {
	return fmt.Errorf("%s: the array is %v, and must hold %s", a.name, a.Header, want)
}

// allocate returns room for a copy whose elements have some size.
func (a *Array) allocate(as string, size int) ([]byte, error) {
	data, err := allocate(a.budget, "a copy as "+as, a.Len(), size)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", a.name, err)
	}
	return data, nil
}

// convert returns the elements as T, which is the Go type of to.
func convert[T number](a *Array, to Type) ([]T, error) {
	if a.Type.isText() {
		return nil, a.wrongType("numbers")
	}
	// Integers have passed a range check, so equal sizes mean equal bits.
	if a.Type == to || a.Type.IsInteger() && to.IsInteger() && a.Type.Size == to.Size {
		return view[T](a.data), nil
	}
	data, err := a.allocate(to.String(), to.Size)
	if err != nil {
		return nil, err
	}
	dst := view[T](data)
	switch a.Type {
	case Float16, Type{Narrow, 1}, Type{Narrow, 2}:
		if dtype, _ := a.Dtype(); to == Float32 {
			return dst, codecOf(dtype).widen(view[float32](data), a.data)
		}
		wide, err := a.Float32s()
		cast[float32](dst, view[byte](wide))
		return dst, err
	case Float32:
		cast[float32](dst, a.data)
	case Float64:
		cast[float64](dst, a.data)
	case Type{Int, 1}:
		cast[int8](dst, a.data)
	case Type{Int, 2}:
		cast[int16](dst, a.data)
	case Type{Int, 4}:
		cast[int32](dst, a.data)
	case Type{Int, 8}:
		cast[int64](dst, a.data)
	case Type{Uint, 1}, Type{Bool, 1}:
		cast[uint8](dst, a.data)
	case Type{Uint, 2}:
		cast[uint16](dst, a.data)
	case Type{Uint, 4}:
		cast[uint32](dst, a.data)
	case Type{Uint, 8}:
		cast[uint64](dst, a.data)
	}
	return dst, nil
}

func cast[From, To number](dst []To, data []byte) {
	for i, v := range view[From](data) {
		dst[i] = To(v)
	}
}
