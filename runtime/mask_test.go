package runtime_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/abi"
)

func columnsOf(p *runtime.Pattern) []int32 {
	_, col := p.Indices()
	return col
}

func TestAMaskCopiesAndClampsItsTable(t *testing.T) {
	start := []int32{0, 0, 2}
	p := must(runtime.NewMask(5, 5, -1, runtime.Documents(start)))
	clear(start)
	if p.Release(); !slices.Equal(columnsOf(p), []int32{0, 0, 1, 2, 2, 3}) {
		t.Errorf("got the columns %v", columnsOf(p))
	}
}

func TestNeighborhoodKeepsASquare(t *testing.T) {
	const width, radius, pixels = 7, 2, 40
	var want []int32
	for i := range pixels * pixels {
		row, col := i/pixels, i%pixels
		if down, across := row/width-col/width, row%width-col%width; max(down, -down, across, -across) <= radius {
			want = append(want, int32(col))
		}
	}
	if got := columnsOf(must(runtime.NewMask(pixels, pixels, 0, runtime.Neighborhood(width, radius)))); !slices.Equal(got, want) {
		t.Errorf("got the columns %v, want %v", got, want)
	}
}

// looping keeps two columns from 3·i mod 1000 for each i between its parameters, and that twice over.
func looping(from, to int64) runtime.Rule {
	return runtime.Rule{Mask: &abi.Mask{Name: "looping", Row: func(r *abi.Ranges, _, _, _ int64, _ []int64) {
		for range r.Each(0, 1, 2) {
			for i := range r.Each(1, from, to) {
				r.Keep(3*(i%1000), 3*(i%1000)+1, 1)
			}
		}
	}}}
}

func TestEachTakesItsLimitAndReversedBounds(t *testing.T) {
	for bounds, edges := range map[[2]int64]int{{1, abi.MaxEach / 2}: 2000, {1, 0}: 0, {math.MaxInt64, math.MinInt64}: 0, {math.MaxInt64, math.MaxInt64}: 2} {
		if p := must(runtime.NewMask(2, 3000, 0, looping(bounds[0], bounds[1]))); p.Edges() != 2*edges {
			t.Errorf("the bounds %v give %d edges in two rows, want %d in each", bounds, p.Edges(), edges)
		}
	}
}

func TestBadRulesAreRefused(t *testing.T) {
	square := &abi.Mask{Name: "square", Tables: []abi.Array{{Name: "t", Rank: 2}}, Row: func(*abi.Ranges, int64, int64, int64, []int64) {}}
	for _, c := range []struct {
		rule runtime.Rule
		kind error
		says string
	}{
		{looping(0, abi.MaxEach/2), runtime.ErrLimit, "65536"},
		{looping(math.MinInt64, math.MaxInt64), runtime.ErrLimit, "65536"},
		{runtime.Neighborhood(1, abi.MaxEach/2), runtime.ErrLimit, "row 0"},
		{runtime.Neighborhood(0, 1), runtime.ErrIndex, "zero"},
		{runtime.Documents([]int{}), runtime.ErrShape, "start: it is empty"},
		{runtime.Rule{Mask: square}, runtime.ErrOption, "1 tables"},
		{runtime.Rule{Mask: square, Tables: []any{[][]int{{1, 2}, {3}}}}, runtime.ErrShape, "ragged"},
		{runtime.Rule{Mask: square, Tables: []any{[][]int{{}}}}, runtime.ErrShape, "empty"},
		{runtime.Rule{Mask: square, Tables: []any{[]int{1}}}, runtime.ErrShape, "[][]int"},
		{runtime.Rule{Mask: square, Tables: []any{[][]float32{{1}}}}, runtime.ErrShape, "float32"},
		{runtime.Rule{Mask: square, Tables: []any{nil}}, runtime.ErrShape, "nil"},
	} {
		if _, err := runtime.NewMask(2, 2, 0, c.rule); !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("got %v, want %v with %q", err, c.kind, c.says)
		}
	}
}

