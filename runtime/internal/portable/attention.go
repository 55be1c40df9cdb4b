package portable

import (
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/op"
)

func (k *kernel[C]) adjust(a *abi.Adjust) {
	for row := range a.Rows {
		values := span[C](a.Values, row, 0, a.Width)
		if a.Factor.Data != nil {
			for i, factor := range span[C](a.Factor, row, 0, a.Width) {
				values[i] *= factor
			}
		}
		if a.Bias.Data != nil {
			addScaled(values, 1, span[C](a.Bias, row, 0, a.Width))
		}
		for i := 0; i < a.Width && a.Keep.Data != nil; i++ {
			if *(*uint32)(element(a.Keep, row, i/32, 4))>>(i%32)&1 == 0 {
				values[i] = C(a.Hole)
			}
		}
	}
}

func (k *kernel[C]) drop(a *abi.Drop) {
	factors := [2]C{C(a.Boost), 0}
	for i, ofRow := range a.RowKey {
		dst := span[C](a.Dst, i, 0, len(a.ColKey))
		for j, ofCol := range a.ColKey {
			dst[j] = factors[op.DropoutRNG{Key: ofRow + ofCol, Below: a.Below}.Dropped(0)&1]
		}
	}
}
