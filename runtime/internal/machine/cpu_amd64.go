//go:build !purego && !noasm

package machine

import "golang.org/x/sys/cpu"

// Every CPU that has both of these has F16C too.
var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasFMA
