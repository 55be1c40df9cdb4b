package npy

import (
	"encoding/binary"
	"fmt"
	"io"
	"strings"
)

// Element lists the types that Write takes.
type Element interface {
	bool | int32 | int64 | float32 | float64
}

// Write writes data, which is in C order, as a .npy file.
func Write[T Element](w io.Writer, shape []int, data []T) error {
	var t Type
	switch any(data).(type) {
	case []bool:
		t = Type{Bool, 1}
	case []int32:
		t = Type{Int, 4}
	case []int64:
		t = Type{Int, 8}
	case []float32:
		t = Float32
	case []float64:
		t = Float64
	}
	return write(w, Header{Shape: shape, Type: t}, view[byte](data))
}

// WriteFloat16 is Write for the bits of IEEE half-precision numbers.
func WriteFloat16(w io.Writer, shape []int, bits []uint16) error {
	return write(w, Header{Shape: shape, Type: Float16}, view[byte](bits))
}

func write(w io.Writer, h Header, data []byte) error {
	if err := checkShape(h.Shape); err != nil {
		return err
	}
	if len(data) != h.dataBytes() {
		return fmt.Errorf("the shape %v has %d elements, and the data has %d", h.Shape, h.Len(), len(data)/h.Type.Size)
	}
	if _, err := w.Write(h.encode()); err != nil {
		return err
	}
	_, err := w.Write(data)
	return err
}

// encode returns a version 1.0 header, padded so that the data starts at a multiple of 64 bytes.
func (h Header) encode() []byte {
	const start, alignment = magic + "\x01\x00", 64
	sizes := strings.ReplaceAll(strings.Trim(fmt.Sprint(h.Shape), "[]"), " ", ", ")
	if len(h.Shape) == 1 {
		sizes += ","
	}
	text := fmt.Sprintf("{'descr': '%s%c%d', 'fortran_order': False, 'shape': (%s), }", nativeOrder, h.Type.Kind, h.Type.Size, sizes)
	text += strings.Repeat(" ", alignment-1-(len(start)+2+len(text))%alignment) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(start), uint16(len(text))), text...)
}
