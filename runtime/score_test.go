package runtime_test

import (
	"math"
	"slices"
	"testing"

	"github.com/kgen/kgen/runtime"
	"github.com/kgen/kgen/runtime/abi"
)

// A scoring is a built-in score, written again, with its tables. The zero scoring changes nothing.
type scoring struct {
	name                  string
	cap                   float64
	reach                 int
	table, bucket, dtable *operand
}

func (t *trial) scoring(heads int) (s scoring) {
	s.name, s.cap, s.reach = pick(t, "softcap", "relative", "bucketed"), pick(t, 1.5, 30), t.IntN(12)-2
	t.note("the score %s, with a cap of %v or a reach of %d", s.name, s.cap, s.reach)
	switch heads, distances := max(1, heads-t.IntN(2)), 1+t.IntN(24); s.name {
	case "relative":
		s.table = t.input("table", t.mixed(), heads, distances)
	case "bucketed":
		s.table = t.input("table", t.mixed(), 5, heads)
		s.bucket = t.filled("bucket", pick(t, i32, i64), func() float64 { return float64(t.IntN(7) - 1) }, distances)
	}
	s.dtable = t.gradient("dtable", s.table)
	return s
}

// option returns the score with some table: its own, or the gradient.
func (s *scoring) option(table *operand) runtime.Option {
	switch s.name {
	case "softcap":
		return runtime.Softcap(s.cap)
	case "relative":
		return runtime.Relative(table.tensor(), int32(s.reach))
	case "bucketed":
		return runtime.Bucketed(table.tensor(), retyped[int32](s.bucket.tensor()), int32(s.reach))
	}
	return runtime.Option{}
}

// formula returns the function that gives a new score, its derivative by the old one, and the element of the table that it read.
func (s *scoring) formula() func(score float64, distance, head int) (value, derivative float64, element int) {
	table, bucket := s.table.values(), s.bucket.values()
	clamp := func(index, size int) int { return max(0, min(index, size-1)) }
	return func(score float64, distance, head int) (value, derivative float64, element int) {
		switch s.name {
		case "":
			return score, 1, 0
		case "softcap":
			ratio := math.Tanh(score / s.cap)
			return s.cap * ratio, 1 - ratio*ratio, 0
		case "relative":
			element = clamp(head, s.table.shape[0])*s.table.shape[1] + clamp(s.reach-distance, s.table.shape[1])
		default:
			element = clamp(int(bucket[clamp(s.reach-distance, len(bucket))]), s.table.shape[0])*s.table.shape[1] + clamp(head, s.table.shape[1])
		}
		return score + table[element], 1, element
	}
}

// The four keys of one query have the score 0, and their numbers as values.
func TestScoresAndSinksByHand(t *testing.T) {
	p, zeros, v := must(runtime.NewMask(1, 4, 3, runtime.Causal())), filled(0, 4, 1), runtime.View([]float32{0, 1, 2, 3}, 4, 1)
	table, sinks := runtime.View([]float32{0, math.Ln2 * 2}, 1, 2), runtime.View([]float32{0})
	q, out, g, dtable, dsinks := filled(0, 1, 1), filled(0, 1, 1), filled(1, 1, 1), filled(9, 1, 2), filled(9, 1)
	options := []runtime.Option{runtime.Softcap(5), runtime.Relative(table, 1), runtime.SinkLogits(sinks)} // the weights are 1, 1, 1 and 4, of 8
	succeed(t, runtime.Attention(out, p, q, zeros, v, options...))
	options = append(options, runtime.ScoreGrad(runtime.Relative(dtable, 0)), runtime.SinkLogitsGrad(dsinks))
	succeed(t, runtime.AttentionGrad(tensor{}, tensor{}, tensor{}, p, g, out, q, zeros, v, options...))
	got, want := slices.Concat(out.Data(), dtable.Data(), dsinks.Data()), []float32{15. / 8, -21. / 64, 36. / 64, -15. / 64}
	if !slices.EqualFunc(got, want, func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-6 }) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAWrongScoreIsRefused(t *testing.T) {
	p, x, y, table := ring(5), noise(5, 2, 3), noise(5, 2, 3), noise(2, 3)
	forward := func(options ...runtime.Option) error { return runtime.Attention(y, p, x, x, x, options...) }
	backward := func(options ...runtime.Option) error {
		return runtime.AttentionGrad(tensor{}, tensor{}, tensor{}, p, x, y, x, x, x, options...)
	}
	relative, unknown := runtime.Relative(table, 1), *abi.Scores()[0]
	unknown.ID++
	wantError(t, forward(runtime.Relative(tensor{}, 1)), runtime.ErrShape, "table is missing")
	wantError(t, forward(runtime.Relative(noise(3), 1)), runtime.ErrShape, "table", "2 indices")
	wantError(t, forward(runtime.Relative(noise(2, 0), 1)), runtime.ErrShape, "table", "empty")
	wantError(t, forward(runtime.Relative(runtime.Make[float64](2, 3), 1)), runtime.ErrShape, "table is f64")
	wantError(t, forward(runtime.Relative(y.Reshape(10, 3), 1)), runtime.ErrAlias, "dst overlaps table")
	wantError(t, forward(runtime.NewScore(abi.Scores()[0], abi.Params{}, table, noise(3))), runtime.ErrShape, "bucket", "integers")
	wantError(t, forward(runtime.NewScore(abi.Scores()[0], abi.Params{}, table)), runtime.ErrOption, "has 2 tables")
	wantError(t, forward(runtime.NewScore(&unknown, abi.Params{}, table, runtime.Make[int32](3))), runtime.ErrOption, "not registered")
	wantError(t, forward(runtime.NewScore(nil, abi.Params{})), runtime.ErrOption, "must be a score")
	wantError(t, forward(relative, runtime.ScoreGrad(relative)), runtime.ErrOption, "ScoreGrad")
	wantError(t, forward(runtime.SinkLogits(noise(3))), runtime.ErrShape, "sinks", "[2]")
	wantError(t, runtime.GAT(y, p, noise(5, 2), noise(5, 2), x, relative), runtime.ErrOption, "Score")
	wantError(t, backward(runtime.ScoreGrad(relative)), runtime.ErrOption, "needs the score")
	wantError(t, backward(relative, runtime.ScoreGrad(runtime.Scale(1))), runtime.ErrOption, "must be a score")
	wantError(t, backward(relative, runtime.ScoreGrad(runtime.Softcap(1))), runtime.ErrOption, "softcap", "relative")
	wantError(t, backward(relative, runtime.ScoreGrad(relative)), runtime.ErrAlias, "dtable overlaps table")
	wantError(t, backward(relative, runtime.ScoreGrad(runtime.Relative(noise(2, 4), 1))), runtime.ErrShape, "dtable")
	wantError(t, backward(runtime.SinkLogitsGrad(noise(2))), runtime.ErrShape, "sinks is missing")
}

