package run

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kgen/kgen/cmd/kgen/internal/usage"
	"github.com/kgen/kgen/runtime/abi"
)

// A signature is the name and the parameters of a mask or a formula.
type signature struct {
	name   string
	params []abi.Param
}

func integers(names ...string) (params []abi.Param) {
	for _, name := range names {
		params = append(params, abi.Param{Name: name, Int: true})
	}
	return params
}

// String returns how a flag spells it, as in "gatv2:slope=X".
func (s signature) String() string {
	var params []string
	for _, param := range s.params {
		params = append(params, param.Name+map[bool]string{true: "=N", false: "=X"}[param.Int])
	}
	return strings.TrimSuffix(s.name+":"+strings.Join(params, ","), ":")
}

// arguments are the values of parameters, by name.
type arguments struct {
	ints   map[string]int
	floats map[string]float64
}

func (a arguments) has(name string) bool {
	_, isInt := a.ints[name]
	_, isFloat := a.floats[name]
	return isInt || isFloat
}

// parse parses a list such as "a=1,b=-2", whose integers have some bits. It must have every parameter, and may have the optional ones.
func (s signature) parse(list string, bits int, optional ...abi.Param) (given arguments, err error) {
	given = arguments{map[string]int{}, map[string]float64{}}
	params := slices.Concat(s.params, optional)
	var valid []string
	for _, param := range params {
		valid = append(valid, param.Name)
	}
	for item := range strings.SplitSeq(list, ",") {
		name, text, _ := strings.Cut(item, "=")
		name, text = strings.TrimSpace(name), strings.TrimSpace(text)
		switch at := slices.Index(valid, name); {
		case strings.TrimSpace(item) == "":
		case len(valid) == 0:
			return given, fmt.Errorf("unknown parameter %q: there are none", name)
		case at < 0:
			return given, fmt.Errorf("unknown parameter %q: the parameters are %s", name, strings.Join(valid, ", "))
		case given.has(name):
			return given, fmt.Errorf("%s is given twice", name)
		case params[at].Int:
			value, err := strconv.ParseInt(text, 10, bits)
			if given.ints[name] = int(value); err != nil {
				return given, fmt.Errorf("%s must be an integer of %d bits at most, not %q", name, bits, text)
			}
		default:
			if given.floats[name], err = strconv.ParseFloat(text, 64); err != nil {
				return given, fmt.Errorf("%s must be a number, not %q", name, text)
			}
		}
	}
	for _, param := range s.params {
		if !given.has(param.Name) {
			return given, fmt.Errorf("%s is missing from %v", param.Name, s)
		}
	}
	return given, nil
}

// parseFormula parses the value of --score or --message, such as "softcap:cap=30".
func parseFormula[T any](all registry[T], flag, source string) (found T, values abi.Params, err error) {
	name, list, _ := strings.Cut(source, ":")
	found, ok := all.find(name)
	if !ok {
		return found, values, usage.Errorf("--%s %s: there is no %[1]s %[3]q; %s, and the %[1]ss are\n  %[5]s", flag, source, name, ownPackage, strings.Join(all.spellings(), "\n  "))
	}
	s := all.signature(found)
	given, err := s.parse(list, 32)
	if err != nil {
		return found, values, usage.Errorf("--%s %s: %w", flag, source, err)
	}
	for i, param := range s.params {
		values.Int[i], values.Float[i] = int32(given.ints[param.Name]), given.floats[param.Name]
	}
	return found, values, nil
}
