package spec

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

var sectionKeys = []string{"dtypes", "masks", "scores", "messages", "kernels"}

// reader builds a Spec from nodes. It goes on after a fault, to find the rest.
type reader struct {
	spec Spec
	errs Errors

	names, goNames   map[string]claim
	dtypes           choices[*Dtype]
	masks            choices[*Mask]
	scores, messages choices[*Formula]
	layouts          []func()         // read the quantized dtypes, once all those are known that they may name
	combinations     map[string]int64 // by target
	incomplete       bool             // a file was unreadable, so an unknown name may be its
}

func newReader() *reader {
	r := &reader{names: map[string]claim{}, goNames: map[string]claim{}, combinations: map[string]int64{}}
	r.dtypes.add(F32.Name, F32)
	r.dtypes.add(F64.Name, F64)
	return r
}

// choices maps names to values and remembers their order, for messages.
type choices[T any] struct {
	names  []string
	values map[string]T
}

func (c *choices[T]) add(name string, value T) {
	if c.values == nil {
		c.values = map[string]T{}
	}
	if _, ok := c.values[name]; !ok {
		c.names, c.values[name] = append(c.names, name), value
	}
}

// A definer reads the definitions of one section.
type definer struct {
	section string
	define  func(def Definition, value *node)
	names   *[]string // that it has read
}

func (r *reader) definers() []definer {
	return []definer{
		{"dtypes", r.dtype, &r.dtypes.names}, {"masks", r.mask, &r.masks.names},
		{"scores", r.score, &r.scores.names}, {"messages", r.message, &r.messages.names},
	}
}

// read takes all definitions before any entry, so that order does not matter.
// The built-in ones that yield to a user's come last.
func (r *reader) read(sources []source) (*Spec, error) {
	var entries []*node
	var yielding []func()
	for _, src := range sources {
		roots, fatal := parse(src, &r.errs)
		if fatal != nil {
			r.errs.Add(fatal.Pos, "%s", fatal.Message)
			r.incomplete = true
			continue
		}
		for _, root := range roots {
			if root.kind == null {
				continue
			}
			sections, _ := r.fields(root, "a spec", sectionKeys)
			for _, d := range r.definers() {
				for _, p := range r.section(sections[d.section], d.section, mapping).pairs {
					def := Definition{Name: p.key.text, Imported: src.imported, Pos: p.key.pos}
					if !def.Imported || !yields(def.Name) {
						d.define(def, p.value)
						continue
					}
					yielding = append(yielding, func() {
						if !slices.ContainsFunc(*d.names, func(name string) bool { return fold(name) == fold(def.Name) }) {
							d.define(def, p.value)
						}
					})
				}
			}
			if !src.imported {
				entries = append(entries, r.section(sections["kernels"], "kernels", list).items...)
			}
		}
	}
	for _, define := range yielding {
		define()
	}
	for _, read := range r.layouts {
		read()
	}
	for _, entry := range entries {
		r.entry(entry)
	}
	if err := r.errs.Err(); err != nil {
		return nil, err
	}
	return &r.spec, nil
}

// section returns n, or an empty node if it is absent, blank or of another kind.
func (r *reader) section(n *node, what string, want kind) *node {
	if n == nil || n.kind == null || !r.expect(n, what, want) {
		return &node{}
	}
	return n
}

func (r *reader) expect(n *node, what string, want kind) bool {
	if n.kind != want && n.kind != broken {
		r.errs.Add(n.pos, "%s must be %s, found %s", what, want, n.kind)
	}
	return n.kind == want
}

// fields returns the values of a mapping by key. It reports false if n is no
// mapping or lacks a required key.
func (r *reader) fields(n *node, what string, keys []string, required ...string) (map[string]*node, bool) {
	if !r.expect(n, what, mapping) {
		return nil, false
	}
	values := map[string]*node{}
	var misspelt []string
	for _, p := range n.pairs {
		if slices.Contains(keys, p.key.text) {
			values[p.key.text] = p.value
		} else {
			misspelt = append(misspelt, r.unknown(p.key.pos, "key", p.key.text, keys))
		}
	}
	complete := true
	for _, key := range required {
		if values[key] != nil {
			continue
		}
		complete = false
		if !slices.Contains(misspelt, key) {
			r.errs.Add(n.pos, "%s needs the key %q", what, key)
		}
	}
	return values, complete
}

// unknown reports a name that is not among the valid ones. If about half of it is one of them, it suggests and returns that.
func (r *reader) unknown(at Pos, what, name string, valid []string) (nearest string) {
	if r.errs.full() {
		return ""
	}
	typed := strings.ToLower(name[:min(len(name), maxNameLength)])
	var least int
	var advice string
	for _, candidate := range valid {
		folded := strings.ToLower(candidate)
		d := 2 * levenshtein.ComputeDistance(typed, folded)
		if typed != "" && strings.HasPrefix(folded, typed[:1]) {
			d-- // the first letter is seldom the wrong one
		}
		if d <= max(len(typed), len(folded), 2) && (nearest == "" || d < least) {
			nearest, least, advice = candidate, d, fmt.Sprintf("; did you mean %q?", candidate)
		}
	}
	r.errs.Add(at, "unknown %s %q%s (valid: %s)", what, name, advice, strings.Join(valid, ", "))
	return nearest
}

// word returns the value of n if it is one of the valid words.
func (r *reader) word(n *node, what string, valid []string) (string, bool) {
	if !r.expect(n, what, scalar) {
		return "", false
	}
	if !slices.Contains(valid, n.text) {
		r.unknown(n.pos, what, n.text, valid)
		return "", false
	}
	return n.text, true
}

// integer returns the value of n if it is a whole number from low to high.
func (r *reader) integer(n *node, what string, low, high int) (int, bool) {
	if !r.expect(n, what, scalar) {
		return 0, false
	}
	value, err := strconv.Atoi(n.text)
	if err != nil || value < low || value > high {
		r.errs.Add(n.pos, "%s must be a whole number from %d to %d, found %q", what, low, high, n.text)
		return 0, false
	}
	return value, true
}

// nonEmpty returns the items of a list that must have some, or a lone value.
func (r *reader) nonEmpty(n *node, what string) []*node {
	items := n.oneOrMany()
	if len(items) == 0 {
		r.errs.Add(n.pos, "%s must not be an empty list", what)
	}
	return items
}
