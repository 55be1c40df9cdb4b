package matrixfile

import (
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/internal/memory"
)

func read(t *testing.T, name, content string, limit int64) (*Matrix, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(path, Open, memory.NewBudget(limit))
}

func expect(t *testing.T, name, content string, want Matrix) {
	t.Helper()
	if got, err := read(t, name, content, 1<<30); err != nil || !reflect.DeepEqual(got, &want) {
		t.Errorf("%.200q\n got %+.3v, %v\nwant %+.3v", content, got, err, want)
	}
}

// expectRefusal also checks that refusing took little memory.
func expectRefusal(t *testing.T, name, content string, limit int64, says string) {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := read(t, name, content, limit)
	runtime.ReadMemStats(&after)
	if err == nil || !strings.Contains(err.Error(), name+": ") || !strings.Contains(err.Error(), says) {
		t.Errorf("got %v, want an error with %q", err, says)
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 4<<20 {
		t.Errorf("%s: %d bytes were allocated", says, allocated)
	}
}

func coo(rows, cols int, row, col []int32, values ...float64) Matrix {
	return Matrix{Format: COO, Shape: []int{rows, cols}, Coords: [][]int32{row, col}, Float64: values}
}

// checkInvariants checks what the documentation of Matrix promises.
func checkInvariants(t *testing.T, m *Matrix) {
	t.Helper()
	lists, sizes := m.Coords, m.Shape
	if m.Format != COO {
		major, minor := m.Shape[0]/max(m.BlockHeight, 1), m.Shape[1]/max(m.BlockWidth, 1)
		if m.Format == CSC {
			major, minor = minor, major
		}
		if len(m.Ptr) != major+1 || m.Ptr[0] != 0 || int(m.Ptr[major]) != len(m.Indices) || !slices.IsSorted(m.Ptr) {
			t.Fatalf("a bad Ptr: %+v", m)
		}
		lists, sizes = [][]int32{m.Indices}, []int{minor}
	}
	for axis, size := range sizes {
		if len(lists[axis]) != len(lists[0]) || slices.ContainsFunc(lists[axis], func(i int32) bool { return i < 0 || int(i) >= size }) {
			t.Fatalf("bad indices: %+v", m)
		}
	}
	if m.Weighted() && len(m.Float32)+len(m.Float64) != m.Edges() {
		t.Fatalf("not one value for each edge: %+v", m)
	}
}

func TestRecognizes(t *testing.T) {
	for path, want := range map[string]bool{"My Graph.MTX": true, "a.mtx.Gz": true, "a.NPZ": true, "a.csv.bz2": true, "a.gz": false, "a.npy": false, "window:left=1": false} {
		if Recognizes(path) != want {
			t.Errorf("%s: want %v", path, want)
		}
	}
}
