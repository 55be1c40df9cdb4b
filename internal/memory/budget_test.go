package memory

import (
	"math"
	"strings"
	"testing"
)

func TestReserve(t *testing.T) {
	b := NewBudget(1000)
	if err := b.Reserve("x", 100, 6); err != nil {
		t.Fatal(err)
	}
	const want = "not enough memory for y: it takes 404 B (101 × 4 bytes), and 400 B of the 1000 B limit is left"
	if err := b.Reserve("y", 101, 4); err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
	for _, size := range [][2]int{{math.MaxInt, math.MaxInt}, {math.MaxInt/2 + 1, 4}, {-1, 8}, {-1, -1}} {
		if err := b.Reserve("y", size[0], size[1]); err == nil || !strings.Contains(err.Error(), "memory") {
			t.Errorf("%v: got %v", size, err)
		}
	}
	if s, err := Make[int32](b, "z", 100); err != nil || len(s) != 100 || b.Left() != 0 {
		t.Errorf("an exact fit after refusals: %d elements, %v, %d left", len(s), err, b.Left())
	}
}

func TestDefaultBudgetIsUsable(t *testing.T) {
	if left := NewBudget(0).Left(); left < 1<<20 || left > 1<<50 {
		t.Errorf("%d bytes are available", left)
	}
}

func TestGrowFollowsTheDataAndEndsAtTheClaim(t *testing.T) {
	const claim = 3_000_001
	b := NewBudget(claim / 3)
	var s []byte
	for len(s) < claim {
		grown, err := Grow(b, "x", s, claim, 0)
		if err != nil {
			t.Fatal(err)
		}
		if len(grown) != len(s) || cap(grown) <= len(s) || cap(grown) > max(5*len(s), 4096) || len(s) > 0 && grown[0] != 7 {
			t.Fatalf("grew from %d to %d of %d", len(s), len(grown), cap(grown))
		}
		s = grown[:cap(grown)]
		s[0] = 7
	}
	if len(s) != claim {
		t.Errorf("ended at %d", len(s))
	}
	if s, err := Grow[byte](NewBudget(1), "x", nil, claim, claim); err != nil || cap(s) != claim {
		t.Errorf("a backed claim got %d, %v", cap(s), err)
	}
}
