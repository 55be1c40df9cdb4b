package main

import (
	"errors"
	"flag"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kgen/kgen/examples/train"
	"github.com/kgen/kgen/examples/train/traintest"
	"github.com/kgen/kgen/files"
	"github.com/kgen/kgen/runtime"
)

func TestLearns(t *testing.T) {
	small := recipe
	small.BatchSize = 32
	traintest.Learns(t, small)
}

func TestGradients(t *testing.T) { traintest.Gradients(t, recipe) }

func TestFeaturesThatOnlyFitSparseAreRefused(t *testing.T) {
	huge, err := runtime.NewCOO(1<<16, 1<<30, []int32{0}, []int32{0})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := newModel(&train.Data{Graph: huge, Features: huge, Values: []float32{1}}, nil); !errors.Is(err, runtime.ErrLimit) {
		t.Errorf("got %v", err)
	}
}

func TestEachNeighborIsDrawnAsOften(t *testing.T) {
	const degree, rounds = 4 * fanOut, 2000
	s, random, counts := sampler{neighbors: [][]int32{upTo(degree)}}, rand.New(rand.NewPCG(1, 2)), make([]int, degree)
	for range rounds {
		_, col := s.draw([]int32{0}, random)
		if slices.Sort(col); len(slices.Compact(col)) != fanOut {
			t.Fatalf("it drew %v", col)
		}
		for _, neighbor := range col {
			counts[neighbor]++
		}
	}
	if slices.Min(counts) < rounds/5 || slices.Max(counts) > rounds*3/10 {
		t.Errorf("the counts are %v, and should be about %d", counts, rounds/4)
	}
}

var graphFile = flag.String("graph", "", "for BenchmarkStep: an array [2,E] of rows and then columns, as tests/bench/graph writes")

// BenchmarkStep is what tests/peers/sage.py races: sampling, both passes and Adam.
func BenchmarkStep(b *testing.B) {
	const nodes, width, classes = 20_000, 500, 10
	if *graphFile == "" {
		b.Skip("needs -graph")
	}
	graph, err := files.ReadPattern(*graphFile, files.As(files.Edges), files.Size(nodes, nodes))
	if err != nil {
		b.Fatal(err)
	}
	random, features := rand.New(rand.NewPCG(1, 2)), train.NewMatrix(nodes, width)
	for i := range features.Data {
		features.Data[i] = float32(random.NormFloat64())
	}
	trainer, batch := train.NewTrainer(newSage(graph.T(), features, classes, random), recipe.LearningRate), make([]train.Labelled, recipe.BatchSize)
	for b.Loop() {
		for i, node := range random.Perm(nodes)[:len(batch)] {
			batch[i] = train.Labelled{Node: node, Class: node % classes}
		}
		if _, err := trainer.Step(batch, random); err != nil {
			b.Fatal(err)
		}
	}
}
