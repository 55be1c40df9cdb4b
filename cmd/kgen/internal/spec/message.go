package spec

import (
	"cmp"
	"slices"

	"github.com/kgen/kgen/cmd/kgen/internal/formula"
	"github.com/kgen/kgen/runtime/abi"
)

// Gradients has G·∂message/∂input for each input.
type Gradients struct {
	G  *formula.Var
	Of []*formula.Node
}

var (
	messageKeys = []string{"go", "inputs", "params", "let", "value"}
	placeNames  = spell([]abi.Place{abi.InRow, abi.InCol, abi.InEdge, abi.Shared})
	placeDeps   = []formula.Deps{abi.InRow: formula.Row, abi.InCol: formula.Col, abi.InEdge: formula.Row | formula.Col, abi.Shared: 0}
)

// Place returns where an input of a message lives.
func Place(input *formula.Var) abi.Place {
	return abi.Place(slices.Index(placeDeps, input.Deps&(formula.Row|formula.Col)))
}

// message reads one definition.
func (r *reader) message(def Definition, value *node) {
	f := &Formula{Definition: def, Scope: formula.NewScope(formula.Kernels)}
	r.spec.Messages = append(r.spec.Messages, f)
	r.messages.add(f.Name, f)
	before := len(r.errs)
	fields, _ := r.fields(value, "a message", messageKeys, "inputs", "value")
	r.variables(f, fields["inputs"], "input", placeNames, func(name string, place int) *formula.Var {
		return f.Scope.Declare(name, formula.Input, formula.Float, placeDeps[place]|formula.Channel)
	})
	atNode := func(v *formula.Var) bool { return Place(v) == abi.InRow || Place(v) == abi.InCol }
	if n := fields["inputs"]; n != nil && len(r.errs) == before && !slices.ContainsFunc(f.Arrays, atNode) {
		r.errs.Add(n.pos, "a message needs an input in row or col, which gives it its heads and its width")
	}
	if r.formula(f, "message", fields); f.Value != nil && len(r.errs) == before {
		f.FromRows, f.FromEdges = f.gradients(formula.Row), f.gradients(formula.Row|formula.Col)
	}
}

func (f *Formula) gradients(deps formula.Deps) Gradients {
	all := Gradients{G: &formula.Var{Name: "g", Type: formula.Float, Deps: deps | formula.Channel}}
	derived := f.Scope.Gradients(f.Value, f.Scope.Read(all.G))
	for _, input := range f.Arrays {
		all.Of = append(all.Of, cmp.Or(derived[f.Scope.Read(input)], f.Scope.Float(0)))
	}
	return all
}
