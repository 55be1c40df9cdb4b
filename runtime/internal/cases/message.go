package cases

import (
	"cmp"
	"fmt"
	"slices"
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/bounds"
)

// A messageOperand is an abi.Operand.
type messageOperand struct {
	values, edge    *Operand
	place           abi.Place
	beta            float64
	single, streams bool
}

func (o *messageOperand) bind(at Binding) abi.Operand {
	return abi.Operand{Matrix: at.matrix(o.values), Edge: Elements[int64](at.Memory[o.edge]), Beta: o.beta, Single: o.single, Stream: o.streams && at.Hints}
}

// A messageCase is the entries of a call of a message's kernel.
type messageCase struct {
	*builder
	rows          []abi.Row
	indices, cols []int32
	ahead         int // the length of Col
	nodes         int
	draw          func() float64
	heads         int // of which the builder's width has all
}

// Params returns parameters with which a formula divides no integer by zero, or reports that it found none.
func Params(f *abi.Formula) (p abi.Params, found bool) {
	for try := range 100 {
		for i := range f.Params {
			p.Float[i], p.Int[i] = 0.3+0.2*float64(i), int32(2+i+try*(i*i+1))
		}
		if f.DividesByZero == nil || !f.DividesByZero(&p) {
			return p, true
		}
	}
	return p, false
}

func (b *builder) message() {
	message, c := abi.MessageOf(b.Formula), messageCase{builder: b, rows: b.block(b.counts(), true)}
	rowList, entries := b.rowList(c.rows), 0
	for _, row := range c.rows {
		c.indices, entries = append(c.indices, row.Index), entries+int(row.Count)
	}
	c.nodes = b.nodes(entries)
	c.cols = b.indices(entries, c.nodes)
	col, labels := b.withLookahead(c.cols, c.nodes), b.edgeNumbers(entries)
	c.ahead, c.draw = col.Len(), choose(b, b.uniform, b.uniform, b.Float64) // for log and sqrt, a sum needs all its terms positive

	c.heads = 1
	if b.Op >= abi.OpApplyEdges || slices.ContainsFunc(message.Arrays, func(a abi.Array) bool { return a.Place == abi.InEdge }) {
		lanes := b.Geometry.VectorBytes / b.Out.Size()
		if c.heads = min(choose(b, 1, 1, 2, 3), lanes); b.width == lanes || b.width == lanes/2 { // such heads share a strip
			c.heads = 1 + b.IntN(lanes)
		}
	}
	var heads []int32
	for head := range c.heads {
		heads = append(heads, slices.Repeat([]int32{int32(head)}, b.width)...)
	}
	b.width *= c.heads

	var in, dst [abi.MaxVariables]messageOperand
	var g, arg messageOperand
	whole, backward := abi.InRow.Seen(b.Form), b.Op == abi.OpPropagateGrad || b.Op == abi.OpApplyEdgesGrad
	if b.Op == abi.OpApplyEdges || b.Op == abi.OpApplyEdgesGrad {
		whole = abi.InEdge
	}
	for i, input := range message.Arrays {
		if in[i] = c.input(input.Name, b.In, input.Place.Seen(b.Form)); backward && message.ByColumns(i) == b.has(abi.Transposed) {
			dst[i] = c.result("d"+input.Name, in[i].place, in[i].single)
		}
	}
	var scratch *Operand
	switch {
	case backward:
		g = c.input("G", b.Out, whole)
	case b.Op == abi.OpApplyEdges && b.Combine == abi.Dot:
		dst[0].values = b.output("Dst", b.Out, frame{entries, c.heads, c.heads}, b.uniform)
		scratch = b.add(Operand{Name: "Scratch", Kind: Scratch, Size: 1}, (b.length*c.heads+64)*64)
	default:
		dst[0] = c.result("Dst", whole, false)
	}
	params, _ := Params(&message.Formula)
	mean, least := b.oneIn(2), b.oneIn(2)
	if f := b.frame(c.count(whole), b.width); b.Reduce == abi.Max || b.has(abi.Select) {
		if arg.values = b.intMatrix("Arg", f); b.Reduce == abi.Max {
			f.written(arg.values, c.indices...)
			c.spareNearTies(arg.values, &message.Formula, in[:len(message.Arrays)], &params, least)
		} else if entries > 0 {
			c.pickWinners(arg.values, whole, labels)
		}
	}
	label, head, alpha := b.ints("Label", labels), b.ints("Head", heads), b.alpha()
	hoisted := make([]*Operand, b.Geometry.Hoisted)
	for i := range hoisted {
		hoisted[i] = b.add(Operand{Name: "Hoisted", Kind: Scratch, Size: 1}, c.nodes*b.width*b.Out.Size())
	}
	arguments := func(at Binding) *abi.Propagate {
		a := &abi.Propagate{
			Rows: at.rows(rowList), Col: at.ints(col), Label: at.ints(label), Head: at.ints(head), Heads: c.heads, Width: b.width / c.heads, G: g.bind(at), Arg: arg.bind(at),
			Alpha: alpha, Scratch: at.pointer(scratch), Params: params, Mean: mean, Min: least, Far: at.Hints,
		}
		for i := range message.Arrays {
			a.In[i], a.Dst[i] = in[i].bind(at), dst[i].bind(at)
		}
		for i, room := range hoisted {
			a.Hoisted[i].Matrix = abi.Matrix{Data: at.pointer(room), Stride: b.width * b.Out.Size()}
		}
		return a
	}
	b.Bind = func(kernel any, at Binding) (any, func()) {
		args, run := arguments(at), kernel.(func(*abi.Propagate))
		var heads []abi.Propagate
		for head := 0; head < c.heads && len(hoisted) > 0; head++ {
			heads = append(heads, c.preparing(*args, head))
		}
		return args, func() {
			for i := range heads {
				run(&heads[i])
			}
			run(args)
		}
	}
}

