package npy

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/kgen/kgen/internal/memory"
)

// An Array is the content of a .npy file. Its methods give the elements in C order. They share
// the array's memory where the type matches, and otherwise draw on the budget it was read with.
type Array struct {
	Header
	name   string
	data   []byte // in C order and native byte order, aligned to 8 bytes
	budget *memory.Budget
}

// ReadFile reads the array in a file. Its errors, and those of the array, name the file.
func ReadFile(path string, budget *memory.Budget) (*Array, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	size := int64(UnknownSize)
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
		size = info.Size()
	}
	r, err := NewReader(path, f, size)
	if err != nil {
		return nil, err
	}
	return r.Load(budget)
}

// UnknownSize is the size of a pipe or of a compressed stream.
const UnknownSize = -1

// A Reader has read a header, so that an array can be refused before its data is loaded.
type Reader struct {
	Header
	name   string
	source io.Reader
	backed bool // the source is known to hold all that the header claims
}

// NewReader reads the header of a stream of size bytes. name is for messages.
func NewReader(name string, source io.Reader, size int64) (*Reader, error) {
	h, headerBytes, err := readHeader(source)
	if err == nil && size != UnknownSize {
		err = h.checkDataBytes(size - int64(headerBytes))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &Reader{h, name, source, size != UnknownSize}, nil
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
	if word := r.Type.wordSize(); r.swapped && word > 1 {
		for bytes := range slices.Chunk(data, word) {
			slices.Reverse(bytes)
		}
	}
	if r.Type.Kind == Bool {
		for i, b := range data {
			data[i] = min(b, 1) // NumPy takes any other byte for true, and Go does not
		}
	}
	return &Array{Header{Shape: r.Shape, Type: r.Type}, r.name, data, budget}, nil
}

func (h Header) dataBytes() int { return h.Len() * h.Type.Size }

// dataWords is the length of a []uint64 that holds the data, aligned for any type.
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
	backed := 0
	if r.backed {
		backed = r.dataWords()
	}
	var words []uint64
	var data []byte
	for len(data) < r.dataBytes() {
		var err error
		if words, err = memory.Grow(budget, what, words[:cap(words)], r.dataWords(), backed); err != nil {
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
	words, err := memory.Make[uint64](budget, "a copy in C order", h.dataWords())
	if err != nil {
		return nil, err
	}
	ordered := view[byte](words)[:len(data)]
	switch h.Type.Size {
	case 1:
		reverseAxes(ordered, data, h.Shape, 1)
	case 2:
		reverseAxes(view[uint16](ordered), view[uint16](data), h.Shape, 1)
	case 4:
		reverseAxes(view[uint32](ordered), view[uint32](data), h.Shape, 1)
	default:
		reverseAxes(view[uint64](ordered), view[uint64](data), h.Shape, 1)
	}
	return ordered, nil
}

// reverseAxes fills dst in C order from src, whose first axis runs fastest, in steps of stride.
func reverseAxes[T any](dst, src []T, shape []int, stride int) {
	if len(shape) == 1 {
		for i := range dst {
			dst[i] = src[i*stride]
		}
		return
	}
	inner := len(dst) / shape[0]
	for i := range shape[0] {
		reverseAxes(dst[i*inner:][:inner], src[i*stride:], shape[1:], stride*shape[0])
	}
}
