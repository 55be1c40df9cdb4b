package spec

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/goccy/go-yaml/scanner"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The YAML parser takes time or memory quadratic in the nesting, in the keys
// of a mapping and in the empty values, and copies each key once for every
// node below it. So the tokens are bounded before it sees them.
const (
	maxFileSize  = 256 << 10
	maxDepth     = 32
	maxTokens    = 50_000
	maxKeys      = 1024
	maxKeyLength = 80
)

// The scanner counts a run of < again at each of them, in search of a merge key.
var longRun = strings.Repeat("<", 256)

// text is a decoded spec file.
type text struct {
	file  string
	lines []string
}

func (t *text) at(line, column int) Pos {
	line = min(max(line, 1), len(t.lines))
	return Pos{File: t.file, Line: line, Column: max(column, 1), Source: t.lines[line-1]}
}

func (t *text) pos(tk *token.Token) Pos {
	if tk == nil || tk.Position == nil {
		return t.at(1, 1)
	}
	return t.at(tk.Position.Line, tk.Position.Column)
}

func faultAt(at Pos, format string, args ...any) *Error {
	return &Error{at, fmt.Sprintf(format, args...)}
}

// decode accepts UTF-8, UTF-16 with a byte-order mark, and any line ending.
func decode(src source) (*text, *Error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), src.data)
	if err != nil {
		return nil, faultAt(Pos{File: src.name}, "%v", err)
	}
	content := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	t := &text{src.name, strings.Split(content, "\n")}
	if len(src.data) > maxFileSize {
		return nil, faultAt(t.at(len(t.lines), 1), "the file is larger than %d KiB; split it", maxFileSize>>10)
	}
	for i, line := range t.lines {
		if strings.Contains(line, "\x00") {
			return nil, faultAt(t.at(i+1, 1), "the file holds a NUL byte; save it as UTF-8 text")
		}
		if strings.Contains(line, longRun) {
			return nil, faultAt(t.at(i+1, 1), "the line has %d or more < in a row", len(longRun))
		}
	}
	return t, nil
}

// withPlainSpaces keeps every column where it is. The scanner would drop a tab
// from a value, misplace a value that spaces follow, and take the no-break
// space of text pasted from a web page for a letter.
func (t *text) withPlainSpaces() string {
	blanks := strings.NewReplacer("\t", " ", "\u00a0", " ")
	var plain strings.Builder
	for _, line := range t.lines {
		plain.WriteString(strings.TrimRight(blanks.Replace(line), " ") + "\n")
	}
	return plain.String()
}

// documents returns the tokens of each YAML document. The parser could split
// them itself, but drops whatever follows an empty document.
func (t *text) documents() ([]token.Tokens, *Error) {
	var s scanner.Scanner
	s.Init(t.withPlainSpaces())
	var documents []token.Tokens
	var current token.Tokens
	var nest nesting
	count, directiveLine := 0, 0
	for {
		tokens, err := s.Scan()
		if errors.Is(err, io.EOF) {
			return append(documents, current), nil
		}
		for _, tk := range tokens {
			if count++; count > maxTokens {
				return nil, faultAt(t.pos(tk), "the file has more than %d YAML tokens; split it", maxTokens)
			}
			switch {
			case tk.Type == token.CommentType, tk.Position.Line == directiveLine:
			case tk.Type == token.DirectiveType && strings.HasPrefix(t.pos(tk).Source, "%YAML "):
				directiveLine = tk.Position.Line
			case tk.Type == token.DocumentHeaderType, tk.Type == token.DocumentEndType:
				documents, current, nest = append(documents, current), nil, nesting{}
			default:
				if problem := nest.next(tk, t.pos(tk).Source); problem != "" {
					return nil, faultAt(t.pos(tk), "%s", problem)
				}
				current.Add(tk)
			}
		}
		if err != nil {
			return nil, faultAt(t.at(len(t.lines), 1), "invalid YAML: %v", err)
		}
	}
}
