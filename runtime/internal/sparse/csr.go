package sparse

import "github.com/kgen/kgen/runtime/internal/memory"

// Compressed returns the real edges by row, sample after sample: a stable counting sort.
func (p *Pattern) Compressed() (ptr, col, edge []int, err error) {
	if err := p.CheckMatrix(); err != nil {
		return nil, nil, nil, err
	}
	defer memory.Catch(&err)
	rows := p.Samples() * p.Rows
	memory.Need("the offsets of a pattern's rows", rows, 8)
	memory.Need("a pattern's edges by row", p.Edges, 8+8)
	var buffer ListBuffer
	each := func(visit func(edge, row, col int)) {
		for _, part := range p.Parts {
			top := part.Sample*p.Rows + part.Top
			part.eachEdge(&buffer, func(edge int, r, c int32) { visit(part.FirstEdge+edge, top+int(r), part.Left+int(c)) })
		}
	}
	next := make([]int, rows+2) // next[r+1] is where row r's next edge goes
	each(func(_, r, _ int) { next[r+2]++ })
	for r := range rows {
		next[r+2] += next[r+1]
	}
	col, edge = make([]int, next[rows+1]), make([]int, next[rows+1])
	each(func(e, r, c int) {
		col[next[r+1]], edge[next[r+1]] = c, e
		next[r+1]++
	})
	return next[: rows+1 : rows+1], col, edge, nil
}
