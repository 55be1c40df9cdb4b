package neon

import (
	"fmt"
	"strings"
)

// A macro stands for instructions that Go's assembler lacks. Its parameters d, n and m are
// the numbers of registers, as in Arm's manual, and i is an immediate.
type macro struct {
	format     string // of a call
	definition string
	needs      []*macro
}

// bySize has a macro for each size of element.
type bySize map[int]*macro

// macros lists all, each after those that it needs.
var macros []*macro

func define(name string, parameters []string, body string, needs ...*macro) *macro {
	m := &macro{
		format:     name + "(" + strings.Repeat("%v,", len(parameters)-1) + "%v)",
		definition: fmt.Sprintf("#define %s(%s) %s", name, strings.Join(parameters, ", "), body), needs: needs,
	}
	macros = append(macros, m)
	return m
}

// word defines one instruction. Its syntax is Arm's, and each register that stands there
// takes its usual field. more is added to the bits, and places an immediate.
func word(name, syntax string, bits uint32, more string) *macro {
	var parameters []string
	sum := fmt.Sprintf("%#08x%s", bits, more)
	for _, field := range [][2]string{{"i", ""}, {"m", " + m<<16"}, {"n", " + n<<5"}, {"d", " + d"}} {
		if strings.Contains(syntax, "<"+field[0]+">") {
			parameters, sum = append(parameters, field[0]), sum+field[1]
		}
	}
	return define(name, parameters, fmt.Sprintf("WORD $(%s) // %s", sum, syntax))
}

// nameOf keeps the digits of a mnemonic apart from those of an arrangement.
func nameOf(mnemonic, arrangement string) string {
	if strings.ContainsAny(mnemonic, "0123456789") {
		mnemonic += "_"
	}
	return strings.ToUpper(mnemonic + arrangement)
}

// alike defines an instruction whose two or three registers have one arrangement.
func alike(mnemonic, arrangement string, registers int, bits uint32) *macro {
	operands := strings.Join([]string{"v<d>.T", "v<n>.T", "v<m>.T"}[:registers], ", ")
	return word(nameOf(mnemonic, arrangement), mnemonic+" "+strings.ReplaceAll(operands, "T", arrangement), bits, "")
}

// double is the bit that takes most instructions from four lanes to two.
const double = 1 << 22

func lanewise(mnemonic string, registers int, bits uint32) bySize {
	return bySize{4: alike(mnemonic, "4s", registers, bits), 8: alike(mnemonic, "2d", registers, bits|double)}
}

// arrangements are those of a whole vector, by the logarithm of an element's size.
var arrangements = [...]string{"16b", "8h", "4s", "2d"}

// permuting defines an instruction that takes elements of every size from two registers.
func permuting(mnemonic string, bits uint32) bySize {
	all := bySize{}
	for log, arrangement := range arrangements {
		all[1<<log] = alike(mnemonic, arrangement, 3, bits|uint32(log)<<22)
	}
	return all
}

// byElement defines an instruction whose last operand is one lane of a register.
func byElement(mnemonic string, bits uint32) bySize {
	name := strings.ToUpper(mnemonic)
	return bySize{
		4: word(name+"4SE", mnemonic+" v<d>.4s, v<n>.4s, v<m>.s[<i>]", bits, " + (i>>1)<<11 + (i&1)<<21"),
		8: word(name+"2DE", mnemonic+" v<d>.2d, v<n>.2d, v<m>.d[<i>]", bits|double, " + i<<11"),
	}
}

// resizing defines an instruction that doubles or halves the size of its elements.
func resizing(mnemonic, to, from string, bits uint32) *macro {
	return word(nameOf(mnemonic, to), fmt.Sprintf("%s v<d>.%s, v<n>.%s", mnemonic, to, from), bits, "")
}

// Floats.
var (
	fadd, fsub   = lanewise("fadd", 3, 0x4e20d400), lanewise("fsub", 3, 0x4ea0d400)
	fmul, fmla   = lanewise("fmul", 3, 0x6e20dc00), lanewise("fmla", 3, 0x4e20cc00)
	fdiv, fsqrt  = lanewise("fdiv", 3, 0x6e20fc00), lanewise("fsqrt", 2, 0x6ea1f800)
	fmax, fmin   = lanewise("fmax", 3, 0x4e20f400), lanewise("fmin", 3, 0x4ea0f400)
	fcmge, fcmgt = lanewise("fcmge", 3, 0x6e20e400), lanewise("fcmgt", 3, 0x6ea0e400)
	fcmeq, faddp = lanewise("fcmeq", 3, 0x4e20e400), lanewise("faddp", 3, 0x6e20d400)

	fmulByElement, fmlaByElement = byElement("fmul", 0x4f809000), byElement("fmla", 0x4f801000)
)

