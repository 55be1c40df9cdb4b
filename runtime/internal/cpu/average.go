package cpu

// An averager divides each row by its number of edges, which turns the gradient of a mean into that of a sum.
type averager[C float] struct {
	*job
	dst, src array
}

const averagedRows = 64

func (a *averager[C]) run(j *job, g array) array {
	averaged := j.scratchArray(j.compute, g.size)
	if !g.empty() {
		*a = averager[C]{j, averaged, g}
		j.parallel(a, g.size[samples]*ceilDiv(g.size[rows], averagedRows), 2*g.count())
		*a = averager[C]{}
	}
	return averaged
}

func (a *averager[C]) do(w *worker, task int) {
	perSample := ceilDiv(a.src.size[rows], averagedRows)
	sample, top := task/perSample, task%perSample*averagedRows
	shares := take[C](&w.arena, min(averagedRows, a.src.size[rows]-top))
	for i := range shares {
		shares[i] = 1 / C(max(1, a.Pattern.Degree(sample, top+i)))
	}
	for head, before := 0, w.mark; head < a.src.size[heads]; head, w.mark = head+1, before {
		scaleRows(w, a.dst.plane(sample, top, head, 0), a.src.plane(sample, top, head, 0), shares, a.src.size[width])
	}
}
