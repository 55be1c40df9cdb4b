package cpu

import (
	"math"
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/sparse"
)

// A bandSweep goes through a pattern's tiles with small matrix products. All is transposed,
// with one of a strip's rows in each lane:
//
//	scores[col][lane] = other[col]·own[lane],  result[d][lane] += Σ other[col][d]·weight[col][lane]
//
// So softmax needs no sum across lanes, and the columns' operands are used as they lie.
type bandSweep[C float] struct {
	*attender[C]
	all            []sparse.Band
	phase          []int // the bands to run, unless all
	product, weigh *abi.Variant
	ownHeads       int
}

// A strip is the state of abi.Lanes rows. Each slice is rows of abi.Lanes.
type strip[C float] struct {
	top, rows    int // within the pattern
	own, results [2][]C
	keys         plane // own[0] untransposed, for dq
	stats        []C   // forward: the running top and sum; backward by rows: rowStats
}

// A bandTask is one band in one of the own operands' heads.
type bandTask[C float] struct {
	*bandSweep[C]
	*sparse.Band
	next                    *sparse.Band // in the same part, if any
	chunkWishes, bandWishes wishList
	w                       *worker
	repeat, sample          int
	head                    int // of the queries
	strips                  [sparse.BandStrips]strip[C]
	others, packed          [2]plane // the chunk's operands, and room for them
	queries                 []C      // the chunk's share of dq
	stats                   []C      // backward by columns: the chunk's rowStats, spread over the lanes
	scores, grads           []C
	// careful goes edge by edge in cut tiles. A hole has a weight of 0, but 0·NaN is NaN.
	careful, cut bool
}

// tiles reports whether the call may go through tiles, where its pattern has them.
func (a *attender[C]) tiles() bool {
	return a.Kind == op.Attention && (a.forced == nil || a.forced.Op == abi.OpTile || a.forced.Op == abi.OpOnline) &&
		max(a.q.size[width], a.v.size[width]) <= dotColumns
}

func (s *bandSweep[C]) run(a *attender[C]) bool {
	if !a.tiles() {
		return false
	}
	bands := a.pattern.Bands()
	if s.all = bands.All; len(s.all) == 0 {
		return false
	}
	key := abi.Key{Op: abi.OpTile, In: a.compute, Out: a.compute}
	s.attender, s.product, s.ownHeads = a, a.kernel(key, 0), a.own[0].size[heads]
	a.chose(s.product, "the pattern has dense tiles, which are small matrix products; the empty ones are skipped")
	if key.Op = abi.OpOnline; a.backward {
		key.Op = abi.OpReweigh
	}
	s.weigh = a.kernel(key, 0)
	if a.dq.sums.present() {
		for _, s.phase = range bands.Phases {
			a.parallel(s, a.Repeat*s.ownHeads*len(s.phase), a.work()/len(s.all)*len(s.phase))
		}
	} else {
		a.parallel(s, a.Repeat*s.ownHeads*len(s.all), a.work())
	}
	*s = bandSweep[C]{}
	return true
}

// padded rounds a size up to whole register tiles. What the padding computes is never used.
func padded(size int) int { return ceilDiv(size, abi.TileRows) * abi.TileRows }

func (s *bandSweep[C]) band(index int) *sparse.Band {
	if s.phase != nil {
		index = s.phase[index]
	}
	return &s.all[index]
}

func (s *bandSweep[C]) do(w *worker, task int) {
	t := bandTask[C]{bandSweep: s, w: w}
	bands := len(s.all)
	if s.phase != nil {
		bands = len(s.phase)
	}
	if t.Band = s.band(task % bands); task%bands+1 < bands && s.band(task%bands+1).Part == t.Part {
		t.next = s.band(task%bands + 1)
	}
	task /= bands
	ownHead := task % s.ownHeads
	t.repeat = task / s.ownHeads
	t.sample = t.repeat*s.pattern.Samples() + t.Sample
	const steps = sparse.ChunkColumns + abi.TileRows
	t.scores, t.grads, t.stats = take[C](&w.arena, steps*abi.Lanes), take[C](&w.arena, steps*abi.Lanes), take[C](&w.arena, 3*steps*abi.Lanes)
	for i := range t.packed {
		t.packed[i] = w.plane(s.compute, steps, padded(s.other[i].size[width]))
	}
	if t.sumsQueries() {
		t.queries = take[C](&w.arena, steps*s.q.size[width])
	}
	strips := t.strips[:t.Strips()]
	if t.Rows%abi.Lanes != 0 { // no product will set the lanes past a short strip
		clear(t.scores)
		clear(t.grads)
	}
	t.wishForBands(ownHead)
	for before := w.mark; ; t.careful, w.mark = true, before {
		for i := range strips {
			t.open(&strips[i], i, ownHead)
		}
		sharing := s.heads / s.ownHeads
		for t.head = ownHead * sharing; t.head < (ownHead+1)*sharing; t.head++ {
			for i := range t.Chunks {
				t.wishForChunks(i)
				t.runChunk(&t.Chunks[i])
			}
		}
		if t.careful || !t.cut || allFinite(w, strips) {
			break
		}
	}
	for i := range strips {
		t.close(&strips[i], ownHead)
	}
}

