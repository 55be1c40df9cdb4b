package cpu

import (
	"math/bits"
	"unsafe"
)

const (
	leastDealt  = 1 << 12 // edges in a list
	handEdges   = 1 << 14 // that one task deals out
	bucketBytes = 256 << 10
	tableEdges  = 1 << 21 // that are dealt at one time
	// Enough buckets to share out, and so few that each has a long run of edges in a hand.
	leastBuckets, mostBuckets = 8, 128
)

// dealt is some hands of edges, each sorted by bucket.
type dealt struct {
	row, col []int32
	weights  plane
	ends     []int32 // of each bucket in each hand, counted within the hand
}

// runDealt runs one long list.
func (s *scatterer[C]) runDealt(l list, rowBytes int) {
	height, _ := l.Size()
	bucketRows := max(min(bucketBytes/rowBytes, height/leastBuckets), ceilDiv(height, mostBuckets/2), 1)
	s.list, s.shift = l, bits.Len(uint(bucketRows))-1
	s.buckets = (max(height, 1)-1)>>s.shift + 1
	room, before := min(len(l.row), tableEdges), s.mark
	s.dealt = dealt{row: take[int32](&s.arena, room), col: take[int32](&s.arena, room), ends: take[int32](&s.arena, ceilDiv(room, handEdges)*s.buckets)}
	if s.dealt.weights = (plane{data: s.address(one)}); s.w.present() {
		s.dealt.weights = s.plane(s.compute, room, s.w.size[heads])
	}
	for s.first = 0; s.first == 0 || s.first < len(l.row); s.first += tableEdges {
		s.count = min(len(l.row)-s.first, tableEdges)
		s.parallel((*dealTasks[C])(s), ceilDiv(s.count, handEdges), 64*s.count)
		s.parallel((*bucketTasks[C])(s), s.buckets, s.work()/s.Repeat)
	}
	s.mark = before
}

// dealTasks is a scatterer while it sorts each hand by bucket.
type dealTasks[C float] scatterer[C]

func (s *dealTasks[C]) do(w *worker, index int) {
	first, count := index*handEdges, min(handEdges, s.count-index*handEdges)
	from := hand[C]{row: s.row[s.first+first:][:count], col: s.col[s.first+first:][:count]}
	to := hand[C]{row: s.dealt.row[first:][:count], col: s.dealt.col[first:][:count]}
	if each := s.w.size[heads]; s.w.present() {
		weights := s.w.edgeHeads(s.repeat, edgeList{first: s.FirstEdge + s.first + first})
		if weights.dtype != s.compute || !weights.plain(each) || weights.stride != each*s.compute.Size() {
			staged := w.plane(s.compute, count, each)
			w.move(staged, weights, count, each)
			weights = staged
		}
		from.weights, to.weights = unsafe.Slice((*C)(weights.data), count*each), unsafe.Slice((*C)(s.dealt.weights.row(first)), count*each)
	}
	ends := from.deal(&to, uint(s.shift))
	copy(s.dealt.ends[index*s.buckets:], ends[:s.buckets])
}

// A hand is some edges, each with as many weights as the others.
type hand[C float] struct {
	row, col []int32
	weights  []C
}

// deal copies the edges in the order of their buckets, and returns where each bucket ends.
func (h *hand[C]) deal(to *hand[C], shift uint) (next [mostBuckets]int32) {
	shift %= 32 // which spares the compiler a test
	for _, row := range h.row {
		next[row>>shift&(mostBuckets-1)]++
	}
	for bucket, start := 0, int32(0); bucket < mostBuckets; bucket++ {
		next[bucket], start = start, start+next[bucket]
	}
	count := len(h.row)
	col, weights, toRow, toCol, toWeights := h.col[:count], h.weights, to.row[:count], to.col[:count], to.weights
	if len(weights) == count {
		for i, row := range h.row {
			at := next[row>>shift&(mostBuckets-1)]
			next[row>>shift&(mostBuckets-1)], toRow[at], toCol[at], toWeights[:count][at] = at+1, row, col[i], weights[i]
		}
		return next
	}
	for i, each := 0, len(weights)/count; i < count; i++ {
		row := h.row[i]
		at := int(next[row>>shift&(mostBuckets-1)])
		next[row>>shift&(mostBuckets-1)], toRow[at], toCol[at] = int32(at+1), row, col[i]
		for head := range each {
			toWeights[at*each+head] = weights[i*each+head]
		}
	}
	return next
}

// bucketTasks is a scatterer while it adds up each bucket.
type bucketTasks[C float] scatterer[C]

func (s *bucketTasks[C]) do(w *worker, bucket int) {
	height, _ := s.Size()
	top := bucket << s.shift
	sums := (*scatterer[C])(s).openRows(w, &s.list, top, min(1<<s.shift, height-top), s.beta == 0 && s.first == 0)
	for hand := range ceilDiv(s.count, handEdges) {
		first, end := hand*handEdges, hand*handEdges+int(s.dealt.ends[hand*s.buckets+bucket])
		if bucket > 0 {
			first += int(s.dealt.ends[hand*s.buckets+bucket-1])
		}
		for weights := s.dealt.weights; first < end; first += batch {
			weights.data = s.dealt.weights.row(first)
			sums.add(s.dealt.row[first:min(first+batch, end)], s.dealt.col[first:min(first+batch, end)], weights)
		}
	}
	sums.close()
}
