package op

import (
	"math"
	"math/bits"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/fault"
)

// OptionSet has a bit for each option.
type OptionSet uint32

// The options, in the order of optionNames.
const (
	OptWorkers OptionSet = 1 << iota
	OptVariant
	OptExplain
	OptOnce
	OptOn
	OptAccumulate
	OptKeep
	OptMask
	OptBias
	OptBiasGrad
	OptScale
	OptLog
	OptEdgeAxis
	OptReduce
	OptArg
	OptAlpha
	OptBeta
	OptCombine
	OptALiBi
	OptDropout
	OptStats
	OptSlope
	OptElementwise
	OptScore
	OptScoreGrad
	OptSinks
	OptSinksGrad
)

var optionNames = [...]string{
	"Workers", "Variant", "Explain", "Once", "On", "Accumulate", "Keep", "Mask", "Bias", "BiasGrad", "Scale", "Log",
	"EdgeAxis", "Reduce", "Arg", "Alpha", "Beta", "Combine", "ALiBi", "Dropout", "Stats", "Slope", "Elementwise",
	"Score", "ScoreGrad", "SinkLogits", "SinkLogitsGrad",
}

// String returns the name of the first option in the set.
func (s OptionSet) String() string { return optionNames[bits.TrailingZeros32(uint32(s))] }

func (c *Call) checkOptions() error {
	allowed := OptWorkers | OptVariant | OptExplain | OptOnce | OptOn
	if !c.Projecting {
		allowed |= kinds[c.Kind].options
	}
	if c.Backward {
		allowed |= OptAccumulate
		allowed |= allowed & (OptBias | OptScore | OptSinks) << 1 // the option for a gradient follows that for the operand
	}
	switch stray := c.Given &^ allowed; {
	case stray != 0:
		return fault.New(fault.ErrOption, "the option %v does not apply to this op", stray)
	case c.With(OptWorkers) && c.Workers < 1:
		return fault.New(fault.ErrOption, "Workers is %d, and must be at least 1", c.Workers)
	case c.Reduce > abi.Min:
		return fault.New(fault.ErrOption, "%d is no reduction", c.Reduce)
	case c.Combine > abi.Div:
		return fault.New(fault.ErrOption, "%d is no combination", c.Combine)
	case c.Has(Arg) && c.Reduce < abi.Max:
		return fault.New(fault.ErrOption, "Arg needs a reduction by max or min, not by %v", c.Reduce)
	case !(c.Dropout >= 0 && c.Dropout < 1):
		return fault.New(fault.ErrOption, "Dropout is %v, and must be at least 0 and below 1", c.Dropout)
	case math.IsNaN(c.Scale*0 + c.Slope*0):
		return fault.New(fault.ErrOption, "Scale and Slope must be finite")
	}
	if !c.With(OptScale) {
		c.Scale = 1
	}
	if !c.With(OptAlpha) {
		c.Alpha = 1
	}
	if !c.With(OptSlope) {
		c.Slope = 0.2
	}
	return nil
}
