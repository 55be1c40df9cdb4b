package cpu

import (
	"math"
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/sparse"
)

// An edgeSweep runs SDDMM, softmax and SpMM on one block of the schedule after another. The
// block's scores, [edges][heads], never leave the cache.
type edgeSweep[C float] struct {
	*attender[C]
	dots                    [2]edgeProduct
	sums                    [2]edgeSum[C]
	softmax, measure, weigh *abi.Variant
	braided                 *abi.Variant
	headsEach               int // in one task
	round
	pieceStats array // forward: the top and the sum of each piece of a hub
}

// An edgeProduct is an SDDMM kernel and its operands, packed for it.
type edgeProduct struct {
	kernel     *abi.Variant
	own, other array
}

// An edgeSum is an SpMM kernel (whole) and its operands. The reducer joins its hubs.
type edgeSum[C float] = reducer[C]

// fewBlocks is the number of blocks below which each group of heads is a task of its own.
const fewBlocks = 32

func (s *edgeSweep[C]) run(a *attender[C]) {
	s.attender = a
	schedule := a.pattern.Schedule()
	if s.headsEach = a.heads; a.Kind == op.Attention && len(schedule.Waves[0].Blocks)*a.Repeat < fewBlocks {
		s.headsEach = a.heads / a.k.size[heads]
	}
	s.prepare(schedule)
	a.eachWave(schedule, a.work(), func(round round) {
		s.round = round
		a.parallel(s, round.blocks()*(a.heads/s.headsEach), round.cost)
		s.joinHubs()
	})
	*s = edgeSweep[C]{}
}

func (s *edgeSweep[C]) prepare(schedule *sparse.Schedule) {
	for i, result := range s.results {
		if !result.present() {
			continue
		}
		sum := &s.sums[i]
		sum.job, sum.reduction = s.job, reduction{pattern: s.pattern, dst: result, x: s.other[i], alpha: 1, beta: s.beta}
		key := abi.Key{Op: abi.OpSpMM, In: sum.x.dtype, Out: s.compute}
		if i == 0 && s.Kind == op.GAT { // its terms are the scores' gradients themselves
			sum.whole = s.kernel(abi.Key{Op: abi.OpSpMM, In: s.compute, Out: s.compute}, s.heads)
		} else {
			if s.headsEach == result.size[heads] && s.headsEach == s.heads {
				sum.whole, sum.headWidth = s.allHeads(&sum.dst, &sum.x)
			}
			if sum.whole == nil {
				sum.whole = s.nearest(key, result.size[width])
			}
			s.pack(&sum.x, sum.whole.In)
		}
		sum.far = sum.x.farFor(s.pattern)
		sum.partial = s.scratchArray(s.compute, [4]int{1, schedule.Pieces, sum.dst.size[heads], sum.dst.size[width]})
		s.chose(sum.whole, "takes scores, softmax and sum for one cached block of edges at a time")
	}
	for i := range s.dots {
		dot := &s.dots[i]
		if dot.own, dot.other = s.own[i], s.other[i]; !dot.own.present() {
			continue
		}
		key := abi.Key{Op: abi.OpSDDMM, In: dot.own.dtype, Out: s.compute}
		columns := dot.own.size[width]
		if i == 0 && s.Kind == op.GAT { // with the heads as the width
			key.Combine, columns = abi.Rectify, s.heads
			for _, end := range [...]*array{&dot.own, &dot.other} {
				end.size[heads], end.size[width], end.stride[heads], end.stride[width] = 1, s.heads, 0, end.stride[heads]
				if s.heads == 1 {
					end.stride[width] = end.dtype.Size()
				}
			}
		}
		if dot.other.dtype != key.In {
			key.In = s.compute
		}
		dot.kernel = s.nearest(key, columns)
		s.chose(dot.kernel, "takes the scores of one cached block of edges at a time")
		s.pack(&dot.own, dot.kernel.In)
		s.pack(&dot.other, dot.kernel.In)
	}
	key := abi.Key{Op: abi.OpSoftmax, Form: abi.Stats, In: s.compute, Out: s.compute}
	switch {
	case s.backward:
		s.weigh = s.kernel(abi.Key{Op: abi.OpReweigh, In: s.compute, Out: s.compute}, 0)
	case s.headsEach > 1:
		key.Form |= abi.Inner
		fallthrough
	default:
		s.measure, s.pieceStats = s.kernel(key, 0), s.scratchArray(s.compute, [4]int{1, schedule.Pieces, s.heads, 2})
		if key.Form &^= abi.Stats; s.headsEach > 1 {
			s.softmax = s.kernel(key, s.headsEach)
		} else {
			s.softmax = s.kernel(key, 0)
		}
		s.braided = s.braidedForEdges(s.softmax, s.headsEach, schedule)
	}
}

