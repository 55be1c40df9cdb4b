package runtime_test

import (
	"bytes"
	"encoding/hex"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/abi"
)

// unlisted is a layout that no kernel was generated for.
type unlisted struct{ Byte uint8 }

var unlistedDtype = (&abi.Quantization{Bits: 2, Zero: 1, Block: 48, Scale: abi.F32, Offset: runtime.BF16{}.Dtype(), CodesAt: 2, ScaleAt: -4}).Dtype()

func (unlisted) Dtype() abi.Dtype { return unlistedDtype }

func (t *trial) noise(shape ...int) tensor {
	x := runtime.Make[float32](shape...)
	for i := range x.Data() {
		x.Data()[i] = float32(t.NormFloat64())
	}
	return x
}

// stored returns random rows of T, in a view with gaps and perhaps with its heads outermost, and their values.
func stored[T runtime.Stored](t *trial, shape ...int) (runtime.Tensor[T], tensor) {
	values, room := t.noise(shape...), slices.Clone(shape)
	if q := any(*new(T)).(abi.Narrow).Dtype().Quantized; q != nil {
		room[3] = q.Bytes(shape[3])
	}
	size, gap, order := room[3], pick(t, 0, 0, 3), pick(t, []int{0, 1, 2, 3}, []int{0, 2, 1, 3})
	rows := runtime.Make[T](room[0], room[order[1]], room[order[2]], size+gap).Permute(order...).Slice(3, gap, gap+size)
	t.must(runtime.MixedConvert(rows, values))
	t.must(runtime.MixedConvert(values, rows))
	return rows, values
}

// agree runs a call on stored rows and on their values, each with its own copies of some outputs.
func (t *trial) agree(what string, shapes [][]int, call func(isStored bool, out []tensor) error) {
	t.Helper()
	var got, want []tensor
	for _, shape := range shapes {
		old := t.noise(shape...)
		got, want = append(got, old), append(want, runtime.Make[float32](shape...))
		copy(want[len(want)-1].Data(), old.Data())
	}
	t.must(call(true, got))
	t.must(call(false, want))
	for i := range got {
		size := 1.0
		for _, value := range want[i].Data() {
			size = max(size, math.Abs(float64(value)))
		}
		for j, value := range got[i].Data() {
			if !(math.Abs(float64(value-want[i].Data()[j])) <= 1e-4*size) {
				t.Fatalf("%s: element %d of output %d is %v, and from the values %v", what, j, i, value, want[i].Data()[j])
			}
		}
	}
}

func storedRowsActAsTheirValues[T runtime.Stored](grain int) func(*trial) {
	return func(t *trial) {
		g := t.anyGraph()
		if !t.large && t.chance(0.3) {
			g = t.cache()
		}
		widthOf := func() int {
			return grain * either(len(g.edges) < 200 && t.chance(0.1), 1100/grain, t.size(max(2, 70/grain)))
		}
		p, samples, edges, shared, width := g.Pattern, g.samples, len(g.edges), 1+t.IntN(2), widthOf()
		t.note("%T on %s, %d heads of %d", *new(T), g.name, shared, width)
		y, values := stored[T](t, samples, g.cols, shared, width)
		var noRows runtime.Tensor[T]
		var none tensor
		own := []int{samples, g.rows, shared, width}

		w, x := t.noise(edges, pick(t, 1, shared)), t.noise(own...)
		options := []runtime.Option{runtime.Reduce(pick(t, runtime.Sum, runtime.Mean, runtime.Max, runtime.Min)), runtime.Alpha(pick(t, 1, -0.5))}
		if t.chance(0.2) {
			options = append(options, runtime.Once())
		}
		blended := append(slices.Clone(options), runtime.Beta(pick(t, 0, 0.5)))
		t.agree("spmm", [][]int{own, w.Shape()}, func(isStored bool, out []tensor) error {
			if isStored {
				t.must(runtime.MixedSpMM(out[0], p, w, y, blended...))
				return runtime.MixedSpMMGrad(out[1], noRows, p, x, w, y, options...)
			}
			t.must(runtime.SpMM(out[0], p, w, values, blended...))
			return runtime.SpMMGrad(out[1], none, p, x, w, values, options...)
		})

		by := pick(t, runtime.Dot, runtime.Dot, runtime.Sub, runtime.Mul)
		onEdges := t.noise([]int{edges, shared, width}[:either(by == runtime.Dot, 2, 3)]...)
		t.agree("sddmm", [][]int{onEdges.Shape(), own}, func(isStored bool, out []tensor) error {
			if isStored {
				t.must(runtime.MixedSDDMM(out[0], p, x, y, runtime.Combine(by)))
				return runtime.MixedSDDMMGrad(out[1], noRows, p, onEdges, x, y, runtime.Combine(by))
			}
			t.must(runtime.SDDMM(out[0], p, x, values, runtime.Combine(by)))
			return runtime.SDDMMGrad(out[1], none, p, onEdges, x, values, runtime.Combine(by))
		})

		v, plain := stored[T](t, samples, g.cols, shared, widthOf())
		heads := shared * pick(t, 1, 2, 4)
		q, grad := t.noise(samples, g.rows, heads, width), t.noise(samples, g.rows, heads, plain.Shape()[3])
		more := pick(t, nil, nil, []runtime.Option{runtime.Softcap(3)}, []runtime.Option{runtime.Bias(t.noise(edges))})
		t.agree("attention", [][]int{grad.Shape(), q.Shape()}, func(isStored bool, out []tensor) error {
			if isStored {
				t.must(runtime.MixedAttention(out[0], p, q, y, v, more...))
				return runtime.MixedAttentionGrad(out[1], noRows, noRows, p, grad, out[0], q, y, v, more...)
			}
			t.must(runtime.Attention(out[0], p, q, values, plain, more...))
			return runtime.AttentionGrad(out[1], none, none, p, grad, out[0], q, values, plain, more...)
		})
	}
}

