package portable

import (
	"math"
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
)

// A line is the entries of one softmax: a row, or with Inner one lane of a row.
type line struct {
	abi.Row
	lane  int
	spans []abi.Span // that it keeps, with Spanned
}

// entry returns the address in g of the line's entry j.
func (l line) entry(g abi.Grid, j, size int) unsafe.Pointer {
	return unsafe.Add(g.Data, int(l.Index)*g.Stride+(int(l.First)+j)*g.Step+l.lane*size)
}

func (k *kernel[C]) eachLine(a *abi.Softmax, visit func(line, abi.Phase)) {
	phase := abi.Whole
	if k.has(abi.Stats) {
		phase = a.Phase
	}
	lanes := func(row abi.Row) {
		for lane := range a.Width {
			visit(line{Row: row, lane: lane}, phase)
		}
	}
	if k.has(abi.Braided) {
		unbraid(a, lanes)
		return
	}
	for _, row := range a.Rows {
		if k.has(abi.Spanned) {
			visit(line{Row: abi.Row{Index: row.Index, Count: int32(a.Length)}, spans: a.Spans[row.First:][:row.Count]}, phase)
		} else {
			lanes(row)
		}
	}
}

// unbraid visits the rows that each strand owns.
func unbraid(a *abi.Softmax, visit func(abi.Row)) {
	starts, strands := a.Starts, a.Strands
	for i, row := range a.Rows {
		strand, own := i%strands, row.Count
		if strand < strands-1 {
			own = a.Rows[i+1].First - row.First
		}
		for first, step := int32(0), int32(1); step <= own; step++ {
			if starts[int(step)*strands+strand] != 0 {
				visit(abi.Row{First: row.First + first, Count: step - first})
				first = step
			}
		}
		if strand == strands-1 {
			starts = starts[int(row.Count+1)*strands:]
		}
	}
}

// stats returns the maximum and sum that the line is to be finished with: those
// given to the Finish phase, or else those measured, which a Stats kernel records.
func (k *kernel[C]) stats(a *abi.Softmax, l line, phase abi.Phase, measure func() (rowMax, sum C)) (rowMax, sum C) {
	if !k.has(abi.Stats) {
		return measure()
	}
	i := int(l.Index)*a.Width + l.lane
	storedMax, storedSum := at[C](a.Top, i, k.compute.size), at[C](a.Sum, i, k.compute.size)
	if phase != abi.Finish {
		*storedMax, *storedSum = measure()
	}
	return *storedMax, *storedSum
}

// leaveOut puts fill where an entry is not kept, in values that start at the line's entry from.
func (k *kernel[C]) leaveOut(values []C, fill C, a *abi.Softmax, l line, from int) {
	for j := 0; j < len(values) && k.has(abi.Keep); j++ {
		if !*(*bool)(l.entry(a.Keep, from+j, 1)) {
			values[j] = fill
		}
	}
	for j, spans := 0, l.spans; j < len(values) && k.has(abi.Spanned); j++ {
		col := int32(from + j - a.Left)
		for len(spans) > 0 && spans[0].From+(spans[0].Count-1)*spans[0].Step < col {
			spans = spans[1:]
		}
		if len(spans) == 0 || col < spans[0].From || (col-spans[0].From)%spans[0].Step != 0 {
			values[j] = fill
		}
	}
}

// nothing returns what stands for a probability of 0.
func (k *kernel[C]) nothing() C {
	if k.has(abi.Log) {
		return C(math.Inf(-1))
	}
	return 0
}

