// Package memory refuses work that would not fit in memory before any of it is allocated.
package memory

import (
	"fmt"
	"math/big"
	"unsafe"

	"github.com/dustin/go-humanize"

	"github.com/kgen/kgen/internal/sysmem"
)

// assumed stands for the memory available where the system does not tell.
const assumed = 2<<30 - 1

// A Budget is the number of bytes that one job may allocate.
//
// Bytes are never given back: garbage takes up room until the collector happens to run.
type Budget struct{ limit, used int64 }

// NewBudget returns a budget of limit bytes, or of the memory available if limit is not positive.
func NewBudget(limit int64) *Budget {
	if limit <= 0 {
		if limit = sysmem.Left(); limit == sysmem.Unknown {
			limit = assumed
		}
	}
	return &Budget{limit: limit}
}

// Left returns the bytes that are not yet reserved.
func (b *Budget) Left() int64 { return b.limit - b.used }

// Reserve takes count × size bytes from the budget, or nothing if they do not fit.
// The product may be past the range of an int. what is a noun for the message, such as "the result".
func (b *Budget) Reserve(what string, count, size int) error {
	if count < 0 || size < 0 {
		return fmt.Errorf("cannot reserve memory for %s: the size %d × %d is negative", what, count, size)
	}
	if left := b.Left(); size > 0 && int64(count) > left/int64(size) {
		need := new(big.Int).Mul(big.NewInt(int64(count)), big.NewInt(int64(size)))
		return fmt.Errorf("not enough memory for %s: it takes %s (%d × %d bytes), and %s of the %s limit is left",
			what, humanize.BigIBytes(need), count, size, humanize.IBytes(uint64(left)), humanize.IBytes(uint64(b.limit)))
	}
	b.used += int64(count) * int64(size)
	return nil
}

// Make reserves and allocates count zeroed elements.
func Make[T any](b *Budget, what string, count int) ([]T, error) {
	if err := b.Reserve(what, count, SizeOf[T]()); err != nil {
		return nil, err
	}
	return make([]T, count), nil
}

// Grow returns s with more capacity, on the way to a length that a header claims and that the
// caller has reserved. backed is how many elements the input is known to be long enough for.
//
// The capacities are …, claim/16, claim/4, claim. A false claim therefore allocates a few times
// what the input really holds, and a true one wastes a third at most, which Grow reserves.
func Grow[T any](b *Budget, what string, s []T, claim, backed int) ([]T, error) {
	const smallest = 1 << 10
	capacity := claim
	for capacity/4 >= max(2*cap(s), backed, smallest) {
		capacity /= 4
	}
	if capacity < claim {
		if err := b.Reserve(what, capacity, SizeOf[T]()); err != nil {
			return nil, err
		}
	}
	return append(make([]T, 0, capacity), s...), nil
}

// Extend reserves a larger capacity for s, whose final length nothing has claimed.
func Extend[T any](b *Budget, what string, s []T, capacity int) ([]T, error) {
	larger, err := Make[T](b, what, capacity)
	return larger[:copy(larger, s)], err
}

// SizeOf returns the bytes of a T.
func SizeOf[T any]() int {
	var element T
	return int(unsafe.Sizeof(element))
}
