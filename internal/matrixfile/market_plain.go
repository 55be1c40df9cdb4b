package matrixfile

// readPlainEntries reads up to limit coordinate entries as programs write them: plain numbers,
// one blank between them, nothing wrong. That is nearly every line of a large file, and this loop
// takes them with its state in registers. It stops before any other line, which readEntries then
// reads or refuses, and returns how many it took.
func (r *marketReader) readPlainEntries(limit int) int {
	text, pos := r.buf, r.pos
	rows, cols := r.row[:cap(r.row)], r.col[:cap(r.row)]
	values := r.values[:cap(r.values)]
	edges, count := len(r.row), 0
	// Between entries, pos is at the ending of the line before.
	for ; count < limit && edges+2 <= len(rows); count++ {
		i := pos
		if text[i] == '\r' {
			i++
		}
		if text[i] != '\n' || i+1 >= r.end {
			break
		}
		row, i := scanIndex(text, i+1)
		if row-1 >= uint64(r.rows) || !isBlank(text[i]) {
			break
		}
		col, i := scanIndex(text, i+1)
		if col-1 >= uint64(r.cols) || row == col && r.symmetry == skewSymmetric {
			break
		}
		if r.field != patternField {
			if !isBlank(text[i]) {
				break
			}
			value, end, ok := r.powers.scanFloat(text, i+1)
			if !ok || !r.field.allows(value) {
				break
			}
			values[edges], i = value, end
		}
		if !isNewline(text[i]) {
			break
		}
		rows[edges], cols[edges] = int32(row-1), int32(col-1)
		if r.symmetry != general && row != col {
			edges++
			rows[edges], cols[edges] = int32(col-1), int32(row-1)
			if r.field != patternField {
				values[edges] = r.symmetry.mirror(values[edges-1])
			}
		}
		pos, edges = i, edges+1
	}
	r.row, r.col, r.values = rows[:edges], cols[:edges], values[:min(edges, len(values))]
	r.pos, r.line, r.credit = pos, r.line+count, r.credit+int64(count)*bytesPerLine
	return count
}
