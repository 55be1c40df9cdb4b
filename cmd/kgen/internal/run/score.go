package run

import "github.com/kgen/kgen/runtime"

// score binds --score and the gradients of its tables.
func (c *calls[T]) score() {
	if c.Score == "" {
		return
	}
	s, params, err := parseFormula(scores, "score", c.Score)
	if !c.ok(err) {
		return
	}
	tables, gradients := make([]runtime.Table, len(s.Arrays)), make([]runtime.Table, len(s.Arrays))
	for i, table := range s.Arrays {
		switch flag := c.needInput("the score "+s.Name, table.Name); {
		case c.err != nil:
			return
		case table.Int:
			tables[i] = onDevice(c.workspace, rounded[int32](c.workspace, flag))
		case c.Grad != "":
			gradients[i] = c.output("d"+table.Name, c.shape(flag))
			fallthrough
		default:
			tables[i] = c.input(flag)
		}
	}
	c.both(runtime.NewScore(s, params, tables...))
	c.backward.add(runtime.ScoreGrad(runtime.NewScore(s, params, gradients...)))
}
