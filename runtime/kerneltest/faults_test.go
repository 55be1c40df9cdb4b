package kerneltest

import (
	"math"
	"strings"
	"testing"
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/guard"
	"github.com/kgen/kgen/runtime/internal/portable"
)

// planted returns a variant that gets the right kernel of key, and may misuse it.
func planted[A any](key abi.Key, kernel func(a *A, right func(*A))) *abi.Variant {
	if key.In == (abi.Dtype{}) {
		key.In, key.Out = abi.F32, abi.F32
	}
	right := portable.Variant(key).Kernel.(func(*A))
	return &abi.Variant{Name: "planted", Key: key, Kernel: func(a *A) { kernel(a, right) }}
}

func float(data unsafe.Pointer, bytes, i int) *float32 {
	return (*float32)(unsafe.Add(data, bytes+4*i))
}

// afterSpMM returns an SpMM that does the right thing, and then more to each row.
func afterSpMM(more func(a *abi.SpMM, dst func(int) *float32)) *abi.Variant {
	return planted(abi.Key{Op: abi.OpSpMM}, func(a *abi.SpMM, right func(*abi.SpMM)) {
		right(a)
		for _, row := range a.Rows {
			more(a, func(i int) *float32 { return float(a.Dst.Data, int(row.Index)*a.Dst.Stride, i) })
		}
	})
}

var sink float32

