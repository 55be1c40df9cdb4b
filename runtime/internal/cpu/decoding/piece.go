package decoding

import (
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/cpu/softmax"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/ints"
	"github.com/kgen/kgen/runtime/internal/stage"
)

// blockBytes is how much of one head's keys or values all tiles take in turn.
const blockBytes = 32 << 10

// A piece is one task's keys, in some of their heads.
//
// Its scores are [head][query block][key][lane]. With few rows a query block is a tile, and the scores are dot products. With many
// all are one block, and the scores are the product of the keys with the transposed queries, which needs no sum across lanes.
type piece[C stage.Float] struct {
	*sweep[C]
	products
	w                         *stage.Worker
	sample, left, firstHead   int
	cols, nextCols            []int32 // the former are padded to a multiple of step; the latter are the next piece's
	step                      int
	tiles, queryBlocks, lanes int
	weights                   []C
}

// Do computes a piece's scores, their softmax, and the weighted sums of its values.
func (s *sweep[C]) Do(w *stage.Worker, task int) {
	turns := s.k.Heads() / s.headsEach
	index, at := task/turns/s.keys.Pieces, task/turns%s.keys.Pieces
	g, sample := s.group(index)
	if at >= len(g.Pieces) {
		return
	}
	own, firstRow := &g.Pieces[at], s.firstRow(g, at)
	p := piece[C]{sweep: s, products: s.few, w: w, sample: sample, left: g.Part.Left, firstHead: task % turns * s.headsEach, step: 2, tiles: s.tiles(own)}
	if p.queryBlocks, p.lanes = p.tiles, s.height; p.tiles > fewTiles {
		p.products, p.queryBlocks, p.lanes, p.step = s.many, 1, ints.RoundUp(own.Count*s.sharing, s.tall), s.tall
	}
	p.cols = stage.Take[int32](w, ints.RoundUp(own.Columns, p.step))
	copy(p.cols, g.Side.ColumnsAt(own.Begin, p.cols[:own.Columns]))
	stage.Fill(p.cols[own.Columns:], p.cols[own.Columns-1])
	if at+1 < len(g.Pieces) && turns == 1 && s.far {
		next := &g.Pieces[at+1]
		p.nextCols = g.Side.ColumnsAt(next.Begin, stage.Take[int32](w, next.Columns))
	}
	p.weights = stage.Take[C](w, s.headsEach*p.queryBlocks*len(p.cols)*p.lanes)
	p.score(g.Top+own.First, own.Count)
	for head := 0; head < s.headsEach && s.rescoring != nil; head++ {
		p.rescore(g, own, head)
	}
	p.normalize(own.Columns, index, firstRow)
	p.sumValues(own.Columns, index, firstRow)
}

// scoresOf returns the scores of a query block from a key on, which become its weights.
func (p *piece[C]) scoresOf(head, queryBlock, key int) stage.Plane {
	return stage.PlaneOf(p.weights[((head*p.queryBlocks+queryBlock)*len(p.cols)+key)*p.lanes:], p.lanes)
}

func (p *piece[C]) score(top, count int) {
	w, rows, width := p.w, p.queryBlocks*p.lanes, p.q.Width()
	queries := stage.Zeroed[C](w, p.headsEach*rows*width)
	for i := range p.headsEach * count {
		head, row := i/count, i%count
		heads := p.q.Plane(p.sample, top+row, (p.firstHead+head)*p.sharing, 0)
		heads.Stride = p.q.Stride[stage.Heads]
		w.Move(stage.PlaneOf(queries[(head*rows+row*p.sharing)*width:], width), heads, p.sharing, width)
	}
	if p.tiles <= fewTiles {
		p.eachBlock(&p.k, p.scores, p.cols, &p.v, p.cols, func(at keyBlock) {
			w.TileDot = abi.TileDot{
				Col: at.cols, Width: width, Y: at.rows, Next: at.next,
				X: stage.MatrixOf(queries[(at.head*rows+at.queryBlock*p.height)*width:], width), Dst: p.scoresOf(at.head, at.queryBlock, at.key).Data,
			}
			dispatch.Call(p.scores, &w.TileDot)
		})
		return
	}
	transposed := stage.Take[C](w, len(queries))
	for first := 0; first < len(queries); first += rows * width {
		w.Move(stage.PlaneOf(transposed[first:], rows).Transposed(), stage.PlaneOf(queries[first:], width), rows, width)
	}
	p.eachBlock(&p.k, p.scores, p.cols, &p.v, p.cols, func(at keyBlock) {
		w.Tile = abi.Tile{
			Rows: len(at.cols), Depth: width, Width: rows, Alpha: 1, Dst: p.scoresOf(at.head, 0, at.key).Matrix(), Soon: at.next,
			A: abi.Grid{Data: at.rows.Data, Stride: at.rows.Stride, Step: p.scores.In.Size()}, B: stage.MatrixOf(transposed[at.head*rows*width:], rows),
		}
		dispatch.Call(p.scores, &w.Tile)
	})
}

func (p *piece[C]) normalize(keys, index, firstRow int) {
	lines, scratch := stage.Take[abi.Row](p.w, p.queryBlocks), p.w.Bytes(softmax.Scratch(p.weigh, keys))
	for i := range lines {
		lines[i] = abi.Row{Index: int32(i), Count: int32(keys)}
	}
	for head := range p.headsEach {
		first := p.scoresOf(head, 0, 0)
		grid := abi.Grid{Data: first.Data, Stride: len(p.cols) * first.Stride, Step: first.Stride}
		p.w.Softmax = abi.Softmax{
			Rows: lines, Width: p.lanes, Dst: grid, X: grid, Scale: p.scale, Scratch: scratch,
			Top: p.maxima.At(index, p.firstHead+head, firstRow, 0), Sum: p.sums.At(index, p.firstHead+head, firstRow, 0),
		}
		dispatch.Call(p.weigh, &p.w.Softmax)
	}
}

