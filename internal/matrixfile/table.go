package matrixfile

import "math/bits"

// A role is what a column of text holds.
type role uint8

const (
	source role = iota // a column of the matrix
	target             // a row
	weight
	passedOver
)

// An edgeTable gathers edges from text that has one on each line, as Matrix Market files and edge lists do.
type edgeTable struct {
	columns []role
	base    int    // the number of the first node
	counts  [2]int // of sources and of targets
	// admits is set where the format forbids some weights, perhaps only on the diagonal.
	admits func(weight float64, diagonal bool) bool

	nodes   [2][]int32 // sources and targets, from 0
	weights []float64  // nil if the edges have none
}

func (t *edgeTable) edges() int { return len(t.nodes[source]) }
func (t *edgeTable) room() int  { return cap(t.nodes[source]) }

// resize sets the number of edges, for which there must be room.
func (t *edgeTable) resize(edges int) {
	t.nodes = [2][]int32{t.nodes[source][:edges], t.nodes[target][:edges]}
	if t.weights != nil {
		t.weights = t.weights[:edges]
	}
}

func (t *edgeTable) set(edge int, from, to int32, weight float64) {
	if t.nodes[source][edge], t.nodes[target][edge] = from, to; t.weights != nil {
		t.weights[edge] = weight
	}
}

// add appends an edge, for which there must be room.
func (t *edgeTable) add(from, to int, weight float64) {
	t.resize(t.edges() + 1)
	t.set(t.edges()-1, int32(from), int32(to), weight)
}

// readPlain takes lines as programs write them, until the table has most edges: fields that are parted by one comma, and no
// quotes, comments or faults. That is nearly every line of a large file. It stops before any other, which the format's own reader takes or refuses.
func (t *edgeTable) readPlain(s *scanner, comma byte, most int) {
	before := t.edges()
	t.resize(min(most, t.room()))
	edge, text, pos := before, s.buf, s.pos
	// Between edges, pos is at the ending of the line before. Within one, i is at the byte before the next field.
lines:
	for ; edge < t.edges(); edge++ {
		i := pos
		if text[i] == '\r' {
			i++
		}
		if text[i] != '\n' || i+1 >= s.end {
			break
		}
		for field, column := range t.columns {
			if field > 0 && text[i] != comma {
				break lines
			}
			switch {
			case column <= target:
				// Up to 8 digits take one load and no call. A point or a ninth digit shows in the byte after them.
				octet, others := loadOctet(text, i+1)
				digits := bits.TrailingZeros64(others) / 8
				node, end := octetValue(octet<<(-8*digits&63)), i+1+digits
				if digits == 0 || text[end]-'.' <= '9'-'.' {
					node, end = s.powers.scanAnyNode(text, i+1)
				}
				if node -= uint64(t.base); node >= uint64(t.counts[column]) {
					break lines
				}
				t.nodes[column][edge], i = int32(node), end
			case column == weight:
				var ok bool
				if t.weights[edge], i, ok = s.powers.scanFloat(text, skipSpaces(text, i+1)); !ok {
					break lines
				}
			default:
				i = endOfText(text, i+1, comma)
			}
		}
		if i = skipSpaces(text, i); !isNewline(text[i]) || t.admits != nil && !t.admits(t.weights[edge], t.nodes[source][edge] == t.nodes[target][edge]) {
			break
		}
		pos = i
	}
	t.resize(edge)
	s.pos, s.line, s.credit = pos, s.line+edge-before, s.credit+int64(edge-before)*bytesPerLine
}

func skipSpaces(text []byte, i int) int {
	for text[i] == ' ' {
		i++
	}
	return i
}

var endsPlainText = [256]bool{'\n': true, '\r': true, '\t': true, '"': true, '#': true, '%': true}

func endOfText(text []byte, i int, comma byte) int {
	for i = skipSpaces(text, i); text[i] != comma && !endsPlainText[text[i]]; {
		i++
	}
	return i
}

// scanAnyNode reads a node that is long, follows spaces, or is spelt as a float, as by numpy.savetxt. For anything else it returns a number that no node has.
func (p *powerTable) scanAnyNode(text []byte, i int) (node uint64, end int) {
	v, end, ok := p.scanFloat(text, skipSpaces(text, i))
	if !ok || v < 0 || v > maxSize || !isWhole(v) {
		return maxSize + 1, end
	}
	return uint64(v), end
}
