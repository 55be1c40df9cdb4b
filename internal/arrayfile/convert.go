package arrayfile

import (
	"fmt"
	"math"
	"slices"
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

// Int32s returns integers of any type, or an error that names the first that does not fit.
func (a *Array) Int32s() ([]int32, error) { return a.Int32sIn(math.MinInt32, math.MaxInt32) }

// Int32sIn returns integers of any type, or an error that names the first outside low to high.
func (a *Array) Int32sIn(low, high int32) ([]int32, error) {
	if err := a.CheckRange(int64(low), int64(high)); err != nil {
		return nil, err
	}
	return convert[int32](a, Type{Int, 4})
}

// Nodes returns integers from low to below count, and that count. If it is negative, the largest integer gives it.
func (a *Array) Nodes(low int32, count int) ([]int32, int, error) {
	const last = math.MaxInt32 - 1
	if count >= 0 {
		nodes, err := a.Int32sIn(low, int32(min(count-1, last)))
		if err != nil && a.CheckRange(1, int64(count)) == nil {
			err = fmt.Errorf("%w; %s", err, CountedFromOne)
		}
		return nodes, count, err
	}
	nodes, err := a.Int32sIn(low, last)
	if len(nodes) == 0 {
		return nodes, 0, err
	}
	return nodes, int(slices.Max(nodes)) + 1, err
}

// CountedFromOne ends the message about a node that is one too large, where no node is 0.
const CountedFromOne = "the nodes seem to count from 1, and must count from 0"

// Int64s returns integers of any type, or an error that names the first that does not fit.
func (a *Array) Int64s() ([]int64, error) {
	if err := a.CheckRange(math.MinInt64, math.MaxInt64); err != nil {
		return nil, err
	}
	return convert[int64](a, Type{Int, 8})
}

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

var rangeChecks = map[Type]func(a *Array, low, high int64) error{
	{Int, 1}: inRange[int8], {Int, 2}: inRange[int16], {Int, 4}: inRange[int32], {Int, 8}: inRange[int64],
	{Uint, 1}: inRange[uint8], {Uint, 2}: inRange[uint16], {Uint, 4}: inRange[uint32], {Uint, 8}: inRange[uint64],
}

// CheckRange returns an error unless the array holds integers from low to high. It names the first that is outside.
func (a *Array) CheckRange(low, high int64) error {
	if check, ok := rangeChecks[a.Type]; ok {
		return check(a, low, high)
	}
	return a.wrongType("integers")
}

func inRange[T integer](a *Array, low, high int64) error {
	for i, v := range view[T](a.data) {
		// A uint64 of 2^63 or more changes its sign as an int64.
		if wide := int64(v); wide < low || wide > high || (wide < 0) != (v < 0) {
			return fmt.Errorf("%s: the value %d at position %d is outside the range %d to %d", a.name, v, i, low, high)
		}
	}
	return nil
}
