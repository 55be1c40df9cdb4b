package kernels

import (
	"github.com/kgen/kgen/cmd/kgen/internal/simd"
	"github.com/kgen/kgen/runtime/abi"
)

// softmax emits y = exp(s - max s) / Σ exp(s - max s), for s = Scale·x + Bias.
func softmax(k *kernel) {
	if k.has(abi.Braided) {
		braidedSoftmax(k)
		return
	}
	scale := k.Number("Scale")
	k.eachLine(func(l line) {
		if l.mayStream() && !k.has(abi.Log) {
			k.IfElse(k.Is(k.UnlessOne("Scale"), 0), func() { unscaledSoftmax(l) }, func() { scaledSoftmax(l, scale) })
		} else {
			scaledSoftmax(l, scale)
		}
	})
}

// unscaledSoftmax is for a long row whose scores are x itself, which is as cheap to load again as a saved copy.
func unscaledSoftmax(l line) {
	k, maxima := l.k, l.fold(simd.Max)
	scores := func(at place) vec { return at.leaveOut(at.load("X"), k.Infinity(-1)) }
	l.each(pass{name: "maxima", operands: l.inputs}, func(at place) { maxima.add(at, scores(at)) })
	rowMax, sums := maxima.result(), l.fold(simd.Add)
	l.each(pass{name: "exps", operands: []string{"X", "Dst"}, saves: true, sum: sums, fetches: true}, func(at place) {
		e := k.Exp(k.Sub(scores(at), rowMax))
		at.save(e)
		sums.add(at, e)
	})
	normalize(l, rowMax, sums.resultThen(k.normalizer))
}

func scaledSoftmax(l line, scale vec) {
	k := l.k
	k.Note("rowMax = max s. It starts finite, so that a row of -Inf gives exp(-Inf) and no NaN.")
	maxima := l.fold(simd.Max)
	l.each(pass{name: "scores", operands: l.inputs, saves: true}, func(at place) {
		s := k.Mul(at.load("X"), scale)
		if k.has(abi.Bias) {
			s = k.withOperand("Bias", s, func(s vec) vec { return k.Add(s, at.load("Bias")) })
		}
		s = at.leaveOut(s, k.Infinity(-1))
		if at.save(s); k.has(abi.Log) && l.short != nil { // it waits there for longer than exp
			at.save(l.spillInBundle(s))
		}
		maxima.add(at, s)
	})
	rowMax := l.spillInBundle(l.settle("Top", maxima.result()))

	k.Note("sum = Σ exp(s - rowMax)")
	sums := l.fold(simd.Add)
	l.eachSaved(pass{name: "exps", sum: sums}, func(at place) {
		e := k.Exp(k.Sub(at.saved(), rowMax))
		if !k.has(abi.Log) {
			at.save(e)
		}
		sums.add(at, e)
	})
	if !k.has(abi.Stats) {
		normalize(l, rowMax, sums.resultThen(k.normalizer))
		return
	}
	sum := l.settle("Sum", sums.result())
	l.unlessMeasuring(func() { normalize(l, rowMax, k.normalizer(sum)) })
}

// normalizer returns 1 / sum, or for log-softmax log sum. It passes on a NaN.
func (k *kernel) normalizer(sum vec) vec {
	k.Note("The largest entry adds 1, so a sum below that is the 0 of a row with nothing in it.")
	if sum = k.AtLeast(sum, k.One()); k.has(abi.Log) {
		return k.Log(sum)
	}
	return k.Div(k.One(), sum)
}

