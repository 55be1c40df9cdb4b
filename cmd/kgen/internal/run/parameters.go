package run

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// parameters parses "a=1,b=-2".
func parameters[V any](list string, valid []string, parse func(name, text string) (V, error)) (map[string]V, error) {
	given := map[string]V{}
	for item := range strings.SplitSeq(list, ",") {
		if strings.TrimSpace(item) == "" {
			continue
		}
		name, text, _ := strings.Cut(item, "=")
		name = strings.TrimSpace(name)
		if len(valid) == 0 {
			return nil, fmt.Errorf("unknown parameter %q: there are none", name)
		} else if !slices.Contains(valid, name) {
			return nil, fmt.Errorf("unknown parameter %q: the parameters are %s", name, strings.Join(valid, ", "))
		}
		if _, twice := given[name]; twice {
			return nil, fmt.Errorf("%s is given twice", name)
		}
		value, err := parse(name, strings.TrimSpace(text))
		if err != nil {
			return nil, fmt.Errorf("%s %w", name, err)
		}
		given[name] = value
	}
	return given, nil
}

func integer(text string, bits int) (int64, error) {
	value, err := strconv.ParseInt(text, 10, bits)
	if err != nil {
		return 0, fmt.Errorf("must be an integer of %d bits at most, not %q", bits, text)
	}
	return value, nil
}