func TestSoftmaxTakesTheKernelOfTheMasksShape(t *testing.T) {
	if len(runtime.Targets()) == 1 {
		t.Skip("assembly is off")
	}
	x := noise(40, 40)
	for want, rule := range map[string]runtime.Rule{
		"softmax_f32": runtime.Causal(), "softmax_spanned_f32": runtime.Longformer(3, 2), "softmax_spanned_stepped_f32": runtime.Dilated(4, 4, 3),
	} {
		var choice runtime.Choice
		err := runtime.Softmax(x, x, -1, runtime.Mask(must(runtime.NewMask(40, 40, 0, rule))), runtime.Explain(&choice))
		if err != nil || !strings.HasPrefix(choice.Variant, "kgen."+want) {
			t.Errorf("%s: got %+v and %v, want %s", rule.Mask.Name, choice, err, want)
		}
	}
}

func TestAMaskedResultThatIsStreamedIsTheSame(t *testing.T) {
	const n, samples = 301, 72 // the result has over 24 MiB
	x, one, all := noise(n, n), runtime.Make[float32](n, n), runtime.Make[float32](samples, n, n)
	for _, rule := range []runtime.Rule{runtime.Window(9, 2), runtime.Dilated(9, 2, 3)} {
		mask := runtime.Mask(must(runtime.NewMask(n, n, 0, rule)))
		succeed(t, runtime.Softmax(one, x, -1, mask), runtime.Softmax(all, x.Broadcast(samples, n, n), -1, mask))
		for sample := range slices.Chunk(all.Data(), n*n) {
			if !slices.EqualFunc(sample, one.Data(), func(a, b float32) bool { return max(a-b, b-a) <= 1e-6*b }) {
				t.Fatalf("%s: a sample differs", rule.Mask.Name)
			}
		}
	}
}

// image keeps, of an image whose lines have some width, the pixels up to a radius away that are a multiple of step apart.
func image(width, radius, step int64) runtime.Rule {
	return runtime.Rule{Mask: &abi.Mask{Name: "image", Row: func(r *abi.Ranges, row, _, _ int64, _ []int64) {
		for line := row/width - radius*step; line <= row/width+radius*step; line += step {
			r.Keep(line*width+max(row%width-radius*step, row%width%step), line*width+min(row%width+radius*step, width-1), step)
		}
	}}}
}

func TestAttentionByResidues(t *testing.T) {
	reordered := map[string]int{}
	trials(t, 60, 0, func(t *trial) {
		rule, rows, cols := runtime.Dilated(60, t.IntN(30), 3+t.IntN(2)), 200+t.IntN(60), 240+t.IntN(60)
		if t.chance(0.3) {
			rule, rows, cols = pick(t, runtime.Neighborhood(50, 5), image(60, 5, 2)), 1000, 1000+t.IntN(60)
		}
		offset := pick(t, 0, cols-rows, 7)
		p, err := runtime.NewMask(rows, cols, offset, rule)
		t.must(err)
		var edges []edge
		row, col := p.Indices()
		for e := range row {
			edges = append(edges, edge{row: int(row[e]), col: int(col[e]), distance: int(row[e]-col[e]) + offset})
		}
		g := t.graphOf(rule.Mask.Name, rows, cols, edges, p, nil)
		if t.chance(0.3) {
			g = g.transposed()
		}
		if t.chance(0.3) {
			g = t.repeat(g, 2)
		}
		a := &attention{trial: t, frame: frame{g, true, 1 + t.IntN(2), 2}, keyHeads: 1, scale: 1}
		problem := t.attention(a, t.features, 1)
		before := t.snapshot()
		var choice runtime.Choice
		t.must(t.call(problem, false, runtime.Explain(&choice)))
		if t.restore(before); strings.Contains(choice.Reason, "residue") {
			if reordered[rule.Mask.Name]++; a.bias != nil || a.slopes != nil || a.dropout > 0 {
				t.Fatal("a call that needs its positions is reordered")
			}
			t.verify(problem)
		}
	})
	if len(reordered) < 3 && !testing.Short() && !raceEnabled && *effort >= 1 {
		t.Errorf("only these masks were reordered: %v", reordered)
	}
	t.Log(reordered)
}
