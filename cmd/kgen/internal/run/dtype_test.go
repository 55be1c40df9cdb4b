package run

import (
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/abi"
)

func TestAUsersDtypeReplacesTheBuiltinOfItsName(t *testing.T) {
	wholeRows := (&abi.Quantization{Bits: 8, Signed: true}).Dtype()
	abi.RegisterDtypes(abi.NamedDtype{Name: "q4_0", Dtype: wholeRows}, abi.NamedDtype{Name: "q8_0", Dtype: runtime.E5M2{}.Dtype()})

	// A row of this file has 4 values, which are too few for a block of the built-in q4_0.
	report, err := Job{Op: Convert, X: "../../../../examples/data/features.npy", Quantized: "q4_0"}.Run()
	if err != nil || !strings.HasPrefix(report.String(), "out: uint8[12 4]") {
		t.Errorf("got %v and %v", report, err)
	}
	if !slices.Contains(Dtypes(), "q8_0") || slices.Contains(QuantizedDtypes(), "q8_0") {
		t.Errorf("the float q8_0 is listed in %v and %v", Dtypes(), QuantizedDtypes())
	}
}
