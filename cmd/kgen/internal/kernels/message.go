package kernels

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kgen/kgen/cmd/kgen/internal/formula"
	"github.com/kgen/kgen/cmd/kgen/internal/plan"
	"github.com/kgen/kgen/cmd/kgen/internal/simd"
	"github.com/kgen/kgen/cmd/kgen/internal/simd/eval"
	"github.com/kgen/kgen/runtime/abi"
)

// An operand is an abi.Operand. Its place is as the kernel sees it: in the Transposed form, an input in col is in row.
type operand struct {
	name  string
	place abi.Place
	dtype abi.Dtype
}

// A result is an expression, and the operand that it goes to.
type result struct {
	operand
	value *formula.Node
}

// A messenger walks the entries e of Col up to end, row by row, and evaluates a message or its gradients at each.
type messenger struct {
	k        *kernel
	inputs   map[*formula.Var]operand
	results  []result
	hoisted  []result
	roots    []*formula.Node
	arg      operand
	operands []operand // that it reads or writes
	along    formula.Deps

	call  *eval.Scope
	alpha vec
	// A row is walked in parts of a width: head by head where the channels of each are summed, and else as a whole.
	parts, part, width integer
	heads              chunk // the elements of an operand that is Single
	row                listedRow
	e, end             integer
	mayPrefetch        simd.Condition
}

func newMessenger(k *kernel) *messenger {
	m := &messenger{k: k, inputs: map[*formula.Var]operand{}, along: formula.Col}
	if k.has(abi.Transposed) {
		m.along = formula.Row
	}
	source, whole := k.variant.Source, abi.InRow.Seen(k.form) // the place of the op's own result
	if k.op == abi.OpApplyEdges || k.op == abi.OpApplyEdgesGrad {
		whole = abi.InEdge
	}
	m.inputs[k.variant.Gradients().G], m.arg = operand{"G", whole, k.Compute}, operand{"Arg", whole, simd.Int32}
	for i, array := range plan.Described(source).Arrays {
		m.inputs[source.Arrays[i]] = operand{fmt.Sprint("In.", i), array.Place.Seen(k.form), k.in}
	}
	standIns := map[*formula.Node]*formula.Node{}
	for i, part := range k.variant.Hoisted() {
		array := &formula.Var{Kind: formula.Input, Type: formula.Float, Deps: part.Deps}
		standIns[part] = &formula.Node{Op: formula.Name, Type: formula.Float, Deps: part.Deps, Var: array}
		m.inputs[array] = operand{fmt.Sprint("Hoisted.", i), abi.InCol, k.Compute}
		m.hoisted = append(m.hoisted, result{m.inputs[array], part})
	}
	for i, value := range formula.Replace(standIns, k.variant.Results()...) {
		r := result{operand{fmt.Sprint("Dst.", i), whole, k.Compute}, value}
		if k.op == abi.OpPropagateGrad || k.op == abi.OpApplyEdgesGrad {
			r.place = m.inputs[source.Arrays[i]].place
		}
		if value != nil {
			m.results, m.roots = append(m.results, r), append(m.roots, value)
		}
	}
	for _, n := range formula.Order(m.roots...) {
		if o, isInput := m.inputs[n.Var]; isInput {
			m.operands = append(m.operands, o)
		}
	}
	if k.has(abi.Select) {
		m.operands = append(m.operands, m.arg)
	}
	for _, r := range m.results {
		if !m.sumsAll() {
			m.operands = append(m.operands, r.operand)
		}
	}
	return m
}

// prepare emits the loop that fills the hoisted operands.
func (m *messenger) prepare() {
	k, parts := m.k, m.k.variant.Hoisted()
	call := eval.New(k.Function, k.parameter, nil)
	call.Hoist(formula.Channel, k.Spill, parts...)
	k.Count("columns", k.Arg("Prepare"), 1, func(column integer) {
		k.Pieces(k.width(), 1, func(at chunk) {
			scope := call.Inner(func(v *formula.Var) vec {
				o := m.inputs[v]
				return k.Keep(at.Load(k.row(o.name+".Matrix", column, o.dtype))) // a shared one has a Stride of 0
			})
			for _, r := range m.hoisted {
				at.Store(k.row(r.name+".Matrix", column, k.Compute), scope.Floats(r.value))
			}
		})
	})
}

