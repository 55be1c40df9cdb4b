package sparse

import (
	"errors"
	"testing"
)

type counted struct{ releases int }

func (c *counted) Release() { c.releases++ }

func TestAnAttachmentIsBuiltOnceAndReleasedOnce(t *testing.T) {
	p, err := COO(2, 2, []int{0}, []int{1})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := p.Attach("device", func() (Attachment, error) { return nil, errors.ErrUnsupported }); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("a failed build gives %v", err)
	}
	attach := func(p *Pattern, key string) *counted {
		attachment, _ := p.Attach(key, func() (Attachment, error) { return new(counted), nil })
		return attachment.(*counted)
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