// An edgeBlock is a block, opened for some heads.
type edgeBlock struct {
	*sparse.Block
	repeat, sample int
	top, left      int // of its part
	index          int // in its wave
	firstHead      int
	edges          edgeList
	row, col       []int32 // of each edge, within the part
}

func (s *edgeSweep[C]) do(w *worker, task int) {
	groups := s.heads / s.headsEach
	b := edgeBlock{firstHead: task % groups * s.headsEach, index: task / groups % len(s.wave.Blocks)}
	b.repeat, b.Block = s.block(task / groups)
	if b.sample = b.repeat*s.pattern.Samples() + b.Sample; b.Edges > 0 {
		b.top, b.row = b.Part.Top, b.Side.OwnersAt(b.Begin, take[int32](&w.arena, b.Edges))
		b.left, b.col = b.Part.Left, b.Side.ColumnsAt(b.Begin, take[int32](&w.arena, b.Edges))
		if s.bias.present() || s.Dropout > 0 {
			b.edges = w.edgesOf(b.Part, b.Side, b.Begin, b.Edges)
		}
	}
	weights := s.scores(w, &b, s.Slope)
	var sums []C
	if s.backward {
		gradients := s.gradients(w, &b, weights)
		s.sum(w, &b, 0, gradients)
	} else {
		sums = s.normalize(w, &b, weights)
	}
	s.drop(&b, weights)
	s.sum(w, &b, 1, weights)
	s.blankDeadRows(w, &b, sums)
}

// normalize turns a block's scores into probabilities, and stores its rows' stats. It returns
// their sums, unless nothing asks for them and no score is -Inf.
func (s *edgeSweep[C]) normalize(w *worker, b *edgeBlock, scores []C) []C {
	count := len(b.Rows) * s.headsEach
	stats, grid := take[C](&w.arena, 2*count), abi.Grid{Data: pointer(scores), Step: s.headsEach * s.compute.Size()}
	w.softmax = abi.Softmax{
		Rows: b.Rows, Width: s.headsEach, Dst: grid, X: grid, Scale: 1,
		Scratch: w.take(64 * (sparse.PieceEdges + 1)), Top: pointer(stats), Sum: pointer(stats[count:]),
	}
	target, sample, top := &s.stats, b.sample, b.Top
	if b.Piece >= 0 {
		target, sample, top = &s.pieceStats, 0, b.Piece
	}
	if !target.present() && finite(w, scores) {
		kernel, a := s.softmax, &w.softmax
		if s.braided != nil {
			a.Strands = abi.BraidBytes / grid.Step
			if braids := &s.wave.Braids(a.Strands).Blocks[b.index]; braids.Strands != nil {
				kernel, a.Rows, a.Starts, a.Scratch = s.braided, braids.Strands, braids.Starts, w.take(braidScratch(braids.Longest))
			}
		}
		kernel.Kernel.(func(*abi.Softmax))(a)
		return nil
	}
	s.measure.Kernel.(func(*abi.Softmax))(&w.softmax)
	for which := 0; which < 2 && target.present(); which++ {
		dst := target.plane(sample, top, b.firstHead, which)
		dst.step = target.stride[heads]
		w.move(dst, packedPlane(pointer(stats[which*count:]), s.compute, s.headsEach), len(b.Rows), s.headsEach)
	}
	return stats[count:]
}

// drop applies dropout to a value of each edge and head.
func (s *edgeSweep[C]) drop(b *edgeBlock, values []C) {
	for h := 0; h < s.headsEach && b.Edges > 0 && s.Dropout > 0; h++ {
		s.dropOut(values[h:], s.headsEach, b.Edges, b.edges, b.repeat, b.firstHead+h)
	}
}

