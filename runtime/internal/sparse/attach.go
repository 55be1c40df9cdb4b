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
func (p *Pattern) Attach(key any, build func() (Attachment, error)) (Attachment, error) {
	p.attached.Lock()
	defer p.attached.Unlock()
	if known, ok := p.attached.byKey[key]; ok {
		return known, nil
	}
	built, err := build()
	if err != nil {
		return nil, err
	}
	if p.attached.byKey == nil {
		p.attached.byKey = map[any]Attachment{}
	}
	p.attached.byKey[key] = built
	return built, nil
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
