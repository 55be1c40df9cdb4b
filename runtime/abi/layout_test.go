package abi_test

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/kgen/kgen/runtime/abi"
)

// Users' generated assembly has these offsets built in. A field may be appended, but none may move.
func TestVersion1Layout(t *testing.T) {
	if strconv.IntSize != 64 {
		t.Skip("there is assembly for 64-bit CPUs alone")
	}
	for args, want := range map[reflect.Type]string{
		reflect.TypeFor[abi.Matrix]():  "Data:0 Stride:8",
		reflect.TypeFor[abi.Grid]():    "Data:0 Stride:8 Step:16",
		reflect.TypeFor[abi.Row]():     "Index:0 First:4 Count:8",
		reflect.TypeFor[abi.Softmax](): "Rows:0 Width:24 Dst:32 X:56 G:80 Bias:104 Keep:128 Scale:152 Scratch:160 Ahead:168 Top:176 Sum:184 Phase:192 Strands:200 Starts:208 Stream:232",
		reflect.TypeFor[abi.SpMM]():    "Rows:0 Col:24 Width:48 HeadWidth:56 Dst:64 W:80 X:96 Alpha:112 Beta:120 Arg:128 Edge:144 Far:168 Stream:169",
		reflect.TypeFor[abi.SDDMM]():   "Row:0 Col:24 Width:48 Dst:56 X:72 Y:88 Alpha:104 Beta:112 Arg:120 Edge:136 Far:160 Runs:161",
		reflect.TypeFor[abi.Scatter](): "Row:0 Col:24 Width:48 Dst:56 W:72 X:88 Alpha:104 Far:112",
		reflect.TypeFor[abi.Tile]():    "Rows:0 Depth:8 Width:16 Dst:24 A:40 B:64 Col:80 Alpha:104 Beta:112 Pick:120 Run:144 Soon:152",
		reflect.TypeFor[abi.TileDot](): "Col:0 Width:24 Dst:32 X:40 Y:56",
		reflect.TypeFor[abi.Online]():  "Steps:0 Depth:8 Scores:16 Out:24 Top:32 Sum:40",
		reflect.TypeFor[abi.Reweigh](): "Rows:0 Width:8 Scores:16 Grads:32 Top:48 Inverse:64 Delta:80 Col:96 Gathered:120 Far:128",
		reflect.TypeFor[abi.Convert](): "Rows:0 Width:8 Dst:16 Src:32 Stream:48",

		reflect.TypeFor[abi.Table]():     "Data:0 Sizes:8",
		reflect.TypeFor[abi.Params]():    "Float:0 Int:128",
		reflect.TypeFor[abi.Operand]():   "Matrix:0 Edge:16 Beta:40 Single:48 Stream:49",
		reflect.TypeFor[abi.Scoring]():   "Rows:0 Width:8 Dst:16 Scores:32 Row:48 Col:56 Head:64 Sample:72 RowOf:80 ColOf:104 Terms:128 Elements:136 Tables:144 Params:656",
		reflect.TypeFor[abi.Propagate](): "Rows:0 Col:24 Label:48 Heads:72 Width:80 Head:88 In:112 G:1008 Dst:1064 Arg:1960 Hoisted:2016 Prepare:2912 Alpha:2920 Scratch:2928 Params:2936 Mean:3128 Min:3129 Far:3130",
	} {
		var got strings.Builder
		for field := range args.Fields() {
			fmt.Fprintf(&got, "%s:%d ", field.Name, field.Offset)
		}
		if !strings.HasPrefix(got.String(), want+" ") {
			t.Errorf("%v has the layout %q, which must start as %q", args, got.String(), want)
		}
	}
}

// So it has these values.
func TestVersion1Constants(t *testing.T) {
	got := fmt.Sprint(int(abi.Whole), int(abi.Measure), int(abi.Finish), abi.TileRows, abi.Lanes, abi.BraidBytes, abi.BraidSteps, reflect.TypeFor[abi.Row]().Size())
	if want := "0 1 2 4 24 32 8 12"; got != want {
		t.Errorf("the phases, TileRows, Lanes, the shape of a braid and the size of a Row are %s, and must be %s", got, want)
	}
}
