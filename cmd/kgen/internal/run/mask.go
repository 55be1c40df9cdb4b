package run

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kgen/kgen/cmd/kgen/internal/usage"
	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/abi"
)

// namedMask parses a source such as "window:left=255,right=0,offset=7".
func (w *workspace) namedMask(source string) (*sample, error) {
	name, list, _ := strings.Cut(source, ":")
	mask, found := masks.find(name)
	if !found {
		return nil, usage.Errorf("--pattern %s: %q is neither a file nor a mask; %s, and the masks are\n  %s", source, name, ownPackage, strings.Join(Masks(), "\n  "))
	}
	arguments, err := maskSignature(mask).parse(list, strconv.IntSize, integers("rows", "cols", "offset")...)
	if err != nil {
		return nil, usage.Errorf("--pattern %s: %w", source, err)
	}
	rule, given := runtime.Rule{Mask: mask}, arguments.ints
	for _, param := range mask.Params {
		rule.Params = append(rule.Params, int64(given[param]))
	}
	for _, table := range mask.Tables {
		rule.Tables = append(rule.Tables, w.maskTable("the mask "+name, table))
	}

	s := &sample{source: "the mask " + source, kind: ruleMask, batch: unknown}
	s.fit = func(operands size) (err error) {
		if s.size, err = maskSize(given, operands); err != nil {
			return usage.Errorf("--pattern %s: %w", source, err)
		}
		return nil
	}
	s.build = func() (*runtime.Pattern, error) { return runtime.NewMask(s.Rows, s.Cols, given["offset"], rule) }
	return s, nil
}

// maskTable returns an --input as the nested slices that a rule takes.
func (w *workspace) maskTable(owner string, table abi.Array) any {
	array := w.arrays[w.needInput(owner, table.Name)]
	if w.err == nil && (!array.Type.IsInteger() || len(array.Shape) != table.Rank || array.Len() == 0) {
		w.ok(fmt.Errorf("--input %s is %v, but %s needs a table of integers that has rank %d and is not empty", table.Name, array.Header, owner, table.Rank))
	}
	if w.err != nil {
		return nil
	}
	values, err := array.Int64s()
	if w.ok(err); table.Rank == 1 {
		return values
	}
	rows := slices.Collect(slices.Chunk(values, array.Shape[table.Rank-1]))
	if table.Rank == 2 {
		return rows
	}
	return slices.Collect(slices.Chunk(rows, array.Shape[1]))
}

// maskSize joins the sizes that the parameters and the operands give.
func maskSize(given map[string]int, s size) (size, error) {
	for _, side := range [...]struct {
		name string
		size *int
	}{{"rows", &s.Rows}, {"cols", &s.Cols}} {
		switch value, found := given[side.name]; {
		case !found:
		case value < 0:
			return s, fmt.Errorf("%s=%d is negative", side.name, value)
		case *side.size != unknown && *side.size != value:
			return s, fmt.Errorf("%s=%d, but the operands need %d", side.name, value, *side.size)
		default:
			*side.size = value
		}
	}
	if s = s.OrSquare(); s.Rows == unknown {
		return s, errors.New("the operands do not give the mask's size: add rows=N, and cols=N unless it is square")
	}
	if _, found := given["offset"]; !found && s.Rows != s.Cols {
		return s, fmt.Errorf("a mask of %d rows and %d columns needs an offset, the position of row 0 among the columns: "+
			"offset=0 aligns the first row with the first column, and offset=%d the last with the last", s.Rows, s.Cols, s.Cols-s.Rows)
	}
	return s, nil
}