// begin emits what comes before the walk.
func (m *messenger) begin() {
	k := m.k
	k.AlignSpills()
	k.Expect(k.in)
	m.alpha, m.call = k.Spill(k.Number("Alpha")), eval.New(k.Function, k.parameter, nil)
	m.call.Hoist(formula.Channel, k.Spill, m.roots...)
	k.pin("Col.data")
	m.e, m.end = k.Var(constant(0)), k.Var(constant(0))
	m.mayPrefetch, m.parts, m.width = k.lookahead(m.e, k.tuning.Prefetch), constant(1), k.width()
	if slices.ContainsFunc(slices.Collect(maps.Values(m.inputs)), func(o operand) bool { return o.place == abi.InEdge }) {
		m.divideRows()
	}
}

// divideRows readies a kernel that may get several heads. Short ones share a strip wherever they can.
func (m *messenger) divideRows() {
	k := m.k
	m.heads = k.Partial(constant(0), 1, k.Arg("Heads"))
	m.heads.Tail.Mask = k.SpillMask(m.heads.Tail.Mask)
	if m.parts = k.Arg("Heads"); k.dim > k.Lanes {
		return
	}
	m.parts, m.width = k.SpillInt(m.parts), k.SpillInt(k.Var(m.width))
	join := func() {
		k.Set(m.width, k.Times(k.Arg("Heads"), k.width()))
		k.Set(m.parts, k.Var(constant(1)))
	}
	if m.sumsAll() { // each head then leaves a vector, or half of one, of partial sums
		whenFull := func() { k.If(k.Is(k.Arg("Width"), k.Lanes), join) }
		k.IfHalves(k.Is(k.Arg("Width"), k.Lanes/2), whenFull, whenFull)
		return
	}
	var wide []simd.Condition
	for _, r := range m.results {
		if r.place == abi.InEdge && m.sumsChannels() {
			wide = append(wide, k.Hint(r.name+".Single").Not())
		}
	}
	k.IfAll(wide, join, func() {})
}

// sumsAll reports whether the kernel is SDDMM that sums the channels.
func (m *messenger) sumsAll() bool { return m.k.op == abi.OpApplyEdges && m.k.combine == abi.Dot }

// rowOf returns an operand's row for the entry, or the row, that comes some way after the current one.
func (m *messenger) rowOf(o operand, ahead int) simd.Row {
	k := m.k
	switch o.place {
	case abi.InRow:
		return k.row(o.name+".Matrix", m.row.after(ahead).index(), o.dtype)
	case abi.InCol:
		return k.row(o.name+".Matrix", k.Int32After(k.arg("Col.data"), m.e, ahead), o.dtype)
	case abi.InEdge:
		return k.row(o.name+".Matrix", k.Int64After(k.Arg(o.name+".Edge.data"), m.e, ahead), o.dtype)
	}
	return simd.Row{Start: k.Var(k.Arg(o.name + ".Matrix.Data")), Type: o.dtype}
}

// load returns an operand's values for the current entry.
func (m *messenger) load(o operand, at chunk) vec {
	k, row := m.k, m.rowOf(o, 0)
	if o.place != abi.InEdge {
		return at.Load(row)
	}
	values := k.Zeros(at.Vectors)
	assign := func(value func(single chunk) vec) { // vector by vector, which leaves registers for a wider strip
		for i, single := range at.Singles {
			k.Assign(values[i:i+1], value(single))
		}
	}
	k.IfElse(k.Hint(o.name+".Single"), func() {
		heads, headOf := k.Keep(m.heads.Load(row)), simd.Row{Start: k.Var(k.Arg("Head.data")), Type: simd.Int32}
		assign(func(single chunk) vec { return k.Pick(heads, single.Load(headOf)) })
	}, func() { assign(func(single chunk) vec { return single.Load(row) }) })
	return values
}

