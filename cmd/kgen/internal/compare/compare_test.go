package compare

import (
	"bytes"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/perf/benchfmt"

	"github.com/kgen/kgen/cmd/kgen/internal/compare/harness"
	"github.com/kgen/kgen/cmd/kgen/internal/progress"
)

var (
	work  = harness.Work{Op: "spmm", Dtype: "f32", Shape: "a <b>.mtx×64", Bytes: 1 << 20, FMAs: 1000}
	peaks = Peaks{FMAs: 1e9, Copy: map[int]float64{1 << 20: (1 << 20) * 1e6}} // a copy takes 1 µs
)

// noisyPair returns 15 rounds on a machine whose speed varies fourfold between rounds, and by 2% within one.
func noisyPair(random *rand.Rand, ratio float64) Pair {
	var hand, generated harness.Entrant
	for range 15 {
		round := 1e5 * (1 + 3*random.Float64())
		hand.Samples = append(hand.Samples, ratio*round*(1+0.02*random.ExpFloat64()))
		generated.Samples = append(generated.Samples, round*(1+0.02*random.ExpFloat64()))
	}
	return newPair(work, hand, generated, peaks)
}

func TestSignificance(t *testing.T) {
	const trials = 2000
	random := rand.New(rand.NewPCG(1, 1))
	for _, test := range []struct{ ratio, fewest, most float64 }{
		{1, 0, 1 - confidence}, // a kernel against itself
		{1.1, 0.99, 1},
		{0.9, 0.99, 1},
	} {
		var significant, covered float64
		for range trials {
			p := noisyPair(random, test.ratio)
			if p.Significant {
				significant += 1.0 / trials
			}
			if p.Low <= test.ratio && test.ratio <= p.High {
				covered += 1.0 / trials
			}
		}
		if significant < test.fewest || significant > test.most+1e-9 || covered < confidence {
			t.Errorf("a ratio of %v is significant in %.3f of the trials, and in the interval in %.3f", test.ratio, significant, covered)
		}
	}
}

func steady(name string, ns float64) harness.Entrant {
	return harness.Entrant{Name: name, Target: "avx2", Calls: 7, Samples: slices.Repeat([]float64{ns}, FewestRounds)}
}

func sampleReport(faults ...harness.Remark) *Report {
	bound := work
	bound.Shape, bound.FMAs = "thick×64", 3000
	return newReport(&findings{faults: faults, races: []harness.Race{
		{Work: work, Entrants: []harness.Entrant{steady("kgen.a", 4000), steady("x.com/mine.b", 2000), steady("lib.c", 4000)}},
		{Work: bound, Entrants: []harness.Entrant{steady("kgen.a", 4000), steady("x.com/mine.b", 32000)}},
	}}, peaks)
}

func TestTable(t *testing.T) {
	var out strings.Builder
	if err := sampleReport().WriteTable(&out); err != nil {
		t.Fatal(err)
	}
	words := strings.Join(strings.Fields(out.String()), " ")
	for _, want := range []string{
		"mine.b 2 µs 4 µs 0.50 0.50 to 0.50 0e+00 0e+00 50% 25% of copy",
		"lib.c 4 µs 4 µs 1.00 ~ 1.00 to 1.00",
		"mine.b 32 µs 4 µs 8.00 8.00 to 8.00 0e+00 0e+00 9% 75% of FMA",
		"mine avx2 2 2.00 0.50 8.00 lib avx2 1 1.00 1.00 1.00",
	} {
		if !strings.Contains(words, want) {
			t.Errorf("the table lacks %q:\n%s", want, &out)
		}
	}
}

func TestBenchstatReadsTheSamples(t *testing.T) {
	var out bytes.Buffer
	if err := sampleReport().WriteBenchmarks(&out); err != nil {
		t.Fatal(err)
	}
	seconds := map[string]float64{}
	for reader := benchfmt.NewReader(&out, "out"); reader.Scan(); {
		result, ok := reader.Result().(*benchfmt.Result)
		if !ok {
			t.Fatal(reader.Result())
		}
		seconds[result.Name.String()] += result.Values[0].Value
	}
	if got := seconds["Compare/op=spmm/dtype=f32/shape=a_<b>.mtx×64/impl=generated"]; len(seconds) != 5 || math.Abs(got-FewestRounds*4e-6) > 1e-12 {
		t.Errorf("the times add up to %v", seconds)
	}
}

func TestVerdict(t *testing.T) {
	if err := sampleReport().Verdict(0.5); err != nil {
		t.Error(err)
	}
	if err := sampleReport().Verdict(0.9); err == nil || strings.Count(err.Error(), "below 0.9") != 1 {
		t.Errorf("got %v, want one ratio below 0.9", err)
	}
	r := sampleReport(harness.Remark{Kernel: "x.com/mine.b", Reason: "late"})
	if len(r.Pairs) != 1 || r.Verdict(0) == nil {
		t.Errorf("a wrong kernel must lose its times and fail, but %d pairs are left", len(r.Pairs))
	}
	if newReport(&findings{}, peaks).Verdict(0.9) == nil {
		t.Error("a gate passes with nothing timed")
	}
}

// The test binary plays a harness whose kernel never returns.
func TestMain(m *testing.M) {
	if os.Getenv(harness.RequestVariable) != "" {
		_, _ = os.Stdout.WriteString("noise" + harness.Marker + `{"Step": {"Kernel": "mine.stuck"}}` + "\n")
		time.Sleep(time.Hour)
	}
	m.Run()
}

func TestAKernelThatNeverReturnsIsNamed(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	found, outcome, err := Job{Timeout: time.Millisecond, progress: progress.Start(nil)}.runOnce(t.Context(), &testBinary{file: self, scratch: t.TempDir()}, harness.Request{})
	if err != nil || outcome != nil || len(found.faults) != 1 || found.faults[0].Kernel != "mine.stuck" || !strings.Contains(found.faults[0].Reason, "--timeout") {
		t.Errorf("got %+v, %v and %v", found, outcome, err)
	}
}

func TestEveryHarnessFileIsEmbedded(t *testing.T) {
	files, err := filepath.Glob("harness/*.go")
	if err != nil || len(files) == 0 {
		t.Fatal("no files", err)
	}
	for _, file := range files {
		if _, err := harnessFiles.ReadFile(filepath.ToSlash(file)); err != nil && !strings.HasSuffix(file, "_test.go") {
			t.Error(err)
		}
	}
}

func TestGeneratedVariantsAreRecognized(t *testing.T) {
	names, err := generatedVariants(t.Context(), module+"/generated/cuda")
	if err != nil || !slices.Contains(names, "kgen.softmax_f32_cuda") {
		t.Errorf("got %v and %v", names, err)
	}
}
