package matrixfile

import (
	"errors"
	"fmt"
	"io"

	"github.com/kgen/kgen/internal/memory"
)

// A marketReader gathers the edges of a Matrix Market file.
type marketReader struct {
	marketHeader
	*scanner
	edgeTable
	budget *memory.Budget
	backed int  // how many edges the file is long enough for
	comma  byte // the blank after the last row that was not plain
}

// readMarket reads a Matrix Market file of size bytes, or 0 if that is unknown, from its first word on.
func readMarket(s *scanner, size int64, budget *memory.Budget) (*Matrix, error) {
	r := marketReader{scanner: s, budget: budget, comma: ' '}
	if err := r.readBanner(r.scanner); err != nil {
		return nil, err
	}
	if err := r.readSizes(r.scanner); err != nil {
		return nil, err
	}
	r.columns, r.base, r.counts = []role{target, source, weight}, 1, [2]int{source: r.cols, target: r.rows}
	if r.field == patternField {
		r.columns = r.columns[:weight]
	} else if r.field >= integerField || r.symmetry == skewSymmetric {
		r.admits = func(value float64, diagonal bool) bool {
			return r.field.allows(value) && (!diagonal || r.symmetry != skewSymmetric)
		}
	}
	if err := r.reserve(size); err != nil {
		return nil, r.errorf("%w", err)
	}
	if err := r.readEntries(); err != nil {
		return nil, err
	}
	if err := r.addMirrors(); err != nil {
		return nil, err
	}
	return &Matrix{Format: COO, Shape: []int{r.rows, r.cols}, Coords: [][]int32{r.nodes[target], r.nodes[source]}, Float64: r.weights}, nil
}

// reserve refuses a claim that is past the budget, and allocates for what the file's size backs.
func (r *marketReader) reserve(fileBytes int64) error {
	edgeBytes := 4 + 4 + 8
	if r.field == patternField {
		edgeBytes = 4 + 4
	}
	if err := r.budget.Reserve("the declared entries", r.maxEdges, edgeBytes); err != nil {
		return err
	}
	r.backed = int(min(fileBytes/int64(2*r.wordsPerEntry()), maxEntries)) // a digit and a blank for each word
	return r.grow()
}

func (r *marketReader) grow() (err error) {
	const what = "the entries"
	for end := range r.nodes {
		if r.nodes[end], err = memory.Grow(r.budget, what, r.nodes[end], r.maxEdges, r.backed); err != nil {
			return err
		}
	}
	if r.field != patternField {
		r.weights, err = memory.Grow(r.budget, what, r.weights, r.maxEdges, r.backed)
	}
	return err
}

func (r *marketReader) readEntries() error {
	sizesLine := r.line
	row, col := r.firstRow(0), 0
	for {
		if !r.dense {
			r.readPlain(r.scanner, r.comma, r.entries)
		}
		err := r.nextLine(true)
		switch count := r.edges(); {
		case err == nil && count == r.entries:
			return r.errorf("more entries than the %d that line %d declares", r.entries, sizesLine)
		case err == nil:
		case !errors.Is(err, io.EOF):
			return err
		case count < r.entries:
			return fmt.Errorf("line %d declares %d entries, and the file ends after %d", sizesLine, r.entries, count)
		default:
			return nil
		}
		if !r.dense {
			if row, col, err = r.readPosition(); err != nil {
				return err
			}
		} else if row == r.rows {
			row, col = r.firstRow(col+1), col+1
		}
		if err := r.readEntry(row, col); err != nil {
			return err
		}
		row++
	}
}

func (r *marketReader) readPosition() (row, col int, err error) {
	if row, err = r.integer("the row", 1, r.rows); err == nil {
		r.comma = r.buf[r.pos]
		col, err = r.integer("the column", 1, r.cols)
	}
	return row - 1, col - 1, err
}

// readEntry reads the rest of a line, and adds its edge.
func (r *marketReader) readEntry(row, col int) error {
	value, err := r.readValue()
	switch {
	case err != nil:
		return err
	case r.symmetry == skewSymmetric && row == col && value != 0:
		return r.errorf("the diagonal of a skew-symmetric matrix must be 0, not %v", value)
	case r.edges() == r.room():
		if err := r.grow(); err != nil {
			return r.errorf("%w", err)
		}
	}
	r.add(col, row, value)
	return nil
}

func (r *marketReader) readValue() (float64, error) {
	if r.field == patternField {
		return 0, r.endLine("the column: the banner says pattern, which has no values")
	}
	value, err := r.real("the value")
	if err != nil {
		return 0, err
	}
	if !r.field.allows(value) {
		return 0, r.errorf("the banner says %s, and the value is %v", fieldNames[r.field], value)
	}
	return value, r.endLine("the value")
}

// addMirrors follows each entry off the diagonal of a symmetric matrix by its mirror. It works in place, and so from the back.
func (r *marketReader) addMirrors() error {
	if r.symmetry == general {
		return nil
	}
	end := r.entries
	for e, row := range r.nodes[target] {
		if row != r.nodes[source][e] {
			end++
		}
	}
	for r.room() < end {
		if err := r.grow(); err != nil {
			return err
		}
	}
	r.resize(end)
	for e := r.entries - 1; e >= 0; e-- {
		col, row, value := r.nodes[source][e], r.nodes[target][e], 0.0
		if r.weights != nil {
			value = r.weights[e]
		}
		if row != col {
			end--
			r.set(end, row, col, r.symmetry.mirror(value))
		}
		end--
		r.set(end, col, row, value)
	}
	return nil
}
