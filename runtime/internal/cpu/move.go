package cpu

import (
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/machine"
	"github.com/kgen/kgen/runtime/internal/view"
)

// A plane is a matrix with any strides. With an index, its row i is row index[i] of that matrix.
type plane struct {
	data         unsafe.Pointer
	dtype        abi.Dtype
	stride, step int
	index        []int64
}

func packedPlane(data unsafe.Pointer, dtype abi.Dtype, cols int) plane {
	return plane{data: data, dtype: dtype, stride: cols * dtype.Size(), step: dtype.Size()}
}

func (p *plane) row(i int) unsafe.Pointer {
	if p.index != nil {
		i = int(p.index[i])
	}
	return unsafe.Add(p.data, i*p.stride)
}

func (p plane) matrix() abi.Matrix { return abi.Matrix{Data: p.data, Stride: p.stride} }

// transposed swaps the axes of a plane that has no index.
func (p plane) transposed() plane {
	p.stride, p.step = p.step, p.stride
	return p
}

// plain reports whether rows of cols elements are an abi.Matrix.
func (p *plane) plain(cols int) bool {
	return p.index == nil && (cols == 1 || p.step == p.dtype.Size())
}

// stage returns p if a kernel can take it as dtype, and otherwise a copy in scratch.
func (w *worker) stage(p plane, dtype abi.Dtype, rows, cols int) plane {
	if p.dtype == dtype && p.plain(cols) {
		return p
	}
	staged := w.plane(dtype, rows, cols)
	w.move(staged, p, rows, cols)
	return staged
}

// A draft is where a kernel writes rows that are meant for a plane: the plane itself, or scratch.
type draft struct {
	plane
	final      plane
	rows, cols int
}

// draft returns rows of dtype that stand for p, with p's values if they are to be read.
func (w *worker) draft(p plane, dtype abi.Dtype, rows, cols int, read bool) draft {
	switch {
	case read:
		return draft{w.stage(p, dtype, rows, cols), p, rows, cols}
	case p.dtype == dtype && p.plain(cols):
		return draft{plane: p, final: p}
	}
	return draft{w.plane(dtype, rows, cols), p, rows, cols}
}

func (w *worker) commit(d *draft) {
	if d.data != d.final.data {
		w.move(d.final, d.plane, d.rows, d.cols)
	}
}

// move copies rows of cols elements, and converts them if the types differ.
func (w *worker) move(dst, src plane, rows, cols int) { w.transfer(dst, src, rows, cols, false) }

// transfer is move, or with add dst += src for a src of the compute type.
func (w *worker) transfer(dst, src plane, rows, cols int, add bool) {
	if rows == 0 || cols == 0 {
		return
	}
	if dst.index == nil && src.index == nil {
		if cols == 1 {
			dst, src, rows, cols = dst.transposed(), src.transposed(), 1, rows
		} else if dst.stride == cols*dst.step && src.stride == cols*src.step {
			rows, cols = 1, rows*cols
		}
	}
	if dst.dtype == src.dtype && !add {
		w.copyBits(dst, src, rows, cols)
		return
	}
	const leastRow = 8 // shorter rows convert faster as one
	before := w.mark
	switch ready := rows == 1 || cols >= leastRow; {
	case !src.plain(cols) || !ready && src.stride != cols*src.step:
		packed := w.plane(src.dtype, rows, cols)
		w.move(packed, src, rows, cols)
		w.transfer(dst, packed, rows, cols, add)
	case !dst.plain(cols) || !ready:
		packed := w.plane(dst.dtype, rows, cols)
		if add {
			w.move(packed, dst, rows, cols)
		}
		w.transfer(packed, src, rows, cols, add)
		w.move(dst, packed, rows, cols)
	default:
		w.recode(dst, src, rows, cols, add)
	}
	w.mark = before
}

// recode converts between plain planes.
func (w *worker) recode(dst, src plane, rows, cols int, add bool) {
	key := abi.Key{Op: abi.OpConvert, In: src.dtype, Out: dst.dtype}
	if add {
		key.Form = abi.Accumulate
	}
	switch [2]abi.Dtype{src.dtype, dst.dtype} {
	case [2]abi.Dtype{view.Int32, view.Int64}:
		cast[int64, int32](dst, src, rows, cols)
	case [2]abi.Dtype{view.Int64, view.Int32}:
		cast[int32, int64](dst, src, rows, cols)
	case [2]abi.Dtype{abi.F32, abi.F64}:
		cast[float64, float32](dst, src, rows, cols)
	case [2]abi.Dtype{abi.F64, abi.F32}:
		cast[float32, float64](dst, src, rows, cols)
	default:
		if !add && src.dtype != abi.F32 && dst.dtype != abi.F32 {
			w.move(dst, w.stage(src, abi.F32, rows, cols), rows, cols)
			return
		}
		w.runConvert(key, dst, src, rows, cols)
	}
}