// sum writes one of the sweep's results for a block.
func (s *edgeSweep[C]) sum(w *worker, b *edgeBlock, which int, weights []C) {
	sum := &s.sums[which]
	if !sum.dst.present() {
		return
	}
	target, sample, top, beta := &sum.dst, b.sample, b.Top, s.beta
	if b.Piece >= 0 {
		target, sample, top, beta = &sum.partial, 0, b.Piece, 0
	}
	size, kernel, a := s.compute.Size(), sum.whole.Kernel.(func(*abi.SpMM)), &w.spmm
	if which == 0 && s.Kind == op.GAT {
		dst := target.plane(sample, top, 0, 0)
		dst.step = target.stride[heads]
		result := w.draft(dst, s.compute, len(b.Rows), s.heads, beta != 0)
		*a = abi.SpMM{
			Rows: b.Rows, Col: positions(w, b.Block), Width: s.heads, Dst: result.matrix(), Alpha: 1, Beta: beta,
			W: abi.Matrix{Data: s.address(one)}, X: abi.Matrix{Data: pointer(weights), Stride: s.heads * size},
		}
		kernel(a)
		w.commit(&result)
		return
	}
	*a = abi.SpMM{Rows: b.Rows, Col: w.stream(b.Block), Width: target.size[width], HeadWidth: sum.headWidth, Alpha: 1, Far: sum.far}
	if which == 0 {
		a.Alpha = s.Scale
	}
	a.Stream = b.Piece < 0 && beta == 0 && target.streams(s.compute)
	passes, sharing := s.headsEach, s.heads/target.size[heads]
	if sum.headWidth > 0 {
		passes, sharing = 1, 1
	}
	a.Stream = a.Stream && sharing == 1
	columns, before := max(directColumns, sum.whole.Dim), w.mark
	for first := 0; first < passes; first += sharing {
		for column := 0; column < target.size[width]; column, w.mark = column+columns, before {
			a.Width = min(columns, target.size[width]-column)
			result := w.draft(target.plane(sample, top, s.headOf(target, b.firstHead+first), column), s.compute, len(b.Rows), a.Width, beta != 0)
			a.Dst, a.Beta = result.matrix(), beta
			for h := first; h < first+sharing; h, a.Beta = h+1, 1 {
				a.W = abi.Matrix{Data: unsafe.Add(pointer(weights), min(h, len(weights))*size), Stride: s.headsEach * size}
				a.X = sum.x.matrix(b.sample, b.left, s.headOf(&sum.x, b.firstHead+h), column)
				kernel(a)
			}
			w.commit(&result)
		}
	}
}

// blankDeadRows zeroes the results of rows whose scores are all -Inf: their weights of 0 may have met a NaN.
func (s *edgeSweep[C]) blankDeadRows(w *worker, b *edgeBlock, sums []C) {
	out := &s.results[1]
	for i, sum := range sums {
		if sum == 0 && b.Piece < 0 && out.present() {
			w.move(out.plane(b.sample, b.Top+i/s.headsEach, b.firstHead+i%s.headsEach, 0), s.uniform(zero, out.dtype), 1, out.size[width])
		}
	}
}

// joinHubs sums the pieces of the wave's hubs.
func (s *edgeSweep[C]) joinHubs() {
	if !s.backward {
		s.parallel((*pieceWeights[C])(s), len(s.wave.Hubs), 8*(s.sums[1].partial.count()+s.pieceStats.count()))
	}
	for i := range s.sums {
		if sum := &s.sums[i]; sum.dst.present() {
			sum.round = s.round
			s.parallel((*hubTasks[C])(sum), len(s.wave.Hubs), 8*sum.partial.count())
		}
	}
}

// pieceWeights is an edgeSweep while it scales the result of each piece, which is a softmax
// of its own, by the piece's share of its hub: Σ exp over the piece, by Σ exp over the hub.
type pieceWeights[C float] edgeSweep[C]

func (s *pieceWeights[C]) do(w *worker, task int) {
	hub := &s.wave.Hubs[task]
	b, joined := &s.wave.Blocks[hub.Block], take[C](&w.arena, 2*hub.Pieces)
	for head := range s.heads {
		for piece := range hub.Pieces {
			copy(joined[2*piece:], rowOf[C](&s.pieceStats, 0, b.Piece+piece, head))
		}
		joinStats(joined, 1, 1, false)
		for which := 0; which < 2 && s.stats.present(); which++ {
			*elementOf[C](&s.stats, s.firstRepeat*s.pattern.Samples()+b.Sample, b.Top, head, which) = joined[which]
		}
		for piece := 0; piece < hub.Pieces && s.results[1].present(); piece++ {
			own, columns := rowOf[C](&s.pieceStats, 0, b.Piece+piece, head), s.results[1].size[width]
			partial := unsafe.Slice(elementOf[C](&s.sums[1].partial, 0, b.Piece+piece, 0, 0), s.heads*columns)[head*columns:][:columns]
			share := own[1] * C(math.Exp(float64(own[0])-float64(joined[0]))) * inverse(joined[1])
			for i := range partial {
				partial[i] *= share
			}
			if joined[1] == 0 {
				clear(partial)
			}
		}
	}
}
