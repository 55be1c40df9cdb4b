package launch

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/view"
)

const (
	warp       = 32
	accessSize = 16 // the bytes of the widest load
	noAxis     = -1
)

// powerAbove returns the least power of 2 that is at least n.
func powerAbove(n int64) int64 { return 1 << bits.Len64(uint64(max(n, 1)-1)) }

func flag(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

// rowsOf describes a view of rank 4, or an absent one.
func rowsOf(v *view.View) tensor {
	t := tensor{data: v.Address(), size: int64(v.Type.Size()), step: int64(v.Stride[3])}
	for axis, size := range v.Shape[:3] {
		if size > 1 { // the stride of any other says nothing of alignment
			t.stride[axis] = int64(v.Stride[axis])
		}
	}
	return t
}

func (j *job) rows(role op.Operand) tensor { return rowsOf(&j.call.Views[role]) }

// scalars describes edge values that have one number for a whole row of features.
func (j *job) scalars(role op.Operand) tensor {
	t := j.rows(role)
	t.step = 0
	return t
}

// arrange describes views that have the shape of the first, or are absent. Their step is
// along one axis. It orders the others by the first view's strides, and joins those that continue each other.
func arrange(along int, views ...*view.View) (axes, []tensor) {
	lead, tensors := views[0], make([]tensor, len(views))
	var order []int
	for axis, size := range lead.Shape[:lead.Rank] {
		if axis != along && size != 1 {
			order = append(order, axis)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(uint(lead.Stride[a]-1), uint(lead.Stride[b]-1)) }) // 0 last
	all := axes{count: 1}
	for i, axis := range order {
		if i == 0 || slices.ContainsFunc(views, func(v *view.View) bool { return v.Stride[axis] != v.Stride[order[i-1]]*lead.Shape[order[i-1]] }) {
			for k, v := range views {
				tensors[k].stride[all.rank] = int64(v.Stride[axis])
			}
			all.size[all.rank] = 1
			all.rank++
		}
		all.size[all.rank-1] *= int64(lead.Shape[axis])
		all.count *= int64(lead.Shape[axis])
	}
	for k, v := range views {
		tensors[k].data, tensors[k].size = v.Address(), int64(v.Type.Size())
		if along != noAxis {
			tensors[k].step = int64(v.Stride[along])
		}
	}
	return all, tensors
}

// packOf returns how many elements of a dtype a thread takes at once, where it can.
func packOf(dtype abi.Dtype) int64 { return int64(min(accessSize/dtype.Size(), 8)) }

// inPacks reports whether the rows of those tensors that are present are whole, aligned packs.
func inPacks(dtype abi.Dtype, width int64, tensors ...tensor) bool {
	pack := packOf(dtype)
	return width%pack == 0 && !slices.ContainsFunc(tensors, func(t tensor) bool {
		offsets := int64(t.data)
		for _, stride := range t.stride {
			offsets |= stride
		}
		return t.data != 0 && (t.step != t.size || offsets%min(pack*t.size, accessSize) != 0)
	})
}

// gatherable is inPacks for the operands of inner loops, which must also have the features' dtype, or be stored.
func (j *job) gatherable(width int64, tensors ...tensor) bool {
	return inPacks(j.dtype, width) && !slices.ContainsFunc(tensors, func(t tensor) bool {
		if j.isStored(t) {
			return !j.storedInPacks(width, t)
		}
		return !inPacks(j.dtype, width, t) || t.data != 0 && t.size != int64(j.dtype.Size())
	})
}

// rowsInPacks is gatherable for rows of features, which a kernel finds by a product of 32 bits.
func (j *job) rowsInPacks(width int64, tensors ...tensor) bool {
	return j.gatherable(width, tensors...) && !slices.ContainsFunc(tensors, func(t tensor) bool { return t.stride[1] > math.MaxInt32 })
}

// accesses returns how many loads take in a row.
func (j *job) accesses(width, packed int64) int64 {
	if packed != 0 {
		return width / packOf(j.dtype)
	}
	return width
}

// lanesFor returns the size of a team that shares some loads.
func lanesFor(accesses int64) int64 { return min(powerAbove(accesses), warp) }

// batchLanes is lanesFor a team that takes edges in batches, with a lane for each of the 4 in flight.
func batchLanes(accesses int64) int64 { return max(lanesFor(accesses), 4) }

// sideBySide returns how many rows of x adjacent threads should take: more than one
// if the rows lie closer together than the entries of each.
func sideBySide(rows axes, x tensor) int64 {
	if rows.rank > 0 && x.stride[0] != 0 && x.stride[0] < x.step {
		return lanesFor(rows.size[0])
	}
	return 1
}
