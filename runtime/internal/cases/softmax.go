package cases

import (
	"cmp"
	"math"
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
)

// A softmaxCase is a builder of softmax or its gradient, and the operands so far.
type softmaxCase struct {
	*builder
	rows        []abi.Row
	consecutive bool
	scale       float64

	x, g, bias, keep, dst, top, sum *Operand
	mask                            *spanMask // of the Spanned form
}

// A line is the entries of one softmax: a row, or with Inner one lane of a row.
type line struct {
	abi.Row
	lane int
}

func (l line) at(o *Operand, j int) int {
	return int(l.Index)*o.Stride + (int(l.First)+j)*o.Step + l.lane
}

func (b *builder) softmax() {
	s := &softmaxCase{builder: b, consecutive: b.oneIn(2), scale: 1}
	if b.toggle {
		s.scale = choose(b, 0.125, -1.5, 0.3)
	}
	var strands []abi.Row
	var starts *Operand
	if b.has(abi.Braided) {
		strands, starts = s.layOutBraids()
	} else if b.has(abi.Spanned) {
		s.layOutSpans()
	} else {
		s.rows = b.block(b.counts(), s.consecutive)
	}
	s.allocate()
	s.eachLine(s.fillLine)
	s.eachLine(s.summarize)
	if input := choose(b, s.x, s.g, nil, nil); input != nil && b.In == b.Out && s.sameLayout(input) {
		overwrite(s.dst, input)
	}
	var rows *Operand
	if b.has(abi.Braided) {
		rows = b.orderedRows(strands)
	} else if b.has(abi.Spanned) {
		rows = b.rowList(s.mask.rows)
	} else {
		rows = b.rowList(s.rows)
	}
	scratch := b.add(Operand{Name: "Scratch", Kind: Scratch, Size: 1}, s.scratchBytes(Elements[abi.Row](rows.Bytes)))
	ahead := choose(b, 1, 4096, 1<<24)
	bind(b.Case, func(at Binding) *abi.Softmax {
		a := &abi.Softmax{
			Rows: at.rows(rows), Width: b.width, Dst: at.grid(s.dst), X: at.grid(s.x), G: at.grid(s.g),
			Bias: at.grid(s.bias), Keep: at.grid(s.keep), Scale: s.scale, Scratch: at.pointer(scratch),
			Top: at.pointer(s.top), Sum: at.pointer(s.sum), Phase: b.phase,
		}
		if b.has(abi.Braided) {
			a.Strands = s.strands()
			a.Starts = unsafe.Slice((*uint8)(at.pointer(starts)), starts.Len())
		}
		if b.has(abi.Spanned) {
			a.Spans, a.Left, a.Length = Elements[abi.Span](at.Memory[s.mask.spans]), s.mask.left, b.length
		}
		if at.Hints {
			a.Ahead = ahead
			a.Stream = s.streams(a)
			s.leaveStale(a)
		}
		return a
	})
}

// leaveStale fills the arguments that the form does not have, as an earlier call may.
func (s *softmaxCase) leaveStale(a *abi.Softmax) {
	a.Bias, a.Keep = cmp.Or(a.Bias, a.X), cmp.Or(a.Keep, a.X)
	if !s.has(abi.Stats) {
		a.Top, a.Sum, a.Phase = a.X.Data, a.X.Data, abi.Finish
	}
}

// streams reports whether the hint Stream may be set.
func (s *softmaxCase) streams(a *abi.Softmax) bool {
	bits := 0
	for _, row := range a.Rows {
		if s.has(abi.Spanned) {
			row.First, row.Count = 0, int32(a.Length)
		}
		start := int(uintptr(a.Dst.Data)) + int(row.Index)*a.Dst.Stride + int(row.First)*a.Dst.Step
		bits |= start | ((int(row.Count)-1)*a.Dst.Step + a.Width*s.Out.Size())
	}
	if a.Starts != nil {
		bits |= a.Dst.Step
	}
	return bits%s.Geometry.VectorBytes == 0
}

