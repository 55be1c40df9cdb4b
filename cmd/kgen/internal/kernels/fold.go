package kernels

import (
	"slices"

	"github.com/kgen/kgen/cmd/kgen/internal/simd"
)

// A fold is a running maximum or sum over a line.
type fold struct {
	line    line
	by      simd.Op
	running vec
	lanes   simd.Row // takes its place in a wide strip
}

// fold starts at 0, or for a maximum at the lowest finite number.
func (l line) fold(by simd.Op) *fold {
	k := l.k
	f := &fold{line: l, by: by}
	switch {
	case l.short != nil: // it takes its one chunk as it is
	case by == simd.Max:
		f.running = k.Variable(l.vectors(), k.Lowest())
	case l.wide != nil:
		f.lanes = simd.Row{Start: k.Buffer(wideBytes), Type: k.Compute}
		k.Count("clear", *l.wide, k.Lanes, func(lane integer) { k.Whole(lane, 1).Store(f.lanes, k.Zero()) })
	default:
		f.running = l.spillInBundle(k.Zeros(l.vectors()))
	}
	return f
}

func (f *fold) add(at place, x vec) {
	k := f.line.k
	switch {
	case f.line.wide != nil:
		at.inScratch.Store(f.lanes, k.Tree(f.by, slices.Concat(x, at.inScratch.Load(f.lanes)), len(x)))
	case f.line.short == nil:
		k.Join(f.by, f.running, x)
	case f.by == simd.Max:
		f.running = k.AtLeast(k.Tree(f.by, x, f.line.vectors()), k.Lowest())
	default:
		f.running = k.Tree(f.by, x, f.line.vectors())
	}
}

// result returns each row's result in all the lanes that the row has. A wide strip has too many, and folds them further.
func (f *fold) result() vec {
	if k := f.line.k; f.line.wide != nil {
		all := k.Zeros(stripVectors)
		k.Count("overall", *f.line.wide, stripVectors*k.Lanes, func(lane integer) { k.Join(f.by, all, k.Whole(lane, stripVectors).Load(f.lanes)) })
		return all
	}
	if f.line.period != nil {
		return f.line.period.across(f.by, f.running)
	}
	if f.line.strip != nil {
		return f.running
	}
	return f.line.k.Across(f.by, f.running, f.line.heads)
}

// resultThen returns a function of the result. That of a bundle takes one vector, and not four.
func (f *fold) resultThen(then func(vec) vec) vec {
	if f.line.bundled() {
		return f.line.k.AcrossThen(f.by, f.running, f.line.heads, then)
	}
	return then(f.result())
}

// at returns a place's share of the result, which only a wide strip has to load.
func (f *fold) at(p place, result vec) vec {
	if f.line.wide != nil {
		return p.inScratch.Load(f.lanes)
	}
	return result
}
