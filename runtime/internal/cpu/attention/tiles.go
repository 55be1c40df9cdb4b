package attention

import (
	"cmp"
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/cpu/plan"
	"github.com/kgen/kgen/runtime/internal/cpu/score"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/ints"
	"github.com/kgen/kgen/runtime/internal/portable"
	"github.com/kgen/kgen/runtime/internal/schedule"
	"github.com/kgen/kgen/runtime/internal/sparse"
	"github.com/kgen/kgen/runtime/internal/stage"
)

// tiles is a pattern's tiling, and the kernels that it is for. The zero tiles stands for going by edges.
type tiles struct {
	tiling          *schedule.Tiling
	product, online *abi.Variant
}

// tilesFor applies to attention over a pattern that fills tiles well. Where it does not fill the widest kernel's, it may a narrower one's.
func tilesFor(b *plan.Builder, p *problem, over *sparse.Pattern) (t tiles) {
	if p.gat || p.q.Len() == 0 || !b.Select.Allows(abi.OpTile, abi.OpOnline, abi.OpAdjust, abi.OpDrop, abi.OpScore, abi.OpScoreGrad) || max(p.q.Width(), p.v.Width()) > dotColumns {
		return t
	}
	if forced := b.Select.Forced; forced != nil && forced.Formula != 0 && forced.Form == abi.Indexed {
		return t
	}
	fills := func(online *abi.Variant) bool {
		geometry := online.Geometry.WithDefaults()
		t.online, t.tiling = online, schedule.TilingOf(over, schedule.QueryShape{Lanes: geometry.Lanes, Vector: geometry.VectorBytes / 4})
		return len(t.tiling.Groups) > 0
	}
	if key := b.Key(abi.Key{Op: abi.OpOnline}); b.Select.Suiting(key, dispatch.AnyWidth, fills) == nil && !fills(b.Select.Best(key, dispatch.AnyWidth)) {
		return tiles{}
	}
	t.product = b.Select.Best(b.Key(abi.Key{Op: abi.OpTile}), dispatch.AnyWidth)
	return t
}

// kernel selects one that has no tails, and whose vectors divide every query block.
func (t *tiles) kernel(b *plan.Builder, key abi.Key) *abi.Variant {
	divides := func(v *abi.Variant) bool {
		lanes := v.Geometry.WithDefaults().VectorBytes / b.Compute.Size()
		return t.tiling.Lanes%lanes == 0 && t.tiling.Vector%lanes == 0 && t.tiling.Lanes <= abi.ScoreSide
	}
	return b.Select.Use(cmp.Or(b.Select.Suiting(b.Key(key), dispatch.AnyWidth, divides), portable.Variant(b.Key(key))))
}

// byTiles goes through a pattern's tiles with small matrix products. All is transposed,
// with one row of a query block in each lane:
//
//	scores[col][lane] = other[col]·own[lane],  result[d][lane] += Σ other[col][d]·weight[col][lane]
//
// So softmax needs no sum across lanes, and the columns' operands are used as they lie.
type byTiles[C stage.Float] struct {
	sweep
	problem                            *problem
	tiling                             *schedule.Tiling
	masks                              *schedule.TileMasks
	height                             int // of a register tile
	product, weigh, dot, sum, adjuster *abi.Variant

	phase []int // the groups that are running, unless all are
}

func planByTiles[C stage.Float](b *plan.Builder, p *problem, t tiles, what *sweep) {
	s := plan.New[byTiles[C]](b)
	s.sweep, s.problem, s.tiling, s.height = *what, p, t.tiling, t.product.Geometry.WithDefaults().TileRows
	s.product = b.Select.UseMain(t.product, "the pattern has dense tiles, which are small matrix products; the empty ones are skipped")
	s.masks, s.adjuster = schedule.TileMasksOf(s.pattern, t.tiling), t.kernel(b, abi.Key{Op: abi.OpAdjust})
	s.planHooks(b, p, false, func(key abi.Key) *abi.Variant { return t.kernel(b, key) })
	if s.dot = b.Kernel(abi.Key{Op: abi.OpSDDMM}, dispatch.AnyWidth); s.backward {
		s.weigh = b.Kernel(abi.Key{Op: abi.OpReweigh}, dispatch.AnyWidth)
	} else {
		s.weigh, s.sum = b.Select.Use(t.online), b.Kernel(abi.Key{Op: abi.OpSpMM}, p.v.Width())
	}
	b.Add(s)
}

