package cpu

import "github.com/kgen/kgen/runtime/internal/view"

// offsets has one number for each operand that is walked in step with the others.
type offsets [8]int

func (o *offsets) advance(by *offsets, times int) {
	for i := range o {
		o[i] += times * by[i]
	}
}

// An axis is one loop over several operands.
type axis struct {
	size   int
	stride offsets
}

// A nest is loops over several operands of one shape, the outermost first.
type nest struct {
	axes  [view.MaxRank + 1]axis
	depth int
}

// add puts a loop in, ordered by the strides of operand 0.
func (n *nest) add(a axis) {
	if a.size == 1 {
		return
	}
	at := n.depth
	for ; at > 0 && n.axes[at-1].stride[0] < a.stride[0]; at-- {
		n.axes[at] = n.axes[at-1]
	}
	n.axes[at] = a
	n.depth++
}

// merge makes one loop of any two that are one evenly spaced run in all operands.
func (n *nest) merge() {
	for i := n.depth - 1; i > 0; i-- {
		var run offsets
		if run.advance(&n.axes[i].stride, n.axes[i].size); run == n.axes[i-1].stride {
			n.axes[i].size *= n.axes[i-1].size
			n.remove(i - 1)
		}
	}
}

func (n *nest) remove(i int) axis {
	removed := n.axes[i]
	copy(n.axes[i:], n.axes[i+1:n.depth])
	n.depth--
	return removed
}

// pop takes out the innermost loop, or gives a loop of one round if none is left.
func (n *nest) pop() axis {
	if n.depth == 0 {
		return axis{size: 1}
	}
	return n.remove(n.depth - 1)
}

// innermost returns the loop that pop would take.
func (n *nest) innermost() axis {
	if n.depth == 0 {
		return axis{size: 1}
	}
	return n.axes[n.depth-1]
}

func (n *nest) count() int {
	count := 1
	for i := range n.depth {
		count *= n.axes[i].size
	}
	return count
}

// at returns the offsets in a round of the whole nest.
func (n *nest) at(round int) (o offsets) {
	for i := n.depth - 1; i >= 0; i-- {
		a := &n.axes[i]
		o.advance(&a.stride, round%a.size)
		round /= a.size
	}
	return o
}

// A split is an axis cut into equal stretches, of which the last may be shorter.
type split struct {
	axis
	each, count int
}

func (a axis) split(each int) split {
	each = max(1, min(each, a.size))
	return split{a, each, ceilDiv(a.size, each)}
}

// pick takes this axis's digit off a task's number. It moves o to that stretch, and returns its size.
func (s *split) pick(task *int, o *offsets) int {
	if s.count == 1 {
		return s.size
	}
	start := *task % s.count * s.each
	*task /= s.count
	o.advance(&s.stride, start)
	return min(s.each, s.size-start)
}
