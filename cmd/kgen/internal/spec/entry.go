package spec

import (
	"slices"
	"strings"

	"github.com/kgen/kgen/runtime/abi"
)

const (
	maxCombinations = 4096
	maxDim          = 4096
	anyDim          = "any"
	warpSize        = 32
)

var (
	entryKeys = []string{"op", "dtype", "out", "reduce", "combine", "dim", "axis", "pattern", "score", "message", "target", "tune"}
	tuneKeys  = []string{"unroll", "prefetch", "tile", "block"}

	// The values of the keys that take fixed words.
	ops      = []Op{Softmax, SparseSoftmax, SpMM, SDDMM, Attention, GAT}
	outs     = []Out{SameOut, F32Out}
	reduces  = []abi.Reduce{abi.Sum, abi.Mean, abi.Max, abi.Min}
	combines = []abi.Combine{abi.Dot, abi.Add, abi.Sub, abi.Mul, abi.Div}
	axes     = []Axis{LastAxis, InnerAxis}
	targets  = []abi.Target{abi.AVX2, abi.AVX512, abi.NEON, abi.CUDA}

	// The storage formats of softmax and of the other ops. The first is the default.
	densePatterns  = []string{"dense", Keep}
	sparsePatterns = []string{"csr", COO, "neighbors", "blocks"}
)

// entry reads one item of kernels, which gives an Entry for each op it lists.
func (r *reader) entry(n *node) {
	fields, _ := r.fields(n, "an entry of kernels", entryKeys, "op", "dtype")
	listed := words(r, fields["op"], "op", ops)
	if len(listed) == 0 {
		listed = []Op{""} // the other keys can be checked without it
	}
	for _, op := range listed {
		// applies reports whether op has a key, and refuses one that is given though it has not.
		applies := func(key string, takers ...Op) bool {
			has := op == "" || slices.Contains(takers, op)
			if n := fields[key]; n != nil && !has {
				r.errs.Add(n.pos, "%s does not apply to %s, only to %s", key, op, strings.Join(spell(takers), " and "))
			}
			return has
		}
		e := Entry{Op: op, Pos: n.pos, Tune: r.tune(fields["tune"])}
		e.Dtypes = defined(r, fields["dtype"], "dtype", r.dtypes)
		e.Dims = r.dims(fields["dim"])
		e.Patterns = r.patterns(fields["pattern"], op)
		if applies("score", Attention) {
			e.Formulas = defined(r, fields["score"], "score", r.scores)
		}
		if applies("message", SpMM, SDDMM) {
			e.Formulas = append(e.Formulas, defined(r, fields["message"], "message", r.messages)...)
		}
		if n := fields["combine"]; n != nil && fields["message"] != nil {
			r.errs.Add(n.pos, "combine does not go with a message, which says itself how the ends of an edge are combined")
		}
		e.Outs = words(r, fields["out"], "out", outs, SameOut)
		if applies("reduce", SpMM) {
			e.Reduces = words(r, fields["reduce"], "reduce", reduces, abi.Sum)
		}
		if applies("combine", SDDMM) {
			e.Combines = words(r, fields["combine"], "combine", combines, abi.Dot)
		}
		if applies("axis", Softmax) {
			e.Axes = words(r, fields["axis"], "axis", axes, axes...)
		}
		e.Targets = words(r, fields["target"], "target", targets, targets...)
		if slices.Contains(e.Outs, F32Out) && slices.Contains(e.Dtypes, F64) {
			r.errs.Add(fields["out"].pos, "out f32 does not apply to the dtype f64, which is computed in f64; give f64 an entry of its own")
		}
		r.checkQuantized(&e, fields)
		r.count(&e)
		r.spec.Entries = append(r.spec.Entries, e)
	}
}

// defined returns the dtypes, scores or messages that n names.
func defined[T comparable](r *reader, n *node, key string, all choices[T]) []T {
	return distinct(r, n, key, func(item *node) (T, bool) {
		value, ok := all.values[item.text]
		if !ok && !r.incomplete {
			r.unknown(item.pos, key, item.text, all.names)
		}
		return value, ok
	})
}

func (r *reader) dims(n *node) []int {
	if n == nil {
		return []int{0}
	}
	return distinct(r, n, "dim", func(item *node) (int, bool) {
		if item.text == anyDim {
			return 0, true
		}
		return r.integer(item, `dim, unless it is "any",`, 1, maxDim)
	})
}

func (r *reader) patterns(n *node, op Op) []Pattern {
	all := slices.Concat(densePatterns, sparsePatterns)
	formats := sparsePatterns
	switch op {
	case Softmax:
		formats = densePatterns
	case "":
		formats = all
	}
	if n == nil {
		return []Pattern{{Name: formats[0]}}
	}
	return distinct(r, n, "pattern", func(item *node) (Pattern, bool) {
		mask, isMask := r.masks.values[item.text]
		switch {
		case isMask || slices.Contains(formats, item.text):
			return Pattern{item.text, mask}, true
		case slices.Contains(all, item.text):
			r.errs.Add(item.pos, "the pattern %s does not apply to %s, which takes %s or a mask", item.text, op, strings.Join(formats, ", "))
		case !r.incomplete && !r.errs.full():
			r.unknown(item.pos, "pattern", item.text, slices.Concat(formats, r.masks.names))
		}
		return Pattern{}, false
	})
}

func (r *reader) tune(n *node) Tune {
	if n == nil {
		return Tune{}
	}
	fields, _ := r.fields(n, "tune", tuneKeys)
	read := func(key string, low, high int) *int {
		if fields[key] == nil {
			return nil
		}
		value, _ := r.integer(fields[key], key, low, high)
		return &value
	}
	tune := Tune{
		Unroll:   read("unroll", 1, 8),
		Prefetch: read("prefetch", 0, 64),
		Tile:     read("tile", 1, 16),
		Block:    read("block", warpSize, 1024),
	}
	if tune.Block != nil && *tune.Block%warpSize != 0 {
		r.errs.Add(fields["block"].pos, "block must be a multiple of %d threads, found %d", warpSize, *tune.Block)
	}
	return tune
}

// count adds an entry's combinations to those of its targets, and blames the entry that passes the limit.
func (r *reader) count(e *Entry) {
	product := int64(len(e.Dtypes)) * int64(len(e.Dims)) * int64(len(e.Patterns))
	for _, values := range []int{len(e.Formulas), len(e.Outs), len(e.Reduces), len(e.Combines), len(e.Axes)} {
		product *= int64(max(1, values))
	}
	for _, target := range e.Targets {
		before := r.combinations[target]
		if r.combinations[target] += product; before <= maxCombinations && before+product > maxCombinations {
			r.errs.Add(e.Pos, "this entry's %d combinations bring the run to %d variants for one target; the limit is %d", product, before+product, maxCombinations)
		}
	}
}