func (s *byTiles[C]) Run(r *plan.Runner) {
	each, groups, work := s.problem.repeat*s.own[0].Heads(), len(s.tiling.Groups), s.problem.work(s.pattern)
	if !s.dq.sums.Present() {
		s.tables.Parallel(r, s, each*groups, work)
		return
	}
	for _, s.phase = range s.tiling.Phases {
		s.tables.Parallel(r, s, each*len(s.phase), work/groups*len(s.phase))
	}
}

// padded rounds a size up to whole register tiles. What the padding computes is never used.
func (s *byTiles[C]) padded(size int) int { return ints.RoundUp(size, s.height) }

// running returns one of the groups that are running, or nil past the last.
func (s *byTiles[C]) running(index int) *schedule.QueryGroup {
	switch {
	case s.phase == nil && index < len(s.tiling.Groups):
		return &s.tiling.Groups[index]
	case index < len(s.phase):
		return &s.tiling.Groups[s.phase[index]]
	}
	return nil
}

// A groupTask is one query group in one of the own operands' heads.
type groupTask[C stage.Float] struct {
	s                       *byTiles[C]
	w                       *stage.Worker
	group, next             *schedule.QueryGroup // next is in the same part, if any
	task, index             int                  // the latter is of group, in the tiling
	repeat, sample, ownHead int
	lanes                   int
	blocks                  [schedule.GroupBlocks]queryBlock[C]
	soon, later             prefetchQueue // for the next key block, and for the next group
	// careful goes edge by edge in cut tiles. A hole has a weight of 0, but 0·NaN is NaN.
	careful, cut bool

	// The key block that is running, in a head of the queries.
	head           int
	others, packed [2]stage.Plane // its operands, and room for them
	queries        []C            // its share of dq
	stats          []C            // backward by columns: its stats, each spread over the lanes
	dead           bool           // backward by columns: one of its queries is

	// The tile that is running.
	scores, grads []C
	keep          []uint32 // its mask, unless every slot is an edge
	tileLines
}

func (s *byTiles[C]) Do(w *stage.Worker, task int) {
	groups := cmp.Or(len(s.phase), len(s.tiling.Groups))
	t := groupTask[C]{s: s, w: w, task: task, index: task % groups, group: s.running(task % groups), lanes: s.tiling.Lanes}
	if s.phase != nil {
		t.index = s.phase[t.index]
	}
	if next := s.running(task%groups + 1); next != nil && next.Part == t.group.Part {
		t.next = next
	}
	t.repeat, t.ownHead = task/groups/s.own[0].Heads(), task/groups%s.own[0].Heads()
	t.sample = t.repeat*s.pattern.Samples() + t.group.Sample
	steps := min(schedule.KeyColumns, s.pattern.Cols) + s.height
	if t.scores = stage.Take[C](w, steps*t.lanes); s.backward {
		t.grads, t.stats = stage.Take[C](w, steps*t.lanes), stage.Take[C](w, 3*steps*t.lanes)
	}
	for i := range t.packed {
		t.packed[i] = w.Plane(s.product.In, steps, s.padded(s.other[i].Width()))
	}
	if t.sumsQueries() {
		t.queries = stage.Take[C](w, steps*s.problem.q.Width())
	}
	if t.group.Count%t.lanes != 0 { // no product will set the lanes past a short block
		clear(t.scores)
		clear(t.grads)
	}
	t.queueGroup()
	blocks, before := t.blocks[:s.tiling.Blocks(t.group)], w.Mark()
	if t.sweep(blocks); t.cut && !t.finite(blocks) {
		t.careful, t.task = true, score.NoTask
		w.Free(before)
		t.sweep(blocks)
	}
	for i := range blocks {
		t.close(&blocks[i])
	}
}

// spillBlocks is after how many key blocks a row's sums are set aside, so that they stay blocked.
const spillBlocks = 1024

