package op

import "github.com/kgen/kgen/runtime/internal/sparse"

// Sweeps are a device's fused walks over a pattern, for the gradients of one call of attention or GAT.
// They run in the order in which they are given. Each finds the scores again, and from them
//
//	p = exp(score - maximum)/sum,  ds = p·(g·v - delta),  where delta = g·out.
type Sweeps interface {
	// Measure finds the maximum, the sum and the delta of each query.
	Measure(Measurement)
	Sweep(Sweep)
	// SumTerms sets the gradient of the sinks or of a table to beta times itself, plus the terms that were left for it.
	SumTerms(dst Operand, beta float64)
}

// A Measurement says where the statistics of the queries come from.
type Measurement struct {
	// Stats are the forward call's, which spare a forward sweep if they are known to round as the sweeps to come do. It may be None.
	Stats Operand
	// Out is None if no gradient needs delta. With Recompute, a forward sweep finds it again in the compute type.
	Out       Operand
	Recompute bool
	// Sinks asks for the terms of their gradient. A sink has no value, so that is -Σ p·delta.
	Sinks bool
}

// A Sweep gives each row of a pattern its sums. The scores come from Own[0] and Other[0], and g·v from Own[1] and Other[1].
//
//	Results[0] = Σ ds·Other[0] + Beta·Results[0],  Results[1] = Σ p·Other[1] + Beta·Results[1]
type Sweep struct {
	Pattern             *sparse.Pattern
	ByColumn            bool // Pattern is the transpose of the call's
	Own, Other, Results [2]Operand
	// Bias gets each ds, summed over the heads and repeats that it lacks. Like a result, it is None unless it is wanted.
	Bias   Operand
	Beta   float64
	Tables bool // the sweep leaves the terms of the tables' gradients
}

// LowerGradient gives the steps of attention's or GAT's backward pass to the sweeps that a [Backend] has chosen for it.
func (c *Call) LowerGradient(to Sweeps) {
	m := Measurement{Sinks: c.Has(DSinks)}
	if c.present&c.outputs() != 1<<DV {
		m.Out, m.Recompute = Out, c.Views[Out].Type != c.Compute() // g·v - delta would magnify the rounding of a narrow out
	}
	if !m.Recompute && c.Score == nil { // no row's maximum tells how far a formula has magnified the rounding of a score
		m.Stats = c.given(Stats)
	}
	to.Measure(m)

	queries, keys := [2]Operand{X, G}, [2]Operand{Y, V}
	beta, tables := c.GradientBeta(), c.present>>DInput != 0
	if c.SweepsColumns() { // first, since a device may then have dq for little more
		to.Sweep(Sweep{Pattern: c.Pattern.T(), ByColumn: true, Own: keys, Other: queries, Results: [2]Operand{c.given(DY), c.given(DV)}, Beta: beta, Tables: tables})
		tables = false
	}
	if c.Has(DX) || c.Has(DW) || tables {
		to.Sweep(Sweep{Pattern: c.Pattern, Own: queries, Other: keys, Results: [2]Operand{c.given(DX)}, Bias: c.given(DW), Beta: beta, Tables: tables})
	}

	for role := range c.TableGradients {
		to.SumTerms(role, beta)
	}
	if m.Sinks {
		to.SumTerms(DSinks, beta)
	}
}

// SweepsColumns reports whether a call of attention or GAT walks the transpose of its pattern.
func (c *Call) SweepsColumns() bool { return c.Has(DY) || c.Has(DV) }
