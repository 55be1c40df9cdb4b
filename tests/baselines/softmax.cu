// A dense softmax in float32, written by hand. A team of threads takes a row, and reads it
// twice: once for a running maximum and sum, and once to write the result.

// The arguments, as every generated .cu file documents them.
typedef long long i64;
struct Tensor { char* data; i64 size, step, stride[8]; };
struct Axes { i64 count, rank, size[8]; };
struct Span { i64 first; int from, count, step; };
struct SoftmaxArgs {
    Tensor dst, x, g, bias, keep, mask_row, mask_col;
    const i64* mask_rows;
    const Span* spans;
    char* partial;
    Axes axes;
    i64 length, pieces, log, packed, lanes, side, phase;
    double scale, beta;
};

constexpr float lowest = -3.402823466e38f;
__device__ inline float minus_inf() { return __int_as_float(0xff800000); }

// sum is Σ exp(score - top) over the scores so far.
struct Running { float top, sum; };

__device__ inline Running join(Running a, Running b) {
    float top = fmaxf(a.top, b.top);
    return {top, a.sum * expf(a.top - top) + b.sum * expf(b.top - top)};
}

// Gives every thread of a team the join of all. Every thread of the block must call it.
__device__ inline Running join_team(Running r, int lanes) {
    for (int apart = 1; apart < lanes && apart < 32; apart *= 2)
        r = join(r, {__shfl_xor_sync(~0u, r.top, apart), __shfl_xor_sync(~0u, r.sum, apart)});
    if (lanes <= 32) return r;
    __shared__ Running warps[16];
    if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = r;
    __syncthreads();
    int first = threadIdx.x / lanes * lanes / 32;
    r = warps[first];
    for (int i = 1; i < lanes / 32; i++) r = join(r, warps[first + i]);
    __syncthreads();
    return r;
}

// Where a row starts in each operand.
struct Row { i64 dst, x, bias, keep, mask_row, mask_col; };

__device__ inline Row locate(const SoftmaxArgs& a, i64 index) {
    Row row = {};
#pragma unroll
    for (int axis = 0; axis < 8; axis++) {
        if (axis >= a.axes.rank) break;
        i64 i = index;
        if (axis + 1 < a.axes.rank) i = index % a.axes.size[axis], index /= a.axes.size[axis];
        row.dst += i * a.dst.stride[axis], row.x += i * a.x.stride[axis];
        row.bias += i * a.bias.stride[axis], row.keep += i * a.keep.stride[axis];
        row.mask_row += i * a.mask_row.stride[axis], row.mask_col += i * a.mask_col.stride[axis];
    }
    return row;
}

__device__ inline bool kept(const SoftmaxArgs& a, const Row& row, i64 j) {
    if (a.keep.data && !a.keep.data[row.keep + j * a.keep.step]) return false;
    if (!a.mask_rows) return true;
    i64 r = row.mask_row + j * a.mask_row.step, c = row.mask_col + j * a.mask_col.step;
    for (i64 i = a.mask_rows[r]; i < a.mask_rows[r + 1]; i++) {
        Span s = a.spans[i];
        if (c >= s.from && (c - s.from) % s.step == 0 && (c - s.from) / s.step < s.count) return true;
    }
    return false;
}

__device__ inline float score(const SoftmaxArgs& a, const Row& row, i64 j) {
    float s = (float)a.scale * *(const float*)(a.x.data + row.x + j * a.x.step);
    return a.bias.data ? s + *(const float*)(a.bias.data + row.bias + j * a.bias.step) : s;
}

struct alignas(16) Four { float v[4]; };

extern "C" __global__ void __launch_bounds__(512) softmax(const SoftmaxArgs a) {
    if (a.phase != 0) return;  // the first launch does whole rows, however long
    const int lanes = a.lanes, lane = threadIdx.x % lanes, teams = blockDim.x / lanes;
    const bool by_fours = a.packed && !a.keep.data && !a.bias.data && !a.mask_rows;
    const float scale = a.scale;
    for (i64 first = (i64)blockIdx.x * teams; first < a.axes.count; first += (i64)gridDim.x * teams) {
        const i64 index = first + threadIdx.x / lanes, length = index < a.axes.count ? a.length : 0;
        const Row row = locate(a, length ? index : 0);
        const Four* x = (const Four*)(a.x.data + row.x);

        Running r = {lowest, 0};
        if (by_fours) {
            for (i64 j = lane; j < length / 4; j += lanes) {
                Four s = x[j];
                float top = r.top;
                for (float& v : s.v) top = fmaxf(top, v *= scale);
                r = {top, r.sum * expf(r.top - top)};
                for (float v : s.v) r.sum += expf(v - top);
            }
        } else {
            for (i64 j = lane; j < length; j += lanes) {
                if (!kept(a, row, j)) continue;
                float s = score(a, row, j), top = fmaxf(r.top, s);
                r = {top, r.sum * expf(r.top - top) + expf(s - top)};
            }
        }
        r = join_team(r, lanes);

        const float sum = r.sum == 0 ? 1 : r.sum, factor = a.log ? logf(sum) : 1 / sum;
        auto finish = [&](float s) { return a.log ? (s - r.top) - factor : expf(s - r.top) * factor; };
        if (by_fours) {
            for (i64 j = lane; j < length / 4; j += lanes) {
                Four s = x[j];
                for (float& v : s.v) v = finish(scale * v);
                ((Four*)(a.dst.data + row.dst))[j] = s;
            }
        } else {
            for (i64 j = lane; j < length; j += lanes)
                *(float*)(a.dst.data + row.dst + j * a.dst.step) = kept(a, row, j) ? finish(score(a, row, j)) : a.log ? minus_inf() : 0;
        }
    }
}