func (p *piece[C]) sumValues(keys, index, firstRow int) {
	p.eachBlock(&p.v, p.values, p.cols[:keys], &p.k, p.nextCols, func(at keyBlock) {
		weights := p.scoresOf(at.head, at.queryBlock, at.key)
		p.w.Tile = abi.Tile{
			Rows: p.lanes, Depth: len(at.cols), Width: p.v.Width(), Alpha: 1, Beta: float64(min(at.key, 1)),
			A: abi.Grid{Data: weights.Data, Stride: weights.Step, Step: weights.Stride}, B: at.rows, Col: at.cols, Next: at.next, Soon: at.next,
			Dst: abi.Matrix{Data: p.partial.At(index, p.firstHead+at.head, firstRow+at.queryBlock*p.lanes, 0), Stride: p.partial.Stride[2]},
		}
		dispatch.Call(p.values, &p.w.Tile)
	})
}

// A keyBlock is some of a piece's keys or values in one head, as one call of a kernel meets them: the rows that cols names.
type keyBlock struct {
	head, queryBlock, key int
	cols                  []int32
	rows, next            abi.Matrix
}

// inPlace reports whether a kernel reads an operand where it lies.
func (p *piece[C]) inPlace(a *stage.Array, kernel *abi.Variant) bool {
	return p.tiles <= fewTiles && a.Adjacent(kernel.In)
}

// blockRows cuts some rows of an operand evenly into blocks.
func (p *piece[C]) blockRows(a *stage.Array, kernel *abi.Variant, rows int) int {
	bytes := a.Width() * kernel.Out.Size()
	if p.inPlace(a, kernel) {
		bytes = a.RowBytes()
	}
	return ints.RoundUp(ints.CeilDiv(rows, max(1, ints.CeilDiv(rows*bytes, blockBytes))), p.step)
}

// eachBlock takes some rows of an operand through all heads and query blocks. The rows of after follow them.
func (p *piece[C]) eachBlock(a *stage.Array, kernel *abi.Variant, cols []int32, after *stage.Array, afterCols []int32, visit func(keyBlock)) {
	each, inPlace := p.blockRows(a, kernel, len(cols)), p.inPlace(a, kernel)
	var copied stage.Plane
	if !inPlace {
		copied = p.w.Plane(kernel.Out, each, a.Width())
	}
	for key := 0; key < len(cols); key += each {
		own := cols[key:min(key+each, len(cols))]
		next, nextCols := a, cols[key+len(own):]
		if len(nextCols) == 0 {
			next, nextCols = after, afterCols
		}
		ahead := p.lookAhead(next, nextCols[:min(len(nextCols), each)], p.headsEach*p.queryBlocks)
		for at := (keyBlock{key: key, cols: own}); at.head < p.headsEach; at.head++ {
			if at.rows = a.Matrix(p.sample, p.left, p.firstHead+at.head, 0); !inPlace {
				p.gather(copied, a, at.head, own)
				at.rows, at.cols = copied.Matrix(), stage.Counting()[:len(own)]
			}
			for at.queryBlock = range p.queryBlocks {
				at.next = ahead.take(len(own))
				visit(at)
			}
		}
	}
}

// gather copies some rows of one head, run by run.
func (p *piece[C]) gather(to stage.Plane, a *stage.Array, head int, cols []int32) {
	for first, done, run := to, 0, 0; done < len(cols); done += run {
		for run = 1; done+run < len(cols) && int(cols[done+run]) == int(cols[done])+run; {
			run++
		}
		to.Data = first.Row(done)
		p.w.Move(to, a.Plane(p.sample, p.left+int(cols[done]), p.firstHead+head, 0), run, a.Width())
	}
}

// A lookahead divides the next key block among the calls of a kernel, to prefetch. Each takes some rows in all of the task's heads.
type lookahead struct {
	rows     abi.Matrix
	cols     []int32
	each     int // rows for a call
	rowBytes int
}

func (p *piece[C]) lookAhead(next *stage.Array, cols []int32, calls int) lookahead {
	if !p.far || !next.Adjacent(next.Type) || p.headsEach > 1 && next.Stride[stage.Heads] != next.RowBytes() {
		return lookahead{}
	}
	l := lookahead{next.Matrix(p.sample, p.left, p.firstHead, 0), cols, ints.CeilDiv(len(cols), calls), p.headsEach * next.RowBytes()}
	if l.rows.Stride > 3*l.rowBytes { // so far apart that they must be asked for one by one, which the first call does
		l.each, l.rowBytes = len(cols), 0
	}
	return l
}

// take returns the hint for a call with so many steps. Rows that lie together are read in order, as one run of memory.
func (l *lookahead) take(steps int) (hint abi.Matrix) {
	if len(l.cols) == 0 {
		return hint
	}
	hint = abi.Matrix{Data: unsafe.Add(l.rows.Data, int(l.cols[0])*l.rows.Stride), Stride: l.rows.Stride}
	if l.rowBytes > 0 {
		hint.Stride = l.each * l.rowBytes / steps
	}
	l.cols = l.cols[min(l.each, len(l.cols)):]
	return hint
}
