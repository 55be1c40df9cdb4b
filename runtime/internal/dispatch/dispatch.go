// Package dispatch selects the variants of a call, on every device.
package dispatch

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/portable"
)

// AnyWidth rules out the variants of a fixed width.
const AnyWidth = 0

// A Selector selects the kernels of one call, and remembers enough to explain them.
type Selector struct {
	// Forced is the registered variant that the call names, if any.
	Forced *abi.Variant
	// Unfit, if set, reports whether a variant cannot run the call, and is to be passed over.
	Unfit func(*abi.Variant) bool

	targets                 []abi.Target // widest first; none if the call asks for the portable kernels
	name                    string       // of Forced, or of a portable kernel
	usesNamed, usesPortable bool
	main                    *abi.Variant
	demoted                 bool
	reason, remark          string
}

// fits reports whether a variant, for whichever target, is for a key and a width.
func (s *Selector) fits(v *abi.Variant, key abi.Key, width int) bool {
	key.Target = v.Target
	return (v.Dim == 0 || v.Dim == width) && key == v.Key && (s.Unfit == nil || !s.Unfit(v))
}

// Suiting returns the best registered variant for a key and a width that suits the caller too, if it has a say, or nil.
// A variant that is forced has no rival. The call does not use the variant until it says so.
func (s *Selector) Suiting(key abi.Key, width int, suits func(*abi.Variant) bool) *abi.Variant {
	var room [4]*abi.Variant
	best := room[:0] // of each target
	if s.Forced != nil && s.fits(s.Forced, key, width) {
		best = append(best, s.Forced)
	} else {
		for _, key.Target = range s.targets {
			all := abi.Candidates(key)
			if i := slices.IndexFunc(all, func(v *abi.Variant) bool { return !v.Baseline && s.fits(v, key, width) }); i >= 0 {
				best = append(best, all[i])
			}
		}
	}
	slices.SortStableFunc(best, func(a, b *abi.Variant) int { return abi.Compare(a, b, width) })
	for _, v := range best {
		if suits == nil || suits(v) {
			return v
		}
	}
	return nil
}

// Aligned returns a variant that ranks with v and whose vectors divide some bytes, or else v.
func (s *Selector) Aligned(v *abi.Variant, width, bytes int) *abi.Variant {
	return cmp.Or(s.Suiting(v.Key, width, func(other *abi.Variant) bool {
		return other.Target != abi.Go && other.Dim == v.Dim && other.Priority == v.Priority && bytes%other.Geometry.WithDefaults().VectorBytes == 0
	}), v)
}

// Best returns the best variant for exactly this key, which is a portable one if need be.
func (s *Selector) Best(key abi.Key, width int) *abi.Variant {
	if v := s.Suiting(key, width, nil); v != nil {
		return v
	}
	return portable.Variant(key)
}

// Nearest is Best for a caller that can stage: before it turns to portable code, it
// takes a variant with the compute type for the result, and then for the input too.
func (s *Selector) Nearest(key abi.Key, width int) *abi.Variant {
	staged, compute := key, key.In.Compute()
	for {
		if v := s.Suiting(staged, width, nil); v != nil {
			return v
		}
		switch {
		case staged.Out != compute:
			staged.Out = compute
		case staged.In != compute:
			staged.In = compute
		default:
			return portable.Variant(key)
		}
	}
}

// Shortcut returns a variant that suits a special case of the general one's work, or nil.
// It leaves that work to a general variant which somebody meant to have it.
func (s *Selector) Shortcut(key abi.Key, width int, general *abi.Variant, suits func(*abi.Variant) bool) *abi.Variant {
	return s.Suiting(key, width, func(v *abi.Variant) bool {
		return (v == s.Forced || general != s.Forced && !claims(general, v)) && (suits == nil || suits(v))
	})
}

// claims reports whether a general variant keeps the work of another package's shortcut: it ranks as high, and
// was made for this width or by hand. One that a spec generates for any width says nothing of special cases.
func claims(general, shortcut *abi.Variant) bool {
	packageOf := func(v *abi.Variant) string { return v.Name[:strings.LastIndexByte(v.Name, '.')+1] }
	generated := general.Priority <= 1 && general.Name[strings.LastIndexByte(general.Name, '_')+1:] == general.Target.String()
	return general.Priority >= shortcut.Priority && packageOf(general) != packageOf(shortcut) && (general.Dim != 0 || !generated)
}

// Use notes that the call runs a variant, and returns it. It may be nil.
func (s *Selector) Use(v *abi.Variant) *abi.Variant {
	if v != nil {
		s.usesNamed = s.usesNamed || s.Named(v)
		s.usesPortable = s.usesPortable || v.Target == abi.Go && v == portable.Variant(v.Key)
	}
	return v
}

// UseMain is Use for a variant that may do the main work: the first such one does, unless a later one was named.
func (s *Selector) UseMain(v *abi.Variant, reason string) *abi.Variant {
	if s.Use(v) != nil && (s.main == nil || s.demoted || s.Named(v)) {
		s.main, s.reason, s.demoted = v, reason, false
	}
	return v
}

// Demote says that the variants so far only prepare for the main work.
func (s *Selector) Demote() { s.demoted = s.main != nil && !s.Named(s.main) }

// Remark adds to the reason.
func (s *Selector) Remark(text string) { s.remark = text }

// Main returns the variant that does the main work, or nil.
func (s *Selector) Main() *abi.Variant { return s.main }

// Call runs a CPU kernel.
func Call[Args any](v *abi.Variant, args *Args) { v.Kernel.(func(*Args))(args) }
