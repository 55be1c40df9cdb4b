package run

import (
	"fmt"
	"math"
	"strings"

	"github.com/kgen/kgen/internal/arrayfile"
	"github.com/kgen/kgen/internal/matrixfile"
	"github.com/kgen/kgen/runtime"
)

// arrayPattern reads an array as --pattern-as says, or else as its type suggests.
func (w *workspace) arrayPattern(path string, array *arrayfile.Array) *sample {
	if w.PatternAs == "edges" {
		m, err := matrixfile.FromPairs(path, array, w.operandSize(), w.budget)
		if !w.ok(err) {
			return nil
		}
		return w.matrixSample(path, m)
	}
	shape := array.Shape
	if len(shape) != 2 && len(shape) != 3 || array.Type.Kind != arrayfile.Bool && !array.Type.IsInteger() {
		w.ok(fmt.Errorf("%s is %v, but a pattern is a boolean mask, [M,N] or [B,M,N], or an integer table, [T,K] or [B,T,K]", path, array.Header))
		return nil
	}
	s := &sample{source: path, size: size{Rows: shape[len(shape)-2], Cols: shape[len(shape)-1]}, batch: unknown}
	if len(shape) == 3 {
		s.batch = shape[0]
	}
	if w.PatternAs == "mask" || w.PatternAs == "" && array.Type.Kind == arrayfile.Bool {
		w.asMask(s, array)
	} else {
		w.asTable(s, array)
	}
	return s
}

func (w *workspace) asMask(s *sample, array *arrayfile.Array) {
	keep, err := array.Bools()
	w.ok(err)
	for _, kept := range keep {
		if kept {
			s.indexed++
		}
	}
	s.kind = explicitMask
	s.build = func() (*runtime.Pattern, error) { return runtime.FromMask(runtime.View(keep, array.Shape...)) }
}

func (w *workspace) asTable(s *sample, array *arrayfile.Array) {
	var neighbors []int32
	s.kind, s.indexed = table, array.Len()
	s.fit = func(operands size) (err error) {
		if others := w.lookalikes(array, operands.OrSquare()); w.PatternAs == "" && len(others) > 0 {
			w.warnf("%s is read as a table of neighbours, but looks like %s; if it is a table, pass --pattern-as neighbors",
				s.source, strings.Join(others, " or "))
		}
		neighbors, s.Cols, err = array.Nodes(-1, operands.Cols)
		return err
	}
	s.build = func() (*runtime.Pattern, error) {
		return runtime.NewNeighbors(s.Cols, runtime.View(neighbors, array.Shape...))
	}
}

// lookalikes returns what else an integer array may be meant as, beside operands that ask for a size.
func (w *workspace) lookalikes(array *arrayfile.Array, asked size) (others []string) {
	shape := array.Shape
	last := shape[len(shape)-1]
	if w.Op == SparseSoftmax {
		// Its operand has no nodes, but a value for each edge. So only a count that does not fit is a sign.
		if len(w.samples) > 1 || w.along("x", w.Dim) == array.Len() {
			return nil
		}
		asked.Cols = last
	}
	if last == asked.Cols && last > 2 && array.CheckRange(0, 1) == nil {
		others = append(others, "a mask (--pattern-as mask)")
	}
	if matrixfile.IsPairs(shape) && shape[0] != asked.Rows && array.CheckRange(0, math.MaxInt32-1) == nil {
		others = append(others, "a list of edges (--pattern-as edges)")
	}
	return others
}
