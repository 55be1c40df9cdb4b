package view

import (
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/kgen/kgen/runtime/abi"
)

var buffer [1 << 13]byte

func randomView(r *rand.Rand) *View {
	v := &View{Type: []abi.Dtype{Bool, abi.F32, abi.F64}[r.IntN(3)], Rank: r.IntN(5)}
	v.Data = unsafe.Pointer(&buffer[r.IntN(24)*v.Type.Size()])
	for axis := range v.Rank {
		v.Shape[axis], v.Stride[axis] = (r.IntN(31)+7)/8, r.IntN(1+r.IntN(40))*v.Type.Size()
	}
	return v
}

// bytesOf counts how often a view covers each byte of the buffer.
func bytesOf(v *View) map[uint64]int {
	covered := map[uint64]int{}
	for element := range v.Len() {
		at := v.Address()
		for axis, size := range v.Shape[:v.Rank] {
			at, element = at+uint64(element%size*v.Stride[axis]), element/size
		}
		for i := range uint64(v.Type.Size()) {
			covered[at+i]++
		}
	}
	return covered
}

func TestVerdictsMatchBruteForce(t *testing.T) {
	r, seen := rand.New(rand.NewPCG(1, 2)), map[[2]Verdict]int{}
	for range 20000 {
		a, b := randomView(r), randomView(r)
		self, between, ofB := Apart, Apart, bytesOf(b)
		for at, times := range bytesOf(a) {
			if times > 1 {
				self = Shared
			}
			if ofB[at] > 0 {
				between = Shared
			}
		}
		if got := SelfOverlap(a); got != self {
			t.Fatalf("SelfOverlap(%+v) is %d, want %d", a, got, self)
		}
		if got := Overlap(a, b); got != between || Overlap(b, a) != between {
			t.Fatalf("Overlap(%+v, %+v) is %d, want %d", a, b, got, between)
		}
		seen[[2]Verdict{self, between}]++
	}
	if len(seen) != 4 {
		t.Errorf("the cases cover only %v", seen)
	}
}

type deviceMemory struct{}

func (deviceMemory) Address() uint64 { return 1 << 12 }
func (deviceMemory) Device() any     { return nil }

func TestLargeInterleavedViewsAreDecided(t *testing.T) {
	whole := Packed(abi.F32, []int{8, 4096, 3, 16, 64}) // q, k and v in one buffer
	whole.Memory = deviceMemory{}
	part := func(axis, from, to int) *View {
		v := whole
		v.Slice(axis, from, to)
		v.Permute([]int{0, 3, 2, 1, 4})
		return &v
	}
	for axis := range whole.Rank {
		if Overlap(part(axis, 0, 1), part(axis, 1, 3)) != Apart || Overlap(part(axis, 0, 2), part(axis, 1, 3)) != Shared {
			t.Errorf("wrong verdicts for slices of axis %d", axis)
		}
	}
}

func TestTheSearchIsBounded(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 100 {
		v := View{Type: Bool, Rank: MaxRank, Memory: deviceMemory{}}
		for axis := range v.Rank {
			v.Shape[axis], v.Stride[axis] = 5, 1<<22+r.IntN(1<<22)
		}
		if SelfOverlap(&v) == Undecided {
			return
		}
		other := v
		other.Offset, other.Stride[0] = 1+r.IntN(1<<20), 1<<22
		if Overlap(&v, &other) == Undecided {
			return
		}
	}
	t.Error("no search gave up")
}

func TestSameIgnoresStridesThatAreNeverTaken(t *testing.T) {
	a := Packed(abi.F32, []int{2, 1, 3})
	b, c := a, a
	b.Stride[1], c.Stride[0] = 0, 16
	if !Same(&a, &b) || Same(&a, &c) {
		t.Errorf("Same gives %v and %v", Same(&a, &b), Same(&a, &c))
	}
}