func allFinite[C float](w *worker, strips []strip[C]) bool {
	for i := range strips {
		if !finite(w, strips[i].results[0]) || !finite(w, strips[i].results[1]) {
			return false
		}
	}
	return true
}

// lanes returns rows of abi.Lanes as the plane of the strip's rows that they are the transpose of.
func (t *bandTask[C]) lanes(values []C) plane {
	return packedPlane(pointer(values), t.compute, abi.Lanes).transposed()
}

func (t *bandTask[C]) zeros(rows int) []C {
	values := take[C](&t.w.arena, rows*abi.Lanes)
	clear(values)
	return values
}

func (t *bandTask[C]) open(s *strip[C], index, ownHead int) {
	first, rows := t.Strip(index)
	*s = strip[C]{top: t.Top + first, rows: rows, stats: t.zeros(3)}
	if t.sumsQueries() {
		s.keys = t.w.plane(t.compute, rows, t.k.size[width])
		t.w.move(s.keys, t.k.plane(t.sample, s.top, ownHead, 0), rows, t.k.size[width])
	}
	for i := range s.own {
		if own := &t.own[i]; own.present() {
			s.own[i] = t.zeros(own.size[width])
			t.w.move(t.lanes(s.own[i]), t.w.stage(own.plane(t.sample, s.top, ownHead, 0), t.compute, s.rows, own.size[width]), s.rows, own.size[width])
		}
		if t.results[i].present() {
			s.results[i] = t.zeros(t.results[i].size[width] + abi.TileRows)[:t.results[i].size[width]*abi.Lanes]
		}
	}
	switch {
	case !t.backward && t.compute == abi.F64:
		lowest := -math.MaxFloat64
		fill(s.stats[:abi.Lanes], C(lowest))
	case !t.backward:
		fill(s.stats[:abi.Lanes], -math.MaxFloat32)
	case !t.byColumn:
		t.w.move(t.lanes(s.stats), t.rowStats.plane(t.sample, s.top, ownHead, 0), s.rows, 3)
	}
}

func (t *bandTask[C]) close(s *strip[C], ownHead int) {
	if !t.backward && t.attender.stats.present() {
		t.w.move(t.attender.stats.plane(t.sample, s.top, ownHead, 0), t.lanes(s.stats), s.rows, 2)
	}
	for i, result := range s.results {
		if result == nil {
			continue
		}
		columns := t.results[i].size[width]
		dst, rows := t.results[i].plane(t.sample, s.top, ownHead, 0), t.w.stage(t.lanes(result), t.compute, s.rows, columns)
		if t.backward {
			t.w.transfer(dst, rows, s.rows, columns, t.beta != 0)
			continue
		}
		sums := s.stats[abi.Lanes:][:s.rows]
		for lane, sum := range sums {
			if sums[lane] = inverse(sum); sum == 0 { // its weights of 0 may have met a NaN
				clear(unsafe.Slice((*C)(rows.row(lane)), columns))
			}
		}
		scaleRows(t.w, dst, rows, sums, columns)
	}
}

func (t *bandTask[C]) runChunk(chunk *sparse.Chunk) {
	first, count := t.Part.Left+int(chunk.From), int(chunk.Count)
	for i := range t.other {
		if other := &t.other[i]; i == 0 || t.backward || t.results[1].present() {
			if t.others[i] = other.plane(t.sample, first, t.headOf(other, t.head), 0); i == 1 || t.backward || !t.keysInPlace(first+count) {
				t.w.move(t.packed[i], t.others[i], count, other.size[width])
				t.others[i] = t.packed[i]
			}
		}
	}
	for step := 0; step < count && t.byColumn; step++ {
		for i, stat := range rowOf[C](&t.rowStats, t.sample, first+step, t.head) {
			lanes := (*[abi.Lanes]C)(t.stats[(3*step+i)*abi.Lanes:])
			for lane := 0; lane < abi.Lanes; lane += 4 {
				*(*[4]C)(lanes[lane:]) = [4]C{stat, stat, stat, stat}
			}
		}
	}
	if t.sumsQueries() {
		clear(t.queries)
	}
	for i, own := range chunk.Tiles {
		if own.Count > 0 {
			before := t.w.mark
			t.cut = t.cut || own.Cut
			(&tile[C]{t, &t.strips[i], int(chunk.From) + int(own.Skip), int(own.Skip), int(own.Count), own.Cut}).run()
			t.w.mark = before
		}
	}
	if t.sumsQueries() {
		t.addQueries(chunk)
	}
}

// keysInPlace reports whether the forward sweep can read the keys before end where they lie. A tile reads
// a few rows more, and rows that are very far apart would push each other out of the cache.
func (t *bandTask[C]) keysInPlace(end int) bool {
	return t.k.adjacent(t.compute) && t.k.stride[rows] <= 4096 && end+abi.TileRows <= t.k.size[rows]
}