// preparing returns the arguments that fill one head of the hoisted operands.
func (c *messageCase) preparing(a abi.Propagate, head int) abi.Propagate {
	move := func(o *abi.Operand, dtype abi.Dtype) {
		if o.Data != nil && !o.Single {
			o.Data = unsafe.Add(o.Data, head*a.Width*dtype.Size())
		}
	}
	for i := range a.In {
		move(&a.In[i], c.In)
		move(&a.Hoisted[i], c.Out)
	}
	move(&a.G, c.Out)
	a.Prepare, a.Heads = c.nodes, 1
	return a
}

// count returns the rows of an operand in a place.
func (c *messageCase) count(place abi.Place) int {
	return [...]int{abi.InRow: int(slices.Max(c.indices)) + 1, abi.InCol: c.nodes, abi.InEdge: len(c.cols), abi.Shared: 1}[place]
}

// layout returns an operand with no values yet, and their frame. The rows of one in edge come in no order.
func (c *messageCase) layout(name string, place abi.Place, single bool) (messageOperand, frame) {
	o, f := messageOperand{place: place, single: single}, c.frame(c.count(place), c.width)
	if place == abi.Shared {
		f.stride = 0
	}
	if place != abi.InEdge {
		return o, f
	}
	if single {
		f = c.frame(f.rows, c.heads)
	}
	o.edge = c.ints(fmt.Sprintf("%s.Edge (in halves)", name), make([]int32, 2*c.ahead))
	for e, row := range c.Perm(f.rows) {
		Elements[int64](o.edge.Bytes)[e] = int64(row)
	}
	return o, f
}

func (c *messageCase) input(name string, dtype abi.Dtype, place abi.Place) messageOperand {
	o, f := c.layout(name, place, place == abi.InEdge && c.oneIn(3))
	o.values = c.builder.input(name, dtype, f, c.draw)
	return o
}

func (c *messageCase) result(name string, place abi.Place, single bool) messageOperand {
	o, f := c.layout(name, place, single)
	if o.beta = c.beta(); single || place == abi.Shared {
		o.beta = 1
	}
	if o.streams = o.beta == 0 && c.width/c.heads*c.Out.Size()%64 == 0; o.streams {
		f.stride = c.width
	}
	var rows []int32
	if place == abi.InRow {
		rows = c.indices
	}
	o.values = c.destination(c.Out, f, o.beta, rows...)
	return o
}

func (c *messageCase) rowOf(o *messageOperand, row abi.Row, e int) int {
	if o.place == abi.InEdge {
		return int(Elements[int64](o.edge.Bytes)[e])
	}
	return [...]int{abi.InRow: int(row.Index), abi.InCol: int(c.cols[e]), abi.Shared: 0}[o.place]
}

// pickWinners lets each entry win some elements of its row of Arg.
func (c *messageCase) pickWinners(arg *Operand, place abi.Place, labels []int32) {
	e := 0
	for _, row := range c.rows {
		for end := e + int(row.Count); e < end; e++ {
			for d := range c.width {
				if c.IntN(3) == 0 {
					arg.set(c.rowOf(&messageOperand{place: place}, row, e)*arg.Stride+d, float64(labels[e]))
				}
			}
		}
	}
}

// spareNearTies leaves the winner open where rounding may decide it. Equal inputs tie in every kernel, and so do equal exact values.
func (c *messageCase) spareNearTies(arg *Operand, message *abi.Formula, inputs []messageOperand, params *abi.Params, least bool) {
	type term struct {
		bounds.Interval
		inputs [abi.MaxVariables]float64
	}
	formula, at, first := bounds.New(message, c.Out), &bounds.Point{Params: params}, 0
	for _, row := range c.rows {
		terms := make([]term, row.Count)
		for d := 0; d < c.width && row.Count > 0; d++ {
			for e := range terms {
				for i := range inputs {
					o, element := &inputs[i], d
					if o.single {
						element /= c.width / c.heads
					}
					at.Inputs[i] = o.values.get(c.rowOf(o, row, first+e)*o.values.Stride + element)
				}
				if terms[e] = (term{formula.Value(at), at.Inputs}); least {
					terms[e].Interval = terms[e].Neg()
				}
			}
			best := slices.MaxFunc(terms, func(a, b term) int { return cmp.Compare(a.Low, b.Low) })
			_, exact := best.Value()
			if slices.ContainsFunc(terms, func(o term) bool { return o.High >= best.Low && o != best && (!exact || o.Interval != best.Interval) }) {
				arg.measureAgainst(int(row.Index)*arg.Stride+d, inf)
			}
		}
		first += len(terms)
	}
}
