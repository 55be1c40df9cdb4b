package sparse

import "sync"

// Attachment is what a device derives from a pattern, such as a copy of its indices.
type Attachment interface {
	// Release is called when the pattern drops it. A call may still be using it.
	Release()
}

type attachments struct {
	sync.Mutex
	byKey map[any]Attachment
}

// Attach returns the attachment that p holds under key, and builds it if there is none.
func (p *Pattern) Attach(key any, build func() Attachment) Attachment {
	p.attached.Lock()
	defer p.attached.Unlock()
	if p.attached.byKey == nil {
		p.attached.byKey = map[any]Attachment{}
	}
	if p.attached.byKey[key] == nil {
		p.attached.byKey[key] = build()
	}
	return p.attached.byKey[key]
}

func (a *attachments) release() {
	a.Lock()
	dropped := a.byKey
	a.byKey = nil
	a.Unlock()
	for _, attachment := range dropped {
		attachment.Release()
	}
}