// A strip is a part of the width that stays in registers while a row's edges go by.
type strip struct {
	chunk
	from     integer // its first column within its part of the row
	repeated mask    // the lanes of the last vector that the one before it has too, or nil
}

// eachRow emits body for each row. They come in no order, so it asks for the operands of one that is yet to come.
func (m *messenger) eachRow(body func()) {
	const ahead = 4
	k := m.k
	k.eachRow(func(row listedRow) {
		m.row = row
		k.IfAll([]simd.Condition{k.Hint("Far"), row.hasMore(ahead)}, func() {
			line := simd.CacheLine / k.Compute.Size()
			k.Count("prefetch", k.Times(m.width, m.parts), line, func(at integer) { m.prefetch(k.Whole(at, 1), abi.InRow, ahead) })
		}, func() {})
		k.Advance(m.end, row.count())
		body()
	})
}

func (m *messenger) prefetch(at chunk, place abi.Place, ahead int) {
	k := m.k
	for _, o := range m.operands {
		fetch := func() {
			row := m.rowOf(o, ahead)
			if place != abi.InEdge {
				at.Prefetch(row)
				return
			}
			k.IfElse(k.Hint(o.name+".Single"), func() { m.heads.PrefetchAhead(row, 0) }, func() { at.Prefetch(row) })
		}
		if o.place == place && strings.HasPrefix(o.name, "Dst") {
			k.If(k.Hint(o.name+".Stream").Not(), fetch)
		} else if o.place == place {
			fetch()
		}
	}
}

// eachStrip emits body for every strip of every head of the current row, and leaves e past its entries.
func (m *messenger) eachStrip(body func(at strip)) {
	k := m.k
	strips := func() {
		k.Pieces(m.width, k.tuning.Tile, func(at chunk) {
			k.Set(m.e, k.Minus(m.end, m.row.count()))
			s := strip{from: at.At}
			if at = at.Moved(k.Times(m.part, m.width)); m.sumsChannels() {
				s.chunk, s.repeated = at.Backed()
			} else {
				s.chunk = at.Overlapping()
			}
			body(s)
		})
	}
	if m.parts == constant(1) {
		strips()
		return
	}
	m.part = k.SpillInt(k.Var(constant(0)))
	k.DoWhile("heads", k.Less(m.part, m.parts), func() {
		strips()
		k.Advance(m.part, constant(1))
	})
}

func (m *messenger) sumsChannels() bool {
	for _, r := range m.results {
		if r.place == abi.InEdge && m.k.combine == abi.Dot {
			return true
		}
	}
	return false
}

// eachEdge emits body for the row's entries. It has a scope for each vector of the strip.
func (m *messenger) eachEdge(at strip, body func(vectors []*eval.Scope)) {
	k := m.k
	row := m.call.Inner(func(v *formula.Var) vec {
		if o, isInput := m.inputs[v]; isInput {
			return m.load(o, at.chunk)
		}
		return nil
	})
	row.Hoist(m.along, k.Keep, m.roots...)
	k.While("edges", k.Less(m.e, m.end), func() {
		k.If(m.mayPrefetch, func() {
			m.prefetch(at.chunk, abi.InCol, k.tuning.Prefetch)
			m.prefetch(at.chunk, abi.InEdge, k.tuning.Prefetch)
		})
		loaded, vectors := map[*formula.Var]vec{}, make([]*eval.Scope, at.Vectors)
		for i := range vectors {
			vectors[i] = row.Single(i, func(v *formula.Var) vec {
				if loaded[v] == nil {
					loaded[v] = m.load(m.inputs[v], at.chunk)
				}
				return k.Keep(loaded[v][i : i+1])
			})
		}
		body(vectors)
		k.Advance(m.e, constant(1))
	})
}

