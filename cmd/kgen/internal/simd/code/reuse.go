package code

import "slices"

// A machine whose instructions take no operand from memory loads a constant or an argument wherever it is used, and
// works out each address anew. It marks such instructions as Pure, and these passes remove those that need not be.

// simplify drops the pure instructions whose result is unused or already at hand, and moves those
// out of innermost loops that do not change there. Then it pairs loads and stores. It only takes registers that would be idle.
func (f *Function) simplify(files [Classes]RegisterFile) {
	if slices.ContainsFunc(f.Instructions, func(i Instruction) bool { return i.Pure }) {
		f.rematerialize()
		f.prune()
		f.reuse(files)
		f.pair(files)
	}
}

func (i Instruction) result() Register { return i.Uses[len(i.Uses)-1].Register }
func (i Instruction) sources() []Use   { return i.Uses[:len(i.Uses)-1] }

// writes lists, by its id, the instructions that write each register.
func (f *Function) writes() [][]int {
	all := make([][]int, f.registers+1)
	for at, i := range f.Instructions {
		for _, use := range i.Uses {
			if use.Written {
				all[use.id] = append(all[use.id], at)
			}
		}
	}
	return all
}

// rematerialize loads a constant again in place of copying it, as the addend of an FMA must be. That spares the vector units.
func (f *Function) rematerialize() {
	writes := f.writes()
	for at, i := range f.Instructions {
		if !i.Copy || len(writes[i.Uses[0].id]) != 1 {
			continue
		}
		if load := f.Instructions[writes[i.Uses[0].id][0]]; load.Pure && len(load.sources()) == 0 {
			f.Instructions[at] = Instruction{Op: load.Op, Uses: i.Uses[1:], Pure: true, Access: load.Access}
		}
	}
}

// prune drops the pure instructions whose results are never read.
func (f *Function) prune() {
	reads := make([]int, f.registers+1)
	count := func(i Instruction, by int) {
		for _, use := range i.Uses {
			if use.Read {
				reads[use.id] += by
			}
		}
	}
	for _, i := range f.Instructions {
		count(i, 1)
	}
	first := len(f.Instructions)
	for _, i := range slices.Backward(f.Instructions) {
		if i.Pure && reads[i.result().id] == 0 {
			count(i, -1)
		} else {
			first--
			f.Instructions[first] = i
		}
	}
	f.Instructions = f.Instructions[first:]
}

// A value is what a pure instruction computes.
type value struct {
	op      any
	sources [3]Register
}

// reuse is value numbering. It relies on the control flow being nested branches and loops.
func (f *Function) reuse(files [Classes]RegisterFile) {
	all, writes, flow := f.lives(), f.writes(), f.flow()
	load := newPressure(all, len(f.Instructions))
	known, renamed := map[value]*life{}, make([]Register, f.registers+1)
	hoisted, dropped := map[int][]Instruction{}, make([]bool, len(f.Instructions))
	for at, i := range f.Instructions {
		for u, use := range i.Uses {
			if twin := renamed[use.id]; twin.id != 0 {
				i.Uses[u].Register = twin
			}
		}
		if !i.Pure || len(writes[i.result().id]) > 1 {
			continue
		}
		v, own := value{op: i.Op}, all.byID[i.result().id]
		for s, source := range i.sources() {
			v.sources[s] = source.Register
		}
		// Outside the innermost loops, some registers are left for them.
		loop, hot := flow.innermost(at)
		limit := files[own.Class].Count
		if !hot {
			limit -= limit / 4
		}
		// takeOver lets a life that began earlier stand for own, if it has the same value and there is room for it.
		takeOver := func(earlier *life) bool {
			reach := flow.lastRepeat(earlier.first, at)
			for _, source := range i.sources() {
				if slices.ContainsFunc(writes[source.id], func(write int) bool { return earlier.first < write && write <= reach }) {
					return false
				}
			}
			return load.merge(earlier, own, max(reach, own.last), limit)
		}
		if twin := known[v]; twin != nil && at < flow.scopeEnd[twin.first] && takeOver(twin) {
			renamed[own.id], dropped[at] = twin.Register, true
			continue
		}
		if early := (life{Register: own.Register, first: loop.head - 1, last: loop.head - 1}); hot && flow.scopeEnd[at] > loop.foot && takeOver(&early) {
			*own, writes[own.id][0] = early, early.first
			hoisted[loop.head], dropped[at] = append(hoisted[loop.head], i), true
		}
		known[v] = own
	}
	kept := make([]Instruction, 0, len(f.Instructions))
	for at, i := range f.Instructions {
		if i.Label != "" {
			kept = append(kept, hoisted[at]...)
		}
		if !dropped[at] {
			kept = append(kept, i)
		}
	}
	f.Instructions = kept
}

// pressure counts the registers of each class that are live after each instruction.
type pressure [Classes][]int

func newPressure(all liveness, length int) (p pressure) {
	for class := range p {
		p[class] = make([]int, length)
	}
	for _, l := range all.inOrder {
		p.add(l.Class, l.first, max(l.last, l.first+1), 1)
	}
	return p
}

func (p pressure) add(class Class, from, to, count int) {
	for at := from; at < to; at++ {
		p[class][at] += count
	}
}

// merge prolongs a life to last at least, in the place of a later one, unless that takes more than limit registers.
func (p pressure) merge(earlier, later *life, last, limit int) bool {
	p.add(later.Class, later.first, later.last, -1)
	if last = max(last, earlier.last); last > earlier.last && slices.Max(p[later.Class][earlier.last:last]) >= limit {
		p.add(later.Class, later.first, later.last, 1)
		return false
	}
	p.add(later.Class, earlier.last, last, 1)
	earlier.last = last
	return true
}
