//go:build !purego && !noasm

package compare

import "golang.org/x/sys/cpu"

// fmaLoop returns a function that does nothing but FMAs, and how many.
func fmaLoop() (spin func(), fmas int) {
	const turns, chains, lanes = 1 << 14, 12, 8
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return nil, 0
	}
	return func() { spinFMAs(turns) }, turns * chains * lanes
}

func spinFMAs(turns int)
