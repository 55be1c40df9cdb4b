package sparse

// StretchEdges is the most edges that a stretch has.
const StretchEdges = 2048

// Stretch is some real edges of one part, in the order of their numbers. An op that
// treats each edge alone walks stretches, and so needs no grouping by row.
type Stretch struct {
	Part         *Part
	Begin, Count int // among the part's real edges
}

// StretchBuffer is where a rule's edges are written out.
type StretchBuffer struct{ row, col [StretchEdges]int32 }

// Stretches returns all real edges.
func (p *Pattern) Stretches() []Stretch {
	return *p.stretches.get(func() *[]Stretch {
		size := min(max(p.Edges/16&^63, StretchEdges/4), StretchEdges) // enough of them to share out evenly
		stretches := make([]Stretch, 0, p.Edges/size+len(p.Parts))
		for i := range p.Parts {
			part := &p.Parts[i]
			for begin, end := 0, part.Leaf.Edges-len(part.Leaf.Padding); begin < end; begin += size {
				stretches = append(stretches, Stretch{part, begin, min(size, end-begin)})
			}
		}
		return &stretches
	})
}

// List returns the stretch's edges, counted within its part. Row and Col may go on
// past Count, with the edges that follow.
func (s Stretch) List(buffer *StretchBuffer) (list List) {
	if leaf := s.Part.Leaf; leaf.Implicit() {
		list.Row = buffer.row[:s.Count]
		leaf.givenSide.RowsAt(s.Begin, list.Row)
		list.Col = leaf.givenSide.ColumnsAt(s.Begin, buffer.col[:s.Count])
	} else {
		all := leaf.List()
		list.Row = all.Row[s.Begin:]
		if all.Col != nil {
			list.Col = all.Col[s.Begin:]
		}
		if all.Edge != nil {
			list.Edge = all.Edge[s.Begin : s.Begin+s.Count]
		}
	}
	if s.Part.Transposed {
		list.Row, list.Col = list.Col, list.Row
	}
	return list
}