// store writes Alpha·values + Beta·Dst.
func (m *messenger) store(o operand, at strip, values vec) {
	k := m.k
	values, dst := k.Mul(values, m.alpha), m.rowOf(o, 0)
	plainly := func() {
		k.If(k.Nonzero(o.name+".Beta"), func() { k.AddProduct(values, k.Number(o.name+".Beta"), at.Load(dst)) })
		at.Store(dst, values)
	}
	if o.place == abi.Shared {
		plainly()
		return
	}
	whole := func() { k.IfElse(k.Streams(o.name+".Stream"), func() { at.Stream(dst, values) }, plainly) }
	if o.place != abi.InEdge || !m.sumsChannels() {
		whole()
		return
	}
	k.IfElse(k.Hint(o.name+".Single"), func() {
		sum := k.element(dst.Start, m.part, k.Compute.Size())
		k.StoreFirst(sum, k.Add(k.Across(simd.Add, m.partialSums(at, values), 1), k.Splat(sum, constant(0))))
	}, whole)
}

// partialSums returns one vector whose lanes add up to the values of a strip.
func (m *messenger) partialSums(at strip, values vec) vec {
	k, last := m.k, len(values)-1
	if at.repeated != nil {
		values = append(values[:last:last], k.Unless(at.repeated, values[last:])...)
	} else if at.Tail != nil {
		values = k.Only(at.Tail.Mask, values)
	}
	return k.Tree(simd.Add, values, 1)
}

// messages emits any kernel of a message.
func messages(k *kernel) {
	if m := newMessenger(k); m.hoisted == nil {
		m.walk()
	} else {
		k.IfElse(k.Is(k.Arg("Prepare"), 0).Not(), m.prepare, m.walk)
	}
}

func (m *messenger) walk() {
	k := m.k
	switch m.begin(); {
	case k.reduce == abi.Max:
		m.extremes()
	case m.sumsAll():
		m.channelSums()
	default:
		m.eachRow(func() { m.eachStrip(m.sumsAndEdges) })
	}
	k.Fence()
}

// sumsAndEdges stores each result for its edge, or sums it over its row. That is SpMM by sum, SDDMM that keeps the channels, and every gradient.
func (m *messenger) sumsAndEdges(at strip) {
	k := m.k
	sums := make([]vec, len(m.results))
	for i, r := range m.results {
		if r.place != abi.InEdge {
			sums[i] = k.Zeros(at.Vectors)
		}
	}
	m.eachEdge(at, func(vectors []*eval.Scope) {
		var label, winners vec
		if k.has(abi.Select) {
			label, winners = k.SplatInt32(k.Arg("Label.data"), m.e), m.load(m.arg, at.chunk)
		}
		kept := make([]vec, len(m.results))
		for v, scope := range vectors {
			counted := scope.Floats
			if k.has(abi.Select) {
				won := k.SameInteger(label, winners[v:v+1])
				counted = func(n *formula.Node) vec { return k.Only(won, scope.Floats(n)) }
			}
			for i, r := range m.results {
				switch {
				case r.place == abi.InEdge:
					kept[i] = append(kept[i], counted(r.value)...)
				case k.has(abi.Select):
					k.Join(simd.Add, sums[i][v:v+1], counted(r.value))
				default:
					scope.AddTo(sums[i][v:v+1], r.value)
				}
			}
		}
		for i, r := range m.results {
			if kept[i] != nil {
				m.store(r.operand, at, kept[i])
			}
		}
	})
	if k.op == abi.OpPropagate {
		k.If(k.Hint("Mean"), func() { k.Assign(sums[0], k.Div(sums[0], k.Float(k.Most(m.row.count(), constant(1))))) })
	}
	for i, r := range m.results {
		if sums[i] != nil {
			m.store(r.operand, at, sums[i])
		}
	}
}