// Integers and bits.
var (
	add, sub    = lanewise("add", 3, 0x4ea08400), lanewise("sub", 3, 0x6ea08400)
	cmeq, cmgt  = lanewise("cmeq", 3, 0x6ea08c00), lanewise("cmgt", 3, 0x4ea03400)
	mul, abs    = alike("mul", "4s", 3, 0x4ea09c00), alike("abs", "4s", 2, 0x4ea0b800)
	smin, smax  = alike("smin", "4s", 3, 0x4ea06c00), alike("smax", "4s", 3, 0x4ea06400)
	umin, umaxp = alike("umin", "4s", 3, 0x6ea06c00), alike("umaxp", "4s", 3, 0x6ea0a400)
	and, bic    = alike("and", "16b", 3, 0x4e201c00), alike("bic", "16b", 3, 0x4e601c00)
	orr, eor    = alike("orr", "16b", 3, 0x4ea01c00), alike("eor", "16b", 3, 0x6e201c00)
	bsl, bit    = alike("bsl", "16b", 3, 0x6e601c00), alike("bit", "16b", 3, 0x6ea01c00)
	bif, mvn    = alike("bif", "16b", 3, 0x6ee01c00), alike("mvn", "16b", 2, 0x6e205800)
	neg, ushl   = alike("neg", "4s", 2, 0x6ea0b800), alike("ushl", "4s", 3, 0x6ea04400)

	cmtst  = alike("cmtst", "4s", 3, 0x4ea08c00)
	mov    = word("MOV16B", "mov v<d>.16b, v<n>.16b", 0x4ea01c00, " + n<<16")
	zero   = word("ZERO2D", "movi v<d>.2d, #0", 0x6f00e400, "")
	cmeq16 = alike("cmeq", "8h", 3, 0x6e608c00)
	umlal  = word("UMLAL2D", "umlal v<d>.2d, v<n>.2s, v<m>.2s", 0x2ea08000, "")
	uaddlp = resizing("uaddlp", "2d", "4s", 0x6ea02800)

	shl = bySize{
		4: word("SHL4S", "shl v<d>.4s, v<n>.4s, #<i>", 0x4f205400, " + i<<16"),
		8: word("SHL2D", "shl v<d>.2d, v<n>.2d, #<i>", 0x4f405400, " + i<<16"),
	}
	ushr = bySize{
		4: word("USHR4S", "ushr v<d>.4s, v<n>.4s, #<i>", 0x6f000400, " + (64-i)<<16"),
		8: word("USHR2D", "ushr v<d>.2d, v<n>.2d, #<i>", 0x6f000400, " + (128-i)<<16"),
	}
)

// Shuffles.
var (
	zip1, zip2 = permuting("zip1", 0x4e003800), permuting("zip2", 0x4e007800)
	trn1, trn2 = permuting("trn1", 0x4e002800), permuting("trn2", 0x4e006800)

	rev64 = alike("rev64", "4s", 2, 0x4ea00800)
	ext   = word("EXT16B", "ext v<d>.16b, v<n>.16b, v<m>.16b, #<i>", 0x6e000000, " + i<<11")
	tbl   = word("TBL16B", "tbl v<d>.16b, {v<n>.16b}, v<m>.16b", 0x4e000000, "")
	dup   = bySize{
		4: word("DUP4S", "dup v<d>.4s, v<n>.s[<i>]", 0x4e040400, " + i<<19"),
		8: word("DUP2D", "dup v<d>.2d, v<n>.d[<i>]", 0x4e080400, " + i<<20"),
	}
)

