package runtime_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/kgen/kgen/runtime"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// A softmax over each node's incoming edges weighs its neighbours.
func Example() {
	// Edge e goes from node src[e] to node dst[e].
	dst, src := []int{0, 0, 1, 2}, []int{1, 2, 0, 0}
	p, err := runtime.NewCOO(3, 3, dst, src)
	check(err)
	x := runtime.View([]float32{1, 0, 0, 1, 1, 1}, 3, 2)
	w, y := runtime.Make[float32](p.Edges()), runtime.Make[float32](3, 2)
	check(runtime.SDDMM(w, p, x, x))
	check(runtime.SparseSoftmax(w, p, w))
	check(runtime.SpMM(y, p, w, x))
	fmt.Printf("%.2f\n", y.Data())
	// Output: [0.73 1.00 1.00 0.00 1.00 0.00]
}

func ExampleTensor() {
	// Two tokens, each with q, k and v of width 2 side by side.
	qkv := runtime.View([]float32{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, 2, 6)
	k := qkv.Slice(1, 2, 4)
	packed := runtime.Make[float32](2, 2)
	check(runtime.Convert(packed, k))
	fmt.Println(k.Shape(), k.Strides(), packed.Data())
	fmt.Println(k.Reshape(4).Err())
	// Output:
	// [2 2] [6 1] [3 4 9 10]
	// cannot reshape this strided view of [2 2] to [4] without a copy
}

func ExampleConvert() {
	narrow := runtime.Make[runtime.BF16](2)
	check(runtime.Convert(narrow, runtime.View([]float32{1, 3.14159})))
	fmt.Println(narrow.Data()[1].Float32())
	// Output: 3.140625
}

func ExampleNewCSR() {
	p, err := runtime.NewCSR(2, 3, []int{0, 2, 3}, []int{2, 0, 1})
	check(err)
	fmt.Println(p.Indices())

	_, err = runtime.NewCSR(2, 3, []int{0, 2, 3}, []int{2, 0, 3})
	fmt.Println(errors.Is(err, runtime.ErrIndex), err)
	// Output:
	// [0 0 1] [2 0 1]
	// true NewCSR: col[2] is 3, but there are 3 columns
}

func ExampleNewCOO() {
	p, err := runtime.NewCOO(2, 3, []int{1, 0, 1}, []int{2, 0, 2})
	check(err)
	fmt.Println(p.Indices())
	fmt.Println(p.T().Indices())
	// Output:
	// [1 0 1] [2 0 2]
	// [2 0 2] [1 0 1]
}

func ExampleNewBlocks() {
	// One block of 2 by 2, whose second column overhangs the matrix.
	p, err := runtime.NewBlocks(2, 3, 2, 2, []int{0, 1}, []int{1})
	check(err)
	fmt.Println(p.Indices())
	// Output: [0 -1 1 -1] [2 -1 2 -1]
}

func ExampleNewNeighbors() {
	p, err := runtime.NewNeighbors(5, runtime.View([]int32{4, 1, 3, -1}, 2, 2))
	check(err)
	fmt.Println(p.Indices())
	// Output: [0 0 1 -1] [4 1 3 -1]
}

func ExampleNewPools() {
	// A softmax along dim 0 of a 2 by 2 tensor with entries at (0,0), (0,1) and (1,1).
	p, err := runtime.NewPools([]int{2, 2}, runtime.View([]int64{0, 0, 1, 0, 1, 1}, 2, 3), 0)
	check(err)
	values := runtime.View([]float32{7, 3, 3})
	check(runtime.SparseSoftmax(values, p, values))
	fmt.Println(values.Data())
	// Output: [1 0.5 0.5]
}

func ExampleNewMask() {
	// One query, at position 7, against eight cached keys.
	p, err := runtime.NewMask(1, 8, 7, runtime.Window(2, 0))
	check(err)
	fmt.Println(p.Indices())
	// Output: [0 0 0] [5 6 7]
}

func ExampleFromMask() {
	p, err := runtime.FromMask(runtime.View([]bool{true, false, true, true}, 2, 2))
	check(err)
	fmt.Println(p.Indices())
	// Output: [0 1 1] [0 0 1]
}

func ExampleBatch() {
	// Sequences of two tokens and of one, padded to two.
	long, err := runtime.NewMask(2, 2, 0, runtime.Causal())
	check(err)
	short, err := runtime.NewMask(1, 1, 0, runtime.Causal())
	check(err)
	short, err = short.Pad(2, 2, 0, 0)
	check(err)
	p, err := runtime.Batch(long, short)
	check(err)
	y := runtime.Make[float32](2, 2, 1)
	check(runtime.Aggregate(y, p, runtime.View([]float32{1, 2, 10, 20}, 2, 2, 1)))
	fmt.Println(y.Data())
	// Output: [1 3 10 0]
}

func ExampleBlockDiag() {
	document, err := runtime.NewMask(2, 2, 0, runtime.Causal())
	check(err)
	p, err := runtime.BlockDiag(document, document)
	check(err)
	fmt.Println(p.Indices())
	// Output: [0 1 1 2 3 3] [0 0 1 2 2 3]
}

func ExampleProject() {
	p, err := runtime.NewCOO(2, 2, []int{1, 0, 1}, []int{1, 0, 1})
	check(err)
	merged, err := p.Coalesce()
	check(err)
	sums := runtime.Make[float32](merged.Edges())
	check(runtime.Project(sums, merged, runtime.View([]float32{1, 5, 2}), p))
	fmt.Println(sums.Data())
	// Output: [5 3]
}

func ExampleSoftmax() {
	x := runtime.View([]float32{1, 1, 9, 0, 1, 9}, 2, 3)
	keep := runtime.View([]bool{true, true, false})
	check(runtime.Softmax(x, x, -1, runtime.Keep(keep)))
	fmt.Printf("%.2f\n", x.Data())
	// Output: [0.50 0.50 0.00 0.27 0.73 0.00]
}

func ExampleSoftmaxGrad() {
	y, g, dx := runtime.View([]float32{0.5, 0.5}), runtime.View([]float32{1, 0}), runtime.Make[float32](2)
	check(runtime.SoftmaxGrad(dx, g, y, 0))
	fmt.Println(dx.Data())
	// Output: [0.25 -0.25]
}

func ExampleSparseSoftmax() {
	p, err := runtime.NewSegments([]int{0, 2, 3})
	check(err)
	x := runtime.View([]float32{0, 1, 5})
	check(runtime.SparseSoftmax(x, p, x))
	fmt.Printf("%.2f\n", x.Data())
	// Output: [0.27 0.73 1.00]
}

func ExampleSpMM() {
	p, err := runtime.NewCSR(2, 2, []int{0, 2, 3}, []int{0, 1, 1})
	check(err)
	w, x, y := runtime.View([]float32{1, 2, 3}), runtime.View([]float32{1, 2, 10, 20}, 2, 2), runtime.Make[float32](2, 2)
	check(runtime.SpMM(y, p, w, x))
	fmt.Println(y.Data())
	// Output: [21 42 30 60]
}

func ExampleSpMMGrad() {
	p, err := runtime.NewCSR(2, 2, []int{0, 2, 3}, []int{0, 1, 1})
	check(err)
	w, x := runtime.View([]float32{1, 2, 3}), runtime.View([]float32{1, 2, 10, 20}, 2, 2)
	g := runtime.View([]float32{1}).Broadcast(2, 2) // the loss is the sum of the result
	dw, dx := runtime.Make[float32](3), runtime.Make[float32](2, 2)
	check(runtime.SpMMGrad(dw, dx, p, g, w, x))
	fmt.Println(dw.Data(), dx.Data())
	// Output: [3 30 30] [1 1 5 5]
}

func ExampleAggregate() {
	p, err := runtime.NewCSR(2, 2, []int{0, 2, 2}, []int{0, 1})
	check(err)
	x, y, won := runtime.View([]float32{1, 8, 5, 2}, 2, 2), runtime.Make[float32](2, 2), runtime.Make[int32](2, 2)
	check(runtime.Aggregate(y, p, x, runtime.Reduce(runtime.Max), runtime.Arg(won)))
	fmt.Println(y.Data(), won.Data())
	// Output: [5 8 0 0] [1 0 -1 -1]
}

func ExampleReduceEdges() {
	p, err := runtime.NewSegments([]int{0, 2, 3})
	check(err)
	means := runtime.Make[float32](2)
	check(runtime.ReduceEdges(means, p, runtime.View([]float32{1, 2, 7}), runtime.Reduce(runtime.Mean)))
	fmt.Println(means.Data())
	// Output: [1.5 7]
}

func ExampleSDDMM() {
	p, err := runtime.NewCOO(2, 2, []int{0, 1}, []int{1, 1})
	check(err)
	x, dots, differences := runtime.View([]float32{1, 2, 3, 4}, 2, 2), runtime.Make[float32](2), runtime.Make[float32](2, 2)
	check(runtime.SDDMM(dots, p, x, x))
	check(runtime.SDDMM(differences, p, x, x, runtime.Combine(runtime.Sub)))
	fmt.Println(dots.Data(), differences.Data())
	// Output: [11 25] [-2 -2 0 0]
}

func ExampleAttention() {
	p, err := runtime.NewMask(3, 3, 0, runtime.Causal())
	check(err)
	// With equal scores, each token gets the mean of the values so far.
	q, v, y := runtime.Make[float32](3, 4), runtime.View([]float32{2, 4, 9}, 3, 1), runtime.Make[float32](3, 1)
	check(runtime.Attention(y, p, q, q, v))
	fmt.Printf("%.1f\n", y.Data())
	// Output: [2.0 3.0 5.0]
}

func ExampleAttentionGrad() {
	p, err := runtime.NewMask(2, 2, 0, runtime.Causal())
	check(err)
	q, v, y := runtime.Make[float32](2, 4), runtime.View([]float32{2, 4}, 2, 1), runtime.Make[float32](2, 1)
	stats := runtime.Stats(runtime.Make[float32](2, 2)) // saves the backward pass one sweep
	check(runtime.Attention(y, p, q, q, v, stats))

	var unwanted runtime.Tensor[float32]
	g, dv := runtime.View([]float32{1, 1}, 2, 1), runtime.Make[float32](2, 1)
	check(runtime.AttentionGrad(unwanted, unwanted, dv, p, g, y, q, q, v, stats))
	fmt.Println(dv.Data())
	// Output: [1.5 0.5]
}

func ExampleGAT() {
	// One node with two neighbours, one head and a width of 1.
	p, err := runtime.NewCSR(1, 2, []int{0, 2}, []int{0, 1})
	check(err)
	q, k := runtime.View([]float32{1}, 1, 1), runtime.View([]float32{0, 1}, 2, 1)
	v, y := runtime.View([]float32{0, 100}, 2, 1, 1), runtime.Make[float32](1, 1, 1)
	check(runtime.GAT(y, p, q, k, v))
	fmt.Printf("%.1f\n", y.Data())
	// Output: [73.1]
}
