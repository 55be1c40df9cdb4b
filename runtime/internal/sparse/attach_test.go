package sparse

import (
	"errors"
	"math"
	"testing"

	"github.com/kgen/kgen/runtime/internal/fault"
	"github.com/kgen/kgen/runtime/internal/memory"
)

type counted struct{ releases int }

func (c *counted) Release() { c.releases++ }

func TestAnAttachmentIsBuiltOnceAndReleasedOnce(t *testing.T) {
	p, err := COO(2, 2, []int{0}, []int{1})
	if err != nil {
		t.Fatal(err)
	}
	func() {
		defer memory.Catch(&err)
		p.Attach("device", func() Attachment {
			memory.Need("all there is", math.MaxInt, 1<<20)
			return new(counted)
		})
	}()
	if !errors.Is(err, fault.ErrLimit) {
		t.Errorf("a refused build gives %v", err)
	}
	attach := func(p *Pattern, key string) *counted {
		return p.Attach(key, func() Attachment { return new(counted) }).(*counted)
	}
	first, other, transposed := attach(p, "device"), attach(p, "other"), attach(p.T(), "device")
	if attach(p, "device") != first || other == first || transposed == first {
		t.Error("attachments are not kept by pattern and key")
	}
	p.Release()
	p.T().Release()
	if first.releases != 1 || other.releases != 1 || transposed.releases != 1 || attach(p, "device") == first {
		t.Errorf("released %d, %d and %d times, want once each and for good", first.releases, other.releases, transposed.releases)
	}
}
