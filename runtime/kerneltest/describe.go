package kerneltest

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/cases"
)

// shownElements is how much of an operand a failure prints.
const shownElements = 72

func elementName(o *cases.Operand, i int) string {
	if o.Stride > 1 {
		return fmt.Sprintf("%s[%d] (row %d, element %d)", o.Name, i, i/o.Stride, i%o.Stride)
	}
	return fmt.Sprintf("%s[%d]", o.Name, i)
}

// describe returns the input of a call: its scalars, and then its memory, gaps included.
func describe(c *cases.Case, args any) string {
	var text strings.Builder
	text.WriteString("on this input, with strides in elements:\n ")
	for field, value := range reflect.ValueOf(args).Elem().Fields() {
		if value.CanInt() || value.CanFloat() || value.Kind() == reflect.Bool {
			fmt.Fprintf(&text, " %s=%v", field.Name, value)
		}
	}
	for _, o := range c.Operands {
		if o.Kind != cases.Scratch {
			fmt.Fprintf(&text, "\n  %s%s: %s", o.Name, describeLayout(o), describeValues(o))
		}
	}
	return text.String()
}

func describeLayout(o *cases.Operand) string {
	switch {
	case o.Over != nil:
		return " (the memory of " + o.Over.Name + ")"
	case o.Name == "Rows":
		return " (Index, First, Count)"
	case o.Step != 0:
		return fmt.Sprintf(" (stride %d, step %d)", o.Stride, o.Step)
	case o.Kind == cases.Int32 && o.Stride == 0:
		return ""
	}
	return fmt.Sprintf(" (stride %d)", o.Stride)
}

func describeValues(o *cases.Operand) string {
	if o.Name == "Rows" {
		return fmt.Sprint(cases.Elements[abi.Row](o.Bytes))
	}
	var words []string
	for i := range min(o.Len(), shownElements) {
		if value := o.Value(o.Bytes, i); o.Kind == cases.Float {
			words = append(words, strconv.FormatFloat(value, 'g', -1, 8*max(4, o.Size)))
		} else {
			words = append(words, strconv.Itoa(int(value)))
		}
	}
	if o.Len() > shownElements {
		words = append(words, fmt.Sprintf("and %d more", o.Len()-shownElements))
	}
	return "[" + strings.Join(words, " ") + "]"
}
