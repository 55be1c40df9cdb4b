package sparse

import "slices"

// Span is the Count columns From, From+Step, ….
type Span struct{ From, Count, Step int32 }

// At returns the span's i-th column.
func (s Span) At(i int) int { return int(s.From) + i*int(s.Step) }

// Last returns the span's last column.
func (s Span) Last() int { return s.At(int(s.Count) - 1) }

// Below returns how many of the span's columns are below col.
func (s Span) Below(col int) int {
	distance := max(0, col-int(s.From))
	if s.Step != 1 {
		distance = (distance + int(s.Step) - 1) / int(s.Step)
	}
	return min(distance, int(s.Count))
}

// Spans holds the distinct columns of each row, as ascending spans that do not interleave.
type Spans struct {
	Ptr []int64 // row r has All[Ptr[r]:Ptr[r+1]]
	All []Span
}

// Row returns the spans of a row.
func (s *Spans) Row(row int) []Span { return s.All[s.Ptr[row]:s.Ptr[row+1]] }

// Rank returns how many columns of the spans are below col.
func Rank(spans []Span, col int) (rank int) {
	for _, span := range spans {
		if int(span.From) >= col {
			break
		}
		rank += span.Below(col)
	}
	return rank
}

// Expand writes the columns of spans, but for the first skip, into cols as far as they fit. It returns their number.
func Expand(spans []Span, skip int, cols []int32) (done int) {
	for _, span := range spans {
		if skip >= int(span.Count) {
			skip -= int(span.Count)
			continue
		}
		run, col := cols[done:min(len(cols), done+int(span.Count)-skip)], int32(span.At(skip))
		for i := range run {
			run[i] = col
			col += span.Step
		}
		done, skip = done+len(run), 0
	}
	return done
}

// extend adds next, which lies past all of spans. It lengthens the last span if that is evenly possible.
func extend(spans []Span, next Span) []Span {
	if next.Count == 1 {
		next.Step = 1
	}
	if len(spans) > 0 {
		last := &spans[len(spans)-1]
		gap := next.From - int32(last.Last())
		if (last.Count == 1 || last.Step == gap) && (next.Count == 1 || next.Step == gap) {
			last.Count, last.Step = last.Count+next.Count, gap
			return spans
		}
	}
	return append(spans, next)
}

// Spans returns the distinct columns of each row.
func (s *Side) Spans() *Spans {
	if s.Rule != nil {
		return s.Rule
	}
	return s.spans.get(func() *Spans {
		spans := &Spans{Ptr: make([]int64, len(s.Ptr))}
		var sorted []int32
		var row []Span
		for r := range len(s.Ptr) - 1 {
			cols := s.Col[s.Ptr[r]:s.Ptr[r+1]]
			if !ascending(cols) {
				sorted = append(sorted[:0], cols...)
				slices.Sort(sorted)
				cols = slices.Compact(sorted)
			}
			for row = row[:0]; len(cols) > 0; {
				run := 1
				for run < len(cols) && cols[run] == cols[run-1]+1 {
					run++
				}
				row, cols = extend(row, Span{cols[0], int32(run), 1}), cols[run:]
			}
			spans.All = append(spans.All, row...)
			spans.Ptr[r+1] = int64(len(spans.All))
		}
		return spans
	})
}

func ascending(cols []int32) bool {
	for i := 1; i < len(cols); i++ {
		if cols[i] <= cols[i-1] {
			return false
		}
	}
	return true
}

// ruleSide collects a side from the spans of each row in turn.
func ruleSide(rows int, spansOf func(row int) ([]Span, error)) (*Side, error) {
	offsets := make([]int64, 2*(rows+1))
	side := &Side{Ptr: offsets[:rows+1], Rule: &Spans{Ptr: offsets[rows+1:], All: make([]Span, 0, rows)}}
	for row := range rows {
		spans, err := spansOf(row)
		if err != nil {
			return nil, err
		}
		side.Rule.All = append(side.Rule.All, spans...)
		side.Rule.Ptr[row+1], side.Ptr[row+1] = int64(len(side.Rule.All)), side.Ptr[row]
		for _, span := range spans {
			side.Ptr[row+1] += int64(span.Count)
		}
	}
	return side, nil
}

// transposeRule visits each edge once, as any op on the result will, and stores none.
func transposeRule(original *Side, cols int) *Side {
	byColumn := make([][]Span, cols)
	first := make([]Span, cols)
	for col := range byColumn {
		byColumn[col] = first[col : col : col+1]
	}
	for row := range len(original.Ptr) - 1 {
		for _, span := range original.Rule.Row(row) {
			for i := range int(span.Count) {
				col := span.At(i)
				if only := &first[col]; len(byColumn[col]) == 1 && only.Step == 1 && int(only.From+only.Count) == row {
					only.Count++
				} else {
					byColumn[col] = extend(byColumn[col], Span{int32(row), 1, 1})
				}
			}
		}
	}
	side, _ := ruleSide(cols, func(col int) ([]Span, error) { return byColumn[col], nil })
	side.Original = original
	return side
}
