package runtime

import "github.com/kgen/kgen/runtime/internal/fault"

// Every error of this package wraps one of these. Test for them with [errors.Is].
var (
	// ErrShape reports an operand that is missing, or whose shape or type does not fit.
	ErrShape = fault.ErrShape
	// ErrIndex reports an index that is out of range or out of order, or that a mask cannot compute.
	ErrIndex = fault.ErrIndex
	// ErrAlias reports an output that overlaps another operand, or itself.
	ErrAlias = fault.ErrAlias
	// ErrOption reports an option that has a wrong value or does not apply.
	ErrOption = fault.ErrOption
	// ErrDevice reports operands on different devices, or a device that failed.
	ErrDevice = fault.ErrDevice
	// ErrLimit reports a size past a limit: 2^31-1 rows or columns, 8 axes, or the machine's memory.
	ErrLimit = fault.ErrLimit
)
