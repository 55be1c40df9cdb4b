package runtime_test

import (
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/guard"
	"github.com/kgen/kgen/runtime/internal/memory"
)

// A tensor's dtype is in its value, so one instance of each op serves every dtype here.
type tensor = runtime.Tensor[float32]

// A dtype reads and writes elements as float64.
type dtype struct {
	name    string
	size    int
	narrow  bool
	load    func(at unsafe.Pointer) float64
	store   func(at unsafe.Pointer, value float64)
	strided func(at unsafe.Pointer, count int, shape, strides []int) tensor
}

func dtypeOf[T runtime.Elem](name string, widen func(T) float64, round func(float64) T) *dtype {
	var zero T
	_, narrow := any(zero).(abi.Narrow)
	return &dtype{
		name: name, size: int(unsafe.Sizeof(zero)), narrow: narrow,
		load:  func(at unsafe.Pointer) float64 { return widen(*(*T)(at)) },
		store: func(at unsafe.Pointer, value float64) { *(*T)(at) = round(value) },
		strided: func(at unsafe.Pointer, count int, shape, strides []int) tensor {
			return retyped[float32](runtime.Strided(unsafe.Slice((*T)(at), count), shape, strides))
		},
	}
}

func native[T float32 | float64 | int32 | int64](name string) *dtype {
	return dtypeOf(name, func(x T) float64 { return float64(x) }, func(x float64) T { return T(x) })
}

func narrow[T interface {
	runtime.Float
	Float32() float32
}](name string, round func(float32) T) *dtype {
	return dtypeOf(name, func(x T) float64 { return float64(x.Float32()) }, func(x float64) T { return round(float32(x)) })
}

var (
	f32, f64 = native[float32]("f32"), native[float64]("f64")
	i32, i64 = native[int32]("i32"), native[int64]("i64")
	boolean  = dtypeOf("bool", func(kept bool) float64 { return either(kept, 1.0, 0) }, func(x float64) bool { return x != 0 })
	floats   = []*dtype{
		f32, f64, narrow("f16", runtime.NewF16), narrow("bf16", runtime.NewBF16),
		narrow("e4m3", runtime.NewE4M3), narrow("e5m2", runtime.NewE5M2),
	}
)

var roundingCell = new(float64)

func (d *dtype) round(value float64) float64 {
	d.store(unsafe.Pointer(roundingCell), value)
	return d.load(unsafe.Pointer(roundingCell))
}

func volume(shape []int) int {
	count := 1
	for _, size := range shape {
		count *= size
	}
	return count
}

// places returns Σ index·stride for every index of a shape, in row-major order.
func places(shape, strides []int) []int {
	all := []int{0}
	for axis, size := range shape {
		next := make([]int, 0, len(all)*size)
		for _, place := range all {
			for i := range size {
				next = append(next, place+i*strides[axis])
			}
		}
		all = next
	}
	return all
}

// An operand is a tensor that the test can read and write. A nil one is the zero Tensor.
type operand struct {
	name           string
	dtype          *dtype
	shape, strides []int
	memory         []byte // with the gaps, and with any operand that interleaves
	first          int
	places         []int
}

func (o *operand) String() string {
	return fmt.Sprintf("%s: %s%v, strides %v from %d", o.name, o.dtype.name, o.shape, o.strides, o.first)
}

func (o *operand) tensor() tensor {
	if o == nil {
		return tensor{}
	}
	return o.dtype.strided(unsafe.Pointer(&o.memory[o.first*o.dtype.size]), len(o.memory)/o.dtype.size-o.first, o.shape, o.strides)
}

func (o *operand) offset(i int) int { return (o.first + o.places[i]) * o.dtype.size }

func (o *operand) set(i int, value float64) {
	o.dtype.store(unsafe.Pointer(&o.memory[o.offset(i)]), value)
}

// values returns the elements in row-major order.
func (o *operand) values() []float64 {
	if o == nil {
		return nil
	}
	values := make([]float64, len(o.places))
	for i := range values {
		values[i] = o.dtype.load(unsafe.Pointer(&o.memory[o.offset(i)]))
	}
	return values
}

// spreadTo returns which of the operand's elements stands at each index of a shape that it broadcasts to.
func (o *operand) spreadTo(shape []int) []int {
	if o == nil {
		return nil
	}
	strides, stride := make([]int, len(shape)), 1
	for axis, size := range slices.Backward(o.shape) {
		strides[axis+len(shape)-len(o.shape)], stride = either(size == 1, 0, stride), stride*size
	}
	return places(shape, strides)
}

