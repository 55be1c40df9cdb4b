package plan

import "github.com/kgen/kgen/runtime/abi"

// prefetchBytes is about what a core can have on its way from memory.
const prefetchBytes = 2 << 10

// chooseTuning fills in what the spec left to the plan.
func (v *Variant) chooseTuning() {
	v.Tuning = Tuning{Unroll: 4, Prefetch: 16, Tile: 8}
	if v.Op == abi.OpSpMM {
		v.Unroll = 2
	}
	switch { // short rows go by so fast that the lead must be more of them
	case v.Combine == abi.Rectify || v.Op == abi.OpReweigh && v.Has(abi.Indexed):
		v.Prefetch = 64
	case v.Op == abi.OpScatter:
		v.Prefetch = 24
	case v.Dim != 0 && !v.Has(abi.Heads):
		v.Prefetch = min(max(v.Prefetch, prefetchBytes/(v.Dim*v.Key.In.Size())), 32)
	}
	switch {
	case v.Op == abi.OpScore || v.Op == abi.OpScoreGrad:
		v.Unroll, v.Tile = 1, 1
	case v.HasMessage():
		// A longer lead, and keeping edge values out of the last cache, each gained under 5% on Zen 3.
		v.Unroll, v.Prefetch, v.Tile = 1, 8, v.messageTile()
	case v.Decodes():
		if v.Unroll = 1; v.Reduce >= abi.Max || v.Out.Narrow() {
			v.Tile = 4 // these take twice the code for each vector
		}
	case v.Form&(abi.Arg|abi.Select) != 0:
		v.Tile = 4 // each vector has a second one beside it
	case v.Dim == 0 && v.In.Bits() == 8:
		v.Tile = 2 // an any-width kernel has a loop for every size up to Tile, and conversions are long
	case v.Dim == 0 && (v.In.Narrow() || v.Out.Narrow()):
		v.Tile = 4
	case v.Op == abi.OpSpMM && v.Reduce == abi.Sum && v.Form == 0:
		v.Tile = 13 // with a weight and the last steps' temporaries, all the registers
	case v.Op == abi.OpSDDMM:
		// A dot product need not hold its strip, so this only unrolls. One more than a power
		// of two makes a width of 16 or 32 vectors a single strip, whose x then stays in registers.
		v.Tile = 17
		if v.Dim != 0 {
			v.Tile = 33
		}
	}
	if tune := cpuTargets[v.Target].tune; tune != nil {
		tune(v)
	}
	for _, knob := range []struct{ chosen, asked *int }{
		{&v.Unroll, v.asked.Unroll}, {&v.Prefetch, v.asked.Prefetch}, {&v.Tile, v.asked.Tile},
	} {
		if knob.asked != nil {
			*knob.chosen = *knob.asked
		}
	}
}
