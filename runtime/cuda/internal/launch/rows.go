package launch

import (
	"cmp"
	"slices"

	"github.com/kgen/kgen/runtime/cuda/internal/driver"
	"github.com/kgen/kgen/runtime/internal/sparse"
)

// A row is one of a sample, and where a part covers it, row number within of that part's side.
type row struct {
	sample, index int
	part, within  int
	side          *sparse.Side // nil if no part does
	count         int64        // of its edges
}

// eachRow visits the rows of all samples in order.
func eachRow(p *sparse.Pattern, visit func(row)) {
	r := row{part: -1}
	p.Cover(func(part *sparse.Part, sample, top, rows int) {
		if r.sample, r.side, r.count = sample, nil, 0; part != nil {
			r.part, r.side = r.part+1, part.Side()
		}
		for r.within = range rows {
			if r.index = top + r.within; part != nil {
				r.count = int64(r.side.Count(r.within))
			}
			visit(r)
		}
	})
}

// degrees returns the number of edges in each row.
func (j *job) degrees(p *sparse.Pattern) tensor {
	return cached(j, p, "degrees", func(r *resident) tensor {
		const size = 8
		counts := allocate[int64]("rows", p.Samples()*p.Rows)[:0]
		eachRow(p, func(row row) { counts = append(counts, row.count) })
		return tensor{data: upload(j, r, counts), size: size, stride: [8]int64{flag(p.Batched) * int64(p.Rows) * size, size}}
	})
}

// mask returns the distinct columns of each row as spans, and where each row's start.
func (j *job) mask(p *sparse.Pattern) (rows, spans driver.Pointer) {
	both := cached(j, p, "mask", func(r *resident) [2]driver.Pointer {
		count, position := 0, int64(0)
		for i := range p.Parts {
			count += len(p.Parts[i].Side().Spans().All)
		}
		starts, all := allocate[int64]("rows", p.Samples()*p.Rows+1)[:1], allocate[span]("spans of a mask", count)[:0]
		eachRow(p, func(row row) {
			if row.side != nil {
				for _, s := range row.side.Spans().Row(row.within) {
					all = append(all, span{first: position, from: s.From + int32(p.Parts[row.part].Left), count: s.Count, step: s.Step})
					position += int64(s.Count)
				}
			}
			starts = append(starts, int64(len(all)))
		})
		return [2]driver.Pointer{upload(j, r, starts), upload(j, r, all)}
	})
	return both[0], both[1]
}

// numbers returns the edge at each position of the mask of a pattern with no duplicates, or 0 if every edge has its position for a number.
func (j *job) numbers(p *sparse.Pattern) driver.Pointer {
	return cached(j, p, "numbers", func(r *resident) driver.Pointer {
		if !p.Padded() && !slices.ContainsFunc(p.Parts, func(own sparse.Part) bool {
			side := own.Side()
			return side.Numbered() || !side.Ordered(0, len(side.Ptr)-1)
		}) {
			return 0
		}
		return upload(j, r, numbersByColumn(p))
	})
}

func numbersByColumn(p *sparse.Pattern) []int64 {
	all := allocate[int64]("edges", p.Edges)[:0]
	var buffer []int64
	eachRow(p, func(row row) {
		count := int(row.count)
		if count == 0 {
			return
		}
		side, begin := row.side, int(row.side.Ptr[row.within])
		for i := range count {
			all = append(all, int64(i))
		}
		own := all[len(all)-count:]
		if side.Rule == nil {
			slices.SortFunc(own, func(a, b int64) int { return cmp.Compare(side.Col[begin+int(a)], side.Col[begin+int(b)]) })
		}
		buffer = slices.Grow(buffer[:0], count)[:count]
		edges := side.EdgesAt(begin, buffer)
		for i, at := range own {
			if own[i] = int64(begin) + at; edges != nil {
				own[i] = edges[at]
			}
			own[i] += int64(p.Parts[row.part].FirstEdge)
		}
	})
	return all
}
