package runtime_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/runtime"
)

func either[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func succeed(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// wantError checks an error's kind and its words.
func wantError(t testing.TB, err, kind error, words ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got %v, want an error of the kind %q", err, kind)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Fatalf("the error %q lacks %q", err, word)
		}
	}
}

func skipUnderRace(t *testing.T) {
	if raceEnabled {
		t.Skip("the race detector makes pools drop what they hold")
	}
}

func filled(value float32, shape ...int) runtime.Tensor[float32] {
	t := runtime.Make[float32](shape...)
	for i, data := 0, t.Data(); i < len(data); i++ {
		data[i] = value
	}
	return t
}

// noise returns a tensor of fixed, irregular values.
func noise(shape ...int) tensor {
	x := runtime.Make[float32](shape...)
	data := x.Data()
	for i := range data {
		data[i] = float32(uint32(i)*2654435761>>22)/512 - 1
	}
	return x
}

func firstColumn(x tensor) (column []float32) {
	for row := range slices.Chunk(x.Data(), x.Shape()[1]) {
		column = append(column, row[0])
	}
	return column
}

// ring returns n nodes, each of which takes from itself and, if there are several, from the next.
func ring(n int) *runtime.Pattern {
	var row, col []int
	for i := range n * min(n, 2) {
		row, col = append(row, i%n), append(col, (i+i/n)%n)
	}
	return must(runtime.NewCOO(n, n, row, col))
}

// full returns a mask that keeps every entry.
func full(rows, cols int) *runtime.Pattern {
	return must(runtime.NewMask(rows, cols, cols, runtime.Causal()))
}
