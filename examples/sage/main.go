// Sage trains the GraphSAGE network of Hamilton, Ying and Leskovec (2017) on sampled mini-batches.
// Each step builds new patterns, and touches only the nodes that it has drawn.
//
//	go run ./examples/sage [-data DIR] [-seed N]
//
// The flags, the data and the output are those of the gcn example.
package main

import (
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/kgen/kgen/examples/train"
	"github.com/kgen/kgen/runtime"
)

const (
	hiddenUnits = 128
	fanOut      = 10 // in each layer
	dropoutRate = 0.5
	weightDecay = 5e-4
)

var recipe = train.Recipe{NewModel: newModel, LearningRate: 0.01, BatchSize: 1024, Epochs: 200, Patience: 20}

func main() { recipe.Main() }

// A sage is two layers, with a ReLU and dropout between them.
type sage struct {
	*sampler
	features        train.Matrix
	all, selected   []int32
	first, second   layer
	drop            train.Dropout
	hidden, dHidden train.Matrix
	scores          train.Matrix
}

func newModel(data *train.Data, random *rand.Rand) (train.Model, error) {
	dense := runtime.Make[float32](data.Nodes(), data.Features.Cols())
	if err := dense.Err(); err != nil {
		return nil, fmt.Errorf("the features as a dense matrix: %w", err)
	}
	features := train.Matrix{Rows: data.Nodes(), Cols: data.Features.Cols(), Data: dense.Data()}
	rows, cols := data.Features.Indices()
	for e, value := range data.Values {
		features.Data[int(rows[e])*features.Cols+int(cols[e])] += value
	}
	return newSage(data.Graph, features, data.Classes, random), nil
}

func newSage(graph *runtime.Pattern, features train.Matrix, classes int, random *rand.Rand) *sage {
	return &sage{
		sampler: newSampler(graph), features: features, all: upTo(graph.Rows()), drop: train.Dropout{Rate: dropoutRate},
		first:  layer{w: train.NewParam(2*features.Cols, hiddenUnits, weightDecay, random)},
		second: layer{w: train.NewParam(2*hiddenUnits, classes, weightDecay, random)},
	}
}

func upTo(count int) []int32 {
	all := make([]int32, count)
	for i := range all {
		all[i] = int32(i)
	}
	return all
}

func (m *sage) Params() []*train.Param { return []*train.Param{m.first.w, m.second.w} }
func (m *sage) Select(nodes []int32)   { m.selected = nodes }

func (m *sage) Forward(noise *rand.Rand) (train.Matrix, error) {
	targets := m.selected
	if targets == nil {
		targets = m.all
	}
	// The second layer needs the first one's results for the targets and their neighbours.
	// The first reads the features of those and of their neighbours where they lie.
	ptr, col := m.draw(targets, noise)
	needed := m.number(targets, col)
	farPtr, farCol := m.draw(needed, noise)
	if err := m.first.forward(&m.hidden, m.features, needed, farPtr, farCol); err != nil {
		return m.scores, err
	}
	train.ReLU(m.hidden)
	m.drop.Forward(m.hidden.Data, m.hidden.Data, noise)
	err := m.second.forward(&m.scores, m.hidden, m.all[:len(targets)], ptr, col)
	return m.scores, err
}

func (m *sage) Backward(g train.Matrix) error {
	m.dHidden.Resize(m.hidden.Rows, m.hidden.Cols)
	err := m.second.backward(m.dHidden, g, m.hidden)
	m.drop.Backward(m.dHidden.Data)
	train.ReLUGrad(m.dHidden, m.hidden)
	var unwanted runtime.Tensor[float32] // the features are not learnt
	return errors.Join(err, runtime.MatMulGrad(unwanted, m.first.w.Grad.Tensor(), m.dHidden.Tensor(), m.first.joined.Tensor(), m.first.w.Value.Tensor()))
}

// A layer computes [x[node], the mean of x over the node's neighbours]·W.
type layer struct {
	w               *train.Param
	own, drawn      *runtime.Pattern
	joined, dJoined train.Matrix
}

var mean = runtime.Reduce(runtime.Mean)

// half returns the left or the right half of a matrix's columns.
func half(m train.Matrix, which int) runtime.Tensor[float32] {
	return m.Tensor().Slice(1, which*m.Cols/2, (which+1)*m.Cols/2)
}

// forward takes the rows of x that are the nodes, and as CSR those that are their neighbours.
func (l *layer) forward(y *train.Matrix, x train.Matrix, nodes, ptr, col []int32) (err error) {
	if l.own, err = runtime.NewNeighbors(x.Rows, runtime.View(nodes, len(nodes), 1)); err != nil {
		return err
	}
	if l.drawn, err = runtime.NewCSR(len(nodes), x.Rows, ptr, col); err != nil {
		return err
	}
	l.joined.Resize(len(nodes), 2*x.Cols)
	y.Resize(len(nodes), l.w.Value.Cols)
	return errors.Join(
		runtime.Aggregate(half(l.joined, 0), l.own, x.Tensor()),
		runtime.Aggregate(half(l.joined, 1), l.drawn, x.Tensor(), mean),
		runtime.MatMul(y.Tensor(), l.joined.Tensor(), l.w.Value.Tensor()),
	)
}

func (l *layer) backward(dx, g, x train.Matrix) error {
	l.dJoined.Resize(l.joined.Rows, l.joined.Cols)
	return errors.Join(
		runtime.MatMulGrad(l.dJoined.Tensor(), l.w.Grad.Tensor(), g.Tensor(), l.joined.Tensor(), l.w.Value.Tensor()),
		runtime.AggregateGrad(dx.Tensor(), l.drawn, half(l.dJoined, 1), x.Tensor(), mean),
		runtime.AggregateGrad(dx.Tensor(), l.own, half(l.dJoined, 0), x.Tensor(), runtime.Accumulate(), runtime.Once()),
	)
}
