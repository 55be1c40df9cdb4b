package code

import (
	"fmt"
	"slices"
)

// RegisterFile is a machine's registers of one class.
type RegisterFile struct {
	Count, Bytes int
	Spillable
}

// Spillable says which values of a class may go to the stack for want of registers.
type Spillable uint8

// From the fewest to the most.
const (
	NoValues Spillable = iota
	OptionalValues
	AllValues
)

// Shortage is the error of a function that needs more registers of a class than there are.
type Shortage Class

func (s Shortage) Error() string {
	return fmt.Sprintf("out of %s registers", [...]string{"integer", "vector", "predicate"}[s])
}

// Allocate simplifies the function, and gives every use its physical register. To spill, it calls move to append
// the instructions that copy a register to or from the stack.
func (f *Function) Allocate(files [Classes]RegisterFile, move func(to, from Operand)) error {
	f.spill(f.idleSlots(files), files, move)
	f.simplify(files)
	for original := f.registers; ; {
		all := f.lives()
		slots, err := f.scan(all, files, original)
		if err != nil {
			return err
		}
		if len(slots) > 0 {
			f.spill(slots, files, move)
			continue
		}
		for _, i := range f.Instructions {
			for u, use := range i.Uses {
				i.Uses[u].Physical = all.byID[use.id].physical
			}
		}
		f.Instructions = slices.DeleteFunc(f.Instructions, func(i Instruction) bool { return i.Copy && i.Uses[0].Physical == i.Uses[1].Physical })
		return nil
	}
}

// scan is a linear scan, since a kernel has thousands of short-lived values. A copy takes over the register of
// a source that dies there, so a pure style costs no moves. It returns a stack slot for each register that must be
// spilled, which is never one of those past original: they only carry a spilled value to or from an instruction.
func (f *Function) scan(all liveness, files [Classes]RegisterFile, original int) (map[Register]Place, error) {
	var holders [Classes][]*life
	for class, file := range files {
		holders[class] = make([]*life, file.Count)
	}
	slots := map[Register]Place{}
	for _, l := range all.inOrder {
		held := holders[l.Class]
		free := func(holder *life) bool { return holder == nil || max(holder.last, holder.first+1) <= l.first }
		l.physical = slices.IndexFunc(held, free)
		if i := f.Instructions[l.first]; i.Copy {
			if source := all.byID[i.Uses[0].id].physical; source >= 0 && free(held[source]) {
				l.physical = source
			}
		}
		if l.physical < 0 {
			candidates := slices.DeleteFunc(append(slices.Clone(held), l), func(c *life) bool {
				return c.id > original || files[l.Class].Spillable == OptionalValues && !f.optional[c.Register]
			})
			if files[l.Class].Spillable == NoValues || len(candidates) == 0 {
				return nil, Shortage(l.Class)
			}
			victim := slices.MinFunc(candidates, byCost)
			slots[victim.Register] = f.Reserve(files[l.Class].Bytes)
			f.Spills[l.Class]++
			if l.physical = victim.physical; victim == l {
				continue
			}
		}
		held[l.physical] = l
	}
	return slots, nil
}
