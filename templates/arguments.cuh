// ---- The arguments of the kernels ----
//
// A kernel takes one of the structs named ...Args, by value. It runs in a grid of
// one dimension, which may have fewer threads than there is work, and must not
// count on any order among its blocks. It uses no floating-point atomics.
//
// Later releases append fields to those structs, and leave all others as they are. A kernel
// registers the size of its struct, and is passed no more.
//
// A kernel that registers as Specialized is compiled for the options of each call. The macro KGEN_CONSTANTS
// is then statements that give fields of a copy of the struct, named a, the values that they have anyway.
// A field that picks one of several large bodies is also a macro, such as KGEN_PACKED, which spares the compiler the others.

typedef long long i64;
typedef unsigned long long u64;

// A strided view. An operand that the call lacks has no data, and a size of 0. Strides are in bytes.
struct Tensor {
    char* data;
    i64 size;       // of an element: that of the kernel's dtype, or 4 for f32 and 8 for f64
    i64 step;       // along the width, or along the axis that is reduced
    i64 stride[8];  // along Axes, or else along [sample, row, head] or [repeat, edge, head]

    __device__ explicit operator bool() const { return size != 0; }
    __device__ char* at(i64 sample, i64 row, i64 head, i64 d = 0) const {
        return data + sample * stride[0] + row * stride[1] + head * stride[2] + d * step;
    }
};

// The axes that a kernel treats alike, the fastest first. count is the product of their sizes.
struct Axes {
    i64 count, rank, size[8];
};

// The columns from, from + step, ... of a mask, which has no index for each edge.
struct Span {
    i64 first;  // the position of the span's first edge
    int from, count, step;
};

// A table of a mask, packed. The axes that it lacks have the size 1.
struct MaskTable {
    const i64* values;
    i64 shape[3];
};

// What a kernel that holds the rule of a mask needs of the pattern, in place of its spans or its tiles' masks.
struct Ruling {
    i64 offset, rows, cols;  // of the mask
    i64 transposed;          // the pattern is its transpose
    i64 params[8];
    MaskTable tables[8];
};

// A matrix in its place in a sample. Its edges have positions, row after row.
struct Part {
    const int* col;   // by position; null in a mask and in segments
    const i64* edge;  // by position; null where the edge numbers are the positions
    // The transpose of a mask has the edge numbers of the original, whose row r
    // is the spans original[original_rows[r]] up to original[original_rows[r + 1]].
    const i64* original_rows;
    const Span* original;
    i64 first_edge;
    i64 offset;  // of row 0 among the columns
    i64 sample, top, left;
};

// A row, or a piece of a hub: a row that is too long for one thread group.
struct Piece {
    i64 first;         // position
    const Span* span;  // in a mask, the one that holds that position
    int part;
    int row;  // within the sample; -1 for edges that are padding
    int count;
    int slot;  // where a piece of a hub leaves its partial result; -1 in a whole row
};

// The pieces to work on, the longest first. Each stands for as many samples as there are repeats.
struct Pattern {
    const Part* parts;
    const Piece* pieces;
    i64 count, repeats;
    i64 edges;  // of one repeat
};

enum Format : i64 {
    ANY_PARTS,
    LISTS,     // no part is a mask
    ONE_LIST,  // and there is only one, in the corner of the only sample, with no padding
};

// What spares a kernel the parts of its pattern. The last three fields are those of the ONE_LIST.
struct Indices {
    Format format;
    const int* col;
    const i64* edge;
    i64 offset;
};

// Hubs take more than one launch, so that their sums have a fixed order.
enum Phase : i64 {
    PIECES,  // finish whole rows, and leave the partial results of other pieces
    MERGE,   // join those: each piece is now a hub, with the count slots from first on
    FINISH,  // softmax: write the pieces of hubs from what was joined
};

// In all of these, dst = alpha·result + beta·dst, where a beta of 0 does not read dst.
//
// If packed is set, a thread takes a pack of adjacent elements: 16 bytes of them, but 8 at
// most. All rows are then whole, aligned packs, and the gathered ones have the kernel's dtype.
// From one row of features to the next are then less than 2^31 bytes.
//
// lanes threads share a row, and side rows lie next to each other in adjacent
// threads. Both are powers of 2.

