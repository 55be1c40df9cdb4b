package spec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

const (
	maxErrorsShown = 50
	maxErrorsKept  = 1000
	maxSourceShown = 120 // characters of a source line
	maxMessage     = 600 // characters; a message may quote the spec
)

// Pos is a place in a spec. Line and Column count from 1, in characters; a
// Line of 0 stands for the file as a whole.
type Pos struct {
	File         string
	Line, Column int
	Source       string // the source line
}

// String returns file:line:column.
func (p Pos) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Error is one fault in a spec.
type Error struct {
	Pos
	Message string
}

// Error returns the place and the message, then the source line and a caret.
func (e Error) Error() string {
	head := printable(e.String() + ": " + e.Message)
	if e.Source == "" {
		return head
	}
	line, caret := excerpt([]rune(printable(e.Source)), e.Column-1)
	return fmt.Sprintf("%s\n    %s\n    %*s^", head, line, caret, "")
}

// excerpt cuts a long line down to the part around the caret.
func excerpt(line []rune, caret int) (string, int) {
	const cut = "..."
	caret = min(max(caret, 0), len(line))
	start := max(0, min(caret-maxSourceShown/2, len(line)-maxSourceShown))
	end := min(len(line), start+maxSourceShown)
	text := string(line[start:end])
	if end < len(line) {
		text += cut
	}
	if start > 0 {
		return cut + text, caret - start + len(cut)
	}
	return text, caret
}

// printable blanks tabs, which would misplace the caret, and the control
// characters that a terminal would obey.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, s)
}

// Errors collects the faults of a run, so that they are reported together.
type Errors []Error

// Add records a fault, unless it is known already or there are very many.
func (e *Errors) Add(at Pos, format string, args ...any) {
	if e.full() {
		return
	}
	message := fmt.Sprintf(format, args...)
	if runes := []rune(message); len(runes) > maxMessage {
		message = string(runes[:maxMessage/2]) + "..." + string(runes[len(runes)-maxMessage/2:])
	}
	if fault := (Error{at, message}); !slices.Contains(*e, fault) {
		*e = append(*e, fault)
	}
}

func (e Errors) full() bool { return len(e) >= maxErrorsKept }

// Err returns the faults sorted by place, or nil if there are none.
func (e Errors) Err() error {
	if len(e) == 0 {
		return nil
	}
	return Errors(slices.SortedStableFunc(slices.Values(e), func(a, b Error) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	}))
}

// Error lists the first faults and says whether there are more.
func (e Errors) Error() string {
	var lines []string
	for _, fault := range e[:min(len(e), maxErrorsShown)] {
		lines = append(lines, fault.Error())
	}
	if len(e) > maxErrorsShown {
		lines = append(lines, fmt.Sprintf("too many errors: only the first %d are shown", maxErrorsShown))
	}
	return strings.Join(lines, "\n")
}
