package run

import (
	"slices"
	"strings"

	"github.com/kgen/kgen/runtime/abi"
)

// A registry is the dtypes, masks, scores or messages that this program has.
type registry[T any] struct {
	registered func() []T // by name, with the user's own definition of a name last
	signature  func(T) signature
}

var (
	dtypes   = registry[abi.NamedDtype]{abi.Dtypes, func(d abi.NamedDtype) signature { return signature{name: d.Name} }}
	masks    = registry[*abi.Mask]{abi.Masks, maskSignature}
	scores   = registry[*abi.Score]{abi.Scores, func(s *abi.Score) signature { return signature{s.Name, s.Params} }}
	messages = registry[*abi.Message]{abi.Messages, func(m *abi.Message) signature { return signature{m.Name, m.Params} }}
)

func maskSignature(mask *abi.Mask) signature { return signature{mask.Name, integers(mask.Params...)} }

// ownPackage ends the message about a name that is not known.
const ownPackage = "--package adds your own once they are generated"

// all returns the last definition of each name.
func (r registry[T]) all() []T {
	all := slices.Clone(r.registered())
	slices.Reverse(all)
	all = slices.CompactFunc(all, func(a, b T) bool { return r.signature(a).name == r.signature(b).name })
	slices.Reverse(all)
	return all
}

func (r registry[T]) find(name string) (found T, ok bool) {
	for _, t := range r.all() {
		if r.signature(t).name == name {
			return t, true
		}
	}
	return found, false
}

func (r registry[T]) spellings() (all []string) {
	for _, t := range r.all() {
		all = append(all, r.signature(t).String())
	}
	return all
}

// Masks returns how --pattern spells each mask, as in "window:left=N,right=N".
func Masks() []string { return masks.spellings() }

// Scores returns how --score spells each score, as in "softcap:cap=X".
func Scores() []string { return scores.spellings() }

// Messages returns how --message spells each message.
func Messages() []string { return messages.spellings() }

// MaskTables returns the tables of the masks that have any, each with its axes, as in "start[]".
func MaskTables() map[string][]string {
	tables := map[string][]string{}
	for _, mask := range masks.all() {
		for _, table := range mask.Tables {
			tables[mask.Name] = append(tables[mask.Name], table.Name+strings.Repeat("[]", table.Rank))
		}
	}
	return tables
}

// Dtypes returns the names that [Job.Dtype] takes.
func Dtypes() []string { return dtypeNames(false) }

// QuantizedDtypes returns those that [Job.Quantized] takes.
func QuantizedDtypes() []string { return dtypeNames(true) }

func dtypeNames(quantized bool) (names []string) {
	for _, d := range dtypes.all() {
		if (d.Dtype.Quantized != nil) == quantized {
			names = append(names, d.Name)
		}
	}
	return names
}
