package gowrap

import (
	"fmt"

	"github.com/dave/jennifer/jen"

	"github.com/kgen/kgen/cmd/kgen/internal/spec"
	"github.com/kgen/kgen/runtime/abi"
)

func (p Package) dtypesFile() *jen.File {
	f := newFile(p.ImportPath, p.Name)
	var named []jen.Code
	for _, d := range p.dtypes() {
		if d.Quantized != nil {
			declareQuantized(f, d)
		} else {
			declareDtype(f, d)
		}
		named = append(named, fromABI("NamedDtype").Values(field("Name", jen.Lit(d.Name)), field("Dtype", jen.Id(d.Go).Values().Dot("Dtype").Call())))
	}
	registerAll(f, "RegisterDtypes", named)
	return f
}

func declareDtype(f *jen.File, d *spec.Dtype) {
	code := jen.Id(d.Go).Values().Dot("Dtype").Call().Dot("Encode").Call(jen.Id("value"))
	bits, bitsType := jen.Id("x").Dot("Bits"), jen.Uint16()
	if d.Bits() == 8 {
		code, bits, bitsType = jen.Uint8().Call(code), jen.Uint16().Call(bits), jen.Uint8()
	}
	method := func(name string) *jen.Statement { return f.Func().Params(jen.Id("x").Id(d.Go)).Id(name).Params() }

	document(f, dtypeDoc(d)...)
	f.Type().Id(d.Go).Struct(jen.Id("Bits").Add(bitsType))

	document(f, constructorDoc(d)...)
	f.Func().Id(constructor(d)).Params(jen.Id("value").Float32()).Id(d.Go).Block(
		jen.Return(jen.Id(d.Go).Values(field("Bits", code))))

	document(f, "Float32 returns the value of x. It is exact.")
	method("Float32").Float32().Block(jen.Return(jen.Id("x").Dot("Dtype").Call().Dot("Decode").Call(bits)))

	document(f, "String returns the shortest decimal text that reads back as x.Float32().")
	method("String").String().Block(jen.Return(jen.Qual("strconv", "FormatFloat").Call(
		jen.Float64().Call(jen.Id("x").Dot("Float32").Call()), jen.LitRune('g'), jen.Lit(-1), jen.Lit(32))))

	document(f, "Dtype returns the layout of the type.")
	method("Dtype").Add(fromABI("Dtype")).Block(jen.Return(floatLayout(d.ABI())))
}

func constructor(d *spec.Dtype) string { return "New" + d.Go }

func dtypeDoc(d *spec.Dtype) []string {
	if d.Quantized != nil {
		return quantizedDoc(d)
	}
	specials := map[abi.Specials]string{
		abi.IEEE:    "It has infinities and NaNs as in IEEE 754.",
		abi.NaNOnly: "It has no infinities, and one NaN of each sign.",
		abi.FNUZ:    "It has no infinities, and the code of -0 is NaN.",
	}[d.Specials]
	dtype := d.ABI()
	return []string{
		fmt.Sprintf("%s is the dtype %s: a sign, %d exponent and %d mantissa bits, with bias %d.", d.Go, d.Name, d.Exponent, d.Mantissa, d.Bias),
		fmt.Sprintf("Its largest finite value is %v. %s", dtype.Decode(dtype.Largest()), specials),
	}
}

func constructorDoc(d *spec.Dtype) []string {
	overflow := "A value out of range gives NaN."
	if d.Saturate {
		overflow = "A value out of range, ±Inf too, gives the largest finite one of its sign."
	} else if d.Specials == abi.IEEE {
		overflow = "A value out of range gives ±Inf."
	}
	return []string{fmt.Sprintf("%s rounds value to the nearest %s, and on a tie to the even one.", constructor(d), d.Go), overflow}
}

// layout returns d as the table of variants has it.
func layout(d *spec.Dtype) jen.Code {
	if d.Quantized != nil {
		return quantizedLayout(d)
	}
	return floatLayout(d.ABI())
}

func floatLayout(d abi.Dtype) jen.Code {
	fields := []jen.Code{field("Exponent", jen.Lit(int(d.Exponent))), field("Mantissa", jen.Lit(int(d.Mantissa))), field("Bias", jen.Lit(int(d.Bias)))}
	if name, unusual := map[abi.Specials]string{abi.NaNOnly: "NaNOnly", abi.FNUZ: "FNUZ"}[d.Specials]; unusual {
		fields = append(fields, field("Specials", fromABI(name)))
	}
	if d.Saturate {
		fields = append(fields, field("Saturate", jen.True()))
	}
	return fromABI("Dtype").Values(fields...)
}
