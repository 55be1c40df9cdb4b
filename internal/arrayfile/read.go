package arrayfile

import (
	"errors"
	"fmt"
	"io"

	"github.com/kgen/kgen/internal/memory"
	"github.com/kgen/kgen/runtime"
)

// unknownSize is the size of a pipe or of a compressed stream.
const unknownSize = -1

// A Reader has read a header, so that an array can be refused before its data is loaded.
type Reader struct {
	Header
	name   string
	source io.Reader
	backed bool // the source is known to hold all that the header claims
}

// Load reads the data, with which the stream must end.
func (r *Reader) Load(budget *memory.Budget) (*Array, error) {
	data, err := r.readData(budget)
	if err == nil && r.fortran && len(r.Shape) > 1 {
		data, err = r.toCOrder(data, budget)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.name, err)
	}
	if r.swapped {
		r.Type.swap(data)
	}
	if r.Type.Kind == Bool {
		for i, b := range data {
			data[i] = min(b, 1) // NumPy takes any other byte for true, and Go does not
		}
	}
	return &Array{Header{Shape: r.Shape, Type: r.Type, narrow: r.narrow}, r.name, data, budget}, nil
}

func (h Header) dataBytes() int { return h.Len() * h.Type.Size }

// dataWords is the length of an []int64 that holds the data, aligned for any type.
func (h Header) dataWords() int { return (h.dataBytes() + 7) / 8 }

func (h Header) checkDataBytes(have int64) error {
	switch need := int64(h.dataBytes()); {
	case have < need:
		return fmt.Errorf("the file is cut short: %v takes %d bytes, and %d follow the header", h, need, have)
	case have > need:
		return fmt.Errorf("the file goes on after the %d bytes that %v takes", need, h)
	}
	return nil
}

func (r *Reader) readData(budget *memory.Budget) ([]byte, error) {
	what := "the array " + r.String()
	if err := budget.Reserve(what, r.Len(), r.Type.Size); err != nil {
		return nil, err
	}
	var words []int64
	var data []byte
	for len(data) < r.dataBytes() {
		var err error
		if r.backed {
			words, err = alignedWords(r.dataWords())
		} else {
			words, err = memory.Grow(budget, what, words[:cap(words)], r.dataWords(), 0)
		}
		if err != nil {
			return nil, err
		}
		have := len(data)
		data = view[byte](words[:cap(words)])[:min(8*cap(words), r.dataBytes())]
		if n, err := io.ReadFull(r.source, data[have:]); endedEarly(err) {
			return nil, r.checkDataBytes(int64(have + n))
		} else if err != nil {
			return nil, err
		}
	}
	// Reading to the end is also what makes an archive compare its checksum.
	extra, err := io.CopyN(io.Discard, r.source, 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return data, r.checkDataBytes(int64(len(data)) + extra)
}

func (h Header) toCOrder(data []byte, budget *memory.Budget) ([]byte, error) {
	if h.Len() <= 1 {
		return data, nil
	}
	ordered, err := allocate(budget, "a copy in C order", h.Len(), h.Type.Size)
	if err != nil {
		return nil, err
	}
	strides := []int{1}
	for axis, size := range h.Shape[:len(h.Shape)-1] {
		strides = append(strides, strides[axis]*size)
	}
	switch h.Type.Size {
	case 1:
		gather(ordered, data, h.Shape, strides)
	case 2:
		gather(view[uint16](ordered), view[uint16](data), h.Shape, strides)
	case 4:
		gather(view[uint32](ordered), view[uint32](data), h.Shape, strides)
	default:
		gather(view[uint64](ordered), view[uint64](data), h.Shape, strides)
	}
	return ordered, nil
}

// alignedWords returns memory that suits the kernels, so that an array can become a tensor where it lies.
func alignedWords(count int) ([]int64, error) {
	words := runtime.Make[int64](count)
	return words.Data(), words.Err()
}

// allocate reserves such memory for count elements of some size.
func allocate(budget *memory.Budget, what string, count, size int) ([]byte, error) {
	if err := budget.Reserve(what, count, size); err != nil {
		return nil, err
	}
	words, err := alignedWords((count*size + 7) / 8)
	if err != nil {
		return nil, err
	}
	return view[byte](words)[:count*size], nil
}
