package cuda

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kgen/kgen/cmd/kgen/internal/formula"
	"github.com/kgen/kgen/cmd/kgen/internal/plan"
	"github.com/kgen/kgen/cmd/kgen/internal/spec"
)

// A score is what its template sees of one.
type score struct{ *spec.Formula }

// OfSlopes returns the score that the argument slopes is the table of.
func (f *file) OfSlopes() score { return score{spec.ALiBi} }

// Scores returns those that the file's variants use.
func (f *file) Scores() []score {
	return slices.Insert(distinct(f, func(v *plan.Variant) score { return score{v.Score()} }), 0, f.OfSlopes())
}

// ValueLines returns the body of the function that gives the score.
func (s score) ValueLines() []string { return returning(readScore, s.Value) }

// GradientLines returns the body of the function that gives its gradients.
func (s score) GradientLines() []string {
	roots := []*formula.Node{s.Backward.OfScore}
	for i, lookup := range s.Backward.Lookups {
		roots = append(append(roots, s.Backward.Terms[i]), lookup.Args...)
	}
	lines, values := printCUDA(readScore, roots...)
	rest := values[1:]
	for i, lookup := range s.Backward.Lookups {
		lines = append(lines, fmt.Sprintf("terms.add(%d, in.tables[%d], %s);", i, lookup.Var.Index, strings.Join(rest[:1+len(lookup.Args)], ", ")))
		rest = rest[1+len(lookup.Args):]
	}
	return append(lines, "return "+values[0]+";")
}

func readScore(v *formula.Var, indices []string) string {
	switch {
	case v.Kind == formula.Table:
		function := map[formula.Type]string{formula.Int: "int_at", formula.Float: "float_at<V>"}[v.Type]
		return fmt.Sprintf("%s(in.tables[%d], %s)", function, v.Index, strings.Join(indices, ", "))
	case v.Kind == formula.Param && v.Type == formula.Int:
		return fmt.Sprintf("in.ints[%d]", v.Index)
	case v.Kind == formula.Param:
		return fmt.Sprintf("C(in.floats[%d])", v.Index)
	case v.Type == formula.Int:
		return "at." + v.Name
	}
	return v.Name
}
