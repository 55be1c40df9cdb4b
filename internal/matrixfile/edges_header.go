package matrixfile

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode"
)

var columnNames = map[string]role{
	"source": source, "src": source, "from": source, "target": target, "dst": target, "to": target, "weight": weight,
}

// mostTitleLines may stand above a header that names both nodes.
const mostTitleLines = 8

// readHeader finds out what the columns hold. It returns the fields of the first edge, if it had to read them.
func (r *edgeReader) readHeader() ([]string, error) {
	var names []string // a first line of words that are no known names
	var refusal error  // of the first line that is neither that nor an edge, should no header follow
	var namesLine int
	var namesComma byte
	for range mostTitleLines + 1 {
		r.hasText = true
		fields, err := r.nextFields()
		switch {
		case errors.Is(err, io.EOF):
			return nil, cmp.Or(refusal, errors.New("the file has no line with an edge"))
		case err != nil:
			return nil, cmp.Or(refusal, err)
		case namesNodes(fields):
			return nil, r.useNames(fields, r.comma, r.line)
		}
		words := slices.DeleteFunc(slices.Clone(fields), func(field string) bool { return field == "" })
		switch {
		case isNumber(strings.Fields(words[0])[0]):
			if refusal != nil {
				return nil, refusal
			}
			if names == nil {
				return r.useOrder(fields)
			}
			if err := r.useNames(names, namesComma, namesLine); err != nil {
				return nil, err
			}
			return r.splitAgain(fields)
		case names == nil && refusal == nil && len(words) > 1 && !isNumber(words[1]):
			names, namesComma, namesLine = fields, r.comma, r.line
		case refusal == nil:
			refusal = r.errorf("%.40q is not a number, and nodes must be numbered from 0", words[0])
		}
	}
	return nil, refusal
}

func isNumber(word string) bool {
	_, err := parseFloat(word)
	return err == nil
}

// numbersItsRows reports whether a line is a header such as "#,source,target". Taken for a comment, it would make the numbers nodes.
func numbersItsRows(line string) bool {
	if !strings.HasPrefix(line, "#,") && !strings.HasPrefix(line, "#;") {
		return false
	}
	return namesNodes(namesIn(line))
}

// namesIn returns the words of a comment.
func namesIn(comment string) []string {
	return strings.FieldsFunc(comment, func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) && c != '_' })
}

// contradictsOrder reports whether a comment names each of some columns, as numpy.savetxt
// writes a header, and has the source and the target elsewhere than first and second.
func contradictsOrder(comment string, columns int) bool {
	names := namesIn(comment)
	return len(names) == columns && namesNodes(names) && (roleOf(names[0]) != source || roleOf(names[1]) != target)
}

// isIndex reports whether a column is the index of pandas, which has no name, or this one once it has been read and saved again.
func isIndex(name string) bool { return name == "" || strings.HasPrefix(name, "Unnamed: ") }

func roleOf(name string) role {
	if at := commentStart(name); at >= 0 {
		name = strings.TrimSpace(name[:at])
	}
	if known, found := columnNames[strings.ToLower(name)]; found {
		return known
	}
	return passedOver
}

func hasName(names []string, of role) bool {
	return slices.ContainsFunc(names, func(name string) bool { return roleOf(name) == of })
}

func namesNodes(names []string) bool { return hasName(names, source) && hasName(names, target) }

// useOrder lets the first edge say whether there are weights, and returns its fields.
func (r *edgeReader) useOrder(fields []string) ([]string, error) {
	r.hasText = false
	fields, err := r.splitAgain(fields)
	if err != nil {
		return nil, err
	}
	fields = r.uncommented(fields)
	if contradictsOrder(r.comment, len(fields)) {
		return nil, errorAt(r.commentLine, "the comment %.60q does not name the source first and the target second: without its mark it is read as a header", r.comment)
	}
	if len(fields) > 3 {
		return nil, r.errorf("an edge is two nodes and perhaps a weight, and this line has %d fields: name the columns in a header, as source, target and weight", len(fields))
	}
	r.columns = []role{source, target, weight}[:max(2, len(fields))]
	return fields, nil
}

// useNames gives the columns their roles by a header. Unless it names both nodes, the order decides, among the columns that have a name.
func (r *edgeReader) useNames(names []string, comma byte, line int) error {
	if at := slices.IndexFunc(names, func(name string) bool { return commentStart(name) == 0 }); comma == ' ' && at >= 0 {
		names = names[:at]
	}
	r.header, r.columns = true, make([]role, len(names))
	for i, name := range names {
		r.columns[i] = roleOf(name)
		if earlier := slices.Index(r.columns[:i], r.columns[i]); earlier >= 0 && r.columns[i] != passedOver {
			return errorAt(line, "both %q and %q would be %s: rename one", names[earlier], name, roleNames[r.columns[i]])
		}
	}
	if !namesNodes(names) {
		next := source
		for i, name := range names {
			switch {
			case isIndex(name) || r.columns[i] == weight:
			case r.columns[i] != passedOver && r.columns[i] != next:
				return errorAt(line, "the header has %q out of order, and no name for the other node: call them source and target", name)
			case next < weight || next == weight && !hasName(names, weight):
				r.columns[i], next = next, next+1
			}
		}
		if next < weight {
			return errorAt(line, "the header does not name two nodes: call them source and target")
		}
	}
	// Only the separator of the header keeps the text of other columns apart.
	if r.hasText = slices.Contains(r.columns, passedOver); r.hasText {
		r.fixedComma = comma
	}
	return nil
}
