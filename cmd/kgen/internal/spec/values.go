package spec

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// section returns n, or an empty node if it is absent, blank or of another kind.
func (r *reader) section(n *node, what string, want kind) *node {
	if n == nil || n.kind == null || !r.expect(n, what, want) {
		return &node{}
	}
	return n
}

func (r *reader) expect(n *node, what string, want kind) bool {
	if n.kind != want && n.kind != broken {
		r.errs.Add(n.pos, "%s must be %s, found %s", what, want, n.kind)
	}
	return n.kind == want
}

// fields returns the values of a mapping by key. It reports false if n is no
// mapping or lacks a required key.
func (r *reader) fields(n *node, what string, keys []string, required ...string) (map[string]*node, bool) {
	if !r.expect(n, what, mapping) {
		return nil, false
	}
	values := map[string]*node{}
	var misspelt []string
	for _, p := range n.pairs {
		if slices.Contains(keys, p.key.text) {
			values[p.key.text] = p.value
		} else {
			misspelt = append(misspelt, r.unknown(p.key.pos, "key", p.key.text, keys))
		}
	}
	complete := true
	for _, key := range required {
		if values[key] != nil {
			continue
		}
		complete = false
		if !slices.Contains(misspelt, key) {
			r.errs.Add(n.pos, "%s needs the key %q", what, key)
		}
	}
	return values, complete
}

// unknown reports a name that is not among the valid ones. If about half of it is one of them, it suggests and returns that.
func (r *reader) unknown(at Pos, what, name string, valid []string) (nearest string) {
	if r.errs.full() {
		return ""
	}
	typed := strings.ToLower(name[:min(len(name), maxNameLength)])
	var least int
	var advice string
	for _, candidate := range valid {
		folded := strings.ToLower(candidate)
		d := 2 * levenshtein.ComputeDistance(typed, folded)
		if typed != "" && strings.HasPrefix(folded, typed[:1]) {
			d-- // the first letter is seldom the wrong one
		}
		if d <= max(len(typed), len(folded), 2) && (nearest == "" || d < least) {
			nearest, least, advice = candidate, d, fmt.Sprintf("; did you mean %q?", candidate)
		}
	}
	r.errs.Add(at, "unknown %s %q%s (valid: %s)", what, name, advice, strings.Join(valid, ", "))
	return nearest
}

// word returns the valid value that n spells.
func word[T any](r *reader, n *node, what string, valid []T) (value T, ok bool) {
	if !r.expect(n, what, scalar) {
		return value, false
	}
	at := slices.Index(spell(valid), n.text)
	if at < 0 {
		r.unknown(n.pos, what, n.text, spell(valid))
		return value, false
	}
	return valid[at], true
}

// spell returns the words for some values.
func spell[T any](values []T) (words []string) {
	for _, value := range values {
		words = append(words, fmt.Sprint(value))
	}
	return words
}

// integer returns the value of n if it is a whole number from low to high.
func (r *reader) integer(n *node, what string, low, high int) (int, bool) {
	if !r.expect(n, what, scalar) {
		return 0, false
	}
	value, err := strconv.Atoi(n.text)
	if err != nil || value < low || value > high {
		r.errs.Add(n.pos, "%s must be a whole number from %d to %d, found %q", what, low, high, n.text)
		return 0, false
	}
	return value, true
}

// nonEmpty returns the items of a list that must have some, or a lone value.
func (r *reader) nonEmpty(n *node, what string) []*node {
	items := n.oneOrMany()
	if len(items) == 0 {
		r.errs.Add(n.pos, "%s must not be an empty list", what)
	}
	return items
}

// distinct reads one value or a list, and drops repeats and faulty values.
func distinct[T comparable](r *reader, n *node, key string, read func(*node) (T, bool)) []T {
	if n == nil {
		return nil
	}
	var values []T
	seen := map[T]bool{}
	for _, item := range r.nonEmpty(n, key) {
		if !r.expect(item, key, scalar) {
			continue
		}
		if value, ok := read(item); ok && !seen[value] {
			values, seen[value] = append(values, value), true
		}
	}
	return values
}

// words returns the valid values that n spells, or the defaults if it is absent.
func words[T comparable](r *reader, n *node, key string, valid []T, defaults ...T) []T {
	if n == nil {
		return slices.Clone(defaults)
	}
	return distinct(r, n, key, func(item *node) (T, bool) { return word(r, item, key, valid) })
}
