package launch

import "github.com/kgen/kgen/runtime/cuda/internal/driver"

// These mirror the structs in templates/*arguments.cuh, which say what they mean. A test holds the two together.
// For the tags see constantIf.

type tensor struct {
	data       driver.Pointer
	size, step int64
	stride     [8]int64
}

type axes struct {
	count int64
	rank  int64 `constant:"always"`
	size  [8]int64
}

type span struct {
	first                int64
	from, count, step, _ int32
}

type maskTable struct {
	values driver.Pointer
	shape  [3]int64
}

type ruling struct {
	offset, rows, cols, transposed int64
	params                         [8]int64
	tables                         [8]maskTable
}

type part struct {
	col, edge, originalRows, original    driver.Pointer
	firstEdge, offset, sample, top, left int64
}

type piece struct {
	first                  int64
	span                   driver.Pointer
	part, row, count, slot int32
}

type pattern struct {
	parts, pieces driver.Pointer
	count         int64
	repeats       int64 `constant:"one"`
	edges         int64
}

type format int64

const (
	anyParts format = iota
	lists
	oneList
)

type indices struct {
	format    format         `constant:"enum"`
	col, edge driver.Pointer `constant:"zero"`
	offset    int64
}

type phase int64

const (
	phasePieces phase = iota
	phaseMerge
	phaseFinish
)

type convertArgs struct {
	dst, x tensor `constant:"always"`
	axes   axes
	terms  int64          `constant:"one"`
	packed int64          `constant:"body"`
	beta   float64        `constant:"zero"`
	fault  driver.Pointer `constant:"zero"`
}

type softmaxArgs struct {
	dst, x, g, bias, keep tensor `constant:"always"`
	maskRow, maskCol      tensor
	maskRows              driver.Pointer `constant:"zero"`
	spans, partial        driver.Pointer
	axes                  axes
	length                int64 `constant:"power"`
	pieces                int64 `constant:"one"`
	log                   int64 `constant:"always"`
	packed                int64 `constant:"body"`
	lanes, side           int64 `constant:"always"`
	phase                 phase `constant:"enum"`
	scale                 float64
	beta                  float64 `constant:"zero"`
	ruling                driver.Pointer
	spilled               int64 `constant:"always"`
}

type sparseSoftmaxArgs struct {
	dst, x, g        tensor `constant:"always"`
	partial          tensor
	pattern          pattern
	axes             axes
	log, lanes, side int64   `constant:"always"`
	phase            phase   `constant:"enum"`
	beta             float64 `constant:"zero"`
	indices          indices
}

type spmmArgs struct {
	dst, w, x, y, arg, degree, colDegree tensor `constant:"always"`
	partial, partialArg                  tensor
	pattern                              pattern
	heads, width                         int64 `constant:"width"`
	byEdge                               int64 `constant:"always"`
	packed                               int64 `constant:"body"`
	reduce, combine                      int64 `constant:"enum"`
	phase                                phase `constant:"enum"`
	alpha                                float64
	beta                                 float64 `constant:"zero"`
	indices                              indices
	lanes                                int64 `constant:"always"`
	tiles                                int64 `constant:"power"`
}

type sddmmArgs struct {
	dst, x, y, arg, degree tensor `constant:"always"`
	pattern                pattern
	heads, dstHeads        int64 `constant:"width"`
	dstRepeats             int64 `constant:"one"`
	width                  int64 `constant:"width"`
	packed                 int64 `constant:"body"`
	lanes                  int64 `constant:"always"`
	combine                int64 `constant:"enum"`
	alpha                  float64
	beta                   float64 `constant:"zero"`
	indices                indices
	summed                 int64 `constant:"always"`
}

type messageArgs struct {
	in, dst             [16]tensor `constant:"always"`
	g, arg, degree      tensor     `constant:"always"`
	partial, partialArg tensor
	pattern             pattern
	floats              [16]float64
	ints                [16]int32
	heads, width        int64 `constant:"width"`
	packed              int64 `constant:"body"`
	lanes               int64 `constant:"always"`
	reduce              int64 `constant:"enum"`
	phase               phase `constant:"enum"`
	alpha               float64
	beta                float64 `constant:"zero"`
	indices             indices
}

