// Package ints has the integer arithmetic that the standard library lacks.
package ints

// CeilDiv returns n/by, rounded up.
func CeilDiv[T int | int64](n, by T) T { return (n + by - 1) / by }

// RoundUp returns the least multiple of a size that is at least n.
func RoundUp[T int | int64](n, size T) T { return CeilDiv(n, size) * size }

// GCD returns the greatest common divisor.
func GCD(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
