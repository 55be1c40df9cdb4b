package cuda

import (
	"fmt"

	"github.com/kgen/kgen/cmd/kgen/internal/formula"
	"github.com/kgen/kgen/cmd/kgen/internal/plan"
	"github.com/kgen/kgen/cmd/kgen/internal/spec"
)

// A message is what its template sees of one.
type message struct{ *spec.Formula }

// Messages returns those of the file's variants.
func (f *file) Messages() []message {
	return distinct(f, func(v *plan.Variant) message { return message{v.Source} })
}

// In returns a bit for each input in a place.
func (m message) In(place string) string {
	return m.bits(func(i int) bool { return spec.Place(m.Arrays[i]).String() == place })
}

// ByColumns returns a bit for each input whose gradient comes from the walk over the transpose.
func (m message) ByColumns() string { return m.bits(plan.Described(m.Formula).ByColumns) }

func (m message) bits(has func(input int) bool) string {
	var set int
	for i := range m.Arrays {
		if has(i) {
			set |= 1 << i
		}
	}
	return fmt.Sprintf("%#b", set)
}

// ValueLines returns the body of the function that gives the message.
func (m message) ValueLines() []string { return returning(readInput, m.Value) }

// GradientLines returns the body of the function that gives its gradients.
func (m message) GradientLines() []string {
	lines, values := printCUDA(readInput, m.FromEdges.Of...)
	for i, value := range values {
		lines = append(lines, fmt.Sprintf("dst[%d] = %s;", i, value))
	}
	return lines
}

func readInput(v *formula.Var, _ []string) string {
	switch {
	case v.Kind == formula.Given:
		return "g"
	case v.Kind == formula.Input:
		return fmt.Sprintf("in[%d]", v.Index)
	case v.Type == formula.Int:
		return fmt.Sprintf("a.ints[%d]", v.Index)
	}
	return fmt.Sprintf("C(a.floats[%d])", v.Index)
}
