package matrixfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/klauspost/compress/gzip"

	"github.com/kgen/kgen/internal/arrayfile"
	"github.com/kgen/kgen/internal/memory"
	"github.com/kgen/kgen/runtime"
)

// Writer returns the function that writes a COO matrix of rank 2, in the format that the end of path names.
func (m *Matrix) Writer(path string, budget *memory.Budget) (func(io.Writer) error, error) {
	var write func(*bufio.Writer) error
	ending, compression := endings(path)
	switch kind := fileKinds[ending]; {
	case compression == ".bz2":
		return nil, errors.New("bzip2 is only read: write .gz")
	case kind == npzFile && compression == "":
		return func(w io.Writer) error { return m.writeNPZ(w, budget) }, nil
	case kind == marketFile:
		write = m.writeMarket
	case kind == edgesFile:
		write = func(w *bufio.Writer) error { return m.writeEdges(w, ending) }
	case kind == smtxFile && m.Weighted():
		return nil, errors.New("an .smtx file holds no values: write the pattern alone, or another format")
	case kind == smtxFile:
		write = m.writeSMTX
	default:
		return nil, fmt.Errorf("the name must end in %s, perhaps with .gz, or in .npz", textEndings)
	}
	return func(w io.Writer) (err error) {
		if compression != "" {
			zipped := gzip.NewWriter(w)
			defer func() { err = errors.Join(err, zipped.Close()) }()
			w = zipped
		}
		text := bufio.NewWriter(w) // it keeps the first error for Flush
		if err := write(text); err != nil {
			return err
		}
		return text.Flush()
	}, nil
}

func (m *Matrix) writeMarket(w *bufio.Writer) error {
	values := patternField
	if m.Weighted() {
		values = realField
	}
	fmt.Fprintf(w, "%%%%MatrixMarket matrix coordinate %s general\n%d %d %d\n", fieldNames[values], m.Shape[0], m.Shape[1], m.Edges())
	return m.writeLines(w, m.Coords[0], m.Coords[1], 1, ' ')
}

func (m *Matrix) writeEdges(w *bufio.Writer, ending string) error {
	comma := byte(' ')
	switch ending {
	case ".csv":
		comma = ','
	case ".tsv":
		comma = '\t'
	}
	header := "source" + string(comma) + "target"
	if m.Weighted() {
		header += string(comma) + "weight"
	}
	fmt.Fprintln(w, header)
	return m.writeLines(w, m.Coords[1], m.Coords[0], 0, comma)
}

// writeLines writes each edge's two indices, counted from base, and the shortest text that reads back as its value.
func (m *Matrix) writeLines(w *bufio.Writer, first, second []int32, base int64, comma byte) error {
	for e := range first {
		line := strconv.AppendInt(w.AvailableBuffer(), base+int64(first[e]), 10)
		line = strconv.AppendInt(append(line, comma), base+int64(second[e]), 10)
		if m.Float32 != nil {
			line = strconv.AppendFloat(append(line, comma), float64(m.Float32[e]), 'g', -1, 32)
		} else if m.Float64 != nil {
			line = strconv.AppendFloat(append(line, comma), m.Float64[e], 'g', -1, 64)
		}
		if _, err := w.Write(append(line, '\n')); err != nil {
			return err
		}
	}
	return nil
}

func (m *Matrix) writeSMTX(w *bufio.Writer) error {
	p, err := runtime.NewCOO(m.Shape[0], m.Shape[1], m.Coords[0], m.Coords[1])
	if err != nil {
		return err
	}
	ptr, col, _, err := p.CSR()
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "%d, %d, %d\n", m.Shape[0], m.Shape[1], len(col))
	for _, list := range [...][]int{ptr, col} {
		for _, n := range list {
			fmt.Fprintf(w, "%d ", n)
		}
		fmt.Fprintln(w)
	}
	return nil
}

// writeNPZ writes SciPy's coo. That always has values, so those of a bare pattern are all true.
func (m *Matrix) writeNPZ(w io.Writer, budget *memory.Budget) error {
	data := m.Values("data", budget)
	if !m.Weighted() {
		data = arrayfile.FromSlice("data", slices.Repeat([]bool{true}, m.Edges()), budget)
	}
	return arrayfile.WriteNPZ(w, arrayfile.FromSlice("row", m.Coords[0], budget), arrayfile.FromSlice("col", m.Coords[1], budget),
		arrayfile.FromText("format", string(COO)), arrayfile.FromSlice("shape", []int64{int64(m.Shape[0]), int64(m.Shape[1])}, budget), data)
}
