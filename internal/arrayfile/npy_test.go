package arrayfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/internal/memory"
)

func rawFile(version byte, header string, data []byte) []byte {
	file := binary.LittleEndian.AppendUint32(append([]byte(magic), version, 0), uint32(len(header)))
	if version == 1 {
		file = file[:len(file)-2]
	}
	return append(append(file, header...), data...)
}

func dictionary(descr, fortran, shape string) string {
	return fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n", descr, fortran, shape)
}

func encoded(order binary.ByteOrder, values any) []byte {
	data, err := binary.Append(nil, order, values)
	if err != nil {
		panic(err)
	}
	return data
}

func file(descr, shape string, values any) []byte {
	return rawFile(1, dictionary(descr, "False", shape), encoded(binary.LittleEndian, values))
}

func load(content []byte, size, limit int64) (*Array, error) {
	return readNPY("x.npy", bytes.NewReader(content), size, memory.NewBudget(limit))
}

func mustLoad(t *testing.T, content []byte) *Array {
	t.Helper()
	a, err := load(content, unknownSize, 1<<24)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func expect[T comparable](t *testing.T, convert func() ([]T, error), want ...T) {
	t.Helper()
	if got, err := convert(); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func expectError(t *testing.T, err error, says string) {
	t.Helper()
	if err == nil || !strings.HasPrefix(err.Error(), "x.npy: ") || !strings.Contains(err.Error(), says) {
		t.Errorf("got %v, want an error with %q", err, says)
	}
}

func TestEveryTypeOrderAndVersion(t *testing.T) {
	for code, values := range map[string]any{
		"i1": []int8{1, 2, 3, 4}, "i2": []int16{1, 2, 3, 4}, "i4": []int32{1, 2, 3, 4}, "i8": []int64{1, 2, 3, 4},
		"u1": []uint8{1, 2, 3, 4}, "u2": []uint16{1, 2, 3, 4}, "u4": []uint32{1, 2, 3, 4}, "u8": []uint64{1, 2, 3, 4},
		"f2": []uint16{0x3c00, 0x4000, 0x4200, 0x4400}, "f4": []float32{1, 2, 3, 4}, "f8": []float64{1, 2, 3, 4},
	} {
		for mark, order := range map[string]binary.ByteOrder{"<": binary.LittleEndian, ">": binary.BigEndian, "=": binary.NativeEndian} {
			t.Run(mark+code, func(t *testing.T) {
				for version := byte(1); version <= 3; version++ {
					a := mustLoad(t, rawFile(version, dictionary(mark+code, "True", "2, 2"), encoded(order, values)))
					expect(t, a.Float64s, 1, 3, 2, 4)
					expect(t, a.Float32s, 1, 3, 2, 4)
					if code[0] != 'f' {
						expect(t, a.Int32s, 1, 3, 2, 4)
						expect(t, a.Int64s, 1, 3, 2, 4)
					}
				}
			})
		}
	}
}

func TestUnusualArrays(t *testing.T) {
	expect(t, mustLoad(t, rawFile(1, dictionary("|u1", "True", "2, 3, 2"), []byte{0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11})).Int32s,
		0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11)
	expect(t, mustLoad(t, rawFile(1, dictionary("<f4", "True", "0, 3"), nil)).Float32s)
	expect(t, mustLoad(t, rawFile(1, `{"shape":(2L,),"fortran_order":False,"descr":"i1"}`, []byte{0xff, 1})).Int64s, -1, 1)
	expect(t, mustLoad(t, file("<f8", "", 2.5)).Float64s, 2.5)
	expect(t, mustLoad(t, file("|b1", "3,", []byte{0, 1, 200})).Float32s, 0, 1, 1)
	expect(t, mustLoad(t, file("<i8", "2,", []int64{1, 0})).Bools, true, false)
	for _, content := range [][]byte{
		file("|S4", "", []byte("csr\x00")), file("<U3", "", []rune("csr")),
		rawFile(1, dictionary(">U3", "False", ""), encoded(binary.BigEndian, []rune("csr"))),
	} {
		if text, err := mustLoad(t, content).Text(); text != "csr" {
			t.Errorf("got %q, %v", text, err)
		}
	}
}

func TestMatchingTypesAreNotCopied(t *testing.T) {
	a, err := load(file("<f4", "2,", []float32{1, 2}), unknownSize, 8)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, a.Float32s, 1, 2)
	_, err = a.Float64s()
	expectError(t, err, "memory")
}

func TestConversionsRefuseWhatTheyWouldChange(t *testing.T) {
	_, err := mustLoad(t, file("<i8", "2,", []int64{0, 1<<32 + 1})).Int32s()
	expectError(t, err, "4294967297 at position 1")
	_, err = mustLoad(t, file("<u4", "", uint32(1<<31))).Int32s()
	expectError(t, err, "2147483648")
	_, err = mustLoad(t, file("<u8", "", uint64(math.MaxUint64))).Int64s()
	expectError(t, err, "18446744073709551615")
	_, err = mustLoad(t, file("<f4", "", float32(1))).Int32s()
	expectError(t, err, "integers")
	_, err = mustLoad(t, file("|u1", "", uint8(2))).Bools()
	expectError(t, err, "value 2")
	_, err = mustLoad(t, file("|S1", "", uint8('1'))).Float32s()
	expectError(t, err, "numbers")
}

var (
	good    = file("<f4", "2,", []float32{1, 2})
	refused = map[string][]byte{
		"empty":                   nil,
		"not a .npy":              []byte("1,2,3\n"),
		"zip":                     []byte("PK\x03\x04"),
		"inside its header":       good[:40],
		"8 bytes, and 5":          good[:len(good)-3],
		"goes on after":           append(slices.Clone(good), 0),
		"version is 4.0":          rawFile(4, "", nil),
		"claims 4294967295":       []byte(magic + "\x02\x00\xff\xff\xff\xff"),
		"complex":                 file("<c8", "", 0.0),
		"pickled":                 file("|O", "", 0.0),
		`"<f16"`:                  file("<f16", "", 0.0),
		"2 strings":               file("|S4", "2,", 0.0),
		"structured":              rawFile(1, "{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': ()}", nil),
		"not a dictionary":        rawFile(1, "{'descr': '<f4', 'shape': ()}", nil),
		"rank 9, and the limit":   file("<f8", strings.Repeat("1, ", 9), 0.0),
		"negative":                file("<f8", "-1, -1", 0.0),
		"too large":               file("<f8", "0, 2147483647, 2147483647, 2147483647", 0.0),
		"4000000 bytes, and 8 fo": file("<f4", "1000, 1000", 0.0),
	}
)

func TestBadFilesAreRefusedInLittleMemory(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for says, content := range refused {
		for _, size := range []int64{unknownSize, int64(len(content))} {
			_, err := load(content, size, 1<<30)
			expectError(t, err, says)
		}
	}
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 3<<20 {
		t.Errorf("%d bytes were allocated", allocated)
	}
}

func TestWriteThenRead(t *testing.T) {
	long := make([]float64, 100_001) // enough for a stream's buffer to grow several times
	for i := range long {
		long[i] = float64(i)
	}
	var out bytes.Buffer
	err := mustLoad(t, file("<f8", "100001,", long)).WriteNPY(&out)
	if err != nil || bytes.IndexByte(out.Bytes(), '\n')%64 != 63 {
		t.Fatalf("%v, or unaligned data: %.130q", err, out.Bytes())
	}
	expect(t, mustLoad(t, out.Bytes()).Float64s, long...)
}

func TestReadFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "x.npy")
	if err := os.WriteFile(path, good, 0o600); err != nil {
		t.Fatal(err)
	}
	a, err := ReadFile(path, memory.NewBudget(8))
	if err != nil || a.String() != "float32[2]" {
		t.Fatal(a, err)
	}
	expect(t, a.Float32s, 1, 2)
}

func FuzzRead(f *testing.F) {
	f.Add(good)
	f.Add(rawFile(2, dictionary(">i2", "True", "2, 1, 2"), make([]byte, 8)))
	f.Add(file("<U1", "", 'x'))
	for _, content := range refused {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		a, err := load(content, int64(len(content)), 1<<30)
		if _, streamErr := load(content, unknownSize, 1<<30); (err == nil) != (streamErr == nil) {
			t.Fatalf("a file gives %v, and a stream %v", err, streamErr)
		}
		if err != nil {
			return
		}
		if values, err := a.Float64s(); (err != nil) != a.Type.isText() || err == nil && len(values) != a.Len() {
			t.Errorf("%v gives %d values, %v", a.Header, len(values), err)
		}
		if values, err := a.Int32s(); err == nil && len(values) != a.Len() {
			t.Errorf("%v gives %d integers", a.Header, len(values))
		}
	})
}
