package arrayfile

import (
	"fmt"
	"math"
	"slices"
)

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
