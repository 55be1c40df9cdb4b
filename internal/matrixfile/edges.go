package matrixfile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kgen/kgen/internal/arrayfile"
	"github.com/kgen/kgen/internal/memory"
)

var roleNames = [...]string{"the source", "the target", "the weight"}

// An edgeReader gathers the edges of a text file that has one on each line.
type edgeReader struct {
	fieldReader
	edgeTable
	budget    *memory.Budget
	fileBytes int64 // 0 if they do not tell how long the text is

	header bool
	// offByOne is the error of the first node that is just one too large. Reading goes on, to see if any is 0.
	offByOne error
}

func readEdges(s *scanner, fileBytes int64, size Size, budget *memory.Budget) (*Matrix, error) {
	r := edgeReader{fieldReader: fieldReader{scanner: s}, edgeTable: edgeTable{counts: [2]int{maxSize, maxSize}}, budget: budget, fileBytes: fileBytes}
	if size = size.OrSquare(); size != Open {
		r.counts = [2]int{min(size.Cols, maxSize), min(size.Rows, maxSize)}
	}
	err := r.readAll()
	if r.offByOne != nil {
		if err == nil && !slices.Contains(r.nodes[source], 0) && !slices.Contains(r.nodes[target], 0) {
			return nil, fmt.Errorf("%w; %s", r.offByOne, arrayfile.CountedFromOne)
		}
		return nil, r.offByOne
	}
	if err != nil {
		return nil, err
	}
	m := edgeList(size, r.nodes[source], r.nodes[target])
	m.Float64 = r.weights
	return m, nil
}

func (r *edgeReader) readAll() error {
	fields, err := r.readHeader()
	if err != nil {
		return err
	}
	for err = r.grow(); err == nil; fields, err = r.nextFields() {
		if fields != nil {
			if err := r.readEdge(fields); err != nil {
				return err
			}
		}
		start := r.pos
		r.readPlain(r.scanner, r.comma, maxEntries)
		r.credit += int64(r.pos - start) // columns that are passed over may be long
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// readEdge reads or refuses any line.
func (r *edgeReader) readEdge(fields []string) error {
	var words [passedOver + 1]string
	fields = r.uncommented(fields)
	for i, field := range fields {
		switch {
		case i < len(r.columns):
			words[r.columns[i]] = field
		case r.header:
			return r.errorf("unexpected %.40q after the %d columns that the header names", field, len(r.columns))
		default:
			return r.errorf("unexpected %.40q after %s: the first edge has %d fields", field, roleNames[len(r.columns)-1], len(r.columns))
		}
	}
	if r.edges() == r.room() {
		if err := r.grow(); err != nil {
			return r.errorf("%w", err)
		}
	}
	from, err := r.node(source, words[source])
	if err != nil {
		return err
	}
	to, err := r.node(target, words[target])
	var value float64
	if err == nil && r.weights != nil {
		value, err = r.parse(roleNames[weight], words[weight])
	}
	r.add(from, to, value)
	return err
}

func (r *edgeReader) node(end role, word string) (int, error) {
	node, err := r.whole(roleNames[end], word, 0, maxSize-1)
	if err != nil || node < r.counts[end] {
		return node, err
	}
	err = r.errorf("%s %d is past the last of %d nodes", roleNames[end], node, r.counts[end])
	if node > r.counts[end] || r.offByOne != nil {
		return 0, err
	}
	r.offByOne, r.counts = err, [2]int{min(r.counts[source], maxSize-1) + 1, min(r.counts[target], maxSize-1) + 1}
	return node, nil
}

// uncommented drops a comment, and the empty fields with which a line ends. A column that is passed over may hold any text.
func (r *edgeReader) uncommented(fields []string) []string {
	for i, field := range fields {
		switch at := commentStart(field); {
		case at < 0:
		case i < len(r.columns) && r.columns[i] == passedOver:
			fields = fields[:min(len(fields), len(r.columns))] // should it be a comment, that may have separators
		case i < len(fields):
			fields = append(fields[:i], strings.TrimSpace(field[:at]))
		}
	}
	for len(fields) > 0 && fields[len(fields)-1] == "" {
		fields = fields[:len(fields)-1]
	}
	return fields
}

// grow makes room for more edges. No header says how many there are, so the lines so far tell how many the file may hold.
func (r *edgeReader) grow() (err error) {
	const fewest, sample = 1 << 8, 1 << 14
	have := r.edges()
	room := max(2*have, fewest)
	if have >= sample && r.fileBytes > 0 {
		likely := float64(have) * float64(r.fileBytes) / float64(r.scanned())
		room = max(have+have/4, int(min(1.02*likely, maxEntries)))
	}
	for end := range r.nodes {
		if r.nodes[end], err = memory.Extend(r.budget, "the edges", r.nodes[end], room); err != nil {
			return err
		}
	}
	if slices.Contains(r.columns, weight) {
		r.weights, err = memory.Extend(r.budget, "the weights", r.weights, room)
	}
	return err
}
