package spec

import (
	"go/types"
	"slices"
	"strings"

	"github.com/kgen/kgen/cmd/kgen/internal/formula"
)

const (
	maxParams = 8
	maxTables = 8
	maxRanges = 16
	maxLoops  = 3
)

var (
	maskKeys  = []string{"go", "params", "tables", "keep"}
	rangeKeys = []string{"from", "to", "step", "when", "each"}
)

// mask reads one definition. Like a dtype, it is known even if faulty.
func (r *reader) mask(def Definition, value *node) {
	m := &Mask{Definition: def, Scope: formula.NewScope(formula.Masks)}
	m.Scope.Declare("row", formula.Given, formula.Int, formula.Row)
	m.Scope.Declare("rows", formula.Given, formula.Int, 0)
	m.Scope.Declare("cols", formula.Given, formula.Int, 0)
	r.spec.Masks = append(r.spec.Masks, m)
	r.masks.add(m.Name, m)
	fields, complete := r.fields(value, "a mask", maskKeys, "keep")
	m.Go = r.declare(claim{"mask", def}, fields["go"])
	before := len(r.errs)
	params, tables := r.maskNames(fields["params"], "parameter", maxParams), r.maskNames(fields["tables"], "table", maxTables)
	if len(params) > maxParams || len(tables) > maxTables {
		return
	}
	for _, n := range params {
		m.Params = append(m.Params, r.argument(m, n, "parameter", formula.Param).Name)
	}
	for _, n := range tables {
		m.Tables = append(m.Tables, r.argument(m, n, "table", formula.Table))
	}
	if !complete {
		return
	}
	for i, item := range r.nonEmpty(fields["keep"], "keep") {
		if i == maxRanges {
			r.errs.Add(item.pos, "a mask has at most %d ranges", maxRanges)
			return
		}
		m.Keep = append(m.Keep, r.keep(m.Scope.Nested(), item))
	}
	if len(r.errs) == before {
		for i, table := range m.Tables {
			r.requireRead(table, tables[i])
		}
	}
}

// maskNames returns the names in a list, which may be absent, and reports one that is too long.
func (r *reader) maskNames(n *node, what string, most int) []*node {
	if n == nil || n.kind == null {
		return nil
	}
	items := n.oneOrMany()
	if len(items) > most {
		r.errs.Add(items[most].pos, "a mask has at most %d %ss", most, what)
		return items
	}
	return slices.DeleteFunc(slices.Clone(items), func(item *node) bool { return !r.expect(item, "a "+what, scalar) })
}

// argument declares a parameter or a table, whose name the generated Go function will use as it is.
func (r *reader) argument(m *Mask, n *node, what string, kind formula.Kind) *formula.Var {
	switch name := n.text; {
	case types.Universe.Lookup(name) != nil:
		r.errs.Add(n.pos, "the %s %q clashes with a word that Go defines", what, name)
	case name == "offset":
		r.errs.Add(n.pos, "the %s %q clashes with a name that every mask has (row, rows, cols, offset)", what, name)
	default:
		r.variable(m.Scope, n, what)
	}
	return m.Scope.Declare(n.text, kind, formula.Int, 0)
}

// keep reads one range. The bounds of a loop may use the variables of those before it.
func (r *reader) keep(scope *formula.Scope, n *node) (keep Range) {
	keys, _ := r.fields(n, "a range", rangeKeys, "from", "to")
	for i, p := range r.section(keys["each"], "each", mapping).pairs {
		var loop Loop
		switch bounds := p.value.items; {
		case i == maxLoops:
			r.errs.Add(p.key.pos, "each has at most %d variables", maxLoops)
		case len(bounds) == 2:
			loop.From, loop.To = r.expression(scope, bounds[0], "a bound", formula.Int), r.expression(scope, bounds[1], "a bound", formula.Int)
		case p.value.kind != broken:
			r.errs.Add(p.value.pos, "%s needs a list of two bounds, its first value and its last", p.key.text)
		}
		r.variable(scope, p.key, "variable")
		loop.Var = scope.Declare(p.key.text, formula.Input, formula.Int, formula.Col)
		keep.Each = append(keep.Each, loop)
	}
	read := func(key string, want formula.Type) *formula.Node { return r.expression(scope, keys[key], key, want) }
	keep.From, keep.To, keep.Step, keep.When = read("from", formula.Int), read("to", formula.Int), read("step", formula.Int), read("when", formula.Bool)
	return keep
}

// Guard returns how many loops stand around the range's condition: as few as give it its variables.
// So a condition that uses none keeps their bounds from being evaluated.
func (r Range) Guard() (loops int) {
	for i, loop := range r.Each {
		if r.When != nil && formula.Reads(loop.Var, r.When) {
			loops = i + 1
		}
	}
	return loops
}

// Stepped reports whether a range of m may leave out columns between its ends.
func (m *Mask) Stepped() bool {
	return slices.ContainsFunc(m.Keep, func(r Range) bool { return r.Step != nil && (r.Step.Op != formula.Const || r.Step.Int != 1) })
}

// ID returns a hash of the expression, by which the runtime finds the kernels that hold the mask.
func (m *Mask) ID() uint64 { return hash(m.Expression()) }

// Expression returns the ranges as canonical text, with the parameters as $0,
// $1 and so on: window is "(row-$0)..(row+$1)". It is equal for masks that
// differ only in names, spacing and redundant parentheses.
func (m *Mask) Expression() string {
	ranges := make([]string, len(m.Keep))
	for i, keep := range m.Keep {
		ranges[i] = formula.Canonical(keep.From) + ".." + formula.Canonical(keep.To)
		if keep.Step != nil {
			ranges[i] += " step " + formula.Canonical(keep.Step)
		}
		if keep.When != nil {
			ranges[i] += " when " + formula.Canonical(keep.When)
		}
		for _, loop := range keep.Each {
			ranges[i] += " each " + formula.Canonical(loop.From) + ".." + formula.Canonical(loop.To)
		}
	}
	return strings.Join(ranges, "; ")
}
