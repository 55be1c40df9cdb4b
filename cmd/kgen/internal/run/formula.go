package run

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kgen/kgen/cmd/kgen/internal/usage"
	"github.com/kgen/kgen/runtime/abi"
)

// spell returns how a flag names a formula, as in "gatv2:slope=X".
func spell(f *abi.Formula) string {
	var params []string
	for _, param := range f.Params {
		params = append(params, param.Name+map[bool]string{true: "=N", false: "=X"}[param.Int])
	}
	return strings.TrimSuffix(f.Name+":"+strings.Join(params, ","), ":")
}

// A formulaKind is the scores or the messages.
type formulaKind[T any] struct {
	flag       string
	registered func() []T
	formula    func(T) *abi.Formula
}

var (
	scores   = formulaKind[*abi.Score]{"score", abi.Scores, func(s *abi.Score) *abi.Formula { return &s.Formula }}
	messages = formulaKind[*abi.Message]{"message", abi.Messages, func(m *abi.Message) *abi.Formula { return &m.Formula }}
)

// Scores returns how --score spells each score, as in "softcap:cap=X".
func Scores() []string { return scores.spellings() }

// Messages returns how --message spells each message.
func Messages() []string { return messages.spellings() }

func (k formulaKind[T]) all() []T {
	return unreplaced(k.registered(), func(t T) string { return k.formula(t).Name })
}

func (k formulaKind[T]) spellings() (all []string) {
	for _, t := range k.all() {
		all = append(all, spell(k.formula(t)))
	}
	return all
}

// unreplaced keeps the last of each name in a list from the registry, which is the user's own definition.
func unreplaced[T any](sorted []T, name func(T) string) (kept []T) {
	for i, t := range sorted {
		if i+1 == len(sorted) || name(sorted[i+1]) != name(t) {
			kept = append(kept, t)
		}
	}
	return kept
}

// parse parses the flag's source, such as "softcap:cap=30".
func (k formulaKind[T]) parse(source string) (found T, values abi.Params, err error) {
	flag, all := k.flag, k.all()
	name, list, _ := strings.Cut(source, ":")
	which := slices.IndexFunc(all, func(t T) bool { return k.formula(t).Name == name })
	if which < 0 {
		return found, values, usage.Errorf("--%s %s: there is no %[1]s %[3]q; %s, and the %[1]ss are\n  %[5]s", flag, source, name, ownPackage, strings.Join(k.spellings(), "\n  "))
	}
	f := k.formula(all[which])
	var names []string
	for _, param := range f.Params {
		names = append(names, param.Name)
	}
	given, err := parameters(list, names, func(name, text string) (float64, error) {
		if f.Params[slices.Index(names, name)].Int {
			value, err := integer(text, 32)
			return float64(value), err
		}
		value, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return 0, fmt.Errorf("must be a number, not %q", text)
		}
		return value, nil
	})
	if err != nil {
		return found, values, usage.Errorf("--%s %s: %w", flag, source, err)
	}
	for i, param := range f.Params {
		switch value, isGiven := given[param.Name]; {
		case !isGiven:
			return found, values, usage.Errorf("--%s %s: %s is missing from %s", flag, source, param.Name, spell(f))
		case param.Int:
			values.Int[i] = int32(value)
		default:
			values.Float[i] = value
		}
	}
	return all[which], values, nil
}
