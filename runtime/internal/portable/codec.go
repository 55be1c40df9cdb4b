package portable

import (
	"math"
	"sync"
	"unsafe"

	"github.com/kgen/kgen/internal/quantized"
	"github.com/kgen/kgen/runtime/abi"
)

type float interface{ float32 | float64 }

// chunk is how many elements of a row are worked on at once, on the stack.
const chunk = 128

func dtypeOf[C float]() abi.Dtype {
	if unsafe.Sizeof(C(0)) == 8 {
		return abi.F64
	}
	return abi.F32
}

// lowest returns the lowest finite number.
func lowest[C float]() C {
	largest := math.MaxFloat32
	if unsafe.Sizeof(C(0)) == 8 {
		largest = math.MaxFloat64
	}
	return C(-largest)
}

func exp[C float](x C) C { return C(math.Exp(float64(x))) }

// element returns the address of an element of m, whose elements take size bytes.
func element(m abi.Matrix, row, col, size int) unsafe.Pointer {
	return unsafe.Add(m.Data, row*m.Stride+col*size)
}

// span returns n elements of a row of m, starting at column from.
func span[T any](m abi.Matrix, row, from, n int) []T {
	var zero T
	return unsafe.Slice((*T)(element(m, row, from, int(unsafe.Sizeof(zero)))), n)
}

// at returns element i of a vector whose elements lie step bytes apart.
func at[T any](p unsafe.Pointer, i, step int) *T { return (*T)(unsafe.Add(p, i*step)) }

// A codec moves values between memory of some dtype and the compute type C.
type codec[C float] struct {
	dtype  abi.Dtype
	size   int
	native bool              // the dtype is C
	values []float32         // of every code of a narrow dtype
	layout *quantized.Layout // of a quantized one
}

var decodeTables sync.Map // from abi.Dtype to []float32

func newCodec[C float](dtype abi.Dtype) codec[C] {
	c := codec[C]{dtype: dtype, size: dtype.Size(), native: dtype == dtypeOf[C]()}
	if dtype.Quantized != nil {
		c.layout = quantized.Of(dtype.Quantized)
	}
	if c.size > 2 || c.layout != nil {
		return c
	}
	table, ok := decodeTables.Load(dtype)
	if !ok {
		values := make([]float32, 1<<(8*c.size))
		for code := range values {
			values[code] = dtype.Decode(uint16(code))
		}
		table, _ = decodeTables.LoadOrStore(dtype, values)
	}
	c.values = table.([]float32)
	return c
}

// gather fills dst with the elements that lie step bytes apart from p on.
func (c *codec[C]) gather(dst []C, p unsafe.Pointer, step int) {
	switch values := c.values; c.size {
	case 1:
		for i := range dst {
			dst[i] = C(values[*at[uint8](p, i, step)])
		}
	case 2:
		for i := range dst {
			dst[i] = C(values[*at[uint16](p, i, step)])
		}
	case 4:
		for i := range dst {
			dst[i] = C(*at[float32](p, i, step))
		}
	default:
		for i := range dst {
			dst[i] = C(*at[float64](p, i, step))
		}
	}
}

// scatter is the reverse of gather.
func (c *codec[C]) scatter(src []C, p unsafe.Pointer, step int) {
	switch c.size {
	case 1:
		for i, value := range src {
			*at[uint8](p, i, step) = uint8(c.dtype.Encode(float32(value)))
		}
	case 2:
		for i, value := range src {
			*at[uint16](p, i, step) = c.dtype.Encode(float32(value))
		}
	case 4:
		for i, value := range src {
			*at[float32](p, i, step) = float32(value)
		}
	default:
		for i, value := range src {
			*at[float64](p, i, step) = float64(value)
		}
	}
}

// read returns len(buffer) elements of a row of m, starting at column from: the
// memory itself if it needs no decoding, and else buffer.
func (c *codec[C]) read(buffer []C, m abi.Matrix, row, from int) []C {
	p := element(m, row, from, c.size)
	if c.native {
		return unsafe.Slice((*C)(p), len(buffer))
	}
	c.gather(buffer, p, c.size)
	return buffer
}

// load is read for rows that may be quantized, and have some width.
func (c *codec[C]) load(buffer []C, m abi.Matrix, row, from, width int) []C {
	if c.layout == nil {
		return c.read(buffer, m, row, from)
	}
	quantized.Decode(c.layout, buffer, span[byte](m, row, 0, c.layout.Bytes(width)), width, from)
	return buffer
}

// write stores values in a row of m, starting at column from.
func (c *codec[C]) write(values []C, m abi.Matrix, row, from int) {
	p := element(m, row, from, c.size)
	if c.native {
		copy(unsafe.Slice((*C)(p), len(values)), values)
		return
	}
	c.scatter(values, p, c.size)
}

// blend stores alpha·values + beta·m in a row of m, which it reads only if beta
// is not 0. It overwrites values and buffer.
func (c *codec[C]) blend(values, buffer []C, alpha, beta C, m abi.Matrix, row, from int) {
	if alpha != 1 {
		for i := range values {
			values[i] *= alpha
		}
	}
	if beta != 0 {
		addScaled(values, beta, c.read(buffer[:len(values)], m, row, from))
	}
	c.write(values, m, row, from)
}
