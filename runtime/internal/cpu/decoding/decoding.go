// Package decoding plans attention of a few queries over many keys, which is bound by reading the keys and values.
//
// The queries that have a piece of the keys in common, in all heads that share them, are the rows of register
// tiles. So each key is read once: by a few rows where it lies, and by many from a copy in the first cache.
// Every piece is a softmax of its own, and a second step joins each query's pieces in order.
package decoding

import (
	"cmp"
	"math"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/cpu/plan"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/ints"
	"github.com/kgen/kgen/runtime/internal/machine"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/schedule"
	"github.com/kgen/kgen/runtime/internal/stage"
)

const (
	// A key must serve this many queries and heads on average, and more if it takes a converted copy.
	leastUses, leastCopiedUses = 2, 3.5
	leastKeys, widest          = 32, 1024 // of a row; of a head
	fewTiles                   = 2
	// waveRows bounds the partial results that exist at one time, unless one group has more.
	waveRows = 1 << 13
)

// products are the kernels for the scores, their softmax and the weighted sums. They take a copy of what is not of their type.
type products struct{ scores, weigh, values *abi.Variant }

// A sweep takes the groups of a pattern's rows, in all repeats, a wave at a time.
type sweep[C stage.Float] struct {
	keys                  *schedule.SharedKeys
	q, k, v, out, stats   stage.Array
	sinks                 stage.Array
	scale                 float64 // for the softmax to apply
	rescoring             *rescoring
	few, many             products // for a piece of up to fewTiles, and for one of more
	sum                   *abi.Variant
	samples, groups, work int  // of the pattern; in all repeats; of one group
	sharing               int  // the heads of the queries for each head of the keys
	height, tall          int  // of a register tile for few rows; and for many, a multiple of that
	headsEach             int  // of the keys, in one task
	far                   bool // the keys and values are too many for a core's own caches

	// The results of the pieces, and their maxima and sums: for each group of a wave and each head of the keys, a tile row for each row.
	partial, maxima, sums stage.Array
	first                 int // group of the wave that is running
}

// Plan adds the steps of attention if this way applies: forward and without dropout,
// where the pattern has too few rows for attention's own tiles, or has its columns out of order.
func Plan[C stage.Float](b *plan.Builder) bool {
	c, p, q, k, v := b.Call, b.Call.Pattern, b.Array(op.X), b.Array(op.Y), b.Array(op.V)
	switch {
	case c.Kind != op.Attention || c.Backward || c.Dropout > 0:
		return false
	case q.Len() == 0 || v.Len() == 0 || max(q.Width(), v.Width()) > widest || p.Edges/leastKeys < p.Samples()*p.Rows || !b.Select.Allows(abi.OpTileDot):
		return false
	case p.Samples()*p.Rows > schedule.SharingRows*len(p.Parts) && schedule.Ordered(p):
		return false
	}
	few := products{scores: reader(b, abi.Key{Op: abi.OpTileDot}, &k), values: reader(b, abi.Key{Op: abi.OpTile, Form: abi.Indexed}, &v)}
	product := b.Select.Best(b.Key(abi.Key{Op: abi.OpTile}), dispatch.AnyWidth)
	height, keys, sharing := few.scores.Geometry.WithDefaults().TileRows, schedule.SharedKeysOf(p), q.Heads()/k.Heads()
	uses := float64(p.Edges) * float64(sharing) / float64(keys.Reads)
	if keys.Reads == 0 || uses < leastUses || uses < leastCopiedUses && !k.Adjacent(few.scores.In) {
		return false
	}
	if tall := product.Geometry.WithDefaults().TileRows; few.values.Geometry.WithDefaults().TileRows != height || max(tall, height)%min(tall, height) != 0 {
		return false
	}
	s := plan.New[sweep[C]](b)
	*s = sweep[C]{
		keys: keys, q: q, k: k, v: v, out: b.Array(op.Out), stats: b.Array(op.Stats), scale: c.Scale,
		samples: p.Samples(), groups: c.Repeat * len(keys.Groups), sharing: sharing, height: height, headsEach: 1,
		far:  c.Repeat*p.Samples()*(k.SampleBytes()+v.SampleBytes())/4 > machine.SecondCache(),
		work: p.Edges / len(keys.Groups) * q.Heads() * (q.Width() + v.Width()) / 2,
	}
	const reason = "queries and heads that share keys are the rows of register tiles, so the keys are read once"
	weigh := abi.Key{Op: abi.OpSoftmax, Form: abi.Inner | abi.Stats}
	if keys.Groups[0].Count*sharing > fewTiles*height {
		b.Select.UseMain(product, reason)
	}
	s.few = products{b.Select.UseMain(few.scores, reason), b.Kernel(weigh, height), b.Select.Use(few.values)}
	s.many = products{product, b.Select.Best(b.Key(weigh), dispatch.AnyWidth), product}
	s.tall = max(height, product.Geometry.WithDefaults().TileRows)
	if s.sum, s.rescoring = b.Kernel(abi.Key{Op: abi.OpSpMM}, dispatch.AnyWidth), planRescoring(b); s.rescoring != nil {
		s.scale = 1
	}
	if k.Stride[stage.Heads] < k.Stride[stage.Rows] && keys.Groups[0].Count*sharing <= 4*height {
		s.headsEach = k.Heads() // so that it goes through memory in order
	}
	rows := keys.Slots*sharing + keys.Pieces*s.tall
	size := [4]int{min(s.groups, max(1, waveRows/rows/k.Heads())), k.Heads(), rows, v.Width()}
	s.partial, size[3] = b.Scratch(b.Compute, size), 1
	if s.maxima, s.sums = b.Scratch(b.Compute, size), b.Scratch(b.Compute, size); c.Has(op.Sinks) {
		s.sinks = b.PackVector(op.Sinks)
	}
	b.TaskScratch(s.headsEach*(min(p.Rows, schedule.SharingRows)*sharing+s.tall), 3*schedule.SharedColumns+2*q.Width())
	b.Add(s)
	return true
}