// output returns an operand in a random layout, whose every byte is 0xff: NaN in all the dtypes.
func (t *trial) output(name string, d *dtype, shape ...int) *operand {
	o := &operand{name: name, dtype: d, shape: slices.Clone(shape)}
	twin := slices.IndexFunc(t.vacancies, func(v operand) bool { return v.dtype == d && slices.Equal(v.shape, shape) })
	if twin >= 0 {
		*o, o.name = t.vacancies[twin], name
		t.vacancies = slices.Delete(t.vacancies, twin, twin+1)
	} else {
		t.layOut(o)
	}
	o.places = places(o.shape, o.strides)
	t.operands = append(t.operands, o)
	return o
}

// layOut packs an operand, or permutes its axes, leaves gaps and makes room for a twin between its elements.
func (t *trial) layOut(o *operand) {
	rank, tangled := len(o.shape), t.chance(t.tangle)
	order, stride, twinAfter, twinAt := t.Perm(rank), 1, -1, 0
	if !tangled || t.chance(0.5) {
		slices.Sort(order)
	}
	if tangled && t.chance(0.4) {
		twinAfter = t.IntN(rank + 1)
	}
	o.strides = make([]int, rank)
	extent := 1
	for i, axis := range slices.Backward(order) {
		if i == twinAfter {
			twinAt, stride = stride, 2*stride
		}
		if tangled && t.chance(0.3) {
			stride += 1 + t.IntN(2)
		}
		o.strides[axis] = stride
		extent += max(0, o.shape[axis]-1) * stride
		stride *= max(1, o.shape[axis])
	}
	o.memory = t.allocate((extent + twinAt) * o.dtype.size)
	if twinAt > 0 {
		twin := *o
		twin.first = twinAt
		t.vacancies = append(t.vacancies, twin)
	}
}

// allocate returns memory on the heap, or with one end against a guard page.
func (t *trial) allocate(size int) (room []byte) {
	if t.chance(0.5) {
		region, err := guard.New(size)
		t.must(err)
		t.Cleanup(func() { t.must(region.Free()) })
		room = region.Bytes[either(t.chance(0.7), len(region.Bytes)-size, 0):][:size]
	} else {
		room = unsafe.Slice((*byte)(memory.Allocate(size)), size)
	}
	for i := range room {
		room[i] = 0xff
	}
	t.memories = append(t.memories, room)
	return room
}

// filled returns an output that holds values.
func (t *trial) filled(name string, d *dtype, value func() float64, shape ...int) *operand {
	o := t.output(name, d, shape...)
	for i := range o.places {
		o.set(i, value())
	}
	return o
}

// input returns an operand that may also be broadcast, and hold the trial's special values.
func (t *trial) input(name string, d *dtype, shape ...int) *operand {
	o := t.filled(name, d, t.value, shape...)
	if t.smooth || len(o.places) == 0 {
		return o
	}
	if len(t.specials) > 0 && t.chance(0.6) {
		for range 1 + t.IntN(3) {
			o.set(t.IntN(len(o.places)), pick(t, t.specials...))
		}
	}
	if len(shape) > 0 && t.chance(0.1) {
		o.strides = slices.Clone(o.strides)
		o.strides[t.IntN(len(shape))] = 0
		o.places = places(o.shape, o.strides)
	}
	return o
}

// destination returns an output whose old values count beta times.
func (t *trial) destination(name string, d *dtype, beta float64, shape ...int) *operand {
	if beta == 0 {
		return t.output(name, d, shape...)
	}
	return t.filled(name, d, t.value, shape...)
}

// gradient returns room for the gradient of an input, or now and then nothing.
func (t *trial) gradient(name string, of *operand) *operand {
	if of == nil || !t.smooth && t.chance(0.15) {
		return nil
	}
	for _, other := range t.gradients {
		shareable := t.accumulate && !of.dtype.narrow && other.dtype == of.dtype && slices.Equal(other.shape, of.shape)
		if shareable && t.chance(0.5) {
			t.note("%s is %s", name, other.name)
			return other.operand
		}
	}
	o := t.destination(name, of.dtype, t.gradientBeta(), of.shape...)
	t.gradients = append(t.gradients, gradient{o, of})
	return o
}

type gradient struct {
	*operand
	of *operand
}

// poison puts NaN in the padding of edge values, which no op may read.
func (t *trial) poison(o *operand, g *graph) {
	if o == nil || t.smooth || o.shape[0] == 0 || slices.Contains(o.strides, 0) {
		return
	}
	each := len(o.places) / o.shape[0]
	for i := range o.places {
		if g.edges[i/each].padding() {
			o.set(i, math.NaN())
		}
	}
}

// silence now and then makes most or all scores -Inf.
func (t *trial) silence(scores *operand) {
	if t.specials == nil || t.chance(0.6) {
		return
	}
	share := pick(t, 0.5, 0.99, 0.9995, 1)
	for i := range scores.places {
		if t.chance(share) {
			scores.set(i, math.Inf(-1))
		}
	}
}
