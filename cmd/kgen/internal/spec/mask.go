package spec

import (
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"
)

const (
	maxParams = 8
	maxRanges = 16
)

var (
	maskKeys  = []string{"go", "params", "keep"}
	rangeKeys = []string{"from", "to", "step", "when"}

	// rowVariables are the names that every expression can use.
	rowVariables = []string{"row", "rows", "cols"}
	paramPattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]*$`)
)

// mask reads one definition. Like a dtype, it is known even if faulty.
func (r *reader) mask(key, value *node, imported bool) {
	m := &Mask{Name: key.text, Imported: imported, Pos: key.pos}
	r.spec.Masks = append(r.spec.Masks, m)
	r.masks.add(m.Name, m)
	fields, complete := r.fields(value, "a mask", maskKeys, "keep")
	m.Go = r.declare(claim{"mask", m.Name, imported, m.Pos}, fields["go"])
	if n := fields["params"]; n != nil && n.kind != null {
		params := n.oneOrMany()
		if len(params) > maxParams {
			r.errs.Add(params[maxParams].pos, "a mask has at most %d parameters", maxParams)
			return
		}
		for _, param := range params {
			r.param(m, param)
		}
	}
	if !complete {
		return
	}
	for i, item := range r.nonEmpty(fields["keep"], "keep") {
		if i == maxRanges {
			r.errs.Add(item.pos, "a mask has at most %d ranges", maxRanges)
			return
		}
		keys, _ := r.fields(item, "a range", rangeKeys, "from", "to")
		read := func(key string, want valueType) ast.Expr { return r.expression(keys[key], key, want, m.Params) }
		m.Keep = append(m.Keep, Range{read("from", number), read("to", number), read("step", number), read("when", condition)})
	}
}

// param adds a parameter, whose name the generated Go function will use as it is.
func (r *reader) param(m *Mask, n *node) {
	if !r.expect(n, "a parameter", scalar) {
		return
	}
	switch name := n.text; {
	case !paramPattern.MatchString(name) || len(name) > maxNameLength:
		r.errs.Add(n.pos, "the parameter %q must start with a letter and have at most %d ASCII letters, digits and underscores", name, maxNameLength)
	case token.IsKeyword(name) || types.Universe.Lookup(name) != nil:
		r.errs.Add(n.pos, "the parameter %q clashes with a word that Go defines", name)
	case slices.Contains(rowVariables, name) || name == "offset":
		r.errs.Add(n.pos, "the parameter %q clashes with a name that every mask has (row, rows, cols, offset)", name)
	case slices.Contains(m.Params, name):
		r.errs.Add(n.pos, "duplicate parameter %q", name)
	}
	m.Params = append(m.Params, n.text)
}

// Expression returns the ranges as canonical text, with the parameters as $0,
// $1 and so on: window is "(row-$0)..(row+$1)". It is equal for masks that
// differ only in names, spacing and redundant parentheses.
func (m *Mask) Expression() string {
	ranges := make([]string, len(m.Keep))
	for i, keep := range m.Keep {
		ranges[i] = canonical(keep.From, m.Params) + ".." + canonical(keep.To, m.Params)
		if keep.Step != nil {
			ranges[i] += " step " + canonical(keep.Step, m.Params)
		}
		if keep.When != nil {
			ranges[i] += " when " + canonical(keep.When, m.Params)
		}
	}
	return strings.Join(ranges, "; ")
}
