package simd

import (
	"slices"

	"github.com/kgen/kgen/cmd/kgen/internal/simd/code"
)

// Join folds x into a variable, or a spilled Vec. By Max and Min a NaN in the variable stays, and one in x may be dropped.
func (f *Function) Join(by Op, variable, x Vec) {
	for i, part := range f.Tree(by, x, len(variable)) {
		if to, ok := variable[i].(code.Register); ok {
			f.machine.Binary(by, to, part, to)
		} else {
			f.Assign(variable[i:i+1], f.binary(by, Vec{part}, variable[i:i+1]))
		}
	}
}

// Scan is Join for one vector, by Add or Max, that starts anew with x where fresh holds.
func (f *Function) Scan(by Op, variable, x Vec, fresh Mask) {
	f.machine.Scan(by, variable[0].(code.Register), x[0], fresh[0])
}

// Tree reduces a group to n vectors at most, in pairs. Vector i ends up in i mod n.
func (f *Function) Tree(by Op, x Vec, n int) Vec {
	return tree(x, n, func(a, b Vec) Vec { return f.binary(by, a, b) })
}

func tree[Group ~[]code.Operand](x Group, n int, join func(a, b Group) Group) Group {
	for len(x) > n {
		half := (len(x) + 2*n - 1) / (2 * n) * n
		joined := join(x[:len(x)-half], x[half:])
		x = slices.Concat(joined, x[len(joined):half])
	}
	return x
}

// Across reduces, in each vector, the lanes that are a multiple of period apart. Each of them gets the result.
func (f *Function) Across(by Op, x Vec, period int) Vec {
	return f.AcrossThen(by, x, period, func(results Vec) Vec { return results })
}

// AcrossThen is Across, followed by a function of each lane. That may run once for the results of several vectors.
func (f *Function) AcrossThen(by Op, x Vec, period int, then func(Vec) Vec) Vec {
	x = f.Keep(x)
	if len(x) == 4 && period*f.Compute.Size() == 4 {
		return f.acrossFour(by, x, then)
	}
	for size := f.VectorBytes / 2; size >= period*f.Compute.Size(); size /= 2 {
		x = f.binary(by, x, each(len(x), func(i int) code.Operand { return f.machine.Swap(size, x[i]) }))
	}
	return then(x)
}

// acrossFour transposes as it reduces, until lane i of each 16 bytes has the result of vector i.
func (f *Function) acrossFour(by Op, x Vec, then func(Vec) Vec) Vec {
	join := func(size int, a, b code.Operand) code.Operand {
		low, high := f.machine.Zip(size, a, b)
		return f.apply(by, code.Vector, low, high)
	}
	all := f.AcrossThen(by, Vec{join(8, join(4, x[0], x[1]), join(4, x[2], x[3]))}, 4, then)[0]
	return each(len(x), func(i int) code.Operand { return f.machine.Spread(all, i) })
}

// Transpose returns the columns of a square: some vectors, each of as many entries.
func (f *Function) Transpose(rows Vec) Vec {
	rows, entry := slices.Clone(rows), f.VectorBytes/len(rows)
	for apart := 1; apart < len(rows); apart *= 2 {
		for i := range rows {
			if i&apart == 0 {
				pair := f.Keep(Vec{rows[i], rows[i+apart]})
				rows[i], rows[i+apart] = f.machine.Interleave(entry, apart*entry, pair[0], pair[1])
			}
		}
	}
	return rows
}

// Sums returns the sum of each vector of x, Lanes sums to a vector. It is a transpose
// that adds as it goes, and so halves its work in each round.
func (f *Function) Sums(x Vec) Vec {
	for size := f.Compute.Size(); size < f.VectorBytes; size *= 2 {
		before := x
		x = each((len(before)+1)/2, func(i int) code.Operand {
			pair := f.Keep(Vec{before[2*i], before.at(2*i + 1)})
			return f.machine.AddPairs(size, pair[0], pair[1])
		})
	}
	return x
}
