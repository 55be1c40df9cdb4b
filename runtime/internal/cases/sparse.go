package cases

import (
	"slices"

	"github.com/kgen/kgen/runtime/abi"
)

// weights returns the weights of n edges, one for each head: packed, far apart, or alike for all edges.
func (b *builder) weights(n, heads int, draw func() float64) *Operand {
	f := frame{n, heads, heads * choose(b, 1, 1, 0, 3)}
	if b.In.Quantized != nil { // a kernel may sum codes and offsets apart, and Inf - Inf is NaN
		return b.finite("W", b.In.Compute(), f, draw)
	}
	return b.input("W", b.In.Compute(), f, draw)
}

// edgeNumbers returns n different numbers in no order. They need all of an int32,
// so that one that passes through a float32 is lost.
func (b *builder) edgeNumbers(n int) []int32 {
	numbers, base := make([]int32, n), choose[int32](b, 0, 1<<30)
	for i, number := range b.Perm(n) {
		numbers[i] = base + int32(number)
	}
	return numbers
}

// withLookahead returns the Col operand, which may go on with the columns to come.
func (b *builder) withLookahead(cols []int32, nodes int) *Operand {
	return b.ints("Col", slices.Concat(cols, b.indices(choose(b, 0, 0, 1, 40), nodes)))
}

func (b *builder) intMatrix(name string, f frame) *Operand {
	o := b.ints(name, make([]int32, f.elements()))
	o.fill(-2)
	o.Stride = f.stride
	return o
}

// winners returns the Arg of a Select form: for each element of x, one of the
// edges of its row or none. A special case has NaN where no edge won.
func (b *builder) winners(x *Operand, edgesOf [][]int32) *Operand {
	f := b.frame(len(edgesOf), b.width)
	arg := b.intMatrix("Arg", f)
	for row, edges := range edgesOf {
		for col := range b.width {
			winner := int32(-1)
			if len(edges) > 0 && !b.oneIn(4) {
				winner = edges[b.IntN(len(edges))]
			} else if b.flavour == special {
				x.set(row*x.Stride+col, nan)
			}
			arg.set(row*f.stride+col, float64(winner))
		}
	}
	return arg
}

// drawHeads makes the width that of several heads in the Heads form, and returns that of one.
func (b *builder) drawHeads() (headWidth int) {
	if headWidth = b.width; b.has(abi.Heads) {
		b.width *= 1 + b.IntN(max(2, 160*b.growth()*b.growth()/headWidth))
	}
	return headWidth
}

func (b *builder) spmm() {
	headWidth := b.drawHeads()
	rows := b.block(b.counts(), true)
	last := rows[len(rows)-1]
	rowList, edges := b.rowList(rows), int(last.First+last.Count)
	indices, taken := indicesOf(rows), []int32(nil)
	for _, row := range rows {
		for j := range row.Count {
			taken = append(taken, row.First+j)
		}
	}
	draw := b.uniform
	if b.has(abi.Arg) || b.flavour == special && b.Reduce >= abi.Max {
		draw = b.coarse
	}
	nodes := b.nodes(len(taken))
	cols := b.indices(len(taken), nodes)
	col, w := b.withLookahead(cols, nodes), b.weights(edges, b.width/headWidth, draw)
	x := b.input("X", b.In, b.frame(nodes, b.width), draw)

	alpha, beta := b.alpha(), b.beta()
	f := b.frame(int(last.Index)+1, b.width)
	size := b.Out.Size()
	streams := beta == 0 && b.width*size%64 == 0
	if streams {
		f.stride = b.width + choose(b, 0, 64/size)
	}
	dst := b.destination(b.Out, f, beta, indices...)

	var arg, edge *Operand
	numbers := b.edgeNumbers(edges)
	switch {
	case b.has(abi.Arg):
		f = b.frame(f.rows, b.width)
		edge, arg = b.ints("Edge", numbers), f.written(b.intMatrix("Arg", f), indices...)
	case b.has(abi.Select):
		edgesOf := make([][]int32, nodes)
		for j, c := range cols {
			edgesOf[c] = append(edgesOf[c], numbers[taken[j]])
		}
		edge, arg = b.ints("Edge", numbers), b.winners(x, edgesOf)
	}
	b.Sums = true
	bind(b.Case, func(at Binding) *abi.SpMM {
		return &abi.SpMM{
			Rows: at.rows(rowList), Col: at.ints(col), Width: b.width, Dst: at.matrix(dst), W: at.matrix(w), X: at.matrix(x),
			HeadWidth: headWidth, Alpha: at.factor(alpha), Beta: at.factor(beta), Arg: at.matrix(arg), Edge: at.ints(edge),
			Far: at.Hints, Stream: at.Hints && streams,
		}
	})
}

func (b *builder) sddmm() {
	edges, headWidth := max(b.length, 1), b.drawHeads()
	sources, nodes := b.nodes(edges), b.nodes(edges)
	rows := b.indices(edges, sources)
	if !b.oneIn(2) {
		slices.Sort(rows)
	}
	inPlace := b.Combine != abi.Dot && b.In == b.Out && b.oneIn(4)
	if inPlace {
		sources = edges
		for e := range rows {
			rows[e] = int32(e)
		}
	}
	row, col := b.ints("Row", rows), b.withLookahead(b.indices(edges, nodes), nodes)
	own := b.In
	if b.has(abi.Mixed) {
		own = b.Out
	}
	x := b.input("X", own, b.frame(sources, b.width), b.uniform)
	y := b.input("Y", b.In, b.frame(nodes, b.width), b.uniform)

	var arg, edge *Operand
	if b.has(abi.Select) {
		numbers, edgesOf := b.edgeNumbers(edges), make([][]int32, sources)
		for e, r := range rows {
			edgesOf[r] = append(edgesOf[r], numbers[e])
		}
		edge, arg = b.ints("Edge", numbers), b.winners(x, edgesOf)
	}

	alpha, beta := b.alpha(), b.beta()
	f := b.frame(edges, b.width)
	if b.Combine == abi.Dot {
		f = frame{edges * b.width / headWidth, 1, 1}
	} else if inPlace {
		f.stride = x.Stride
	}
	dst := b.destination(b.In.Compute(), f, beta)
	if inPlace {
		overwrite(dst, x)
	}
	b.Sums = true
	bind(b.Case, func(at Binding) *abi.SDDMM {
		return &abi.SDDMM{
			Row: at.ints(row), Col: at.ints(col), Width: b.width, Dst: at.matrix(dst), X: at.matrix(x), Y: at.matrix(y),
			Alpha: at.factor(alpha), Beta: at.factor(beta), Arg: at.matrix(arg), Edge: at.ints(edge), Far: at.Hints, Runs: at.Hints, HeadWidth: headWidth,
		}
	})
}

func (b *builder) scatter() {
	edges := max(b.length, 1)
	nodes := b.nodes(edges)
	rows := b.indices(edges, nodes)
	row, col := b.ints("Row", rows), b.ints("Col", b.indices(edges, nodes))
	w, x := b.weights(edges, 1, b.uniform), b.input("X", b.In, b.frame(nodes, b.width), b.uniform)
	dst := b.output("Dst", b.In.Compute(), b.frame(nodes, b.width), b.uniform, rows...)
	alpha := b.alpha()
	b.Sums = true
	bind(b.Case, func(at Binding) *abi.Scatter {
		return &abi.Scatter{
			Row: at.ints(row), Col: at.ints(col), Width: b.width, Dst: at.matrix(dst), W: at.matrix(w), X: at.matrix(x),
			Alpha: at.factor(alpha), Far: at.Hints,
		}
	})
}
