package spec

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/kgen/kgen/cmd/kgen/internal/formula"
)

const (
	maxVariables  = 16 // inputs, tables and parameters
	maxOperations = 256
)

// Formula is a score or a message.
type Formula struct {
	Definition
	Scope  *formula.Scope
	Params []*formula.Var
	Arrays []*formula.Var // a score's tables, or a message's inputs
	Value  *formula.Node
	// FromRows and FromEdges are a message's gradients, where that of its result is in row, and in edge.
	FromRows, FromEdges Gradients
	// Backward is a score's gradients.
	Backward ScoreGradients
	// Text is the spec's own, for comments: the lets as "z = l + r", and last the value.
	Text []string
}

var typeNames = []string{"int", "float"}

func (r *reader) requireRead(table *formula.Var, name *node) {
	if table.Rank == 0 {
		r.errs.Add(name.pos, "no expression reads the table %s, so its number of axes is unknown", table.Name)
	}
}

// variables reads a mapping from names to their kinds, declares each name, and returns the pairs.
func (r *reader) variables(f *Formula, n *node, what string, kinds []string, declare func(name string, kind int) *formula.Var) []pair {
	pairs := r.section(n, what+"s", mapping).pairs
	for _, p := range pairs {
		if len(f.Params)+len(f.Arrays) == maxVariables {
			r.errs.Add(p.key.pos, "a formula has at most %d inputs, tables and parameters", maxVariables)
		}
		r.variable(f.Scope, p.key, what)
		kind, _ := word(r, p.value, "kind of "+what, kinds)
		if v := declare(p.key.text, (slices.Index(kinds, kind)+len(kinds))%len(kinds)); v.Kind == formula.Param {
			f.Params = append(f.Params, v)
		} else {
			f.Arrays = append(f.Arrays, v)
		}
	}
	return pairs
}

// formula reads the keys that scores and messages share.
func (r *reader) formula(f *Formula, what string, fields map[string]*node) {
	f.Go = r.declare(claim{what, f.Definition}, fields["go"])
	r.variables(f, fields["params"], "parameter", typeNames, func(name string, typ int) *formula.Var {
		return f.Scope.Declare(name, formula.Param, formula.Int+formula.Type(typ), 0)
	})
	before, lets := len(r.errs), r.section(fields["let"], "let", mapping).pairs
	texts := map[string]*node{"": fields["value"]}
	for _, p := range lets {
		if r.variable(f.Scope, p.key, "name"); r.expect(p.value, "a let", scalar) {
			r.report(p.value, f.Scope.Let(p.key.text, p.value.text))
			texts[p.key.text], f.Text = p.value, append(f.Text, p.key.text+" = "+oneLine(p.value.text))
		}
	}
	if len(r.errs) > before || len(texts) <= len(lets) || texts[""] == nil || !r.expect(texts[""], "value", scalar) {
		return
	}
	value, fault := f.Scope.Parse(texts[""].text, formula.Float)
	for i := 0; fault == nil && i < len(lets); i++ { // those that the value does not use
		_, fault = f.Scope.Parse(lets[i].key.text, 0)
	}
	if fault != nil {
		r.report(texts[fault.Let], fault)
		return
	}
	f.Value, f.Text = value, append(f.Text, oneLine(texts[""].text))
	if operations := slices.DeleteFunc(formula.Order(value), func(n *formula.Node) bool { return n.Args == nil }); len(operations) > maxOperations {
		r.errs.Add(texts[""].pos, "the %s has %d operations; the limit is %d", what, len(operations), maxOperations)
	}
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// Expression returns the formula as canonical text, after the kinds of its arrays and parameters:
// filter is "col, edge: (@0*@1)". It is equal for formulas that differ only in names, spacing, parentheses and lets.
func (f *Formula) Expression() string {
	var kinds []string
	for _, v := range slices.Concat(f.Arrays, f.Params) {
		if v.Kind == formula.Input {
			kinds = append(kinds, Place(v).String())
		} else {
			kinds = append(kinds, strings.Repeat("[]", v.Rank)+typeNames[v.Type-formula.Int])
		}
	}
	return fmt.Sprintf("%s: %s", cmp.Or(strings.Join(kinds, ", "), "none"), formula.Canonical(f.Value))
}

// IsMessage reports whether f is a message, and not a score.
func (f *Formula) IsMessage() bool { return f.FromEdges.G != nil }

// Steps returns the operations of f and of its gradients, for abi.Formula.
func (f *Formula) Steps() string {
	if b := &f.Backward; !f.IsMessage() {
		return formula.Steps(f.Value, b.G, append([]*formula.Node{f.Scope.Read(f.Scope.Var("score"))}, b.Lookups...), b.Roots()[:1+len(b.Terms)])
	}
	var inputs []*formula.Node
	for _, input := range f.Arrays {
		inputs = append(inputs, f.Scope.Read(input))
	}
	return formula.Steps(f.Value, f.FromEdges.G, inputs, f.FromEdges.Of)
}

// ID returns a hash of the expression, by which the runtime finds the formula's kernels.
func (f *Formula) ID() uint64 { return hash(f.Expression()) }

func hash(text string) uint64 {
	sum := sha256.Sum256([]byte(text))
	return binary.BigEndian.Uint64(sum[:])
}
