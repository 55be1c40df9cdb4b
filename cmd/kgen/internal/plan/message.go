package plan

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/kgen/kgen/cmd/kgen/internal/formula"
	"github.com/kgen/kgen/cmd/kgen/internal/spec"
	"github.com/kgen/kgen/runtime/abi"
)

// Described returns the places of a message's inputs, as the runtime knows them.
func Described(m *spec.Formula) *abi.Formula {
	f := &abi.Formula{}
	for _, input := range m.Arrays {
		f.Arrays = append(f.Arrays, abi.Array{Name: input.Name, Place: spec.Place(input)})
	}
	return f
}

// messageKernels returns the kernels that an entry names for a message, forward and backward.
func messageKernels(entry *spec.Entry, m *spec.Formula) (keys []abi.Key) {
	gradient := func(key abi.Key) {
		for i := range m.Arrays {
			if key.Form &^= abi.Transposed; Described(m).ByColumns(i) {
				key.Form |= abi.Transposed
			}
			keys = append(keys, key)
		}
	}
	if entry.Op == spec.SDDMM {
		keys = []abi.Key{{Op: abi.OpApplyEdges}, {Op: abi.OpApplyEdges, Combine: abi.Mul}}
		gradient(abi.Key{Op: abi.OpApplyEdgesGrad})
	}
	for _, reduce := range entry.Reduces {
		if reduce == abi.Sum || reduce == abi.Mean {
			keys = append(keys, abi.Key{Op: abi.OpPropagate})
			gradient(abi.Key{Op: abi.OpPropagateGrad})
		} else {
			keys = append(keys, abi.Key{Op: abi.OpPropagate, Reduce: abi.Max})
			gradient(abi.Key{Op: abi.OpPropagateGrad, Form: abi.Select})
		}
	}
	return keys
}

// HasMessage reports whether v is a kernel of a message.
func (v *Variant) HasMessage() bool { return v.Args() == reflect.TypeFor[abi.Propagate]() }

// hasMessages reports whether an entry is for the kernels of messages, in place of its op's own.
func hasMessages(entry *spec.Entry) bool { return entry.Op != spec.Attention && entry.Formulas != nil }

func (r request) messages() {
	for _, m := range r.entry.Formulas {
		for _, key := range messageKernels(r.entry, m) {
			r.place(Variant{Key: key, Source: m, In: r.in, Out: r.compute, Dim: r.dim, asked: r.entry.Tune})
			r.place(Variant{Key: key, Source: m, In: r.in, Out: r.compute, Incidental: true})
		}
	}
}

// cudaMessages adds one kernel for each pass. The reduction and the form of the result are arguments.
func (p *planner) cudaMessages(entry *spec.Entry) {
	for _, dtype := range entry.Dtypes {
		p.add(Variant{Key: abi.Key{Op: abi.OpConvert, Target: abi.CUDA}, In: dtype, Out: dtype, Pos: entry.Pos, Incidental: true})
		for _, m := range entry.Formulas {
			for _, key := range messageKernels(entry, m) {
				key = abi.Key{Op: key.Op, Target: abi.CUDA, Form: key.Form & abi.Transposed}
				for _, dim := range append([]int{0}, entry.Dims...) {
					p.add(Variant{Key: key, Source: m, In: dtype, Out: dtype, Dim: dim, Pos: entry.Pos, asked: cudaTune(entry)})
				}
			}
		}
	}
}

// Gradients returns those of v's message, for the place in which its op has G.
func (v *Variant) Gradients() spec.Gradients {
	if v.Op == abi.OpApplyEdgesGrad {
		return v.Source.FromEdges
	}
	return v.Source.FromRows
}

// Results returns what a kernel of a message computes for each Dst, and nil for those that it lacks.
func (v *Variant) Results() []*formula.Node {
	m := v.Source
	if v.Op == abi.OpPropagate || v.Op == abi.OpApplyEdges {
		return []*formula.Node{m.Value}
	}
	results := slices.Clone(v.Gradients().Of)
	for i := range results {
		if Described(m).ByColumns(i) != v.Has(abi.Transposed) {
			results[i] = nil
		}
	}
	return results
}

func (v *Variant) roots() []*formula.Node {
	return slices.DeleteFunc(v.Results(), func(n *formula.Node) bool { return n == nil })
}

// cost returns about how many instructions the roots take, less the parts that are given.
func cost(given []*formula.Node, roots ...*formula.Node) (sum int) {
	free := formula.Order(given...)
	for _, n := range formula.Order(roots...) {
		if !slices.Contains(free, n) {
			sum += cmp.Or(map[formula.Op]int{formula.Exp: expCost, formula.Sigmoid: 16, formula.Log: 20, formula.Tanh: 24}[n.Op], 1)
		}
	}
	return sum
}

const expCost = 12

// Hoisted returns the parts of v's results that it computes once for each row that it gathers, and not at each edge.
// A part must save more than gathering it costs, and there are no more of them than operands that they come from.
func (v *Variant) Hoisted() []*formula.Node {
	own, gathered := formula.Row, formula.Col
	if v.Has(abi.Transposed) {
		own, gathered = gathered, own
	}
	parts := slices.DeleteFunc(formula.Invariants(own, v.roots()...), func(n *formula.Node) bool {
		return n.Type != formula.Float || cost(formula.Invariants(gathered, n), n) <= expCost
	})
	slices.SortStableFunc(parts, func(a, b *formula.Node) int { return cost(nil, b) - cost(nil, a) })
	operands := slices.DeleteFunc(formula.Order(parts...), func(n *formula.Node) bool { return n.Var == nil || n.Deps&gathered == 0 })
	return parts[:min(len(parts), len(operands))]
}

// messageTile returns the most vectors of a strip. The more work a vector is, the less it matters how
// many share the cost of finding an edge's rows, and each size of strip is a copy of the formula.
func (v *Variant) messageTile() int {
	cost := cost(v.Hoisted(), v.roots()...)
	switch rare := v.Reduce == abi.Max || v.Has(abi.Select); {
	case cost > 64 || rare && cost > 16:
		return 1
	case cost > 16 || rare || v.Key.In != abi.F32:
		return 2
	}
	return min(8, 256/v.Geometry.WithDefaults().VectorBytes) // the formula is so short that walking the edges is most of the work
}

func messageFormula(v *Variant) string {
	message := strings.Join(v.Source.Text, "; ")
	switch {
	case v.Op == abi.OpPropagate:
		return fmt.Sprintf("Dst[r] = Alpha·%v(%s) + Beta·Dst[r]", v.Reduce, message)
	case v.Op == abi.OpApplyEdges && v.Combine == abi.Dot:
		return fmt.Sprintf("Dst[e] += Alpha·Σ(%s)", message)
	case v.Op == abi.OpApplyEdges:
		return fmt.Sprintf("Dst[e] = Alpha·(%s) + Beta·Dst[e]", message)
	}
	var inputs []string
	for i, result := range v.Results() {
		if result != nil {
			inputs = append(inputs, v.Source.Arrays[i].Name)
		}
	}
	return fmt.Sprintf("the gradient of %s for %s%s", message, strings.Join(inputs, ", "), v.winners())
}
