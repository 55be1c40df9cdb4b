package launch

import (
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/cuda/internal/driver"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/sparse"
)

// ruledKey returns the key of the kernel that holds the rule of the call's pattern. It reports whether
// the pattern is that rule and nothing else, and a spec has asked for that kernel.
func (j *job) ruledKey(kind abi.Op) (key abi.Key, ok bool) {
	p := j.call.Pattern
	if p == nil || len(p.Parts) != 1 || p.Samples() != 1 || j.call.Formula != nil {
		return key, false
	}
	given := p.Parts[0].Leaf.Ruling
	if rows, cols := p.Parts[0].Size(); given == nil || given.Mask.ID == 0 || rows != p.Rows || cols != p.Cols {
		return key, false
	}
	key = abi.Key{Op: kind, Formula: given.Mask.ID}
	forced := j.selector.Forced
	return key, j.variant(key, dispatch.AnyWidth) != nil && (forced == nil || forced.Formula == key.Formula)
}

// ruling returns the parameters and the tables of a pattern for which ruledKey holds, or of its transpose.
func (j *job) ruling(p *sparse.Pattern) driver.Pointer {
	return cached(j, p, "ruling", func(r *resident) driver.Pointer {
		leaf := p.Parts[0].Leaf
		held := ruling{offset: int64(leaf.Ruling.Offset), rows: int64(leaf.Rows), cols: int64(leaf.Cols), transposed: flag(p.Parts[0].Transposed)}
		copy(held.params[:], leaf.Ruling.Params)
		for i, table := range leaf.Ruling.Tables {
			held.tables[i] = maskTable{values: upload(j, r, table.Values), shape: [3]int64{1, 1, 1}}
			copy(held.tables[i].shape[:], table.Sizes)
		}
		return upload(j, r, []ruling{held})
	})
}