// Conversions, by the size of the narrower element.
var (
	uxtl = bySize{1: resizing("uxtl", "8h", "8b", 0x2f08a400), 2: resizing("uxtl", "4s", "4h", 0x2f10a400), 4: resizing("uxtl", "2d", "2s", 0x2f20a400)}
	sxtl = bySize{1: resizing("sxtl", "8h", "8b", 0x0f08a400), 2: resizing("sxtl", "4s", "4h", 0x0f10a400), 4: resizing("sxtl", "2d", "2s", 0x0f20a400)}
	xtn  = bySize{1: resizing("xtn", "8b", "8h", 0x0e212800), 2: resizing("xtn", "4h", "4s", 0x0e612800), 4: resizing("xtn", "2s", "2d", 0x0ea12800)}
	shll = bySize{1: word("SHLL8H", "shll v<d>.8h, v<n>.8b, #8", 0x2e213800, ""), 2: word("SHLL4S", "shll v<d>.4s, v<n>.4h, #16", 0x2e613800, "")}

	addhn = word("ADDHN4H", "addhn v<d>.4h, v<n>.4s, v<m>.4s", 0x0e604000, "")
	sshll = word("SSHLL8H", "sshll v<d>.8h, v<n>.8b, #<i>", 0x0f08a400, " + i<<16")

	fcvtl, fcvtn  = resizing("fcvtl", "4s", "4h", 0x0e217800), resizing("fcvtn", "4h", "4s", 0x0e216800)
	fcvtl2        = resizing("fcvtl2", "4s", "8h", 0x4e217800)
	scvtf, fcvtns = alike("scvtf", "4s", 2, 0x4e21d800), alike("fcvtns", "4s", 2, 0x4e21a800)
)

// A transfer is the loads, or the stores, at the address in the register cursor.
type transfer struct {
	low  bySize // moves so many low bytes. A load clears the others.
	lane bySize // moves one element
	// first moves as many elements as an integer register says, by the lanes of a vector and then by their size.
	first map[int]bySize
}

var loads, stores = newTransfer("ld", 1<<22), newTransfer("st", 0)

// ldrIndexed loads a vector from the sum of two integer registers.
var ldrIndexed = word("LDRQX", "ldr q<d>, [x<n>,x<m>]", 0x3ce06800, "")

// ld1r repeats one element at the cursor.
var ld1r = func() bySize {
	all := bySize{}
	for log, arrangement := range arrangements {
		all[1<<log] = word(nameOf("ld1r", arrangement), "ld1r {v<d>."+arrangement+"}, [x25]", 0x4d40c000|uint32(log)<<10|25<<5, "")
	}
	return all
}()

func newTransfer(prefix string, direction uint32) transfer {
	const base = 25 << 5 // cursor
	t, name := transfer{bySize{}, bySize{}, map[int]bySize{2: {}, 4: {}}}, strings.ToUpper(prefix)
	for log, letter := range "bhsdq" {
		size, upper := 1<<log, strings.ToUpper(string(letter))
		t.low[size] = word(name+"R"+upper, fmt.Sprintf("%sr %c<d>, [x25]", prefix, letter), 0x3d000000|uint32(log&3<<30|log>>2<<23)|direction|base, "")
		if size < vectorBytes { // the element's offset in bytes is split over two fields
			bits, offset := []uint32{0x0d000000, 0x0d004000, 0x0d008000, 0x0d008400}[log], fmt.Sprintf(" + (i*%d>>3)<<30 + (i*%[1]d&7)<<10", size)
			t.lane[size] = word(name+"1"+upper, fmt.Sprintf("%s1 {v<d>.%c}[<i>], [x25]", prefix, letter), bits|direction|base, offset)
		}
	}
	// There is no masked move. Rows come sorted by length, which makes these branches predictable.
	for log, letter := range "BHSD" {
		size := 1 << log
		one, two, lane := t.low[size], t.low[2*size], t.lane[size]
		t.first[2][size] = define(fmt.Sprintf("%sTAIL2%c", name, letter), []string{"count", "d"},
			fmt.Sprintf("TBZ $1, count, 3(PC); %s; B 2(PC); %s", two.of("d"), one.of("d")), one, two)
		if four := t.low[4*size]; four != nil {
			t.first[4][size] = define(fmt.Sprintf("%sTAIL4%c", name, letter), []string{"count", "d"},
				fmt.Sprintf("TBZ $2, count, 3(PC); %s; B 7(PC); %s; TBZ $1, count, 5(PC); %s; TBZ $0, count, 3(PC); ADD $%d, %s; %s",
					four.of("d"), one.of("d"), two.of("d"), 2*size, cursor, lane.of(2, "d")), one, two, four, lane)
		}
	}
	return t
}

func (m *macro) of(operands ...any) string { return fmt.Sprintf(m.format, operands...) }
