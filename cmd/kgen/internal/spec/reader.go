package spec

import (
	"slices"

	"github.com/kgen/kgen/runtime/abi"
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
	layouts          []func() // read the quantized dtypes, once all those are known that they may name
	combinations     map[abi.Target]int64
	incomplete       bool // a file was unreadable, so an unknown name may be its
}

func newReader() *reader {
	r := &reader{names: map[string]claim{}, goNames: map[string]claim{}, combinations: map[abi.Target]int64{}}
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
// The built-in ones that a user's may replace come last.
func (r *reader) read(sources []source) (*Spec, error) {
	var entries []*node
	var replaceable []func()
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
					if !def.Imported || !isReplaceable(def.Name) {
						d.define(def, p.value)
						continue
					}
					replaceable = append(replaceable, func() {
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
	for _, define := range replaceable {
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
