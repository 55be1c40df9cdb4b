package abi

import "cmp"

// Compare is negative if a call prefers a to b, of two variants that fit its width, which is 0 if that does not matter.
// It prefers assembly to Go, then a fixed width, then a higher priority, then a vector that the width fills by more
// than half. Of equals it takes the one for the widest target. A Go kernel with a positive priority outranks [NEON]'s of a lower one.
func Compare(a, b *Variant, width int) int {
	switch {
	case a.Target == b.Target:
	case a.Target == Go:
		return goAgainst(a, b)
	case b.Target == Go:
		return -goAgainst(b, a)
	}
	return cmp.Or(cmp.Compare(b.Dim, a.Dim), cmp.Compare(b.Priority, a.Priority), cmp.Compare(idleBytes(a, width), idleBytes(b, width)))
}

// goAgainst compares a kernel in Go with assembly. On x86-64 programs rely on such a kernel being only
// the fallback for a CPU without AVX2. On arm64 they rely on it running, if they have given it a priority.
func goAgainst(inGo, assembly *Variant) int {
	if assembly.Target == NEON && inGo.Priority > max(assembly.Priority, 0) {
		return -1
	}
	return 1
}

// idleBytes returns how much of a vector a width leaves idle, if that is half or more. A fixed width is made to fill it.
func idleBytes(v *Variant, width int) int {
	vector := v.Geometry.WithDefaults().VectorBytes
	if width == 0 || v.Dim != 0 || width > vector/2/v.In.Compute().Size() {
		return 0
	}
	return vector - width*v.In.Compute().Size()
}