// extremes emits SpMM by max. The least is the largest of the negatives.
func (m *messenger) extremes() {
	k, r := m.k, m.results[0]
	sign := k.Variable(1, k.One())
	k.If(k.Hint("Min"), func() { k.Assign(sign, k.Neg(sign)) })
	m.eachRow(func() {
		m.eachStrip(func(at strip) {
			best, winners := k.Zeros(at.Vectors), k.Variable(at.Vectors, k.None())
			k.If(k.Is(m.row.count(), 0).Not(), func() {
				k.Assign(best, k.Infinity(-1))
				k.Assign(winners, k.SplatInt32(k.Arg("Label.data"), m.e))
				m.eachEdge(at, func(vectors []*eval.Scope) {
					label := k.SplatInt32(k.Arg("Label.data"), m.e)
					for v, scope := range vectors {
						value, best, winner := k.Mul(scope.Floats(r.value), sign), best[v:v+1], winners[v:v+1]
						wins := gather{k: k}.beats(value, best)
						k.Assign(winner, k.Where(wins, label, winner))
						k.Assign(best, k.Where(wins, value, best))
					}
				})
				k.Scale(best, sign)
			})
			m.store(r.operand, at, best)
			at.Store(m.rowOf(m.arg, 0), winners)
		})
	})
}

// channelSums emits SDDMM that sums the channels. Each head of an entry leaves a vector of partial sums in the scratch,
// and once a row has ended with enough of those, they are reduced Lanes at a time. Heads that share a strip leave their values.
func (m *messenger) channelSums() {
	const batch = 64
	k, heads := m.k, m.k.Arg("Heads")
	done, one := k.SpillInt(k.Var(constant(0))), k.Whole(constant(0), 1) // the sums before those in the scratch
	joined, size := k.Same(m.parts, heads).Not(), k.SpillInt(k.Var(constant(k.VectorBytes)))
	k.If(joined, func() { k.Set(size, k.Times(k.Arg("Width"), constant(k.Compute.Size()))) })
	stride := k.SpillInt(k.Times(heads, size))
	m.eachRow(func() {
		m.eachStrip(func(at strip) {
			first := k.Minus(k.Plus(k.Times(m.e, heads), m.part), done)
			partial := simd.Row{Start: k.Var(k.Plus(k.Times(first, size), k.Arg("Scratch"))), Type: k.Compute}
			m.eachEdge(at, func(vectors []*eval.Scope) {
				var values vec
				for _, scope := range vectors {
					values = append(values, scope.Floats(m.roots[0])...)
				}
				k.IfElse(joined, func() { at.Store(partial, values) }, func() {
					sums := k.Variable(1, m.partialSums(at, values))
					k.If(k.Is(at.from, 0).Not(), func() { k.Join(simd.Add, sums, one.Load(partial)) })
					one.Store(partial, sums)
				})
				k.Advance(partial.Start, stride)
			})
		})
		count := k.Minus(k.Times(m.end, heads), done)
		reduce := func() {
			partial, dst := k.packed("Scratch"), simd.Row{Start: k.element(k.Arg("Dst.0.Matrix.Data"), done, k.Compute.Size()), Type: k.Compute}
			k.Each(simd.Walk{Name: "sums", Count: count, Unroll: 1}, func(at chunk) {
				at.Store(dst, k.MulAdd(k.Sums(k.Whole(constant(0), k.Lanes).Load(partial)), m.alpha, at.Load(dst)))
				k.Advance(partial.Start, constant(k.Lanes*k.VectorBytes))
			})
		}
		k.IfAll([]simd.Condition{m.row.hasMore(1), k.Less(count, constant(batch-k.Lanes))}, func() {}, func() {
			k.IfHalves(k.Less(size, constant(k.VectorBytes)), reduce, reduce)
			k.Advance(done, count)
		})
	})
}

// parameter returns a formula's parameter, from the argument Params.
func (k *kernel) parameter(v *formula.Var) vec {
	if v.Type == formula.Int {
		return vec(k.IntsAt(k.Field(fmt.Sprint("Params.Int.", v.Index))))
	}
	return k.Number(fmt.Sprint("Params.Float.", v.Index))
}
