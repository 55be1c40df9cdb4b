package neon

import (
	"github.com/kgen/kgen/cmd/kgen/internal/simd"
	"github.com/kgen/kgen/cmd/kgen/internal/simd/code"
	"github.com/kgen/kgen/runtime/abi"
)

func (m *machine) Extend(size int, signed bool, stored code.Operand) code.Operand {
	extend := uxtl
	if signed {
		extend = sxtl
	}
	for ; size < m.f.Compute.Size(); size *= 2 {
		stored = m.vector(extend[size], stored)
	}
	return stored
}

func (m *machine) Truncate(size int, x code.Operand) code.Operand {
	for half := m.f.Compute.Size() / 2; half >= size; half /= 2 {
		x = m.vector(xtn[half], x)
	}
	return x
}

func (m *machine) Widen(d abi.Dtype, stored code.Operand) code.Operand {
	switch {
	case simd.LikeSingle(d):
		return m.vector(shll[2], stored)
	case simd.LikeHalf(d) && d.Size() == 2:
		if last := m.last(); m.called(ext) && last.Uses[2].Register == stored { // the halves have just been swapped
			return m.vector(fcvtl2, last.Uses[0].Register)
		}
		return m.vector(fcvtl, stored)
	}
	return nil
}

func (m *machine) ShiftedBytes(stored code.Operand, vectors, bits int) code.Operand {
	if place, inMemory := stored.(code.Place); inMemory {
		stored = m.load(place, vectors*m.f.Lanes)
	}
	if bits == 8 {
		return m.vector(shll[1], stored)
	}
	return m.vector(sshll, bits, stored)
}

func (m *machine) LoadBytes(from code.Place, count int) code.Operand { return m.load(from, count) }

func (m *machine) LookUpBytes(table, index code.Operand) code.Operand {
	return m.vector(tbl, index, table)
}

func (m *machine) LeastInt16(x code.Operand) code.Operand {
	return m.vector(cmeq16, m.Constant("least_int16", 0x8000_8000_8000_8000), x)
}

func (m *machine) Narrow(d abi.Dtype, x code.Operand) code.Operand {
	switch {
	case simd.IsHalf(d):
		return m.vector(fcvtn, x)
	case simd.IsBF16(d):
		// Adding just under half a unit, and 1 to an odd value, rounds to even. CMTST gives -1.
		constant := func(name string, lane uint64) code.Operand { return m.f.Pattern(name, lane)[0] }
		x = m.Select(m.Compare(simd.Equal, x, x), x, constant("nan", uint64(d.NaN())<<16))
		odd := m.vector(cmtst, constant("odd", 1<<16), x)
		return m.vector(addhn, constant("under_half", 0x7fff), m.vector(sub[4], odd, x))
	}
	return nil
}

func (*machine) Expect(abi.Dtype) {}

func (*machine) PairStore(abi.Dtype) simd.PairStore { return nil }

func (m *machine) ToFloat(x code.Operand) code.Operand { return m.vector(scvtf, x) }

func (m *machine) ToInteger(x code.Operand) code.Operand { return m.vector(fcvtns, x) }

func (m *machine) SplatFloat(x simd.Int) code.Operand {
	value := m.f.Code.NewRegister(code.Vector)
	m.emit(simd.Typed(m.f, "SCVTFS", "SCVTFD")+" %v,F%v", m.f.Register(x), written(value)).Pure = true
	return element{value, 0, m.f.Compute.Size()}
}

func (m *machine) SplatInt32(x code.Register) code.Operand {
	copies := m.f.Code.NewRegister(code.Vector)
	m.emit("VDUP %v,V%v.S4", x, written(copies)).Pure = true
	return copies
}
