package kerneltest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/kgen/kgen/runtime/internal/cases"
	"github.com/kgen/kgen/runtime/internal/guard"
)

// side is where an operand lies between its guard pages.
type side int

const (
	atEnd side = iota
	atStart
	staggered // on a cache line, further in for each operand
)

// offset returns where operand number i starts, in a region with spare bytes left over.
func (s side) offset(i, spare int) int {
	margin := 0
	if !guard.Faults {
		margin = len(canary)
	}
	switch s {
	case atEnd:
		return spare - margin
	case atStart:
		return margin
	}
	return min(spare, i*7*64) &^ 63
}

// canary surrounds an operand where no guard page does.
var canary = bytes.Repeat([]byte{0xa5}, 256)

// An arena holds the operands of one case at a time, each in a region of its own.
type arena struct {
	regions []*guard.Region
	placed  []placed
}

type placed struct {
	*cases.Operand
	region                *guard.Region
	before, memory, after []byte
}

func (a *arena) free() (err error) {
	for _, region := range a.regions {
		err = errors.Join(err, region.Free())
	}
	return err
}

// region returns region number i, which is at most one past the last, with room for size bytes.
func (a *arena) region(i, size int) (*guard.Region, error) {
	if i < len(a.regions) && len(a.regions[i].Bytes) >= size {
		return a.regions[i], nil
	}
	fresh, err := guard.New(max(4*size, 1<<18))
	if err != nil {
		return nil, err
	}
	if i == len(a.regions) {
		a.regions = append(a.regions, fresh)
		return fresh, nil
	}
	outgrown := a.regions[i]
	a.regions[i] = fresh
	return fresh, outgrown.Free()
}

// place copies the operands of c against their guard pages.
func (a *arena) place(c *cases.Case, where side) (cases.Binding, error) {
	at := cases.Binding{Memory: make(map[*cases.Operand][]byte, len(c.Operands))}
	a.placed = a.placed[:0]
	for _, o := range c.Operands {
		if slices.ContainsFunc(c.Operands, func(output *cases.Operand) bool { return output.Over == o }) {
			continue
		}
		region, err := a.region(len(a.placed), len(o.Bytes)+2*len(canary))
		if err != nil {
			return at, err
		}
		start := where.offset(len(a.placed), len(region.Bytes)-len(o.Bytes))
		if o.Kind == cases.Scratch {
			start &^= 63
		}
		all, end := region.Bytes, start+len(o.Bytes)
		p := placed{o, region, all[max(0, start-len(canary)):start], all[start:end], all[end:min(len(all), end+len(canary))]}
		copy(p.before, canary)
		copy(p.memory, o.Bytes)
		copy(p.after, canary)
		if o.Kind == cases.Scratch && where == atEnd {
			for i := range p.memory {
				p.memory[i] = 0xff // NaN
			}
		}
		if at.Memory[o] = p.memory; o.Over != nil {
			at.Memory[o.Over] = p.memory
		}
		a.placed = append(a.placed, p)
	}
	return at, nil
}

// checkUntouched looks for changes to anything but the results and the scratch.
func (a *arena) checkUntouched() error {
	for _, p := range a.placed {
		switch {
		case !bytes.HasPrefix(canary, p.before):
			return fmt.Errorf("it writes before the start of %s", p.Name)
		case !bytes.HasPrefix(canary, p.after):
			return fmt.Errorf("it writes past the end of %s", p.Name)
		case p.Kind == cases.Scratch || bytes.Equal(p.memory, p.Bytes):
			continue
		}
		for i := range p.Len() {
			if p.Written != nil && p.Written[i] {
				continue
			}
			if from, to := i*p.Size, (i+1)*p.Size; !bytes.Equal(p.memory[from:to], p.Bytes[from:to]) {
				return fmt.Errorf("it writes %v to %s, which is not a result", p.Value(p.memory, i), elementName(p.Operand, i))
			}
		}
	}
	return nil
}

// locate says where an address that faulted lies.
func (a *arena) locate(address uintptr) string {
	for _, p := range a.placed {
		if !p.region.Holds(address) {
			continue
		}
		offset := int(address - uintptr(unsafe.Pointer(unsafe.SliceData(p.memory))))
		if offset < 0 {
			return fmt.Sprintf("memory before the start of %s (byte %d)", p.Name, offset)
		}
		return fmt.Sprintf("memory past the end of %s (byte %d of %d)", p.Name, offset, len(p.memory))
	}
	return fmt.Sprintf("address %#x, which is near no operand", address)
}
