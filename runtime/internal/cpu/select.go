package cpu

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/fault"
	"github.com/kgen/kgen/runtime/internal/machine"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/portable"
)

// A selector finds the kernels of a call, and remembers enough to explain them.
type selector struct {
	asked        string // the name of one kernel, registered or portable
	forced       *abi.Variant
	portableOnly bool
	forcedFits   atomic.Bool
	ranPortable  atomic.Bool

	main   *abi.Variant
	reason string
}

// force starts a call, which may name its variant.
func (s *selector) force(name string, given bool) error {
	*s = selector{portableOnly: name == "go"}
	if name != "go" {
		s.asked = name
	}
	if !given || s.portableOnly {
		return nil
	}
	all := abi.Variants()
	if at, exact := slices.BinarySearchFunc(all, name, func(v *abi.Variant, name string) int { return strings.Compare(v.Name, name) }); exact {
		all = all[at : at+1]
	}
	for _, v := range all {
		if v.Name != name && !strings.HasSuffix(v.Name, "."+name) {
			continue
		}
		if s.forced != nil {
			return fault.New(fault.ErrOption, "the variant %q could be %s or %s", name, s.forced.Name, v.Name)
		}
		s.forced = v
	}
	switch {
	case s.forced == nil && strings.HasPrefix(name, "go."): // portable kernels are not registered
		s.portableOnly = true
	case s.forced == nil:
		return fault.New(fault.ErrOption, "there is no variant %q: kgen list names them", name)
	case !machine.Has(s.forced.Target):
		return fault.New(fault.ErrOption, "the variant %s is for %v, which is not available to this call", s.forced.Name, s.forced.Target)
	}
	return nil
}

func (s *selector) checkForced() error {
	switch {
	case s.asked == "" || s.forcedFits.Load():
		return nil
	case s.main == nil:
		return fault.New(fault.ErrOption, "the variant %s does not fit this call, which has nothing to compute", s.asked)
	}
	return fault.New(fault.ErrOption, "the variant %s does not fit this call, which would run %s", s.asked, s.main.Name)
}

// allows reports whether a call may take a special path with a kernel of the given op.
// One that forces another kernel keeps to the general path.
func (s *selector) allows(special abi.Op) bool { return s.forced == nil || s.forced.Op == special }

// fits reports whether a variant, for whichever target, is for a key and a width.
func fits(v *abi.Variant, key abi.Key, width int) bool {
	key.Target = v.Target
	return key == v.Key && (v.Dim == 0 || v.Dim == width)
}

// find returns the best registered variant for a key and a width, or nil.
func (s *selector) find(key abi.Key, width int) *abi.Variant {
	if s.portableOnly {
		return nil
	}
	if s.forced != nil && fits(s.forced, key, width) {
		s.forcedFits.Store(true)
		return s.forced
	}
	for _, key.Target = range [...]abi.Target{abi.AVX2, abi.Go} {
		if !machine.Has(key.Target) {
			continue
		}
		for _, v := range abi.Candidates(key) {
			if !v.Baseline && (v.Dim == 0 || v.Dim == width) {
				return v
			}
		}
	}
	return nil
}

// shortcut returns a variant for a special case of the general one's work, if there is one and the
// case applies. It takes no work from a variant that was forced, nor from another package's of the same priority or more.
func (s *selector) shortcut(key abi.Key, width int, general *abi.Variant, applies func() bool) *abi.Variant {
	fitted := s.forcedFits.Load()
	v := s.find(key, width)
	if v == nil || v != s.forced && (s.forced == general || v.Priority <= general.Priority && packageOf(v) != packageOf(general)) || !applies() {
		s.forcedFits.Store(fitted)
		return nil
	}
	return v
}

func packageOf(v *abi.Variant) string { return v.Name[:strings.LastIndexByte(v.Name, '.')+1] }

// kernel returns the variant for exactly this key, which is a portable one if need be.
func (s *selector) kernel(key abi.Key, width int) *abi.Variant {
	if v := s.find(key, width); v != nil {
		return v
	}
	return s.portable(key)
}

func (s *selector) portable(key abi.Key) *abi.Variant {
	if !s.ranPortable.Load() {
		s.ranPortable.Store(true)
	}
	v := portable.Variant(key)
	if v.Name == s.asked {
		s.forcedFits.Store(true)
	}
	return v
}

// nearest is kernel for an engine that can stage: before it turns to portable code, it
// takes a variant with the compute type for the result, and then for the input too.
func (s *selector) nearest(key abi.Key, width int) *abi.Variant {
	staged, compute := key, key.In.Compute()
	for {
		if v := s.find(staged, width); v != nil {
			return v
		}
		switch {
		case staged.Out != compute:
			staged.Out = compute
		case staged.In != compute:
			staged.In = compute
		default:
			return s.portable(key)
		}
	}
}

// chose notes the kernel that does the main work: the first one, or the forced one.
func (s *selector) chose(v *abi.Variant, reason string) {
	if v.Name == s.asked {
		s.forcedFits.Store(true)
	} else if s.main != nil && v != s.forced {
		return
	}
	s.main, s.reason = v, reason
}

// choseInstead is chose for a shortcut that takes most of the work of a kernel that was chosen before.
func (s *selector) choseInstead(shortcut, general *abi.Variant, reason string) {
	if s.main == general {
		s.main = nil
	}
	s.chose(shortcut, reason)
}

func (s *selector) explain() op.Choice {
	best := abi.Go
	if machine.Has(abi.AVX2) && !s.portableOnly {
		best = abi.AVX2
	}
	v := s.main
	if v == nil {
		return op.Choice{Variant: "none", Target: best, Reason: "there is nothing to compute"}
	}
	choice := op.Choice{Variant: v.Name, Target: v.Target, Reason: s.reason}
	switch {
	case v == s.forced || s.portableOnly:
		choice.Reason += "; the variant was asked for by name"
	case best == abi.Go:
		choice.Reason += "; assembly is off, or this CPU lacks AVX2 and FMA"
	case v.Dim != 0:
		choice.Reason += fmt.Sprintf("; the variant is fixed for width %d", v.Dim)
	}
	if s.ranPortable.Load() && best != abi.Go {
		choice.Target = abi.Go
		choice.Reason += "; no spec lists a kernel for some of the work, which ran in portable Go"
	}
	return choice
}