// reader returns a kernel that reads an operand where it lies, or else the one for a copy in the compute type.
func reader(b *plan.Builder, key abi.Key, a *stage.Array) *abi.Variant {
	key = b.Key(key)
	copied := b.Select.Best(key, a.Width())
	if key.In = a.Type; !a.Adjacent(a.Type) || copied == b.Select.Forced {
		return copied
	}
	return cmp.Or(b.Select.Suiting(key, a.Width(), nil), copied)
}

func (s *sweep[C]) Run(r *plan.Runner) {
	for s.first = 0; s.first < s.groups; s.first += s.partial.Size[0] {
		wave := min(s.partial.Size[0], s.groups-s.first)
		r.Parallel(s, wave*s.keys.Pieces*(s.k.Heads()/s.headsEach), wave*s.work)
		r.Parallel((*joining[C])(s), wave*s.k.Heads(), 2*s.partial.Len())
	}
}

// group returns one of the wave's groups, and its sample of the operands.
func (s *sweep[C]) group(index int) (*schedule.KeyGroup, int) {
	index += s.first
	g := &s.keys.Groups[index%len(s.keys.Groups)]
	return g, index/len(s.keys.Groups)*s.samples + g.Sample
}

// firstRow returns where a piece's rows start among the partial results. Each piece has room to fill its last tile.
func (s *sweep[C]) firstRow(g *schedule.KeyGroup, piece int) int {
	return g.Pieces[piece].Slot*s.sharing + piece*s.tall
}

// joining is a sweep while it joins the pieces of a group, in the heads that share one head of the keys.
type joining[C stage.Float] sweep[C]

func (j *joining[C]) Do(w *stage.Worker, task int) {
	s, index, keyHead := (*sweep[C])(j), task/j.k.Heads(), task%j.k.Heads()
	g, sample := s.group(index)
	partial := s.partial.Plane(index, keyHead, 0, 0)
	partial.Stride = s.partial.Stride[2]
	terms, shares, rows := stage.Take[int32](w, len(g.Pieces)), stage.Take[C](w, len(g.Pieces)), stage.Take[abi.Row](w, 1)
	for i, before := 0, w.Mark(); i < g.Count*s.sharing; i++ {
		w.Free(before)
		row, head, terms := i/s.sharing, keyHead*s.sharing+i%s.sharing, terms[:0]
		stat := func(of *stage.Array, term int32) float64 { return float64(*(*C)(of.At(index, keyHead, int(term), 0))) }
		maximum, sum, alive := float64(stage.Lowest[C]()), 0.0, false
		for at, piece := range g.Pieces {
			if term := int32(s.firstRow(g, at) + i - piece.First*s.sharing); piece.First <= row && row < piece.First+piece.Count {
				terms, maximum, alive = append(terms, term), max(maximum, stat(&s.maxima, term)), alive || stat(&s.sums, term) != 0
			}
		}
		if !alive { // its weights are all 0, but 0·NaN is NaN
			terms = terms[:0]
		}
		if s.sinks.Present() && alive {
			sink := float64(stage.Row[C](&s.sinks, 0, 0, 0)[head])
			maximum = max(maximum, sink)
			sum = math.Exp(sink - maximum)
		}
		for at, term := range terms {
			share := stat(&s.sums, term) * math.Exp(stat(&s.maxima, term)-maximum)
			shares[at], sum = C(share), sum+share
		}
		for at := range terms {
			shares[at] /= C(sum)
		}
		if s.stats.Present() {
			*(*C)(s.stats.At(sample, g.Top+row, head, 0)), *(*C)(s.stats.At(sample, g.Top+row, head, 1)) = C(maximum), C(sum)
		}
		result := w.Output(s.out.Plane(sample, g.Top+row, head, 0), partial.Type, 1, s.out.Width(), false)
		w.SpMM = abi.SpMM{Rows: rows, Width: s.out.Width(), Alpha: 1, X: partial.Matrix(), Dst: result.Matrix(), W: stage.MatrixOf(shares, 1)}
		for first := 0; first == 0 || first < len(terms); first, w.SpMM.Beta = first+schedule.PieceEdges, 1 {
			rows[0], w.SpMM.Col = abi.Row{First: int32(first), Count: int32(min(schedule.PieceEdges, len(terms)-first))}, terms[first:]
			dispatch.Call(s.sum, &w.SpMM)
		}
		w.Commit(&result)
	}
}

// tiles returns the register tiles that a piece's rows fill.
func (s *sweep[C]) tiles(piece *schedule.KeyPiece) int {
	return ints.CeilDiv(piece.Count*s.sharing, s.height)
}
