package scalar

import (
	"errors"
	"slices"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/reg"
)

// These say that a function needs more registers than there are. Nothing is spilled.
var (
	ErrIntegers = errors.New("out of integer registers")
	ErrVectors  = errors.New("out of vector registers")
)

// BP stays the frame pointer, dynamic linking clobbers R15, and Y16 to Y31 would need AVX-512.
var usable = map[reg.Kind][]reg.Register{
	reg.KindGP: {reg.RAX, reg.RCX, reg.RDX, reg.RBX, reg.RSI, reg.RDI, reg.R8, reg.R9, reg.R10, reg.R11, reg.R12, reg.R13, reg.R14},
	reg.KindVector: {
		reg.Y0, reg.Y1, reg.Y2, reg.Y3, reg.Y4, reg.Y5, reg.Y6, reg.Y7,
		reg.Y8, reg.Y9, reg.Y10, reg.Y11, reg.Y12, reg.Y13, reg.Y14, reg.Y15,
	},
}

// A life is the instructions from a virtual register's first mention to its last use.
type life struct {
	id          reg.ID
	first, last int
}

// allocate is a linear scan. The layers give every value a new virtual register, and
// avo's own allocator is quadratic in their number. A copy takes over the register of a
// source that dies there, so a pure style costs no moves.
func allocate(fn *ir.Function) error {
	code := fn.Instructions()
	busyUntil := map[reg.ID]int{}
	fn.Allocation = reg.NewEmptyAllocation()
	for _, l := range lives(fn) {
		choices := usable[l.id.Kind()]
		if source, ok := copied(code[l.first]); ok && source.Kind() == l.id.Kind() {
			choices = append([]reg.Register{fn.Allocation.LookupRegisterDefault(source)}, choices...)
		}
		free := slices.IndexFunc(choices, func(r reg.Register) bool { return busyUntil[r.ID()] <= l.first })
		if free < 0 {
			return map[reg.Kind]error{reg.KindGP: ErrIntegers, reg.KindVector: ErrVectors}[l.id.Kind()]
		}
		fn.Allocation[l.id], busyUntil[choices[free].ID()] = choices[free].ID(), max(l.last, l.first+1)
	}
	return nil
}

// lives returns the lives in the order in which they begin. A value that enters a
// loop lives to the loop's end.
func lives(fn *ir.Function) []*life {
	var all []*life
	byID, labels, at := map[reg.ID]*life{}, map[ir.Label]int{}, 0
	for _, node := range fn.Nodes {
		switch node := node.(type) {
		case ir.Label:
			labels[node] = at
		case *ir.Instruction:
			for _, r := range node.Registers() {
				if id := r.ID(); id.IsVirtual() && byID[id] == nil {
					byID[id] = &life{id, at, at}
					all = append(all, byID[id])
				} else if id.IsVirtual() {
					byID[id].last = at
				}
			}
			if target := node.TargetLabel(); target != nil {
				if head, backward := labels[*target]; backward {
					for _, l := range all {
						if l.first < head && head <= l.last {
							l.last = at
						}
					}
				}
			}
			at++
		}
	}
	return all
}

// copied returns the source of a move between two whole registers.
func copied(i *ir.Instruction) (reg.Register, bool) {
	if i.Opcode != "MOVQ" && i.Opcode != "VMOVAPS" {
		return nil, false
	}
	source, fromRegister := i.Operands[0].(reg.Register)
	_, toRegister := i.Operands[1].(reg.Register)
	return source, fromRegister && toRegister
}

func dropSelfMoves(fn *ir.Function) error {
	fn.Nodes = slices.DeleteFunc(fn.Nodes, func(node ir.Node) bool {
		i, ok := node.(*ir.Instruction)
		if !ok {
			return false
		}
		source, ok := copied(i)
		return ok && reg.Equal(source, i.Operands[1].(reg.Register))
	})
	return nil
}
