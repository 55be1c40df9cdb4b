package abi

import "unsafe"

// Scatter holds the arguments of [OpScatter], SpMM by sum on an edge list as it
// stands. For each e below len(Row), in order,
//
//	Dst[Row[e]] += (Alpha·W[e])·X[Col[e]].
type Scatter struct {
	Row, Col []int32
	Width    int
	Dst      Matrix // of the compute type, which is Out
	W        Matrix // one weight in each row, of the compute type
	X        Matrix // of type In
	Alpha    float64
	// Far is a hint: X and Dst are too large for the near caches.
	Far bool
}

// TileRows is the height of a register tile in the default [Geometry].
const TileRows = 4

// Tile holds the arguments of [OpTile], a small matrix product. B has the type In, and the rest the compute type:
//
//	Dst[i] = Alpha·Σ A[i,k]·B[k] + Beta·Dst[i],  i < Rows, k < Depth.
//
// With a Beta of 0 Dst is not read. The [Indexed] form reads B[Col[k]] for B[k]. If it is also
// [Picked], the depth comes in runs, and only the first k of each is looked up: for a multiple k of Run, and j < Run,
// it reads B[Col[k]+j] for B[k+j] and A[i,Pick[k]+j] for A[i,k+j].
type Tile struct {
	Rows        int // a positive multiple of the TileRows of the variant's Geometry
	Depth       int // at least 1
	Width       int
	Dst         Matrix
	A           Grid
	B           Matrix
	Col         []int32
	Alpha, Beta float64
	Pick        []int32
	Run         int // divides Depth
	// Soon is a hint, unless its Data is nil: the first SoonBytes of Rows rows there will be needed soon.
	// Some of them may not exist.
	Soon Matrix
	// Next is a hint for the Indexed form, unless its Data is nil: there, as many rows as Col has, each as long
	// as one of B, will be needed next. They may overlap, or not exist.
	Next Matrix
}

// SoonBytes is how much of a row the hint [Tile.Soon] is for.
const SoonBytes = 256

// TileDot holds the arguments of [OpTileDot], the dot products of the TileRows rows of
// the variant's [Geometry] with a list of others. Y has the type In, and the rest the compute type:
//
//	Dst[k·TileRows + i] = X[i]·Y[Col[k]].
type TileDot struct {
	Col   []int32 // of even length
	Width int
	Dst   unsafe.Pointer
	X, Y  Matrix
	Next  Matrix // as in [Tile]
}

// Lanes is how many rows of attention go through an [Online] kernel side by side,
// in the default [Geometry].
const Lanes = 24

// Online holds the arguments of [OpOnline], which takes the next Steps scores of
// an online softmax. All is of the compute type, in packed rows of the Lanes of the
// variant's [Geometry]. In each lane,
//
//	m = max(Top, Scores),  rescale = exp(Top - m)
//	Scores = exp(Scores - m),  Sum = rescale·Sum + Σ Scores,  Out = rescale·Out,  Top = m.
//
// Top starts as the lowest finite number. A NaN or +Inf among the scores makes Sum NaN.
type Online struct {
	Steps    int            // at least 1
	Depth    int            // may be 0
	Scores   unsafe.Pointer // Steps rows
	Out      unsafe.Pointer // Depth rows
	Top, Sum unsafe.Pointer // one row each
}

// Reweigh holds the arguments of [OpReweigh], which turns attention's scores into
// probabilities, and the gradients of those into the gradients of the scores. All
// is of the compute type, in Rows rows of Width. Element by element,
//
//	Scores = exp(min(Scores - Top, 0))·Inverse,  then  Grads = Scores·(Grads - Delta).
//
// Where Inverse is 0, so is Grads.
//
// For row i the [Indexed] form takes row Col[i] of Top, Inverse and Delta, which have the same Stride, and
// copies that of Inverse to Gathered. In Scores, Grads and Gathered the rows follow one another with no gap.
type Reweigh struct {
	Rows, Width         int
	Scores, Grads       Matrix
	Top, Inverse, Delta Matrix
	Col                 []int32 // may be longer than Rows, with the rows to come
	Gathered            unsafe.Pointer
	// Far is a hint: Top, Inverse and Delta are too large for the near caches.
	Far bool
}

// Convert holds the arguments of [OpConvert]: Dst = Src, in Rows rows of Width.
// One of In and Out is the other's compute type, and both may be. The [Accumulate] form computes Dst += Src,
// where In is the compute type. In the [Transposed] form, where both are, Dst has Width rows of Rows.
// To a quantized Out, Src is finite, and so is the scale and the offset of each of its blocks.
type Convert struct {
	Rows, Width int
	Dst, Src    Matrix
	// Stream is a hint: Dst is too large for any cache, and every row of it starts and ends on a multiple of 64 bytes.
	Stream bool
}
