package code

import "slices"

// idleSlots returns a stack slot for each optional register that no innermost loop uses, which leaves more to those loops.
func (f *Function) idleSlots(files [Classes]RegisterFile) map[Register]Place {
	if f.optional == nil {
		return nil
	}
	flow, hot, slots := f.flow(), map[Register]bool{}, map[Register]Place{}
	for at, i := range f.Instructions {
		if _, inner := flow.innermost(at); inner {
			for _, use := range i.Uses {
				hot[use.Register] = true
			}
		}
	}
	for _, l := range f.lives().inOrder {
		if f.optional[l.Register] && !hot[l.Register] {
			slots[l.Register] = f.Reserve(files[l.Class].Bytes)
		}
	}
	return slots
}

// spill keeps some registers in their slots, and gives each instruction that uses one a new register, a carrier, in its place.
// The next use takes that over, if no label comes between them and all values would have fitted the registers on the way.
func (f *Function) spill(slots map[Register]Place, files [Classes]RegisterFile, move func(to, from Operand)) {
	if len(slots) == 0 {
		return
	}
	old, load := f.Instructions, newPressure(f.lives(), len(f.Instructions))
	f.Instructions = nil
	carriers, lastUse := map[Register]Register{}, map[Register]int{}
	for at, i := range old {
		if i.Label != "" {
			clear(carriers)
		}
		var stores []func()
		for _, use := range i.Uses {
			slot, spilled := slots[use.Register]
			if !spilled {
				continue
			}
			carrier, held := carriers[use.Register]
			if held = held && slices.Max(load[use.Class][lastUse[use.Register]:at]) <= files[use.Class].Count; !held {
				carrier = f.NewRegister(use.Class)
			}
			carriers[use.Register], lastUse[use.Register] = carrier, at
			read, written := i.rename(use.Register, carrier)
			if read && !held {
				move(carrier, slot)
			}
			if written {
				stores = append(stores, func() { move(slot, carrier) })
			}
		}
		f.Append(i)
		for _, store := range stores {
			store()
		}
	}
}

// rename replaces a register, and reports how the instruction uses it.
func (i Instruction) rename(from, to Register) (read, written bool) {
	for u, use := range i.Uses {
		if use.Register == from {
			i.Uses[u].Register, read, written = to, read || use.Read, written || use.Written
		}
	}
	return read, written
}
