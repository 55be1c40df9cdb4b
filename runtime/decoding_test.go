package runtime_test

import (
	"math"
	"strings"
	"testing"

	"github.com/kgen/kgen/runtime"
)

// cache returns the last tokens' view of a cache in shuffled pages: all before them, or a window. Now and then a row has keys of its own.
func (t *trial) cache() *graph {
	const page = 8
	rows, pages := 1+t.IntN(pick(t, 1, 5, 20)), 8+t.IntN(pick(t, 4, 70))
	order, reach := t.Perm(pages), pick(t, pages*page, 40, 300)
	var edges []edge
	for row := range rows {
		last := pages*page - rows + row - either(t.chance(0.05), t.IntN(40), 0)
		for token := max(0, last-reach); token <= last && !(token == last-reach/2 && t.chance(0.05)); token++ {
			edges = append(edges, at(row, order[token/page]*page+token%page))
		}
	}
	return t.listOf("cache", rows+pick(t, 0, 0, 1), pages*page, edges)
}

func TestDecoding(t *testing.T) {
	taken := 0
	trials(t, 150, 0, func(t *trial) {
		f := t.frame(t.cache())
		f.width, t.dotsAlone = min(f.width, 40), t.chance(0.4)
		p := t.attentionOver(f)
		t.verifyPass(p, false)
		var choice runtime.Choice
		if t.must(t.call(p, false, runtime.Explain(&choice))); strings.Contains(choice.Reason, "read once") {
			taken++
		}
		if len(f.edges) < 300 {
			t.verifyPass(p, true)
		}
	})
	if taken == 0 {
		t.Error("no call took the keys of several queries together")
	}
}

func TestDecodingJoinsItsPiecesAsOneSoftmax(t *testing.T) {
	const keys = 512
	p, q, k, v, out := full(1, keys), filled(1, 1, 2, 1), filled(0, keys, 1, 1), filled(3e36, keys, 1, 1), filled(0, 1, 2, 1)
	if succeed(t, runtime.Attention(out, p, q, k, v)); math.Abs(float64(out.Data()[0])/3e36-1) > 1e-5 {
		t.Errorf("the mean of 3e36 is %v", out.Data()[0])
	}
	copy(k.Data(), filled(float32(math.Inf(-1)), keys/2).Data())
	v.Data()[3] = float32(math.NaN())
	if succeed(t, runtime.Attention(out, p, q, k, v)); !math.IsNaN(float64(out.Data()[0])) {
		t.Errorf("a NaN of weight 0 gives %v", out.Data()[0])
	}
}
