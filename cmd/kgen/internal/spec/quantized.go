package spec

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/kgen/kgen/internal/quantized"
	"github.com/kgen/kgen/runtime/abi"
)

const (
	quantizedKind       = "quantized dtype"
	blockStep, maxBlock = 16, 256
	tableCodes          = 16
)

var (
	quantizedKeys = []string{"go", "codes", "block", "scale", "offset", "zero", "layout", "packing"}
	blockFields   = []string{"scale", "offset", "codes"} // in their default order
	integerCodes  = []string{"i8", "u8", "u4", "u2"}
	packingNames  = []string{"adjacent", "halves"}
)

// isQuantized reports whether a dtype is meant as a quantized one, even if its codes are missing or misspelt.
func isQuantized(n *node) bool {
	has := func(keys ...string) bool {
		return slices.ContainsFunc(n.pairs, func(p pair) bool { return slices.Contains(keys, p.key.text) })
	}
	return has("codes") || has(quantizedKeys[1:]...) && !has(dtypeKeys[1:]...)
}

func (r *reader) quantizedDtype(d *Dtype, value *node) {
	fields, complete := r.fields(value, "a quantized dtype", quantizedKeys, "codes")
	d.Go = r.declare(claim{quantizedKind, d.Definition}, fields["go"])
	if d.Mantissa, d.Quantized = 7, (&abi.Quantization{Bits: 8}); complete {
		r.layouts = append(r.layouts, func() { r.quantization(d, fields) })
	}
}

func (r *reader) quantization(d *Dtype, fields map[string]*node) {
	q := d.Quantized
	hasCodes := r.codes(q, fields["codes"])
	if n := fields["block"]; n != nil && r.expect(n, "block", scalar) && n.text != "row" {
		if q.Block, _ = strconv.Atoi(n.text); q.Block < blockStep || q.Block > maxBlock || q.Block%blockStep != 0 {
			r.errs.Add(n.pos, "block must be row or a multiple of %d up to %d, found %q", blockStep, maxBlock, n.text)
			q.Block = 0
		}
	}
	q.Scale = r.float(fields["scale"], "scale", 32, map[string]abi.Dtype{"e8m0": abi.E8M0})
	q.Offset = r.float(fields["offset"], "offset", 32, nil)
	if n := fields["zero"]; n != nil {
		q.Zero, _ = r.integer(n, "zero", -math.MaxUint8, math.MaxUint8)
	}
	if n := fields["packing"]; n != nil {
		packing, _ := word(r, n, "packing", packingNames)
		if q.Halves = packing == "halves"; q.Halves && hasCodes && q.Bits != 4 {
			r.errs.Add(n.pos, "packing halves is for codes of 4 bits, and these have %d", q.Bits)
		}
	}
	r.placeFields(q, fields)
	if !hasCodes {
		return
	}
	if l := quantized.Of(q); l.Lowest == l.Highest {
		r.errs.Add(fields["codes"].pos, "all %d codes stand for %v, and so could not tell two values apart", len(l.Levels), l.Lowest)
	}
}

// codes reports whether they are valid.
func (r *reader) codes(q *abi.Quantization, n *node) bool {
	switch {
	case n.kind == list:
		return r.codeTable(q, n)
	case n.kind == scalar && slices.Contains(integerCodes, n.text):
		q.Bits, q.Signed = int(n.text[1]-'0'), n.text[0] == 'i'
		return true
	}
	q.Float = r.float(n, "codes", 8, nil, integerCodes...)
	return q.Float != abi.Dtype{}
}

func (r *reader) codeTable(q *abi.Quantization, n *node) bool {
	if len(n.items) != tableCodes {
		r.errs.Add(n.pos, "a list of codes has the %d numbers that 4 bits stand for, found %d", tableCodes, len(n.items))
		return false
	}
	var table []float32
	for _, item := range n.items {
		if !r.expect(item, "a code's number", scalar) {
			return false
		}
		number, err := strconv.ParseFloat(item.text, 32)
		if err != nil || number*0 != 0 {
			r.errs.Add(item.pos, "a code must stand for a number that is finite in f32, found %q", item.text)
			return false
		}
		table = append(table, float32(number))
	}
	q.Bits, q.Table = 4, table
	return true
}

// float returns the float of so many bits at most that n names, or the zero Dtype. The caller has dealt with the other words.
func (r *reader) float(n *node, key string, bits int, special map[string]abi.Dtype, others ...string) abi.Dtype {
	if n == nil || !r.expect(n, key, scalar) {
		return abi.Dtype{}
	}
	if d, ok := special[n.text]; ok {
		return d
	}
	valid := slices.Clone(others)
	for _, name := range r.dtypes.names {
		if d := r.dtypes.values[name]; d.Quantized == nil && d.Bits() <= bits {
			if valid = append(valid, name); name == n.text {
				return d.ABI()
			}
		}
	}
	for name := range special {
		valid = append(valid, name)
	}
	if d := r.dtypes.values[n.text]; d != nil && d.Quantized == nil {
		r.errs.Add(n.pos, "%s may have %d bits at most, and %s has %d (valid: %s)", key, bits, n.text, d.Bits(), strings.Join(valid, ", "))
	} else if !r.incomplete {
		r.unknown(n.pos, key, n.text, valid)
	}
	return abi.Dtype{}
}

// placeFields finds the position of each field from their order.
func (r *reader) placeFields(q *abi.Quantization, fields map[string]*node) {
	order, n := blockFields, fields["layout"]
	if n != nil {
		order = words(r, n, "layout", blockFields)
		if len(order) < len(n.oneOrMany()) && !slices.ContainsFunc(n.items, func(item *node) bool { return !slices.Contains(blockFields, item.text) }) {
			r.errs.Add(n.pos, "layout names a field twice: it has %d entries for %s", len(n.items), strings.Join(order, ", "))
		}
		for _, name := range blockFields {
			switch listed := slices.Contains(order, name); {
			case !listed && fields[name] != nil:
				r.errs.Add(n.pos, "layout lacks the field %s", name)
			case listed && fields[name] == nil && !slices.Equal(order, blockFields):
				r.errs.Add(n.pos, "layout has the field %s, but there is no key %s to give its type", name, name)
			}
		}
	}
	at := 0
	for _, name := range order {
		switch {
		case name == "codes":
			q.CodesAt, at = at, at-q.Scale.Size()-q.Offset.Size()
		case name == "scale" && q.Scale.Size() > 0:
			q.ScaleAt, at = at, at+q.Scale.Size()
		case name == "offset" && q.Offset.Size() > 0:
			q.OffsetAt, at = at, at+q.Offset.Size()
		}
	}
}

// checkQuantized reports what an entry asks of a quantized dtype that it cannot do.
func (r *reader) checkQuantized(e *Entry, fields map[string]*node) {
	for _, d := range e.Dtypes {
		switch {
		case d.Quantized == nil || e.Op == "":
			continue
		case e.Op != SpMM && e.Op != SDDMM && e.Op != Attention:
			r.errs.Add(fields["dtype"].pos, "the quantized dtype %s does not apply to %s, only to spmm, sddmm and attention", d.Name, e.Op)
		case fields["message"] != nil:
			r.errs.Add(fields["message"].pos, "the quantized dtype %s does not apply to a message", d.Name)
		}
		for _, dim := range e.Dims {
			if grain := quantized.Grain(d.Quantized); dim%grain != 0 {
				r.errs.Add(fields["dim"].pos, "dim %d does not suit the dtype %s, whose rows have a multiple of %d values", dim, d.Name, grain)
			}
		}
	}
}