// With a g of 1, dv sums to the number of rows if each row's weights sum to 1. The products are 1e7 and more, the table takes
// that off again, and the kernels of tiles and of edges round it differently.
func TestWeightsUnderAFormulaSumToOne(t *testing.T) {
	for _, p := range []*runtime.Pattern{must(runtime.NewMask(9, 300, 300, runtime.Causal())), must(runtime.NewMask(300, 3, 3, runtime.Causal()))} {
		q, k, v := filled(400, p.Rows(), 64), noise(p.Cols(), 64), noise(p.Cols(), 1)
		for i := range k.Data() {
			k.Data()[i] = 400 + k.Data()[i]/512
		}
		out, dv := filled(0, p.Rows(), 1), filled(0, p.Cols(), 1)
		options := []runtime.Option{runtime.Scale(1), runtime.Relative(filled(-400*400*64, 1, 1), 0), runtime.Stats(filled(0, p.Rows(), 2))}
		for _, variant := range []runtime.Option{{}, runtime.Variant("go")} {
			succeed(t, runtime.Attention(out, p, q, k, v, append(options, variant)...))
			succeed(t, runtime.AttentionGrad(tensor{}, tensor{}, dv, p, filled(1, p.Rows(), 1), out, q, k, v, options...))
			sum := 0.0
			for _, weight := range dv.Data() {
				sum += float64(weight)
			}
			if math.Abs(sum/float64(p.Rows())-1) > 1e-5 {
				t.Errorf("the weights of %d rows sum to %v", p.Rows(), sum)
			}
		}
	}
}

// A formula's integers have 32 bits, but ALiBi's distances have more.
func TestALiBiTakesAnyOffset(t *testing.T) {
	for _, offset := range []int{math.MaxInt32, math.MinInt32, math.MaxInt >> 2} {
		p := must(must(runtime.NewMask(30, 30, 30, runtime.Causal())).WithOffset(offset))
		zeros, stats := runtime.Make[float64](30, 1), runtime.Make[float64](30, 2)
		for _, p := range []*runtime.Pattern{p, must(ring(30).WithOffset(offset))} {
			succeed(t, runtime.Attention(runtime.Make[float64](30, 1), p, zeros, zeros, zeros, runtime.ALiBi(runtime.View([]float64{1})), runtime.Stats(stats)))
			rows, cols := p.Indices()
			nearest := slices.Repeat([]float64{math.Inf(1)}, 30)
			for e, row := range rows {
				nearest[row] = min(nearest[row], math.Abs(float64(row)-float64(cols[e])+float64(offset)))
			}
			for row, distance := range nearest {
				if got := stats.Data()[2*row]; math.Abs(got+distance) > 1e-15*distance {
					t.Fatalf("with the offset %d, the largest score of row %d is %v, want %v", offset, row, got, -distance)
				}
			}
		}
	}
}