// sweep takes the query blocks through all key blocks, in all heads that share the own one.
func (t *groupTask[C]) sweep(blocks []queryBlock[C]) {
	sharing, done := t.s.problem.heads/t.s.own[0].Heads(), 0
	long := sharing*t.group.KeyBlocks > spillBlocks
	for i := range blocks {
		t.open(&blocks[i], i, long)
	}
	for t.head = t.ownHead * sharing; t.head < (t.ownHead+1)*sharing; t.head++ {
		for i := range t.group.Keys {
			run := &t.group.Keys[i]
			for from := int(run.From); from < int(run.End); from += schedule.KeyColumns {
				t.queueKeys(i, from)
				t.runKeys(i, from, keyCount(run, from))
				if done++; long && (done%spillBlocks == 0 || done == sharing*t.group.KeyBlocks) {
					for i := range blocks {
						blocks[i].spill(t.lanes, !t.s.backward, done == sharing*t.group.KeyBlocks)
					}
				}
			}
		}
	}
}

func keyCount(run *schedule.KeyRun, from int) int { return min(schedule.KeyColumns, int(run.End)-from) }

func (t *groupTask[C]) finite(blocks []queryBlock[C]) bool {
	for i := range blocks {
		if !stage.Finite(t.w, t.s.dot, blocks[i].results[0]) || !stage.Finite(t.w, t.s.dot, blocks[i].results[1]) {
			return false
		}
	}
	return true
}

// sumsQueries reports whether the task adds to dq. A second, careful sweep would add it again.
func (t *groupTask[C]) sumsQueries() bool { return t.s.dq.sums.Present() && !t.careful }

// runKeys runs the tiles of one key block of a run.
func (t *groupTask[C]) runKeys(run, from, count int) {
	s, w, first := t.s, t.w, t.group.Part.Left+from
	for i := range s.other {
		if other := &s.other[i]; i == 0 || s.backward || s.results[1].Present() {
			if t.others[i] = other.Plane(t.sample, first, s.problem.headOf(other, t.head), 0); i == 1 || s.backward || !s.keysInPlace(first+count) {
				w.Move(t.packed[i], t.others[i], count, other.Width())
				t.others[i] = t.packed[i]
			}
		}
	}
	if s.byColumn {
		t.spreadStats(first, count)
	}
	if t.sumsQueries() {
		clear(t.queries)
	}
	for i, own := range t.group.Keys[run].Tiles {
		if before := w.Mark(); own.Count > 0 {
			if t.keep = nil; own.Cut {
				t.cut, t.keep = true, s.masks.Mask(t.index, run, i)
			}
			t.runTile(&tile[C]{block: &t.blocks[i], from: from + int(own.Skip), skip: int(own.Skip), steps: int(own.Count)})
			w.Free(before)
		}
	}
	if columns := s.problem.q.Width(); t.sumsQueries() {
		if !stage.Finite(w, s.dot, t.queries[:count*columns]) {
			s.dq.spoiled.Store(true)
		}
		w.Transfer(s.dq.sums.Plane(t.sample, first, t.head, 0), stage.PlaneOf(t.queries, columns), count, columns, true)
	}
}

// keysInPlace reports whether the forward sweep can read the keys before end where they lie. A tile reads
// a few rows more, and rows that are very far apart would push each other out of the cache.
func (s *byTiles[C]) keysInPlace(end int) bool {
	k := &s.problem.k
	return k.Adjacent(s.product.In) && k.Stride[stage.Rows] <= 4096 && end+s.height <= k.Rows()
}

// spreadStats gives each lane the stats of the queries in a key block of the transpose, and zeroes the copies of the dead ones' q and g.
func (t *groupTask[C]) spreadStats(first, count int) {
	t.dead = false
	stats := t.s.stats.Plane(t.sample, first, t.head, 0)
	for step := range count {
		for i := range 3 {
			stat := *stage.Element[C](&stats, step, i)
			for lanes, lane := t.stats[(3*step+i)*t.lanes:], 0; lane < t.lanes; lane += 4 { // what passes the end is written again, or never read
				*(*[4]C)(lanes[lane:]) = [4]C{stat, stat, stat, stat}
			}
		}
		for i := 0; i < len(t.packed) && *stage.Element[C](&stats, step, 1) == 0; i++ {
			t.dead = true
			clear(unsafe.Slice((*C)(t.packed[i].Row(step)), t.s.other[i].Width()))
		}
	}
}