type pass int64

const (
	passDelta pass = iota
	passQueries
	passKeys
	passBias
	passValues
	passLargestTerms
	passTerms
	passTables
)

type table struct {
	data          driver.Pointer
	size          int64 `constant:"always"`
	shape, stride [3]int64
	sums          driver.Pointer
}

type scoring struct {
	tables   [16]table
	floats   [16]float64
	ints     [16]int32
	sums     driver.Pointer
	elements int64
}

type attentionArgs struct {
	dst, dv, q, k, v, g, out, bias, slopes, stats       tensor `constant:"always"`
	delta, partial, secondPartial                       tensor
	pattern                                             pattern
	heads, group, keyWidth, valueWidth, tiles, dstHeads int64 `constant:"width"`
	dstRepeats                                          int64 `constant:"one"`
	packed                                              int64 `constant:"body"`
	lanes                                               int64 `constant:"always"`
	seed                                                uint64
	dropBelow                                           uint64 `constant:"zero"`
	pass                                                pass   `constant:"body"`
	phase                                               phase  `constant:"enum"`
	scale, slope, boost                                 float64
	beta                                                float64 `constant:"zero"`
	sinks, sinkTerms                                    tensor  `constant:"always"`
	scoring                                             scoring
	indices                                             indices
}

type tileRun struct{ col, count, mask int32 }

type queryBlock struct {
	first, sample, diagonal int64
	row, rows, count, part  int32
}

type tiledAttentionArgs struct {
	dst, rowKeys, colKeys, rowValues, colValues, summed, slopes, stats tensor `constant:"always"`
	delta                                                              tensor
	blocks, runs, masks                                                driver.Pointer
	count                                                              int64
	repeats                                                            int64 `constant:"one"`
	cols                                                               int64
	dstHeads, group, keyWidth, valueWidth, dstWidth                    int64 `constant:"width"`
	packed                                                             int64 `constant:"always"`
	pass                                                               pass  `constant:"enum"`
	scale                                                              float64
	beta                                                               float64 `constant:"zero"`
	sinks, sinkTerms                                                   tensor  `constant:"always"`
	scoring                                                            scoring
	corners, ruling                                                    driver.Pointer
}

type mmaAttentionArgs struct {
	dst, dv, q, k, v, g, bias, slopes, stats, sinks, sinkTerms tensor `constant:"always"`
	queries                                                    tensor
	partial                                                    tensor `constant:"always"`
	partialStats                                               tensor
	blocks, runs, masks, corners, ruling                       driver.Pointer
	spanRows, spans                                            driver.Pointer
	numbers                                                    driver.Pointer `constant:"zero"`
	numbered                                                   int64          `constant:"body"`
	count                                                      int64
	repeats                                                    int64 `constant:"one"`
	samples, rows, cols, edges                                 int64
	heads, group, dstHeads                                     int64 `constant:"width"`
	dstRepeats                                                 int64 `constant:"one"`
	keyWidth, valueWidth, packed, fold                         int64 `constant:"always"`
	splits                                                     int64 `constant:"one"`
	splitTiles                                                 int64
	seed                                                       uint64
	dropBelow                                                  uint64 `constant:"zero"`
	pass                                                       pass   `constant:"body"`
	phase                                                      phase  `constant:"enum"`
	scale, boost                                               float64
	beta                                                       float64 `constant:"zero"`
	scoring                                                    scoring
}

// arguments is the struct of a kernel. Fields are only ever appended to one, and never to a struct within it.
type arguments interface {
	releasedBytes() int // its size in the first release
}

func (convertArgs) releasedBytes() int        { return 280 }
func (softmaxArgs) releasedBytes() int        { return 792 }
func (sparseSoftmaxArgs) releasedBytes() int  { return 512 }
func (spmmArgs) releasedBytes() int           { return 904 }
func (sddmmArgs) releasedBytes() int          { return 552 }
func (messageArgs) releasedBytes() int        { return 3552 }
func (attentionArgs) releasedBytes() int      { return 1320 }
func (tiledAttentionArgs) releasedBytes() int { return 912 }
func (mmaAttentionArgs) releasedBytes() int   { return 2848 }