// dst = Σ x[j·step] for j below terms. If packed, the first axis counts packs.
//
// For a quantized dtype, the axes run over rows of terms values, and the other side is adjacent f32. To quantize there is
// a fault: a launch with no dst raises it to the complement of the number of each block that has no codes.
struct ConvertArgs {
    Tensor dst, x;
    Axes axes;
    i64 terms, packed;
    double beta;
    u64* fault;
};

// Dense softmax of x, or its gradient from the result x and that result's gradient g.
// A row is cut in pieces of lanes times as many entries as a thread holds: half as many if not packed.
struct SoftmaxArgs {
    Tensor dst, x, g, bias, keep;
    // Row r of the mask is spans[mask_rows[r]] up to spans[mask_rows[r + 1]]. The
    // strides of mask_row and mask_col count the mask's rows and columns.
    Tensor mask_row, mask_col;
    const i64* mask_rows;
    const Span* spans;
    char* partial;  // a maximum and a sum for each piece, if a row has several
    Axes axes;
    i64 length, pieces, log, packed, lanes, side;
    Phase phase;
    double scale, beta;
    const Ruling* ruling;  // with it, a row of the softmax is one of the mask
    // If not 0, pieces is 1 and a row has this many more, which wait in dynamic shared memory. Each takes
    // a number of the compute type for each entry of x and of g, and one more for each thread.
    i64 spilled;
};

// The same over the edges of each row. The axes are heads, and step goes from edge to edge.
struct SparseSoftmaxArgs {
    Tensor dst, x, g;
    Tensor partial;  // [repeat, slot, head]: a maximum and a sum
    Pattern pattern;
    Axes axes;
    i64 log, lanes, side;
    Phase phase;
    double beta;
    Indices indices;
};

enum Reduce : i64 { SUM, MEAN, MAX, MIN };
enum Combine : i64 { DOT, ADD, SUB, MUL, DIV };

// dst[row] = reduce(w[edge]·x[col]) / degree[row]. A kernel by max or min writes the edges
// that won to arg, where dst may be absent. The other fields serve the gradients:
//   by_edge     x has a row for each edge, and is read at the edge
//   col_degree  divides each term, at the column
// and, only if not packed,
//   w           may have a value for each element
//   combine     if DIV, the term is w / x
//   y           divides each term twice, at the row
//   arg         by sum: an element counts only if arg[col] names the edge
struct SpmmArgs {
    Tensor dst, w, x, y, arg;
    Tensor degree, col_degree;     // [sample, row] of i64
    Tensor partial, partial_arg;   // [repeat, slot, head]
    Pattern pattern;
    i64 heads, width, by_edge, packed;
    Reduce reduce;
    Combine combine;
    Phase phase;
    double alpha, beta;
    Indices indices;
    i64 lanes, tiles;  // the width is cut in tiles of lanes packs
};

// dst[edge] = combine(x[row], y[col]) / degree[row], or without y just x[row] / degree[row].
// By DOT, dst has dst_heads and dst_repeats, and where one is 1 it takes the sum over all.
// If there is an arg, which is never packed, an element counts only if arg[row] names the edge.
struct SddmmArgs {
    Tensor dst, x, y, arg, degree;
    Pattern pattern;
    i64 heads, dst_heads, dst_repeats, width, packed, lanes;
    Combine combine;
    double alpha, beta;
    Indices indices;
    i64 summed;  // dst lacks heads or repeats
};

// A pass of a message, as abi.Propagate has it. An operand in edge whose step is 0 has one element for all channels:
// the phase FINISH, in which lanes threads share an edge, sums such results. A shared result has a row for each task.
struct MessageArgs {
    Tensor in[16], dst[16], g, arg;
    Tensor degree;                // divides a mean, or g
    Tensor partial, partial_arg;  // [repeat, slot, head, result]
    Pattern pattern;
    double floats[16];  // the parameters
    int ints[16];
    i64 heads, width, packed, lanes;
    Reduce reduce;
    Phase phase;
    double alpha, beta;
    Indices indices;
};