// normalize writes the result from what the line has saved.
func normalize(l line, rowMax, normalizer vec) {
	k := l.k
	result := func(e vec) vec { return k.Mul(e, normalizer) }
	if k.has(abi.Log) {
		logSum := l.spillInBundle(normalizer)
		result = func(s vec) vec { return k.Sub(k.Sub(s, rowMax), logSum) }
	}
	write := func() {
		l.write(pass{name: "results", operands: []string{"Dst"}, saves: true}, func(at place) { at.store(result(at.saved())) })
	}
	if !k.has(abi.Keep) {
		write()
		return
	}
	k.IfElse(k.Anywhere(k.IsNaN(normalizer)).Not(), write, func() {
		k.Note("A NaN must not spread to the entries that are left out.")
		l.each(pass{name: "spoiled", operands: []string{"Dst", "Keep"}, saves: true, rare: true}, func(at place) {
			at.store(at.leaveOut(result(at.saved()), k.nothing()))
		})
	})
}

// nothing returns the softmax of an entry that is left out.
func (k *kernel) nothing() vec {
	if k.has(abi.Log) {
		return k.Infinity(-1)
	}
	return k.Zero()
}

// softmaxGrad emits dx = Scale·y·(g - Σ y·g), or for log-softmax Scale·(g - exp(y)·Σ g).
func softmaxGrad(k *kernel) {
	if k.has(abi.Braided) {
		braidedSoftmaxGrad(k)
		return
	}
	scale := k.Number("Scale")
	k.eachLine(func(l line) {
		sums := l.fold(simd.Add)
		var alive *fold
		if k.has(abi.Log | abi.Stats) {
			alive = l.fold(simd.Or)
		}
		l.measure(pass{name: "sums", operands: l.inputs, sum: sums}, func(at place) {
			term := at.load("G")
			if !k.has(abi.Log) {
				term = k.Mul(at.load("X"), term)
			}
			if sums.add(at, at.zeroLeftOut(term)); alive != nil {
				alive.add(at, isAlive(k, at))
			}
		})
		overall := l.spillInBundle(l.settle("Sum", sums.result()))
		sum := func(at place) vec { return sums.at(at, overall) }

		write := func(rare bool, finish func(at place, dx vec) vec) {
			l.write(pass{name: "gradients", operands: append([]string{"Dst"}, l.inputs...), rare: rare}, func(at place) {
				var dx vec
				if k.has(abi.Log) {
					expected := k.Mul(k.Exp(at.load("X")), sum(at))
					dx = k.Sub(at.load("G"), expected)
				} else {
					dx = k.Mul(k.Sub(at.load("G"), sum(at)), at.load("X"))
				}
				at.store(finish(at, at.zeroLeftOut(k.Mul(dx, scale))))
			})
		}
		carefully := func(rare bool, alive *fold) {
			dead := deadRows(l, alive)
			l.unlessMeasuring(func() { write(rare, func(at place, dx vec) vec { return k.Unless(dead(at), dx) }) })
		}
		if alive != nil {
			carefully(false, alive)
			return
		}
		k.Note("A row with y = 0 throughout gets its 0 from the formula, unless g has made the sum NaN.")
		k.IfElse(k.Anywhere(k.IsNaN(overall)).Not(), func() { write(false, func(_ place, dx vec) vec { return dx }) }, func() {
			alive := l.fold(simd.Or)
			l.each(pass{name: "alive", operands: l.inputs, rare: true}, func(at place) { alive.add(at, isAlive(k, at)) })
			carefully(true, alive)
		})
	})
}

// isAlive returns ones where a kept result is not that of an entry which is left out.
func isAlive(k *kernel, at place) vec {
	return k.Bits(k.Differs(at.leaveOut(at.load("X"), k.nothing()), k.nothing()))
}

// deadRows returns what gives a place the mask of its rows that had nothing to take the softmax of.
func deadRows(l line, alive *fold) func(place) mask {
	k := l.k
	if l.wide != nil {
		return func(at place) mask { return k.SameInteger(alive.at(at, nil), k.Zero()) }
	}
	dead := k.Equal(l.settle("Top", k.Masked(alive.result(), k.One())), k.Zero())
	if l.bundled() {
		dead = k.SpillMask(dead)
	}
	return func(place) mask { return dead }
}