func (s *softmaxCase) scratchBytes(rows []abi.Row) int {
	longest, vector := 0, s.Geometry.VectorBytes
	for _, row := range rows {
		longest = max(longest, int(row.Count))
	}
	switch {
	case s.has(abi.Inner):
		return 2 * vector * (longest + 1)
	case s.has(abi.Braided):
		return 3 * vector * longest
	case s.has(abi.Spanned):
		return 2 * (s.length + vector) * s.In.Compute().Size()
	}
	return (longest + vector/2) * s.In.Compute().Size()
}

func (s *softmaxCase) sameLayout(o *Operand) bool {
	return o.Stride == s.dst.Stride && o.Step == s.dst.Step
}

func (s *softmaxCase) eachLine(visit func(line)) {
	for _, row := range s.rows {
		for lane := range s.width {
			visit(line{row, lane})
		}
	}
}

// layout returns the strides of a grid. One that broadcasts may repeat a row or an entry.
func (s *softmaxCase) layout(broadcasts bool) (stride, step int) {
	broadcasts = broadcasts && s.flavour == ordinary
	step = s.width
	if s.has(abi.Inner) {
		if step += s.gap(); broadcasts && s.oneIn(3) {
			step = 0
		}
	}
	if s.consecutive || broadcasts && s.oneIn(3) {
		return 0, step
	}
	for _, row := range s.rows {
		stride = max(stride, int(row.First+row.Count)*step, s.width)
	}
	return stride + s.gap(), step
}

func (s *softmaxCase) grid(o Operand, stride, step int) *Operand {
	o.Stride, o.Step, o.Size = stride, step, max(1, o.Dtype.Size())
	elements := 0
	for _, row := range s.rows {
		if row.Count > 0 {
			elements = max(elements, line{row, s.width}.at(&o, int(row.Count)-1))
		}
	}
	grid := s.add(o, elements)
	if o.Kind == Float {
		grid.fill(nan)
	}
	return grid
}

func (s *softmaxCase) allocate() {
	compute := s.In.Compute()
	stride, step := s.layout(false)
	alike := s.oneIn(2) // which lets the kernel run in place
	next := func(name string, dtype abi.Dtype) *Operand {
		if !alike {
			stride, step = s.layout(false)
		}
		return s.grid(Operand{Name: name, Dtype: dtype}, stride, step)
	}
	s.x = next("X", s.In)
	if s.Op == abi.OpSoftmaxGrad {
		s.g = next("G", s.In)
	}
	s.dst = next("Dst", s.Out)
	s.dst.fill(untouched)
	s.dst.Written = make([]bool, s.dst.Len())
	if s.has(abi.Bias) && s.g == nil {
		stride, step = s.layout(true)
		s.bias = s.grid(Operand{Name: "Bias", Dtype: compute}, stride, step)
	}
	if s.has(abi.Keep) {
		stride, step = s.layout(true)
		s.keep = s.grid(Operand{Name: "Keep", Kind: Bool}, stride, step)
	}
	if s.has(abi.Stats) {
		indices := indicesOf(s.rows)
		f := frame{int(indices[len(indices)-1]) + 1, s.width, s.width}
		s.top, s.sum = s.output("Top", compute, f, nil, indices...), s.output("Sum", compute, f, nil, indices...)
		if s.phase == abi.Finish {
			s.top.Written, s.sum.Written = nil, nil
		}
	}
}

func (s *softmaxCase) kept(l line, j int) bool {
	if s.mask != nil {
		return s.mask.kept[l.Index][j]
	}
	return s.keep == nil || s.keep.Bytes[l.at(s.keep, j)] != 0
}

func (s *softmaxCase) fillLine(l line) {
	if l.Count == 0 {
		return
	}
	if s.g == nil {
		s.fillScores(l)
	} else {
		s.fillProbabilities(l)
	}
	if s.keep == nil && s.mask == nil {
		return
	}
	share := choose(s.builder, 0.7, 0.7, 0.2, 0, 1)
	for j := range int(l.Count) {
		if s.keep != nil {
			if s.keep.set(l.at(s.keep, j), 0); s.Float64() < share {
				s.keep.set(l.at(s.keep, j), 1)
			}
		}
		for _, o := range []*Operand{s.x, s.g, s.bias} {
			if o != nil && s.flavour == special && !s.kept(l, j) {
				o.setSpecial(l.at(o, j), choose(s.builder, nan, inf))
			}
		}
	}
}

