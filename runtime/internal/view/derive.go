package view

import (
	"slices"
	"unsafe"

	"github.com/kgen/kgen/runtime/internal/fault"
)

// The methods in this file change a view in place. One that fails leaves its
// error in the view, and a view that has an error stays as it is.

func (v *View) usable() bool {
	if !v.Present() {
		v.Type = Bool
		return v.Fail(fault.ErrShape, "the zero Tensor has no views")
	}
	return v.Err == nil
}

// SetStrides gives v strides that count elements.
func (v *View) SetStrides(strides []int) {
	if !v.usable() {
		return
	}
	if len(strides) != v.Rank {
		v.Fail(fault.ErrShape, "shape %v has %d axes, but there are %d strides", v.Sizes(), v.Rank, len(strides))
		return
	}
	room := maxBytes / v.Type.Size()
	for axis, stride := range strides {
		steps := max(0, v.Shape[axis]-1)
		switch {
		case stride < 0:
			v.Fail(fault.ErrShape, "the stride of axis %d is %d, and may not be negative", axis, stride)
			return
		case stride > room/max(1, steps):
			v.Fail(fault.ErrLimit, "the stride of axis %d is %d, which overflows", axis, stride)
			return
		}
		room -= stride * steps
		v.Stride[axis] = stride * v.Type.Size()
	}
}

// Reshape gives the same elements, in row-major order, another shape. One size may be -1.
func (v *View) Reshape(shape []int) {
	if !v.usable() {
		return
	}
	var inferred [MaxRank]int
	if free := slices.Index(shape, -1); free >= 0 && len(shape) <= MaxRank {
		shape = inferred[:copy(inferred[:], shape)]
		shape[free] = 1
		if rest := Packed(v.Type, shape); rest.Len() > 0 && v.Len()%rest.Len() == 0 {
			shape[free] = v.Len() / rest.Len()
		} else {
			shape[free] = -1
			v.Fail(fault.ErrShape, "cannot reshape %v to %v", v.Sizes(), slices.Clone(shape))
			return
		}
	}
	to := Packed(v.Type, shape)
	switch {
	case to.Err != nil:
		*v = to
	case to.Len() != v.Len():
		v.Fail(fault.ErrShape, "cannot reshape %v, of %d elements, to %v, of %d", v.Sizes(), v.Len(), to.Sizes(), to.Len())
	case v.Len() > 0 && !v.restride(&to):
		v.Fail(fault.ErrShape, "cannot reshape this strided view of %v to %v without a copy", v.Sizes(), to.Sizes())
	default:
		v.Rank, v.Shape, v.Stride = to.Rank, to.Shape, to.Stride
	}
}

// restride finds the strides of to within v, from the last axis: each new axis must
// lie within one evenly spaced run of elements.
func (v *View) restride(to *View) bool {
	old, left, stride := v.Rank-1, 1, v.Type.Size()
	for axis := to.Rank - 1; axis >= 0; axis-- {
		for size := to.Shape[axis]; left%size != 0; old-- {
			if left == 1 {
				stride = v.Stride[old]
			} else if v.Shape[old] != 1 && v.Stride[old] != left*stride {
				return false
			}
			left *= v.Shape[old]
		}
		to.Stride[axis] = stride
		left, stride = left/to.Shape[axis], stride*to.Shape[axis]
	}
	return true
}

// Permute makes axis axes[i] the i-th.
func (v *View) Permute(axes []int) {
	if !v.usable() {
		return
	}
	old, seen := *v, 0
	for i, asked := range axes {
		if axis, ok := old.Axis(asked); ok && i < old.Rank {
			v.Shape[i], v.Stride[i] = old.Shape[axis], old.Stride[axis]
			seen |= 1 << axis
		}
	}
	if len(axes) != old.Rank || seen != 1<<old.Rank-1 {
		v.Fail(fault.ErrShape, "%v is no permutation of the axes of %v", slices.Clone(axes), old.Sizes())
	}
}

// Slice keeps the indices from to to-1 of an axis.
func (v *View) Slice(asked, from, to int) {
	if !v.usable() {
		return
	}
	axis, ok := v.Axis(asked)
	if !ok {
		v.Fail(fault.ErrShape, "shape %v has no axis %d", v.Sizes(), asked)
		return
	}
	if from < 0 || to < from || to > v.Shape[axis] {
		v.Fail(fault.ErrIndex, "cannot slice %d:%d from axis %d of %v", from, to, asked, v.Sizes())
		return
	}
	v.Shape[axis] = to - from
	switch {
	case v.Len() == 0: // Go forbids a pointer past the end
	case v.Memory != nil:
		v.Offset += from * v.Stride[axis]
	default:
		v.Data = unsafe.Add(v.Data, from*v.Stride[axis])
	}
}

// Broadcast repeats v to a shape by NumPy's rules, with strides of 0.
func (v *View) Broadcast(shape []int) {
	if !v.usable() {
		return
	}
	old := *v
	if !v.setShape(shape) {
		return
	}
	v.Stride = [MaxRank]int{}
	for axis, size := range old.Shape[:old.Rank] {
		to := axis + v.Rank - old.Rank
		if to < 0 || size != 1 && size != v.Shape[to] {
			v.Fail(fault.ErrShape, "shape %v does not broadcast to %v", old.Sizes(), v.Sizes())
			return
		}
		if size != 1 {
			v.Stride[to] = old.Stride[axis]
		}
	}
}

// Insert puts a new axis before the given one. The rank must be below MaxRank.
func (v *View) Insert(axis, size, stride int) {
	for i := v.Rank; i > axis; i-- {
		v.Shape[i], v.Stride[i] = v.Shape[i-1], v.Stride[i-1]
	}
	v.Shape[axis], v.Stride[axis] = size, stride
	v.Rank++
}
