package gowrap

import (
	"fmt"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/kgen/kgen/cmd/kgen/internal/spec"
)

func declareQuantized(f *jen.File, d *spec.Dtype) {
	document(f, quantizedDoc(d)...)
	f.Type().Id(d.Go).Struct(jen.Id("Byte").Uint8())

	variable := "kgenDtype" + strings.ToUpper(d.Name)
	document(f, "Dtype returns the layout of the type.")
	f.Func().Params(jen.Id(d.Go)).Id("Dtype").Params().Add(fromABI("Dtype")).Block(jen.Return(jen.Id(variable)))
	f.Line().Var().Id(variable).Op("=").Add(quantizedLayout(d))
}

func quantizedLayout(d *spec.Dtype) jen.Code {
	return jen.Parens(jen.Op("&").Add(fromABI("Quantization")).Custom(valueLines, nonzeroFields(*d.Quantized)...)).Dot("Dtype").Call()
}

func quantizedDoc(d *spec.Dtype) []string {
	q := d.Quantized
	size := fmt.Sprintf("Each %d values take %d bytes.", q.Block, q.Bytes(q.Block))
	if q.Block == 0 {
		size = fmt.Sprintf("A row takes %d bits for each value, and %d bytes more.", q.Bits, q.Bytes(0))
	}
	return []string{fmt.Sprintf("%s is one byte of a row in the quantized dtype %s. %s", d.Go, d.Name, size)}
}