// fillScores draws X and Bias. Rounding a large s would cost more than the
// tolerance, so large scores are either exact or all equal.
func (s *softmaxCase) fillScores(l line) {
	x, bias, largest := s.score, s.uniform, Largest(s.In)
	zero := func() float64 { return 0 }
	exact := s.scale != 0.3
	theme := -1
	if s.flavour == special {
		theme = s.IntN(9)
	}
	switch {
	case theme == 0 && exact: // exp down to where it underflows
		reach := map[int]int{4: 120, 8: 800}[s.In.Compute().Size()]
		x, bias = func() float64 { return -float64(s.IntN(8*reach)) / 8 }, zero
	case theme == 1 && (s.scale == 1 || s.phase != abi.Finish): // s is rounded before the maximum is subtracted
		huge := choose(s.builder, 1e8, -1e8)
		x, bias = func() float64 { return huge }, zero
	case theme == 2 && s.scale == 1: // the lowest float is a score like any other
		every := s.oneIn(2)
		x, bias = func() float64 {
			if every || s.oneIn(2) {
				return -largest
			}
			return s.score()
		}, zero
	}
	for j := range int(l.Count) {
		s.x.set(l.at(s.x, j), min(max(x(), -largest), largest))
		if s.bias != nil {
			s.bias.set(l.at(s.bias, j), bias())
		}
	}
	target := s.x
	if s.bias != nil && s.oneIn(2) {
		target = s.bias
	}
	switch theme {
	case 3:
		s.scatterSpecial(target, l, -inf, 1)
	case 4, 5:
		s.scatterSpecial(target, l, -inf, 2)
		if theme == 5 {
			s.plant(target, l, nan)
		}
	case 6:
		s.plant(target, l, choose(s.builder, nan, inf))
	case 7: // the only entry above -Inf is NaN
		s.scatterSpecial(target, l, -inf, 1)
		s.plant(target, l, nan)
	}
}

// scatterSpecial sets one in n entries of a line.
func (s *softmaxCase) scatterSpecial(o *Operand, l line, value float64, n int) {
	for j := range int(l.Count) {
		if s.oneIn(n) {
			o.setSpecial(l.at(o, j), value)
		}
	}
}

// plant sets one entry of a line, often the last.
func (s *softmaxCase) plant(o *Operand, l line, value float64) {
	o.setSpecial(l.at(o, choose(s.builder, s.IntN(int(l.Count)), int(l.Count)-1)), value)
}

// nothing returns what stands for a probability of 0.
func (s *softmaxCase) nothing() float64 {
	if s.has(abi.Log) {
		return -inf
	}
	return 0
}

func (s *softmaxCase) fillProbabilities(l line) {
	for j := range int(l.Count) {
		p := min(1, (0.01+2*s.Float64())/float64(l.Count))
		if s.has(abi.Log) {
			p = math.Log(p)
		}
		s.x.set(l.at(s.x, j), p)
		s.g.set(l.at(s.g, j), s.uniform())
	}
	if s.flavour != special {
		return
	}
	switch s.IntN(6) {
	case 0: // a dead row ignores its gradient
		s.scatterSpecial(s.x, l, s.nothing(), 1)
		s.scatterSpecial(s.g, l, nan, 3)
	case 1: // one entry keeps a row alive
		s.scatterSpecial(s.x, l, s.nothing(), 1)
		s.plant(s.x, l, choose(s.builder, nan, map[bool]float64{false: 1, true: 0}[s.has(abi.Log)]))
	case 2:
		s.scatterSpecial(s.x, l, s.nothing(), 2)
	case 3:
		s.plant(choose(s.builder, s.x, s.g), l, nan)
	}
}