func TestStoredRowsActAsTheirValues(t *testing.T) {
	trials(t, 170, 1, func(t *trial) {
		pick(t,
			storedRowsActAsTheirValues[runtime.Rowwise8](1), storedRowsActAsTheirValues[runtime.Rowwise4](2),
			storedRowsActAsTheirValues[runtime.Q8_0](32), storedRowsActAsTheirValues[runtime.Q4_0](32), storedRowsActAsTheirValues[runtime.MXFP4](32),
			storedRowsActAsTheirValues[unlisted](48), storedRowsActAsTheirValues[runtime.BF16](1), storedRowsActAsTheirValues[runtime.E4M3](1),
		)(t)
	})
}

// spelt checks both directions of a row whose values all have codes. Its bytes follow from the format's definition.
func spelt[Q runtime.Quantized](t *testing.T, text string, values ...float32) {
	t.Helper()
	row, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	succeed(t, err)
	decoded, encoded := make([]float32, len(values)), make([]byte, len(row))
	succeed(t, runtime.MixedConvert(runtime.View(decoded), runtime.ViewBytes[Q](row)))
	succeed(t, runtime.MixedConvert(runtime.ViewBytes[Q](encoded), runtime.View(values)))
	if !slices.Equal(decoded, values) || !bytes.Equal(encoded, row) {
		t.Errorf("%T: %x is read as %v, and %v is written as %x", Q{}, row, decoded, values, encoded)
	}
}

func TestTheBytesOfTheBuiltInLayouts(t *testing.T) {
	block := func(first, second, middle float32) []float32 {
		values := make([]float32, 32)
		values[0], values[1], values[16] = first, second, middle
		return values
	}
	spelt[runtime.Rowwise8](t, "00 ff 02  0000003f 000080bf", -1, 126.5, 0)
	spelt[runtime.Rowwise4](t, "f0 21  0040 00c2", -3, 27, -1, 1)
	spelt[runtime.Q8_0](t, "0038 80 03"+strings.Repeat("00", 14)+"7f"+strings.Repeat("00", 15), block(-64, 1.5, 63.5)...)
	spelt[runtime.Q4_0](t, "00c0 f0 89"+strings.Repeat("88", 14), block(16, -2, -14)...)
	spelt[runtime.MXFP4](t, "81 f7 01"+strings.Repeat("00", 14), block(24, 2, -24)...)
}

func TestALongRowIsQuantizedInPieces(t *testing.T) {
	r := newTrial(t, 0, 0)
	x := r.noise(3 * 32 * 1000)
	long, short := runtime.MakeQuantized[runtime.Q4_0](x.Len()), runtime.MakeQuantized[runtime.Q4_0](x.Len()/96, 96)
	succeed(t, runtime.MixedConvert(long, x))
	if succeed(t, runtime.MixedConvert(short, x.Reshape(-1, 96))); !slices.Equal(long.Data(), short.Data()) {
		t.Error("the blocks of one long row differ from those of many short ones")
	}
	values, direct, indirect := r.noise(x.Len()), runtime.MakeQuantized[unlisted](x.Len()), runtime.MakeQuantized[unlisted](x.Len())
	succeed(t, runtime.MixedConvert(values, long))
	succeed(t, runtime.MixedConvert(indirect, values))
	if succeed(t, runtime.MixedConvert(direct, long)); !slices.Equal(direct.Data(), indirect.Data()) {
		t.Error("one layout becomes another differently than by way of f32")
	}
}