func TestPlantedFaultsAreCaught(t *testing.T) {
	for name, test := range map[string]struct {
		variant     *abi.Variant
		says        []string
		needsGuards bool
	}{
		"a wrong tail": {says: []string{"element 16)", "Width=17 "}, variant: planted(abi.Key{Op: abi.OpTile}, func(a *abi.Tile, right func(*abi.Tile)) {
			short := *a
			if a.Width > 16 && a.Width%8 == 1 {
				short.Width--
			}
			right(&short)
		})},
		"a read past the end": {says: []string{"past the end of X"}, needsGuards: true, variant: planted(abi.Key{Op: abi.OpSDDMM}, func(a *abi.SDDMM, right func(*abi.SDDMM)) {
			right(a)
			for _, row := range a.Row {
				sink = *float(a.X.Data, int(row)*a.X.Stride, a.Width)
			}
		})},
		"a read before the start": {says: []string{"before the start of X"}, needsGuards: true, variant: afterSpMM(func(a *abi.SpMM, _ func(int) *float32) {
			sink = *float(a.X.Data, 0, -1)
		})},
		"a look past the columns": {says: []string{"past the end of Col"}, needsGuards: true, variant: afterSpMM(func(a *abi.SpMM, _ func(int) *float32) {
			if len(a.Col) > 0 {
				sink = *float(unsafe.Pointer(&a.Col[0]), 0, len(a.Col))
			}
		})},
		"a write past the end": {says: []string{"past the end of Dst"}, variant: afterSpMM(func(a *abi.SpMM, dst func(int) *float32) {
			*dst(a.Width) = 0
		})},
		"a write between rows": {says: []string{"Dst[", "not a result"}, variant: afterSpMM(func(a *abi.SpMM, _ func(int) *float32) {
			if len(a.Rows) > 1 && a.Dst.Stride > 4*a.Width {
				*float(a.Dst.Data, 0, a.Width) = 0
			}
		})},
		"a write to an input": {says: []string{"X[0]", "not a result"}, variant: afterSpMM(func(a *abi.SpMM, _ func(int) *float32) {
			*float(a.X.Data, 0, 0) = 7
		})},
		"a write past the scratch": {says: []string{"past the end of Scratch"}, variant: planted(abi.Key{Op: abi.OpSoftmax}, func(a *abi.Softmax, right func(*abi.Softmax)) {
			right(a)
			*float(a.Scratch, 0, int(a.Rows[0].Count)+16) = 0
		})},
		"changed arguments": {says: []string{"changes its arguments"}, variant: afterSpMM(func(a *abi.SpMM, _ func(int) *float32) { a.Col = nil })},
		"a panic":           {says: []string{"panics: oops"}, variant: afterSpMM(func(*abi.SpMM, func(int) *float32) { panic("oops") })},
		"a loss of precision": {says: []string{"should be"}, variant: afterSpMM(func(_ *abi.SpMM, dst func(int) *float32) {
			*dst(0) *= 1.00003
		})},
		"a hint that changes the bits": {says: []string{"with other addresses, hints"}, variant: afterSpMM(func(a *abi.SpMM, dst func(int) *float32) {
			if a.Stream {
				*dst(0) *= 1.0000002
			}
		})},
		"reading Dst when Beta is 0": {says: []string{"is NaN", "Beta=0 "}, variant: planted(abi.Key{Op: abi.OpSpMM}, func(a *abi.SpMM, right func(*abi.SpMM)) {
			reading := *a
			if a.Beta == 0 {
				reading.Beta = 1e-30
			}
			right(&reading)
		})},
		"NaN leaking through a mask": {says: []string{"is NaN"}, variant: planted(abi.Key{Op: abi.OpSoftmax, Form: abi.Keep}, func(a *abi.Softmax, right func(*abi.Softmax)) {
			var leaks []float32
			for _, row := range a.Rows {
				leak := float32(0)
				for j := range int(row.Count) {
					if j += int(row.First); !*(*bool)(unsafe.Add(a.Keep.Data, int(row.Index)*a.Keep.Stride+j)) {
						leak += 0 * *float(a.X.Data, int(row.Index)*a.X.Stride, j)
					}
				}
				leaks = append(leaks, leak)
			}
			right(a)
			for i, row := range a.Rows {
				if row.Count > 0 {
					*float(a.Dst.Data, int(row.Index)*a.Dst.Stride, int(row.First)) += leaks[i]
				}
			}
		})},
		"a softmax that cannot run in place": {says: []string{"(the memory of X)"}, variant: planted(abi.Key{Op: abi.OpSoftmax}, func(a *abi.Softmax, right func(*abi.Softmax)) {
			if row := a.Rows[0]; row.Count > 0 {
				*float(a.Dst.Data, int(row.Index)*a.Dst.Stride, int(row.First)) = 0
			}
			right(a)
		})},
		"the last of equals winning": {says: []string{"Arg["}, variant: planted(abi.Key{Op: abi.OpSpMM, Reduce: abi.Max, Form: abi.Arg}, func(a *abi.SpMM, right func(*abi.SpMM)) {
			right(a)
			if row := a.Rows[0]; row.Count == 2 && a.Col[0] == a.Col[1] && a.W.Stride == 0 {
				*(*int32)(unsafe.Add(a.Arg.Data, int(row.Index)*a.Arg.Stride)) = a.Edge[row.First+1]
			}
		})},
		"ties away from zero": {says: []string{"should be"}, variant: planted(abi.Key{Op: abi.OpConvert, In: abi.F32, Out: bf16}, func(a *abi.Convert, right func(*abi.Convert)) {
			right(a)
			for row := range a.Rows {
				for i := range a.Width {
					if value := *float(a.Src.Data, row*a.Src.Stride, i); value == value {
						*(*uint16)(unsafe.Add(a.Dst.Data, row*a.Dst.Stride+2*i)) = uint16((math.Float32bits(value) + 0x8000) >> 16)
					}
				}
			}
		})},
		"a kernel of another op": {says: []string{"is no kernel for"}, variant: &abi.Variant{Key: abi.Key{Op: abi.OpTile}, Kernel: func(*abi.SpMM) {}}},
		"a GPU kernel":           {says: []string{"not a CPU kernel"}, variant: &abi.Variant{Key: abi.Key{Op: abi.OpTile, Target: abi.CUDA}}},
	} {
		t.Run(name, func(t *testing.T) {
			if test.needsGuards && !guard.Faults {
				t.Skip("this system has no guard pages")
			}
			_, err := Verify(test.variant)
			if err == nil {
				t.Fatal("the kernel passes")
			}
			for _, words := range test.says {
				if !strings.Contains(err.Error(), words) {
					t.Errorf("the error does not say %q: %v", words, err)
				}
			}
		})
	}
}

func TestAFixedWidthIsTheOnlyOneTried(t *testing.T) {
	spmm := afterSpMM(func(a *abi.SpMM, _ func(int) *float32) {
		if a.Width != 48 {
			t.Errorf("the width is %d", a.Width)
		}
	})
	softmax := planted(abi.Key{Op: abi.OpSoftmax}, func(a *abi.Softmax, right func(*abi.Softmax)) {
		for _, row := range a.Rows {
			if row.Count != 48 {
				t.Errorf("a row has %d entries", row.Count)
			}
		}
		right(a)
	})
	for _, v := range []*abi.Variant{spmm, softmax} {
		v.Dim = 48
		if maxError, err := Verify(v); err != nil || maxError <= 0 || maxError > 1e-5 {
			t.Errorf("%v: the largest error is %g, and Verify says %v", v.Op, maxError, err)
		}
	}
}
