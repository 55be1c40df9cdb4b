package gowrap

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/kgen/kgen/runtime/abi"
)

func fromABI(name string) *jen.Statement { return jen.Qual(abiPath, name) }

func field(name string, value jen.Code) jen.Code { return jen.Id(name).Op(":").Add(value) }

// nonzeroFields returns the fields of a struct of package abi, as its literal has them.
func nonzeroFields(of any) (fields []jen.Code) {
	for name, value := range reflect.ValueOf(of).Fields() {
		if !value.IsZero() {
			fields = append(fields, field(name.Name, fieldValue(value.Interface())))
		}
	}
	return fields
}

func fieldValue(value any) jen.Code {
	switch value := value.(type) {
	case abi.Dtype:
		return floatLayout(value)
	case []float32:
		return jen.Index().Float32().ValuesFunc(func(g *jen.Group) {
			for _, number := range value {
				if number == 0 && math.Signbit(float64(number)) { // which no constant is
					g.Qual("math", "Float32frombits").Call(jen.Lit(1).Op("<<").Lit(31))
				} else {
					g.Id(strconv.FormatFloat(float64(number), 'g', -1, 32))
				}
			}
		})
	}
	return jen.Lit(value)
}

func hashLiteral(id uint64) jen.Code { return jen.Id(fmt.Sprintf("%#016x", id)) }

// Lists with one item on each line.
var (
	valueLines    = jen.Options{Open: "{", Close: "}", Separator: ",", Multi: true}
	argumentLines = jen.Options{Open: "(", Close: ")", Separator: ",", Multi: true}
)

// document starts a declaration with a blank line and a comment.
func document(f *jen.File, lines ...string) {
	f.Line()
	for _, line := range lines {
		f.Comment(line)
	}
}

// registerAll emits an init function that passes the items, if any, to a function of package abi.
func registerAll(f *jen.File, function string, items []jen.Code) {
	if len(items) > 0 {
		f.Line().Func().Id("init").Params().Block(fromABI(function).Custom(argumentLines, items...))
	}
}

func capitalize(word string) string { return strings.ToUpper(word[:1]) + word[1:] }
