package sddmm

import (
	"github.com/kgen/kgen/runtime/abi"
	"github.com/kgen/kgen/runtime/internal/cpu/plan"
	"github.com/kgen/kgen/runtime/internal/cpu/spmm"
	"github.com/kgen/kgen/runtime/internal/dispatch"
	"github.com/kgen/kgen/runtime/internal/schedule"
	"github.com/kgen/kgen/runtime/internal/sparse"
	"github.com/kgen/kgen/runtime/internal/stage"
)

// byEdges walks the edges as flat lists. It applies to every sampling.
type byEdges[C stage.Float] struct {
	Sampling
	chunks             []schedule.EdgeChunk
	kernel             *abi.Variant
	farX, farY         bool
	gathersX, gathersY bool
}

func planByEdges[C stage.Float](b *plan.Builder, sampling *Sampling) {
	s := plan.New[byEdges[C]](b)
	s.Sampling, s.chunks = *sampling, schedule.EdgeChunksOf(sampling.Pattern)
	edges := s.Pattern.Edges / max(1, s.Pattern.Samples())
	key := abi.Key{Op: abi.OpSDDMM, Combine: s.By, In: s.X.Type, Out: b.Compute}
	if s.Winners.Present() {
		key.Form = abi.Select
	}
	if s.X.Type != s.Y.Type {
		key.In = b.Compute
	}
	if s.kernel = b.Mixed(&s.X, &s.Y); s.kernel == nil || !s.plainDot() {
		s.kernel = b.Gatherer(key, &s.Y, edges)
	}
	b.Select.UseMain(s.kernel, "walks the edges as a flat list")
	if s.Winners.Present() { // they go by the rows of X
		b.Pack(&s.X, s.kernel.In)
	}
	s.gathersX, s.gathersY = b.PackUnlessRare(&s.X, plan.TypeOfX(s.kernel), edges), b.PackUnlessRare(&s.Y, s.kernel.In, edges)
	s.farX, s.farY = !s.gathersX && s.X.Far(), !s.gathersY && s.Y.FarFor(s.Pattern)
	b.TaskScratch(min(s.Pattern.Edges, sparse.ListEdges), s.Dst.Heads()+3*s.Y.Uncut(0))
	b.Add(s)
}

func (s *byEdges[C]) Run(r *plan.Runner) { r.Parallel(s, s.Dst.Samples()*len(s.chunks), s.work()) }

func (s *byEdges[C]) Do(w *stage.Worker, task int) {
	repeat, chunk := task/len(s.chunks), &s.chunks[task%len(s.chunks)]
	part, count, list := chunk.Part, chunk.Count, chunk.List
	if part.Leaf.Implicit() {
		list = part.List(chunk.Begin, count, &stage.Take[sparse.ListBuffer](w, 1)[0])
	}
	edges := stage.Edges{First: part.FirstEdge, Numbers: list.Edge}
	if list.Edge == nil {
		edges.First += chunk.Begin
	}
	a := &w.SDDMM
	*a = abi.SDDMM{Row: list.Row[:count], Col: list.Col, Alpha: s.Alpha, Far: s.farY, Runs: s.farX && longRuns(list.Row[:count])}
	run := func(dst abi.Matrix, t term) {
		sample := t.repeat*s.Pattern.Samples() + part.Sample
		a.X, a.Y = s.X.Matrix(sample, part.Top, t.head, t.column), s.Y.Matrix(sample, part.Left, t.head, t.column)
		if s.gathersX {
			a.Row, a.X = w.Gather(s.X.Plane(sample, part.Top, t.head, t.column), plan.TypeOfX(s.kernel), list.Row[:count], t.columns)
		}
		if s.gathersY {
			a.Col, a.Y = w.Gather(s.Y.Plane(sample, part.Left, t.head, t.column), s.kernel.In, list.Col[:count], t.columns)
		}
		if a.Dst, a.Width, a.Beta = dst, t.columns, t.beta; s.Winners.Present() {
			a.Arg, a.Edge = s.Winners.Matrix(sample, part.Top, t.head, t.column), w.Labels(edges, count, t.repeat*s.Pattern.Edges)
		}
		dispatch.Call(s.kernel, a)
	}
	if s.By == abi.Dot {
		sumDots(w, &s.Sampling, repeat, edges, count, s.Y.Uncut(max(spmm.DirectColumns, s.kernel.Dim)), func(dots []C, t term) { run(stage.MatrixOf(dots, 1), t) })
		return
	}
	t, before, columns := term{repeat: repeat, beta: s.Beta}, w.Mark(), s.Y.Uncut(max(spmm.StagedColumns, s.kernel.Dim))
	for t.head = range s.Dst.Heads() {
		for t.column = 0; t.column < s.Dst.Width(); t.column += columns {
			w.Free(before)
			t.columns = min(columns, s.Dst.Width()-t.column)
			result := w.Output(s.Dst.Edges(repeat, edges, t.head, t.column), s.kernel.Out, count, t.columns, s.Beta != 0)
			run(result.Matrix(), t)
			w.Commit(&result)
		}
	}
}

// longRuns reports whether a list looks sorted, with a few edges or more in a row.
func longRuns(rows []int32) bool {
	first, middle, last := rows[0], rows[len(rows)/2], rows[len(rows)-1]
	return first <= middle && middle <= last && int(last-first) <= len(rows)/2
}
