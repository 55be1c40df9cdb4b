// Package code holds the instructions of a function for any machine, and allocates their registers.
package code

// Operand is what an instruction reads or writes: a [Register], a [Place], an [Immediate], or
// something that only its machine knows, such as one lane of a register.
type Operand interface{ InMemory() bool }

// Class is a kind of register.
type Class uint8

// The classes. A machine need not have predicates.
const (
	Integer Class = iota
	Vector
	Predicate
	Classes
)

// Register is a virtual register. The zero Register is none.
type Register struct {
	Class Class
	id    int
}

// Place is the address Base + Index·Scale + Offset. Without a Base it is relative to
// the table Symbol, and without that too to the stack frame.
type Place struct {
	Symbol        string
	Base, Index   Register
	Scale, Offset int
}

// Immediate is a constant integer.
type Immediate int64

// InMemory returns false.
func (Register) InMemory() bool { return false }

// InMemory returns true.
func (Place) InMemory() bool { return true }

// InMemory returns false.
func (Immediate) InMemory() bool { return false }

// Plus returns the place some bytes past p.
func (p Place) Plus(bytes int) Place {
	p.Offset += bytes
	return p
}

// Instruction is a line of assembly: an Op, a Label or a Comment.
type Instruction struct {
	Op   any // the machine's own
	Uses []Use
	// Copy says that Op only copies the first of Uses to the second. It goes if they get the same register.
	Copy bool
	// Pure says that Op only sets the last of Uses, to a value that depends on nothing but the others. Op is then comparable.
	Pure bool
	Access
	Jump           string // the label at which Op may go on
	Label, Comment string
}

// Use is one mention of a register in an instruction.
type Use struct {
	Register
	Read, Written bool
	Physical      int // its number in its class, from 0, once it is allocated
}

// Function is a kernel's code.
type Function struct {
	Name         string
	Args         string // the type that its one parameter points to
	Instructions []Instruction
	Frame        int              // bytes on the stack
	Tables       map[string]Table // by their symbols
	Spills       [Classes]int     // how many registers of each class the allocator has moved to the stack
	registers    int
	optional     map[Register]bool
}

// Append adds an instruction.
func (f *Function) Append(i Instruction) { f.Instructions = append(f.Instructions, i) }

// NewRegister returns a register that has not been used.
func (f *Function) NewRegister(class Class) Register {
	f.registers++
	return Register{class, f.registers}
}

// NewOptional is NewRegister for a value that may as well be on the stack. It goes there at once, and does not
// count among the Spills, unless an innermost loop uses it. Then it is among the first to be spilled.
func (f *Function) NewOptional(class Class) Register {
	if f.optional == nil {
		f.optional = map[Register]bool{}
	}
	r := f.NewRegister(class)
	f.optional[r] = true
	return r
}

// Reserve returns room on the stack. Its offset is a multiple of 16 if its size is.
func (f *Function) Reserve(bytes int) Place {
	if bytes%16 == 0 {
		f.Frame += -f.Frame & 15
	}
	f.Frame += bytes
	return Place{Offset: f.Frame - bytes}
}