func (k *kernel[C]) softmax(a *abi.Softmax) {
	k.eachLine(a, func(l line, phase abi.Phase) {
		s := k.scores(a, l)
		rowMax, sum := k.stats(a, l, phase, func() (C, C) { return k.measure(s) })
		if phase == abi.Measure || len(s) == 0 {
			return
		}
		switch {
		case sum == 0:
			for j := range s {
				s[j] = k.nothing()
			}
		case k.has(abi.Log):
			logSum := C(math.Log(float64(sum)))
			for j := range s {
				s[j] = (s[j] - rowMax) - logSum
			}
		case phase == abi.Finish:
			for j := range s {
				s[j] = exp(s[j]-rowMax) / sum
			}
		default:
			for j := range s {
				s[j] /= sum
			}
		}
		k.leaveOut(s, k.nothing(), a, l, 0)
		k.out.scatter(s, l.entry(a.Dst, 0, k.out.size), a.Dst.Step)
	})
}

// scores returns Scale·X + Bias in Scratch, with -Inf for the entries left out.
func (k *kernel[C]) scores(a *abi.Softmax, l line) []C {
	if l.Count == 0 {
		return nil
	}
	s := unsafe.Slice((*C)(a.Scratch), l.Count)
	k.in.gather(s, l.entry(a.X, 0, k.in.size), a.X.Step)
	if scale := C(a.Scale); scale != 1 {
		for j := range s {
			s[j] *= scale
		}
	}
	if k.has(abi.Bias) {
		bias := l.entry(a.Bias, 0, k.compute.size)
		for j := range s {
			s[j] += *at[C](bias, j, a.Bias.Step)
		}
	}
	k.leaveOut(s, C(math.Inf(-1)), a, l, 0)
	return s
}

// measure returns max s and Σ exp(s - rowMax). Without Log it leaves the powers in s.
func (k *kernel[C]) measure(s []C) (rowMax, sum C) {
	rowMax = lowest[C]()
	for _, score := range s {
		if score > rowMax {
			rowMax = score
		}
	}
	var wide float64
	for j, score := range s {
		power := math.Exp(float64(score - rowMax))
		wide += power
		if !k.has(abi.Log) {
			s[j] = C(power)
		}
	}
	return rowMax, C(wide)
}

// gradOperands returns a chunk of X and of G, in which an entry left out counts for nothing.
func (k *kernel[C]) gradOperands(xs, gs *[chunk]C, a *abi.Softmax, l line, from int) (x, g []C) {
	n := min(chunk, int(l.Count)-from)
	x, g = xs[:n], gs[:n]
	k.in.gather(x, l.entry(a.X, from, k.in.size), a.X.Step)
	k.in.gather(g, l.entry(a.G, from, k.in.size), a.G.Step)
	k.leaveOut(x, k.nothing(), a, l, from)
	k.leaveOut(g, 0, a, l, from)
	return x, g
}

func (k *kernel[C]) softmaxGrad(a *abi.Softmax) {
	var xs, gs [chunk]C
	scale, nothing := C(a.Scale), k.nothing()
	k.eachLine(a, func(l line, phase abi.Phase) {
		rowMax, sum := k.stats(a, l, phase, func() (rowMax, sum C) {
			var wide float64
			for from := 0; from < int(l.Count); from += chunk {
				x, g := k.gradOperands(&xs, &gs, a, l, from)
				for j := 0; j < len(x) && rowMax == 0; j++ {
					if x[j] != nothing {
						rowMax = 1
					}
				}
				if k.has(abi.Log) {
					wide += total(g)
				} else {
					wide += dot(x, g)
				}
			}
			return rowMax, C(wide)
		})
		for from := 0; from < int(l.Count) && phase != abi.Measure; from += chunk {
			x, g := k.gradOperands(&xs, &gs, a, l, from)
			switch {
			case rowMax == 0:
				clear(g)
			case k.has(abi.Log):
				for j := range g {
					g[j] = scale * (g[j] - exp(x[j])*sum)
				}
			default:
				for j := range g {
					g[j] = scale * x[j] * (g[j] - sum)
				}
			}
			k.leaveOut(g, 0, a, l, from)
			k.out.scatter(g, l.entry(a.Dst, from, k.out.size), a.Dst.Step)
		}
	})
}
