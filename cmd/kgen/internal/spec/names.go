package spec

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const maxNameLength = 32

var (
	// C++ reserves identifiers with two underscores in a row, which a leading
	// or trailing one would make once the name is joined to others.
	namePattern   = regexp.MustCompile(`^[A-Za-z](_?[A-Za-z0-9])*$`)
	goNamePattern = regexp.MustCompile(`^[A-Z][A-Za-z0-9_]*$`)

	reservedNames = slices.Concat(densePatterns, sparsePatterns, []string{anyDim, string(SameOut), "f32", "f64"})

	// firstNames are the built-in names of the first release.
	firstNames = []string{"f16", "bf16", "e4m3", "e5m2", "causal", "window", "dilated", "chunked", "prefix", "longformer"}
)

// isReplaceable reports whether a user's definition wins over the built-in one of a name. It does
// for all that came after the first release, since an older spec may have used the name.
func isReplaceable(builtin string) bool { return !slices.Contains(firstNames, builtin) }

// fold drops case and underscores, as identifiers built from a name do.
func fold(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

// claim is the definition that a name belongs to.
type claim struct {
	what string
	Definition
}

func (c claim) String() string {
	if c.Imported {
		return fmt.Sprintf("the built-in %s %q", c.what, c.Name)
	}
	return fmt.Sprintf("the %s %q at %s", c.what, c.Name, c.Pos)
}

// declare checks and claims the names of a definition, and returns its Go
// name. goName is nil where the spec gives none.
func (r *reader) declare(owner claim, goName *node) string {
	claims := !owner.Imported || !isReplaceable(owner.Name)
	if claims && !r.claimName(owner) {
		return ""
	}
	name, at := deriveGoName(owner), owner.Pos
	if goName != nil {
		if !r.expect(goName, "go", scalar) {
			return ""
		}
		name, at = goName.text, goName.pos
	}
	if !goNamePattern.MatchString(name) || len(name) > maxNameLength {
		r.errs.Add(at, "the Go name %q must be an exported ASCII identifier of at most %d characters", name, maxNameLength)
		return ""
	}
	if !claims {
		return name
	}
	declared := []string{name}
	if owner.what == "dtype" {
		declared = append(declared, "New"+name)
	}
	for _, identifier := range declared {
		if first, taken := r.goNames[identifier]; taken {
			r.errs.Add(at, "the Go name %s clashes with that of %s; choose another with the key go", identifier, first)
			break
		}
		r.goNames[identifier] = owner
	}
	return name
}

func (r *reader) claimName(owner claim) bool {
	folded := fold(owner.Name)
	switch first, taken := r.names[folded]; {
	case !namePattern.MatchString(owner.Name) || len(owner.Name) > maxNameLength:
		r.errs.Add(owner.Pos, "the %s name %q must start with a letter and have at most %d ASCII letters and digits, with single underscores between them",
			owner.what, owner.Name, maxNameLength)
	case slices.Contains(reservedNames, folded):
		r.errs.Add(owner.Pos, "the %s name %q clashes with the reserved word %q", owner.what, owner.Name, folded)
	case taken:
		r.errs.Add(owner.Pos, "the %s name %q clashes with %s", owner.what, owner.Name, first)
	default:
		r.names[folded] = owner
		return true
	}
	return false
}

// deriveGoName turns the mask block_local into BlockLocal, the dtype e3m4 into E3M4 and the quantized q4_1 into Q4_1.
func deriveGoName(owner claim) string {
	var name strings.Builder
	for word := range strings.SplitSeq(owner.Name, "_") {
		if owner.what == quantizedKind && name.Len() > 0 && word[0] <= '9' {
			name.WriteByte('_')
		}
		if strings.HasSuffix(owner.what, "dtype") && strings.ContainsAny(word, "0123456789") {
			word = strings.ToUpper(word)
		}
		name.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return name.String()
}
