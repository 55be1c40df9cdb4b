package cases

import (
	"fmt"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/portable"
)

// scoreTables returns a score's tables, and their sizes. An axis may be longer than the indices reach, or shorter.
func (b *builder) scoreTables(s *abi.Score) (values []*Operand, tables []abi.Table) {
	for _, array := range s.Arrays {
		table, count := abi.Table{}, 1
		for axis := range array.Rank {
			table.Sizes[axis] = choose(b, 9, 1, 2, 5, 40/array.Rank)
			count *= table.Sizes[axis]
		}
		if name := fmt.Sprint("the table ", array.Name); array.Int {
			entries := make([]int32, count)
			for i := range entries {
				entries[i] = b.Int32N(14) - 2
			}
			values = append(values, b.ints(name, entries))
		} else {
			values = append(values, b.input(name, b.In, frame{1, count, count}, choose(b, b.uniform, b.Float64)))
		}
		tables = append(tables, table)
	}
	return values, tables
}

func (b *builder) scoring() {
	s, rows, width := portable.Score(b.Formula), min(max(b.length, 1), abi.ScoreSide), b.wholeVectors()
	values, tables := b.scoreTables(s)
	f, draw := b.frame(rows, width), choose(b, b.score, b.uniform, b.Float64)
	scores := b.input("Scores", b.In, f, draw)
	var dst, rowOf, colOf, terms, elements *Operand
	if b.Op == abi.OpScoreGrad {
		dst = b.output("Dst", b.In, b.frame(rows, width), b.coarse)
	} else if dst = b.output("Dst", b.In, f, nil); b.toggle {
		overwrite(dst, scores)
	}
	if count := len(s.Lookups) * width; b.Op == abi.OpScoreGrad && count > 0 && !b.oneIn(4) {
		terms, elements = b.output("Terms", b.In, frame{rows, count, count}, nil), b.ints("Elements", make([]int32, rows*count))
		elements.Stride, elements.Written = count, terms.Written
	}
	if b.has(abi.Indexed) {
		rowOf, colOf = b.ints("RowOf", b.indices(width, 50)), b.ints("ColOf", b.indices(width, 50))
	}
	args := abi.Scoring{Rows: rows, Width: width, Row: b.IntN(30) - 10, Col: b.IntN(20), Head: b.IntN(4), Sample: b.IntN(4)}
	args.Params, _ = Params(&s.Formula)
	bind(b.Case, func(at Binding) *abi.Scoring {
		a := args
		a.Dst, a.Scores, a.RowOf, a.ColOf, a.Terms, a.Elements = at.matrix(dst), at.matrix(scores), at.ints(rowOf), at.ints(colOf), at.pointer(terms), at.pointer(elements)
		for i, table := range tables {
			a.Tables[i] = abi.Table{Data: at.pointer(values[i]), Sizes: table.Sizes}
		}
		return &a
	})
}
