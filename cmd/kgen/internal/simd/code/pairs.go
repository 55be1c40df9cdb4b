package code

import "slices"

// Access says how an instruction touches memory. The zero Access does not, as far as the order of instructions goes.
type Access struct {
	Loads, Stores bool
	// Bytes, if not 0, says that the instruction only moves so many between a register and Offset past a base, and that
	// the machine can do so for two adjacent places at once. A load's Uses are the base and the value, a store's the reverse.
	Offset, Bytes int
}

// BaseAndValue returns those of a load or a store that has Bytes.
func (i Instruction) BaseAndValue() (base, value Use) {
	if i.Stores {
		return i.Uses[1], i.Uses[0]
	}
	return i.Uses[0], i.Uses[1]
}

// Precedes reports whether two instructions can be made as one, with i's place as the lower.
func (i Instruction) Precedes(next Instruction) bool {
	above := i.Access
	if above.Offset += i.Bytes; i.Bytes == 0 || next.Access != above {
		return false
	}
	base, value := i.BaseAndValue()
	nextBase, nextValue := next.BaseAndValue()
	return base.Register == nextBase.Register && value.Class == nextValue.Class && value.Register != base.Register && nextValue.Register != base.Register
}

func (i Instruction) writes(r Register) bool {
	return slices.ContainsFunc(i.Uses, func(u Use) bool { return u.Register == r && u.Written })
}

// pairingReach is how many instructions a load or a store may move.
const pairingReach = 40

// pair brings the loads of adjacent places together, and the stores, for the printer to join. A load
// moves up and a store down, so its value lives longer, and that takes a register which would be idle.
func (f *Function) pair(files [Classes]RegisterFile) {
	all, lines := f.lives(), f.Instructions
	live, done := newPressure(all, len(lines)), make([]bool, len(lines))
	replaced := map[int][]Instruction{}
	for first, early := range lines {
		second := f.neighbor(first, done)
		if second < 0 {
			continue
		}
		late, from, to := lines[second], second, first
		if early.Stores {
			from, to = first, second
		}
		_, value := lines[from].BaseAndValue()
		life := all.byID[value.id]
		if early.Loads && life.first < second { // a variable may be in use on the way
			continue
		}
		if early.Loads || life.last < second {
			if slices.Max(live[value.Class][first:second]) >= files[value.Class].Count {
				continue
			}
			live.add(value.Class, first, second, 1)
		}
		replaced[from], replaced[to] = nil, []Instruction{early, late}
		done[first], done[second] = true, true
		if late.Offset < early.Offset {
			slices.Reverse(replaced[to])
		}
	}
	f.Instructions = make([]Instruction, 0, len(lines))
	for at, i := range lines {
		if done[at] {
			f.Instructions = append(f.Instructions, replaced[at]...)
		} else {
			f.Append(i)
		}
	}
}

// neighbor returns a later instruction that can be made as one with the first, with no branch or conflicting access between them, or -1.
func (f *Function) neighbor(first int, done []bool) int {
	early := f.Instructions[first]
	if early.Bytes == 0 || done[first] {
		return -1
	}
	base, value := early.BaseAndValue()
	for at := first + 1; at < min(first+pairingReach, len(f.Instructions)); at++ {
		switch i := f.Instructions[at]; {
		case !done[at] && (early.Precedes(i) || i.Precedes(early)):
			return at
		case i.Label != "" || i.Jump != "" || i.writes(base.Register) || early.Stores && i.writes(value.Register):
			return -1
		case i.Stores && !early.Pure || i.Loads && !i.Pure && early.Stores:
			return -1
		}
	}
	return -1
}
