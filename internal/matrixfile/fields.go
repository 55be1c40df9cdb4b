package matrixfile

import (
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
)

// A fieldReader parts lines into fields, at commas, semicolons or blanks.
type fieldReader struct {
	*scanner
	text       string // the last line
	textLine   int    // its number
	comma      byte   // its separator, where a space stands for any run of blanks
	fixedComma byte   // that of all lines, or 0 if each has its own
	// hasText says that a field may hold any text, so that each tab parts two, and # need not start a comment.
	hasText bool

	comment     string // the last line that was only that
	commentLine int

	quoted  *csv.Reader
	unread  string // what quoted has yet to take of the line
	allowed int    // what it may take of further lines, inside a quoted field
}

// nextFields returns the trimmed fields of the next line that has any, or io.EOF.
func (r *fieldReader) nextFields() ([]string, error) {
	for {
		if err := r.nextLine(false); err != nil {
			return nil, err
		}
		r.text, r.textLine = r.wholeLine(), r.line
		if numbersItsRows(r.text) {
			r.text = r.text[1:]
		}
		if commentStart(strings.TrimLeft(r.text, " \t")) == 0 {
			r.comment, r.commentLine = r.text, r.line
		} else {
			fields, err := r.split()
			if err != nil || slices.ContainsFunc(fields, func(field string) bool { return field != "" }) {
				r.credit += int64(len(r.text))
				return fields, err
			}
		}
		r.credit -= bytesPerLine // the line is filler after all
	}
}

// splitAgain parts the last line anew, now that it is known how, unless its fields went on in further lines.
func (r *fieldReader) splitAgain(fields []string) ([]string, error) {
	if r.line != r.textLine {
		return fields, nil
	}
	return r.split()
}

func (r *fieldReader) split() (fields []string, err error) {
	r.comma = cmp.Or(r.fixedComma, separator(r.text))
	comma, line := r.comma, r.text
	if at := commentStart(line); at >= 0 && !r.hasText {
		line = line[:at]
	}
	if comma == ' ' || comma == '\t' && !r.hasText {
		comma, line = ' ', strings.Trim(strings.ReplaceAll(line, "\t", " "), " ")
		fields = strings.FieldsFunc(line, func(c rune) bool { return c == ' ' })
	} else {
		fields = strings.Split(line, string(comma))
	}
	if slices.ContainsFunc(fields, func(field string) bool { return strings.HasPrefix(strings.TrimLeft(field, " "), `"`) }) {
		fields, err = r.unquote(strings.TrimRight(line, " "), comma)
	}
	for i := range fields {
		fields[i] = strings.TrimSpace(fields[i])
	}
	return fields, err
}

// separator returns the first that a line has outside of quotes, indentation and comments, or else a space.
func separator(line string) byte {
	quoted := false
	line = strings.TrimLeft(line, " \t")
	for i, c := range []byte(line) {
		switch {
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == ',' || c == ';' || c == '\t':
			return c
		case c == '%' || c == '#' && !cellError.MatchString(line[i:]):
			return ' '
		}
	}
	return ' '
}

// cellError is what a spreadsheet saves for a formula that failed. Taken for a comment, it would drop an edge.
var cellError = regexp.MustCompile(`^#(N/A|NAME\?|(DIV/0|NULL|NUM|REF|VALUE|SPILL|CALC)!)`)

// commentStart returns where a comment starts in a field, or -1. None does in "50%".
func commentStart(field string) int {
	for i := range len(field) {
		if field[i] == '#' && !cellError.MatchString(field[i:]) || field[i] == '%' && (i == 0 || isBlank(field[i-1])) {
			return i
		}
	}
	return -1
}

func (r *fieldReader) unquote(line string, comma byte) ([]string, error) {
	if r.quoted == nil {
		r.quoted = csv.NewReader(r)
		r.quoted.FieldsPerRecord = -1
	}
	r.quoted.Comma, r.quoted.TrimLeadingSpace = rune(comma), comma != '\t'
	r.unread, r.allowed = line+"\n", maxLineBytes
	fields, err := r.quoted.Read()
	if failed, ok := errors.AsType[*csv.ParseError](err); ok {
		err = errorAt(r.textLine, "%w", failed.Err)
	}
	return fields, err
}

// Read hands the CSV reader one line at a time, so that it takes no more than its record.
func (r *fieldReader) Read(p []byte) (int, error) {
	if r.unread == "" {
		if r.allowed < 0 {
			return 0, io.EOF
		}
		if err := r.nextLine(false); err != nil {
			return 0, err
		}
		r.unread = r.wholeLine() + "\n"
		r.allowed -= len(r.unread)
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
