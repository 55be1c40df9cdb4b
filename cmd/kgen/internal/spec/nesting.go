package spec

import (
	"fmt"
	"strings"

	"github.com/goccy/go-yaml/token"
)

var tooDeep = fmt.Sprintf("YAML is nested more than %d deep", maxDepth)

// nesting follows the collections that are open at each token.
type nesting struct {
	blocks   []block
	brackets []int // for each open one, how many blocks enclose it
	last     *token.Token
	column   int // where the current block item starts
}

// block is an indented mapping or sequence.
type block struct{ column, keys int }

// next takes one token and returns what is wrong with it, if anything.
func (n *nesting) next(tk *token.Token, line string) string {
	last := n.last
	n.last = tk
	startsLine := last == nil || last.Position.Line != tk.Position.Line
	if startsLine || last.Type == token.SequenceEntryType {
		n.column = tk.Position.Column
	}
	if startsLine && len(n.brackets) == 0 && strings.HasPrefix(strings.TrimLeft(line, " "), "\t") {
		return "YAML does not allow a tab in indentation; indent with spaces"
	}
	switch tk.Type {
	case token.InvalidType:
		return "invalid YAML: " + tk.Error
	case token.TagType:
		return "YAML reads ! as a tag, which specs do not use; quote an expression that starts with it"
	case token.MappingKeyType:
		return "YAML reads ? as a complex key, which specs do not use"
	case token.SequenceStartType, token.MappingStartType:
		n.brackets = append(n.brackets, len(n.blocks))
	case token.SequenceEndType, token.MappingEndType:
		if top := len(n.brackets) - 1; top >= 0 {
			n.blocks, n.brackets = n.blocks[:n.brackets[top]], n.brackets[:top]
		}
	case token.SequenceEntryType:
		if len(n.brackets) > 0 {
			return "YAML reads - as a list item here; close the bracket before it, or quote the expression"
		}
		n.enter(tk.Position.Column)
	case token.MappingValueType:
		if last != nil && len(last.Value) > maxKeyLength {
			return fmt.Sprintf("the key is longer than %d characters", maxKeyLength)
		}
		if len(n.brackets) > 0 && !startsLine && last.Position.Column != n.column {
			break // a key between brackets that does not start its line opens no block
		}
		b := n.enter(n.column)
		if b.keys++; b.keys > maxKeys {
			return fmt.Sprintf("the mapping has more than %d keys", maxKeys)
		}
	}
	// Between brackets, indented keys and brackets describe the same levels.
	if max(len(n.blocks), len(n.brackets)) > maxDepth {
		return tooDeep
	}
	return ""
}

// enter closes the blocks to the right of column and returns the one there.
func (n *nesting) enter(column int) *block {
	outside := 0 // the blocks around the innermost bracket stay open
	if len(n.brackets) > 0 {
		outside = n.brackets[len(n.brackets)-1]
	}
	for len(n.blocks) > outside && n.blocks[len(n.blocks)-1].column > column {
		n.blocks = n.blocks[:len(n.blocks)-1]
	}
	if len(n.blocks) == outside || n.blocks[len(n.blocks)-1].column < column {
		n.blocks = append(n.blocks, block{column: column})
	}
	return &n.blocks[len(n.blocks)-1]
}
