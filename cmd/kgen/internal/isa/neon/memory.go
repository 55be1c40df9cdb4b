package neon

import (
	"github.com/kgen/kgen/cmd/kgen/internal/simd"
	"github.com/kgen/kgen/cmd/kgen/internal/simd/code"
	"github.com/kgen/kgen/runtime/abi"
)

// plainMoves are those that Go's assembler knows, by their bytes.
var plainMoves = map[int]string{4: "FMOVS", 8: "FMOVD", 16: "FMOVQ"}

// load returns a vector that starts with so many bytes, a power of two, and goes on with 0.
func (m *machine) load(from code.Place, bytes int) code.Register {
	return m.loadInto(m.f.Code.NewRegister(code.Vector), from, bytes)
}

func (m *machine) loadInto(to code.Register, from code.Place, bytes int) code.Register {
	if plainMoves[bytes] == "" {
		m.atCursor(from, loads.low[bytes], written(to))
		return to
	}
	if bytes == vectorBytes && from.Scale == 1 && from.Offset == 0 {
		m.call(ldrIndexed, numbered(from.Index), numbered(from.Base), written(to))
	} else {
		m.emit(plainMoves[bytes]+" %v,F%v", m.address(from, bytes), written(to)).Pure = m.unchanging(from)
	}
	m.access(from, bytes).Loads = true
	return to
}

// store writes the low bytes of x, whose number is a power of two.
func (m *machine) store(to code.Place, x code.Operand, bytes int) {
	if plainMoves[bytes] == "" {
		m.atCursor(to, stores.low[bytes], m.held(x))
		return
	}
	m.emit(plainMoves[bytes]+" F%v,%v", m.held(x), m.address(to, bytes))
	m.access(to, bytes).Stores = true
}

// access describes the last instruction, a plain move. It may be paired if its place is within the reach of LDP and STP, which take no index.
func (m *machine) access(at code.Place, bytes int) *code.Access {
	if line, reach := m.last(), 64*bytes; len(line.Uses) == 2 && at.Offset%bytes == 0 && -reach <= at.Offset && at.Offset < reach {
		line.Offset, line.Bytes = at.Offset, bytes
	}
	return &m.last().Access
}

// atCursor calls a macro of a transfer, which no other access may pass.
func (m *machine) atCursor(at code.Place, called *macro, operands ...any) {
	m.point(cursor, at)
	m.call(called, operands...).Access = code.Access{Loads: true, Stores: true}
}

func (m *machine) Constant(name string, word uint64) code.Operand {
	return m.f.Code.Table(name, word, word)
}

func (m *machine) Splat(d abi.Dtype, from code.Place) code.Operand {
	value := m.load(from, d.Size())
	if d.Size() > m.f.Compute.Size() {
		single := m.f.Code.NewRegister(code.Vector)
		m.emit("FCVTDS F%v,F%v", value, written(single)).Pure = true
		value = single
	}
	return element{value, 0, m.f.Compute.Size()}
}

func (m *machine) Factors(from code.Place, count int) (factors []code.Operand) {
	size := m.f.Compute.Size()
	all := m.load(from, count*size)
	for lane := range count {
		factors = append(factors, element{all, lane, size})
	}
	return factors
}

func (m *machine) Repeat(size int, from code.Place) code.Operand {
	copies := m.f.Code.NewRegister(code.Vector)
	m.atCursor(from, ld1r[size], written(copies))
	return copies
}

func (m *machine) Insert(x code.Operand, lane int, from code.Place) code.Operand {
	result := m.copyOf(code.Vector, x)
	m.atCursor(from, m.typed(loads.lane), lane, updated(result))
	return result
}

func (m *machine) Read(at simd.Chunk, row simd.Row) code.Operand {
	place, size := at.Place(row), row.Type.Size()
	switch lanes, known := at.LastLanes().Known(); {
	case !known:
		x := m.f.Code.NewRegister(code.Vector)
		m.atCursor(place, loads.first[m.f.Lanes][size], m.f.Register(at.Tail.Count), written(x))
		return x
	case lanes*size == vectorBytes:
		return place
	case lanes == 3:
		x := m.load(place, 2*size)
		m.atCursor(place.Plus(2*size), loads.lane[size], 2, updated(x))
		return x
	default:
		return m.load(place, lanes*size)
	}
}

func (m *machine) Write(at simd.Chunk, rows []simd.Row, x []code.Operand) {
	for i, row := range rows {
		value, place, size := m.held(x[i]), at.Place(row), row.Type.Size()
		switch lanes, known := at.LastLanes().Known(); {
		case !known:
			m.atCursor(place, stores.first[m.f.Lanes][size], m.f.Register(at.Tail.Count), value)
		case lanes == 3:
			m.store(place, value, 2*size)
			m.atCursor(place.Plus(2*size), stores.lane[size], 2, value)
		default:
			m.store(place, value, lanes*size)
		}
	}
}

// Gather goes lane by lane, through an integer register.
func (m *machine) Gather(size int, table code.Register, index code.Operand) code.Operand {
	index = m.held(index)
	entry := func(lane int) code.Place {
		number := m.f.Code.NewRegister(code.Integer)
		m.emit("VMOV V%v.S[%v],%v", index, lane*m.f.Compute.Size()/4, written(number)).Pure = true
		return code.Place{Base: table, Index: number, Scale: size}
	}
	result := m.load(entry(0), size)
	for lane := 1; lane < m.f.Lanes; lane++ {
		m.atCursor(entry(lane), loads.lane[size], lane, updated(result))
	}
	return result
}

// Prefetch rounds the offset down to what the instruction can hold, a multiple of 8.
func (m *machine) Prefetch(line code.Place, level int) {
	const reach = 8 << 12
	if line.Offset &^= 7; line.Offset < 0 || line.Offset >= reach {
		line = code.Place{Base: m.f.Register(m.f.Pointer(line))}
	}
	m.emit("PRFM %v,PLDL%vKEEP", m.address(line, 0), level)
}
