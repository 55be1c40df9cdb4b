package matrixfile

import (
	"archive/zip"
	"bytes"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/kgen/kgen/internal/arrayfile"
	"github.com/kgen/kgen/internal/memory"
	"github.com/kgen/kgen/runtime"
)

// members are the .npy files of an archive, by name. An empty one is left out.
type members map[string]string

func shaped[T runtime.Elem](shape []int, values ...T) string {
	var out strings.Builder
	array, err := arrayfile.FromTensor("", runtime.View(values, shape...), nil)
	if err == nil {
		err = array.WriteNPY(&out)
	}
	if err != nil {
		panic(err)
	}
	return out.String()
}

func list[T runtime.Elem](values ...T) string { return shaped([]int{len(values)}, values...) }

func ints(values ...int64) string { return list(values...) }

func text(s string) string {
	header := fmt.Sprintf("{'descr': '|S%d', 'fortran_order': False, 'shape': (), }\n", len(s))
	return fmt.Sprintf("\x93NUMPY\x01\x00%c\x00%s%s", len(header), header, s)
}

// npz returns a 2 × 3 CSR matrix of two entries, with changes.
func npz(method uint16, changes members) string {
	all := members{"format": text("csr"), "shape": ints(2, 3), "data": list(1.5, -2), "indices": ints(2, 0), "indptr": list[int32](0, 1, 2)}
	maps.Copy(all, changes)
	var out strings.Builder
	archive := zip.NewWriter(&out)
	for name, content := range all {
		if content != "" {
			w, _ := archive.CreateHeader(&zip.FileHeader{Name: name + ".npy", Method: method})
			_, _ = w.Write([]byte(content))
		}
	}
	archive.Close()
	return out.String()
}

var goodArchives = []struct {
	changes members
	want    Matrix
}{
	{nil, Matrix{Format: CSR, Shape: []int{2, 3}, Ptr: []int64{0, 1, 2}, Indices: []int32{2, 0}, Float64: []float64{1.5, -2}}},
	{members{"format": text("csc"), "shape": ints(3, 2), "data": list[float32](1, 2)},
		Matrix{Format: CSC, Shape: []int{3, 2}, Ptr: []int64{0, 1, 2}, Indices: []int32{2, 0}, Float32: []float32{1, 2}}},
	{members{"format": text("bsr"), "shape": ints(2, 6), "data": shaped[int64]([]int{2, 1, 2}, 1, 2, 3, 4)},
		Matrix{Format: BSR, Shape: []int{2, 6}, Ptr: []int64{0, 1, 2}, Indices: []int32{2, 0}, BlockHeight: 1, BlockWidth: 2, Float64: []float64{1, 2, 3, 4}}},
	{members{"format": text("coo"), "row": ints(1, 1), "col": ints(2, 2), "data": list(true, false)},
		coo(2, 3, []int32{1, 1}, []int32{2, 2}, 1, 0)},
	{members{"format": text("coo"), "shape": ints(2, 3, 4), "coords": shaped[int64]([]int{3, 2}, 1, 0, 2, 1, 3, 0)},
		Matrix{Format: COO, Shape: []int{2, 3, 4}, Coords: [][]int32{{1, 0}, {2, 1}, {3, 0}}, Float64: []float64{1.5, -2}}},
	{members{"shape": ints(3), "indptr": ints(0, 2)},
		Matrix{Format: COO, Shape: []int{3}, Coords: [][]int32{{2, 0}}, Float64: []float64{1.5, -2}}},
	{members{"data": list[float32](), "indices": ints(), "indptr": ints(0, 0, 0)},
		Matrix{Format: CSR, Shape: []int{2, 3}, Ptr: []int64{0, 0, 0}, Indices: []int32{}, Float32: []float32{}}},
}

func TestNPZFormats(t *testing.T) {
	for _, test := range goodArchives {
		expect(t, "a.npz", npz(zip.Store, test.changes), test.want)
		expect(t, "A.NPZ", npz(zip.Deflate, test.changes), test.want)
	}
}

func TestNPZRefusals(t *testing.T) {
	const many = 1 << 20
	zeros := list(make([]int64, many)...)
	for says, changes := range map[string]members{
		`no array "format"`:                   {"format": ""},
		`no array "indptr"`:                   {"indptr": ""},
		".tocsr()":                            {"format": text("dia")},
		"indices: the value 88 at position 1": {"indices": ints(0, 88)},
		"indices: the value -4":               {"indices": ints(0, -4)},
		"indices: the value 4294967297":       {"indices": ints(0, 1<<32+1)},
		"must hold integers":                  {"indices": list(0., 1.)},
		"shape: the value 2147483648":         {"shape": ints(2, 1<<31)},
		"rank 9":                              {"shape": ints(1, 1, 1, 1, 1, 1, 1, 1, 1)},
		"cannot have the shape [2 3 1]":       {"shape": ints(2, 3, 1)},
		"must have [2000000001]":              {"shape": ints(2e9, 3)},
		"indptr runs from 0 to 1":             {"indptr": ints(0, 1, 1)},
		"indptr falls from 5 to 2":            {"indptr": ints(0, 5, 2)},
		"bsr needs rank 3":                    {"format": text("bsr")},
		"blocks of 1 × 2 do not tile":         {"format": text("bsr"), "data": shaped([]int{1, 1, 2}, 1., 2.)},
		"col: the value 3":                    {"format": text("coo"), "row": ints(0, 0), "col": ints(0, 3)},
		"the value 2 at position 1 of axis 0": {"format": text("coo"), "coords": shaped[int32]([]int{2, 2}, 0, 2, 0, 2)},
		"indices has the shape [1048576]":     {"indices": zeros},
		"indices: not enough memory":          {"indices": zeros, "data": zeros, "indptr": ints(0, 0, many)},
		"data: the file is cut short":         {"data": list(1., 2.)[:130]},
	} {
		expectRefusal(t, "a.npz", npz(zip.Deflate, changes), 1<<20, says)
	}
	stored := npz(zip.Store, members{"data": list[int32](0x41414141, 0)})
	expectRefusal(t, "a.npz", strings.Replace(stored, "AAAA", "AAAB", 1), 1<<20, "checksum")
	expectRefusal(t, "a.npz", stored[:len(stored)/2], 1<<20, "cut short")
}

func checkArchive(t *testing.T, content []byte) {
	if m, err := readNPZ(bytes.NewReader(content), int64(len(content)), memory.NewBudget(1<<24)); err == nil {
		checkInvariants(t, m)
	}
}

func FuzzNPZ(f *testing.F) {
	for i, test := range goodArchives {
		f.Add([]byte(npz([]uint16{zip.Store, zip.Deflate}[i%2], test.changes)))
	}
	f.Fuzz(checkArchive)
}

// FuzzNPZMembers changes an array before it is zipped, where no checksum stands in the way.
func FuzzNPZMembers(f *testing.F) {
	for i, test := range goodArchives {
		for name, content := range test.changes {
			f.Add(uint(i), name, content)
		}
	}
	f.Fuzz(func(t *testing.T, base uint, name, content string) {
		changes := members{}
		maps.Copy(changes, goodArchives[base%uint(len(goodArchives))].changes)
		changes[name[:min(len(name), 16)]] = content
		checkArchive(t, []byte(npz(zip.Store, changes)))
	})
}