func TestAValueWithNoCodeIsNamedAndNothingIsWritten(t *testing.T) {
	for value, words := range map[float32]string{float32(math.NaN()): "NaN is not finite", float32(math.Inf(-1)): "-Inf is not finite", 1e7: "f16 ends at 65504"} {
		x, rows := filled(1, 2, 300, 64), runtime.MakeQuantized[runtime.Q8_0](300, 2, 64)
		x.Data()[(300+40)*64+33], x.Data()[290*64] = value, value
		wantError(t, runtime.MixedConvert(rows, x.Permute(1, 0, 2)), runtime.ErrLimit, "[40 1 33]", "q8_0", words)
		if slices.ContainsFunc(rows.Data(), func(b runtime.Q8_0) bool { return b.Byte != 0 }) {
			t.Errorf("%v was refused, but bytes were written", value)
		}
	}
	rows := runtime.MakeQuantized[runtime.Rowwise4](2)
	succeed(t, runtime.MixedConvert(rows, runtime.View([]float32{0, 9e5})))
	wantError(t, runtime.MixedConvert(rows, runtime.View([]float32{0, -7e4})), runtime.ErrLimit, "[1]", "offset", "65504")
}

func TestQuantizedOperandsAreChecked(t *testing.T) {
	p, out, rows := full(1, 2), filled(0, 1, 32), runtime.MakeQuantized[runtime.Q4_0](2, 32)
	var none tensor
	for words, err := range map[string]error{
		"37 bytes|block of 18 bytes":   runtime.MixedAggregate(out, p, runtime.ViewBytes[runtime.Q4_0](make([]byte, 74), 2, 37)),
		"7 bytes|take 8":               runtime.MixedAggregate(out, p, runtime.ViewBytes[runtime.Rowwise8](make([]byte, 14), 2, 7)),
		"50 values|32 values in each":  runtime.MixedConvert(rows, filled(0, 2, 50)),
		"3 values|2 codes in each":     runtime.MakeQuantized[runtime.Rowwise4](3).Err(),
		"18 bytes|64 values|take 36":   runtime.MixedConvert(rows, filled(0, 2, 64)),
		"adjacent|stride of 2":         runtime.MixedAggregate(out, p, runtime.Make[runtime.Q4_0](18, 2).Permute(1, 0)),
		"an axis more":                 runtime.MixedAggregate(filled(0, 1), full(1, 18), runtime.Make[runtime.Q4_0](18)),
		"dx is q4_0|no gradient":       runtime.MixedSpMMGrad(none, runtime.MakeQuantized[runtime.Q4_0](2, 32), p, out, none, rows),
		"dst is bf16|features are q4_": runtime.MixedAggregate(runtime.Make[runtime.BF16](1, 32), p, rows),
	} {
		wantError(t, err, runtime.ErrShape, strings.Split(words, "|")...)
	}
}

func TestQuantizedRowsAreNeverCopiedWhole(t *testing.T) {
	skipUnderRace(t)
	const rows, width = 10_000_000, 8
	table, col := runtime.MakeQuantized[runtime.Rowwise4](rows, width), make([]int32, 40)
	for i := range col {
		col[i] = int32(i * (rows / 40))
	}
	p, err := runtime.NewCSR(1, rows, []int32{0, 40}, col)
	succeed(t, err)
	out, w, dw, onEdges := filled(0, 1, width), filled(1, 40), filled(0, 40), filled(0, 40, width)
	var noRows runtime.Tensor[runtime.Rowwise4]
	bag := func() error { return runtime.MixedSpMM(out, p, w, table) }
	atMost(t, "a bag and the rarer steps on it", 4<<20, bag,
		func() error { return runtime.MixedSpMMGrad(dw, noRows, p, out, w, table, runtime.Reduce(runtime.Max)) },
		func() error {
			return runtime.MixedSDDMMGrad(out, noRows, p, onEdges, filled(1, 1, width), table, runtime.Combine(runtime.Mul))
		},
		func() error { return runtime.MixedAttention(out, p, filled(1, 1, width), table, table) })
	if allocations := testing.AllocsPerRun(10, func() { succeed(t, bag()) }); allocations > 0 {
		t.Errorf("a bag takes %v allocations", allocations)
	}
}
