package code

import (
	"cmp"
	"slices"
)

// A loop is the instructions from a label to the jump back to it.
type loop struct {
	head, foot int
	outer      *loop
	hasInner   bool
}

// flow says where each instruction stands among a function's branches and loops.
type flow struct {
	around []*loop // the least loop that holds it, if any
	// scopeEnd is the first label after it that can be reached without passing it.
	scopeEnd []int
}

func (f *Function) flow() flow {
	length := len(f.Instructions)
	w, labels, feet := flow{make([]*loop, length), make([]int, length)}, map[string]int{}, map[int]int{}
	for at, i := range f.Instructions {
		if i.Label != "" {
			labels[i.Label] = at
		}
	}
	for foot, head := range f.loopHeads() {
		feet[head] = foot
	}
	var current *loop
	ahead := []int{length} // where the jumps that have been passed go
	for at, i := range f.Instructions {
		if foot, isHead := feet[at]; isHead {
			if current != nil {
				if current.hasInner = true; foot > current.foot {
					panic("the loop " + i.Label + " overlaps another, and loops must be nested")
				}
			}
			current = &loop{head: at, foot: foot, outer: current}
		}
		if i.Jump != "" {
			ahead = append(ahead, labels[i.Jump])
		}
		ahead = slices.DeleteFunc(ahead, func(label int) bool { return label <= at })
		if w.around[at], w.scopeEnd[at] = current, slices.Min(ahead); current != nil && current.foot == at {
			current = current.outer
		}
	}
	return w
}

// innermost returns the loop around an instruction, and whether there is one that holds no other.
func (w flow) innermost(at int) (loop, bool) {
	return *cmp.Or(w.around[at], &loop{}), w.around[at] != nil && !w.around[at].hasInner
}

// lastRepeat returns the foot of the largest loop that holds the instruction at and not the one before, or else at.
func (w flow) lastRepeat(before, at int) int {
	for l := w.around[at]; l != nil && l.head > before; l = l.outer {
		at = l.foot
	}
	return at
}
