package x86

import (
	"github.com/kgen/kgen/cmd/kgen/internal/x86/vector"
	"github.com/kgen/kgen/runtime/abi"
)

// softmax emits y = exp(s - max s) / Σ exp(s - max s), for s = Scale·x + Bias.
func softmax(k *kernel) {
	scale := k.Number("Scale")
	k.eachLine(func(l line) {
		k.Note("top = max s. It starts finite, so that a row of -Inf gives exp(-Inf) and no NaN.")
		top := k.Variable(l.vectors, k.Lowest())
		l.each(pass{name: "scores", reads: l.inputs, saves: true}, func(at place) {
			s := k.Mul(at.load("X"), scale)
			if k.has(abi.Bias) {
				s = k.Add(s, at.load("Bias"))
			}
			s = at.leaveOut(s, k.Infinity(-1))
			at.save(s)
			k.Join(vector.Max, top, s)
		})
		top = l.settle("Top", l.across(vector.Max, top))

		k.Note("sum = Σ exp(s - top)")
		sum := k.Zeros(l.vectors)
		l.eachSaved(pass{name: "exps", sum: sum}, func(at place) {
			e := k.Exp(k.Sub(at.saved(), top))
			if !k.has(abi.Log) {
				at.save(e)
			}
			k.Join(vector.Sum, sum, e)
		})
		sum = l.settle("Sum", l.across(vector.Sum, sum))

		l.unlessMeasuring(func() { normalize(l, top, sum) })
	})
}

// normalize writes the result from what the line has saved.
func normalize(l line, top, sum vec) {
	k := l.kernel
	k.Note("The top entry adds 1, so a sum below that is the 0 of a row with nothing in it.")
	sum = k.AtLeast(sum, k.One())
	var result func(saved vec) vec
	if k.has(abi.Log) {
		logSum := k.Log(sum)
		result = func(s vec) vec { return k.Sub(k.Sub(s, top), logSum) }
	} else {
		inverse := k.Div(k.One(), sum)
		result = func(e vec) vec { return k.Mul(e, inverse) }
	}
	write := func() {
		l.each(pass{name: "results", reads: []string{"Dst"}, saves: true}, func(at place) { at.store(result(at.saved())) })
	}
	if !k.has(abi.Keep) {
		write()
		return
	}
	k.IfElse(k.Anywhere(k.IsNaN(sum)).Not(), write, func() {
		k.Note("A NaN must not spread to the entries that are left out.")
		l.each(pass{name: "spoiled", reads: []string{"Dst", "Keep"}, saves: true, rare: true}, func(at place) {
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
	scale := k.Number("Scale")
	k.eachLine(func(l line) {
		alive, sum := k.Zeros(l.vectors), k.Zeros(l.vectors)
		l.each(pass{name: "sums", reads: l.inputs, sum: sum, prefetches: true}, func(at place) {
			y, term := k.Keep(at.load("X")), at.load("G")
			if !k.has(abi.Log) {
				term = k.Mul(y, term)
			}
			k.Join(vector.Sum, sum, at.zeroLeftOut(term))
			k.Join(vector.Any, alive, k.Differs(at.leaveOut(y, k.nothing()), k.nothing()))
		})
		top := l.settle("Top", k.Only(l.across(vector.Any, alive), k.One()))
		sum = l.settle("Sum", l.across(vector.Sum, sum))

		l.unlessMeasuring(func() {
			dead := k.Equal(top, k.Zero())
			l.each(pass{name: "gradients", reads: append([]string{"Dst"}, l.inputs...)}, func(at place) {
				var dx vec
				if k.has(abi.Log) {
					expected := k.Mul(k.Exp(at.load("X")), sum)
					dx = k.Sub(at.load("G"), expected)
				} else {
					dx = k.Mul(k.Sub(at.load("G"), sum), at.load("X"))
				}
				at.store(k.Unless(dead, at.zeroLeftOut(k.Mul(dx, scale))))
			})
		})
	})
}
