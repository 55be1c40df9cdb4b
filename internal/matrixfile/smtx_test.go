package matrixfile

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/kgen/kgen/internal/memory"
)

var (
	cleanSMTX = []string{"2, 3, 3\n0 2 3 \n0 1 2 \n", "\ufeff2,3,3\r\n\r\n0  2\t3\r\n0 1 2", gzipped("2 3 3\n0 2 3\n0 1 2\n\n")}
	badSMTX   = map[string]string{
		`line 1: an .smtx file starts with "rows, cols, edges"`: "2, 3\n",
		"line 1: the number of edges 1 is outside":              "2, 0, 1\n0 0 1\n0",
		"the file ends before the row pointers":                 "2, 3, 3",
		"the file ends before the columns":                      "2, 3, 3\n0 2 3\n",
		"line 2 has 2 row pointers, and the sizes call for 3":   "2, 3, 3\n0 3\n0 1 2",
		"line 2: more than the 3 row pointers":                  "2, 3, 3\n0 2 3 0 1 2",
		"line 3 has 2 columns, and the sizes call for 3":        "2, 3, 3\n0 2 3\n0 1\n",
		"line 3: the column 3 is outside the range 0 to 2":      "2, 3, 3\n0 2 3\n0 1 3",
		"line 4: the file goes on":                              "2, 3, 3\n0 2 3\n0 1 2\n1.5 2 3",
		"runs from 0 to 2":                                      "2, 3, 3\n0 1 2\n0 1 2",
		"falls from 3 to 2":                                     "3, 3, 3\n0 3 2 3\n0 1 2",
		"has 1 columns, and the sizes call for 200000000":       "1, 3, 200000000\n0 200000000\n0",
		"not enough memory for the row pointers":                "2000000000, 3, 0\n0",
	}
)

func TestSMTX(t *testing.T) {
	for _, text := range cleanSMTX {
		expect(t, "a.smtx", text, Matrix{Format: CSR, Shape: []int{2, 3}, Ptr: []int64{0, 2, 3}, Indices: []int32{0, 1, 2}})
	}
	expect(t, "a.smtx", "1, 0, 0\n0 0\n\n", Matrix{Format: CSR, Shape: []int{1, 0}, Ptr: []int64{0, 0}, Indices: []int32{}})
	for says, text := range badSMTX {
		expectRefusal(t, "a.smtx", text, 1<<30, says)
	}
}

func TestSMTXLinesHaveNoLimit(t *testing.T) {
	columns := make([]int32, maxLineBytes/2)
	for i := range columns {
		columns[i] = int32(i)
	}
	text := fmt.Sprintf("1, %d, %[1]d\n0 %[1]d\n%s\n", len(columns), strings.Trim(fmt.Sprint(columns), "[]"))
	expect(t, "a.smtx", text, Matrix{Format: CSR, Shape: []int{1, len(columns)}, Ptr: []int64{0, int64(len(columns))}, Indices: columns})
}

func FuzzSMTX(f *testing.F) {
	for _, text := range cleanSMTX {
		f.Add([]byte(text))
	}
	for _, text := range badSMTX {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if m, err := readText(bytes.NewReader(text), int64(len(text)), smtxFile, Open, memory.NewBudget(1<<24)); err == nil {
			checkInvariants(t, m)
		}
	})
}
