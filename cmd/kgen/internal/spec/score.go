package spec

import (
	"cmp"

	"github.com/kgen/kgen/cmd/kgen/internal/formula"
)

// The scores that kgen's own options are made of.
var (
	// Unchanged is the score of plain attention.
	Unchanged = ownScore("unchanged", "Unchanged", "score", "", "")
	// LeakyReLU is GAT's.
	LeakyReLU = ownScore("leaky_relu", "LeakyReLU", "where(score > 0, score, slope * score)", "slope", "")
	// ALiBi has a parameter for the part of an offset that 32 bits cannot hold.
	ALiBi = ownScore("alibi", "ALiBi", "score - slopes[head] * abs(float(row - col) + beyond)", "beyond", "slopes")
)

func ownScore(name, goName, text, param, table string) *Formula {
	f := newScore(Definition{Name: "kgen_" + name, Go: goName}) // which leaves the plain name to specs
	if f.Text = []string{text}; param != "" {
		f.Params = []*formula.Var{f.Scope.Declare(param, formula.Param, formula.Float, 0)}
	}
	if table != "" {
		f.Arrays = []*formula.Var{f.Scope.Declare(table, formula.Table, formula.Float, 0)}
	}
	f.Value, _ = f.Scope.Parse(text, formula.Float)
	f.deriveScore()
	return f
}

const everyLoop = formula.Row | formula.Col | formula.Head | formula.Sample

func newScore(def Definition) *Formula {
	f := &Formula{Definition: def, Scope: formula.NewScope(formula.Kernels)}
	f.Scope.Declare("score", formula.Given, formula.Float, everyLoop)
	for i, name := range []string{"row", "col", "head", "sample"} {
		f.Scope.Declare(name, formula.Given, formula.Int, formula.Row<<i)
	}
	return f
}

var scoreKeys = []string{"go", "params", "tables", "let", "value"}

// score reads one definition. Like a dtype, it is known even if faulty.
func (r *reader) score(def Definition, value *node) {
	f := newScore(def)
	r.spec.Scores = append(r.spec.Scores, f)
	r.scores.add(f.Name, f)
	fields, _ := r.fields(value, "a score", scoreKeys, "value")
	tables := r.variables(f, fields["tables"], "table", typeNames, func(name string, typ int) *formula.Var {
		return f.Scope.Declare(name, formula.Table, formula.Int+formula.Type(typ), 0)
	})
	if r.formula(f, "score", fields); f.Value == nil {
		return
	}
	for i, table := range f.Arrays {
		r.requireRead(table, tables[i].key)
	}
	f.deriveScore()
}

// ScoreGradients has G times the derivatives of a score. Each is 0 where G is: a hole or
// a score of -Inf has no gradient, whatever the derivative is there.
type ScoreGradients struct {
	G       *formula.Var
	OfScore *formula.Node
	// Lookups are those in tables of floats, and Terms has the gradient of each.
	Lookups, Terms []*formula.Node
}

// Additive reports whether the derivative by the old score is 1.
func (g *ScoreGradients) Additive() bool { return g.OfScore.Var == g.G }

// Roots returns all that the backward pass needs: OfScore, the Terms, and then the indices of each lookup.
func (g *ScoreGradients) Roots() []*formula.Node {
	roots := append([]*formula.Node{g.OfScore}, g.Terms...)
	for _, lookup := range g.Lookups {
		roots = append(roots, lookup.Args...)
	}
	return roots
}

func (f *Formula) deriveScore() {
	s, all := f.Scope, &f.Backward
	all.G = &formula.Var{Name: "g", Type: formula.Float, Deps: everyLoop}
	g, zero := s.Read(all.G), s.Float(0)
	derived := s.Gradients(f.Value, g)
	gradient := func(leaf *formula.Node) *formula.Node {
		if derived[leaf] == g {
			return g
		}
		return s.Apply(formula.Where, s.Apply(formula.Ne, g, zero), cmp.Or(derived[leaf], zero), zero)
	}
	all.OfScore = gradient(s.Read(s.Var("score")))
	for _, n := range formula.Order(f.Value) {
		if n.Op == formula.Lookup && derived[n] != nil {
			all.Lookups, all.Terms = append(all.Lookups, n), append(all.Terms, gradient(n))
		}
	}
}

// Positional reports whether a score reads row, col or head.
func (f *Formula) Positional() bool {
	reads := func(name string) bool { return formula.Reads(f.Scope.Var(name), f.Value) }
	return reads("row") || reads("col") || reads("head")
}
