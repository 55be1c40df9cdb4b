package compare

import (
	_ "embed" // for the template
	"fmt"
	"io"
	"math"
	"path"
	"slices"
	"text/template"
)

//go:embed chart.svg.tmpl
var chartTemplate string

// The chart has a line for each workload, and on it a dot for each hand-written kernel.
// Its axis is the ratio, on a logarithmic scale. Lengths are in pixels.
const (
	chartWidth, plotLeft, plotRight = 860, 280, 830
	plotTop, lineHeight             = 84, 18
)

// colours stay apart for colour-blind readers.
var colours = []string{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"}

type chart struct {
	Width, Height, Left, Right, Top, Bottom int
	Machine                                 string
	Legend, Ticks, Lines, Dots              []mark
}

type mark struct {
	X, From, To, Y int
	Text, Colour   string
}

// WriteSVG draws the ratios with their intervals.
func (r *Report) WriteSVG(w io.Writer) error {
	c := chart{Width: chartWidth, Left: plotLeft, Right: plotRight, Top: plotTop, Machine: r.CPU}
	low, high := -1.0, 1.0 // powers of 2
	for _, p := range r.Pairs {
		low, high = min(low, math.Floor(math.Log2(p.Low))), max(high, math.Ceil(math.Log2(p.High)))
	}
	x := func(ratio float64) int {
		return plotLeft + int(math.Round((math.Log2(ratio)-low)/(high-low)*(plotRight-plotLeft)))
	}
	for power := low; power <= high; power++ {
		tick := mark{X: x(math.Exp2(power)), Text: fmt.Sprintf("%g×", math.Exp2(power)), Colour: "#ddd"}
		if power == 0 {
			tick.Colour = "#222"
		}
		c.Ticks = append(c.Ticks, tick)
	}
	colourOf := map[string]string{}
	for i, k := range r.Kinds {
		colourOf[k.Name] = colours[i%len(colours)]
		c.Legend = append(c.Legend, mark{X: 20 + i*(chartWidth-20)/max(4, len(r.Kinds)), Text: fmt.Sprintf("%s: mean %.2f×", k.Name, k.Mean), Colour: colourOf[k.Name]})
	}
	for _, p := range r.Pairs {
		label := fmt.Sprintf("%s %s %s", p.Op, p.Dtype, p.Shape)
		line := slices.IndexFunc(c.Lines, func(m mark) bool { return m.Text == label })
		if line < 0 {
			line, c.Lines = len(c.Lines), append(c.Lines, mark{Y: plotTop + lineHeight*len(c.Lines) + lineHeight/2, Text: label})
		}
		c.Dots = append(c.Dots, mark{
			X: x(p.Ratio), From: x(p.Low), To: x(p.High), Y: c.Lines[line].Y,
			Text: path.Base(p.Hand.Name) + ": " + p.ratio(), Colour: colourOf[p.Kind],
		})
	}
	c.Bottom = plotTop + lineHeight*len(c.Lines)
	c.Height = c.Bottom + 32
	svg, err := template.New("chart").Parse(chartTemplate)
	if err != nil {
		return err
	}
	return svg.Execute(w, c)
}