func (w *worker) runConvert(key abi.Key, dst, src plane, rows, cols int) {
	w.convert = abi.Convert{Rows: rows, Width: cols, Dst: dst.matrix(), Src: src.matrix()}
	w.job.kernel(key, 0).Kernel.(func(*abi.Convert))(&w.convert)
}

func cast[To, From float | int32 | int64](dst, src plane, rows, cols int) {
	for i := range rows {
		to := unsafe.Slice((*To)(dst.row(i)), cols)
		for j, value := range unsafe.Slice((*From)(src.row(i)), cols) {
			to[j] = To(value)
		}
	}
}

func (w *worker) copyBits(dst, src plane, rows, cols int) {
	size := dst.dtype.Size()
	if dst.dtype == w.job.compute && dst.index == nil && src.index == nil && min(rows, cols) > 1 {
		key := abi.Key{Op: abi.OpConvert, Form: abi.Transposed, In: dst.dtype, Out: dst.dtype}
		switch {
		case dst.step == size && src.step == size && cols*size <= 1024: // too short for a call each
			key.Form = 0
			w.runConvert(key, dst, src, rows, cols)
			return
		case dst.step == size && src.stride == size && src.step != size:
			w.runConvert(key, dst, src.transposed(), cols, rows)
			return
		case dst.stride == size && src.step == size && dst.step != size:
			w.runConvert(key, dst.transposed(), src, rows, cols)
			return
		}
	}
	switch size {
	case 1:
		copyElements[uint8](&dst, &src, rows, cols)
	case 2:
		copyElements[uint16](&dst, &src, rows, cols)
	case 4:
		copyElements[uint32](&dst, &src, rows, cols)
	default:
		copyElements[uint64](&dst, &src, rows, cols)
	}
}

func copyElements[T uint8 | uint16 | uint32 | uint64](dst, src *plane, rows, cols int) {
	size, to, from := int(unsafe.Sizeof(T(0))), dst.data, src.data
	switch toStride, fromStride := dst.stride, src.stride; {
	case cols == 1 && dst.index == nil && src.index != nil:
		for i, row := range src.index[:rows] {
			*(*T)(unsafe.Add(to, i*toStride)) = *(*T)(unsafe.Add(from, int(row)*fromStride))
		}
	case cols == 1 && dst.index != nil && src.index == nil:
		for i, row := range dst.index[:rows] {
			*(*T)(unsafe.Add(to, int(row)*toStride)) = *(*T)(unsafe.Add(from, i*fromStride))
		}
	case dst.step == size && src.step == size:
		for i := range rows {
			copy(unsafe.Slice((*T)(dst.row(i)), cols), unsafe.Slice((*T)(src.row(i)), cols))
		}
	case dst.step == size && src.step == 0:
		for i := range rows {
			if row, value := unsafe.Slice((*T)(dst.row(i)), cols), *(*T)(src.row(i)); value == 0 {
				clear(row)
			} else {
				fill(row, value)
			}
		}
	default:
		for i := range rows {
			to, from, toStep, fromStep := dst.row(i), src.row(i), dst.step, src.step
			for j := range cols {
				*(*T)(unsafe.Add(to, j*toStep)) = *(*T)(unsafe.Add(from, j*fromStep))
			}
		}
	}
}

// uniform returns a plane of one value in a dtype. It lasts for the call.
func (j *job) uniform(c constant, dtype abi.Dtype) plane {
	if dtype == j.compute || c == zero {
		return plane{data: j.address(c), dtype: dtype}
	}
	code, cell := dtype.Encode(singleConstants[c]), j.take(2)
	if dtype.Size() == 1 {
		*(*uint8)(cell) = uint8(code)
	} else {
		*(*uint16)(cell) = code
	}
	return plane{data: cell, dtype: dtype}
}

// streamOut copies bytes around the caches, but for the parts of cache lines at either end.
func (w *worker) streamOut(dst, src unsafe.Pointer, bytes int) {
	to, from := unsafe.Slice((*byte)(dst), bytes), unsafe.Slice((*byte)(src), bytes)
	head := min(int(-uintptr(dst)%machine.CacheLine), bytes)
	lines, compute := (bytes-head)&^(machine.CacheLine-1), w.job.compute
	copy(to[:head], from)
	copy(to[head+lines:], from[head+lines:])
	if lines > 0 {
		w.convert = abi.Convert{Rows: 1, Width: lines / compute.Size(), Stream: true}
		w.convert.Dst.Data, w.convert.Src.Data = pointer(to[head:]), pointer(from[head:])
		w.job.kernel(abi.Key{Op: abi.OpConvert, In: compute, Out: compute}, 0).Kernel.(func(*abi.Convert))(&w.convert)
	}
}
