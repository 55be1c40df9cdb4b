package portable

import (
	"sync"

	"github.com/kgen/kgen/runtime/abi"
)

// A messageKernel calls a message's plain Go for each edge and each chunk of the width.
type messageKernel[C float] struct {
	*kernel[C]
	abi.MessageFuncs[C]
	inputs  []abi.Place // as the kernel sees them: in the Transposed form, an input in col is in row
	whole   abi.Place   // of the op's own result, and so of G and Arg
	results []messageResult
	buffers sync.Pool // the plain Go is called through a pointer, which would move them to the heap
}

type messageResult struct {
	index int
	place abi.Place
}

type messageBuffers[C float] struct {
	room, values, sums [abi.MaxVariables + 1][chunk]C
	in, out            [abi.MaxVariables][]C
}

// messages returns the kernel of a key whose formula is a message.
func (k *kernel[C]) messages(message *abi.Message) func(*abi.Propagate) {
	m := &messageKernel[C]{kernel: k, MessageFuncs: either[abi.MessageFuncs[C]](message.F32, message.F64)}
	m.buffers.New = func() any { return new(messageBuffers[C]) }
	if m.whole = abi.InRow.Seen(k.Form); k.Op == abi.OpApplyEdges || k.Op == abi.OpApplyEdgesGrad {
		m.whole = abi.InEdge
	}
	for i, input := range message.Arrays {
		if m.inputs = append(m.inputs, input.Place.Seen(k.Form)); m.backward() && message.ByColumns(i) == k.has(abi.Transposed) {
			m.results = append(m.results, messageResult{i, m.inputs[i]})
		}
	}
	if !m.backward() {
		m.results = []messageResult{{0, m.whole}}
	}
	return m.run
}

func (m *messageKernel[C]) backward() bool {
	return m.Op == abi.OpPropagateGrad || m.Op == abi.OpApplyEdgesGrad
}

// A cursor is some channels of one entry.
type cursor struct {
	*abi.Propagate
	row, e, head, from, count int // from counts through the heads
}

func (c *cursor) rowOf(o *abi.Operand, place abi.Place) int {
	switch place {
	case abi.InRow:
		return c.row
	case abi.InCol:
		return int(c.Col[c.e])
	case abi.InEdge:
		return int(o.Edge[c.e])
	}
	return 0
}

func (c *codec[C]) operand(buffer []C, at *cursor, o *abi.Operand, place abi.Place) []C {
	if buffer = buffer[:at.count]; place == abi.InEdge && o.Single {
		c.gather(buffer, element(o.Matrix, at.rowOf(o, place), at.head, c.size), 0)
		return buffer
	}
	return c.read(buffer, o.Matrix, at.rowOf(o, place), at.from)
}

func (m *messageKernel[C]) run(a *abi.Propagate) {
	if a.Prepare > 0 { // it hoists nothing
		return
	}
	b, at, first := m.buffers.Get().(*messageBuffers[C]), cursor{Propagate: a}, 0
	for _, row := range a.Rows {
		for at.row, at.from = int(row.Index), 0; at.from < a.Heads*a.Width; at.from += at.count {
			at.head, at.count = at.from/a.Width, min(chunk, a.Width-at.from%a.Width)
			m.strip(b, &at, first, first+int(row.Count))
		}
		first += int(row.Count)
	}
	clear(b.in[:]) // keep none of the caller's memory alive
	m.buffers.Put(b)
}

func (m *messageKernel[C]) strip(b *messageBuffers[C], at *cursor, first, end int) {
	for _, r := range m.results {
		clear(b.sums[r.index][:at.count])
	}
	if m.Reduce == abi.Max {
		winners := span[int32](at.Arg.Matrix, at.row, at.from, at.count)
		for i := range winners {
			winners[i] = -1
		}
	}
	for at.e = first; at.e < end; at.e++ {
		m.evaluate(b, at)
		for _, r := range m.results {
			switch values, sum := b.out[r.index], b.sums[r.index][:at.count]; {
			case r.place == abi.InEdge:
				m.store(b, at, r, values)
			case m.Reduce == abi.Max:
				keepBest(sum, values, at, at.e == first)
			default:
				addScaled(sum, 1, values)
			}
		}
	}
	for _, r := range m.results {
		sum := b.sums[r.index][:at.count]
		for i := 0; i < len(sum) && m.Op == abi.OpPropagate && m.Reduce == abi.Sum && at.Mean; i++ {
			sum[i] /= C(max(1, end-first))
		}
		if r.place != abi.InEdge {
			m.store(b, at, r, sum)
		}
	}
}

// evaluate leaves the results of an entry in b.out.
func (m *messageKernel[C]) evaluate(b *messageBuffers[C], at *cursor) {
	n := len(m.inputs)
	for i, place := range m.inputs {
		b.in[i], b.out[i] = m.in.operand(b.room[i][:], at, &at.In[i], place), b.values[i][:at.count]
	}
	if !m.backward() {
		m.Value(b.out[0], b.in[:n], &at.Params)
		return
	}
	m.Gradients(b.out[:n], m.compute.operand(b.room[n][:], at, &at.G, m.whole), b.in[:n], &at.Params)
	for i := 0; i < len(m.results) && m.has(abi.Select); i++ {
		keepWinners(b.out[m.results[i].index], span[int32](at.Arg.Matrix, at.rowOf(&at.Arg, m.whole), at.from, at.count), at.Label[at.e])
	}
}

// keepBest takes an entry's values where they are better. Nothing beats a NaN, and a NaN beats every number.
func keepBest[C float](best, values []C, at *cursor, first bool) {
	winners := span[int32](at.Arg.Matrix, at.row, at.from, at.count)
	for i, value := range values {
		if first || at.Min && value < best[i] || !at.Min && value > best[i] || value != value && best[i] == best[i] {
			best[i], winners[i] = value, at.Label[at.e]
		}
	}
}

func (m *messageKernel[C]) store(b *messageBuffers[C], at *cursor, r messageResult, values []C) {
	dst := &at.Dst[r.index]
	var total []C
	switch {
	case m.Op == abi.OpApplyEdges && m.Combine == abi.Dot:
		total = span[C](dst.Matrix, 0, at.e*at.Heads+at.head, 1)
	case m.backward() && r.place == abi.InEdge && dst.Single:
		total = span[C](dst.Matrix, at.rowOf(dst, r.place), at.head, 1)
	default:
		m.compute.blend(values, b.room[0][:], C(at.Alpha), C(dst.Beta), dst.Matrix, at.rowOf(dst, r.place), at.from)
		return
	}
	var sum C
	for _, value := range values {
		sum += value
	}
	total[0] += C(at.Alpha) * sum
}
