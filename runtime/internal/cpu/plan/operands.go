package plan

import (
	"cmp"
	"math"
	"slices"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/ints"
	"github.com/kgen/kgen/runtime/internal/memory"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/stage"
	"github.com/kgen/kgen/runtime/internal/view"
)

// Buffer returns the memory of one of the call's operands.
func (b *Builder) Buffer(role op.Operand) stage.Buffer {
	if !b.Call.Has(role) {
		return stage.Buffer{}
	}
	return stage.Buffer{Base: &b.runner.operands[role], Type: b.Call.Views[role].Type}
}

// Array returns an operand of rank 4.
func (b *Builder) Array(role op.Operand) (a stage.Array) {
	if i := slices.IndexFunc(b.substitutes, func(s substitute) bool { return s.role == role }); i >= 0 {
		return b.substitutes[i].array
	}
	if v := &b.Call.Views[role]; b.Call.Has(role) {
		a = arrayOf(b.Buffer(role), [4]int(v.Shape[:4]), [4]int(v.Stride[:4]))
	}
	return a
}

type substitute struct {
	role  op.Operand
	array stage.Array
}

// Substitute makes Array return a, which has the operand's size and type, for the rest of the plan.
func (b *Builder) Substitute(role op.Operand, a stage.Array) {
	b.substitutes = append(b.substitutes, substitute{role, a})
}

func arrayOf(buffer stage.Buffer, size, stride [4]int) stage.Array {
	a := stage.Array{Buffer: buffer, Size: size, Stride: stride}
	if slices.Contains(size[:], 0) { // keep every pointer into it valid
		a = stage.Everywhere(stage.Zero(buffer.Type), size)
	}
	if a.Width() == 1 {
		a.Stride[stage.Width] = a.Type.Size()
	}
	return a
}

// Scratch returns a packed array that lasts for the call.
func (b *Builder) Scratch(dtype abi.Dtype, size [4]int) stage.Array {
	var strides [4]int
	stride, bytes := dtype.Size(), float64(dtype.Size())
	for axis := stage.Width; axis >= stage.Samples; axis-- {
		strides[axis], stride, bytes = stride, stride*size[axis], bytes*float64(size[axis])
	}
	buffer := stage.Buffer{Base: &b.runner.scratch, Offset: int(b.inUse), Type: dtype}
	b.inUse += (math.Floor(bytes/memory.CacheLine) + 1) * memory.CacheLine
	b.plan.scratch = max(b.plan.scratch, b.inUse)
	return arrayOf(buffer, size, strides)
}

// ScratchByHead is Scratch in which the rows of one head follow one another, with room for some rows more.
func (b *Builder) ScratchByHead(dtype abi.Dtype, size [4]int, spareRows int) stage.Array {
	a := b.Scratch(dtype, [4]int{size[stage.Samples], size[stage.Heads], size[stage.Rows] + spareRows, size[stage.Width]})
	a.Size, a.Stride[stage.Rows], a.Stride[stage.Heads] = size, a.Stride[stage.Heads], a.Stride[stage.Rows]
	a.Stride[stage.Samples] *= min(1, size[stage.Samples]-1)
	return a
}

// TaskScratch notes that a task may take some rows of the compute type from its worker. Only a size that grows with the operands matters.
func (b *Builder) TaskScratch(rows, width int) {
	b.plan.taskScratch = max(b.plan.taskScratch, float64(rows)*float64(width)*float64(b.Compute.Size()))
}

// Pack makes an array's rows adjacent elements of dtype, by a copy if they are not. What
// the array repeats along another axis is copied once. Only what edges gather from needs this.
func (b *Builder) Pack(a *stage.Array, dtype abi.Dtype) {
	if !a.Present() || a.Adjacent(dtype) {
		return
	}
	distinct := *a
	for axis := range stage.Width {
		if a.Stride[axis] == 0 {
			distinct.Size[axis] = min(1, a.Size[axis])
		}
	}
	packed := b.Scratch(dtype, distinct.Size)
	b.Copy(packed, distinct)
	for axis := range stage.Width {
		if a.Stride[axis] == 0 {
			packed.Stride[axis] = 0
		}
	}
	a.Buffer, a.Stride = packed.Buffer, packed.Stride
}

// PackUnlessRare is Pack, unless a sample's edges touch only a small part of the array's rows, or it is quantized.
// It reports whether that is so, and each task must gather a copy of the rows for its own edges.
func (b *Builder) PackUnlessRare(a *stage.Array, dtype abi.Dtype, edges int) (rare bool) {
	if rare = !a.Adjacent(dtype) && (edges < a.Rows()/2 || a.Type.Quantized != nil); !rare {
		b.Pack(a, dtype)
	}
	return rare
}

// Gatherer selects the kernel by which some edges of a sample gather an array's rows. A narrow row
// that is shorter than a vector takes several loads, so it is widened first if it is gathered often.
func (b *Builder) Gatherer(key abi.Key, a *stage.Array, edges int) *abi.Variant {
	const shortRow, often = 8, 4
	v := b.Select.Nearest(key, a.Width())
	if view.Narrow(v.In) && a.Width() < shortRow && edges/often >= a.Rows() {
		return cmp.Or(b.Select.Shortcut(b.Key(key), a.Width(), v, nil), v)
	}
	return v
}

// PackSlices returns a copy of x in which each slice of the width is packed. Its heads are the slices of x's heads.
func (b *Builder) PackSlices(x stage.Array, each int) stage.Array {
	if x.Stride[stage.Samples] == 0 { // all samples share one copy
		x.Size[stage.Samples] = min(1, x.Samples())
	}
	count, full := ints.CeilDiv(x.Width(), each), x.Width()/each
	sliced := b.ScratchByHead(x.Type, [4]int{x.Samples(), x.Rows(), x.Heads() * count, each}, 0)
	to, from := &sliced.Stride, &x.Stride
	copySlices := func(first, slices, columns int) {
		b.TransferTensor(sliced.HeadRange(first, slices).Buffer, x.Columns(first*each, columns).Buffer,
			[]int{x.Samples(), x.Rows(), x.Heads(), slices, columns},
			[]int{to[stage.Samples], to[stage.Rows], count * to[stage.Heads], to[stage.Heads], to[stage.Width]},
			[]int{from[stage.Samples], from[stage.Rows], from[stage.Heads], each * from[stage.Width], from[stage.Width]}, false)
	}
	copySlices(0, full, each)
	copySlices(full, 1, x.Width()%each)
	return sliced
}

// PackVector returns a copy of an operand of rank 1, as one row of the compute type.
func (b *Builder) PackVector(role op.Operand) stage.Array {
	v := &b.Call.Views[role]
	row := b.Scratch(b.Compute, [4]int{1, 1, 1, v.Shape[0]})
	b.Copy(row, stage.Array{Buffer: b.Buffer(role), Size: row.Size, Stride: [4]int{stage.Width: v.Stride[0]}})
	return row
}
