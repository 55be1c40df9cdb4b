// CUDA's keywords and built-ins, for g++. What is missing here fails to compile.
#include "contract.h"

#define __global__ inline __attribute__((always_inline))
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __restrict__
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// Blocks run one after another on one thread, so a module's thread-local segment is its shared memory.
#define __shared__ thread_local

using size_t = unsigned long;
using dim3 = uint3;
constexpr int warpSize = 32;

// The scheduler changes these, but no thread sees them change; and reads of constants are not instrumented.
extern "C" {
extern const uint3 threadIdx, blockIdx, blockDim, gridDim;
extern const unsigned standin_lane;
alignas(64) extern const char standin_arguments[standin::max_argument_bytes];
}

#define STANDIN_VECTORS(name, T)                                                      \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                                  \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; };       \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }                          \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
STANDIN_VECTORS(uchar, unsigned char)
STANDIN_VECTORS(ushort, unsigned short)
STANDIN_VECTORS(int, int)
STANDIN_VECTORS(uint, unsigned)
STANDIN_VECTORS(longlong, long long)
STANDIN_VECTORS(float, float)
STANDIN_VECTORS(double, double)

namespace standin {

template <class T> struct Same { using type = T; };
template <class T> using same = typename Same<T>::type;

template <class Arguments> Arguments arguments_of(void (*)(Arguments));

template <auto kernel> constexpr Kernel describe(unsigned launch_bound = max_threads, unsigned = 0) {
  using Arguments = decltype(arguments_of(kernel));
  static_assert(sizeof(Arguments) <= max_argument_bytes, "a kernel's parameters may take 4096 bytes");
  return {[] { kernel(*reinterpret_cast<const Arguments*>(standin_arguments)); }, sizeof(Arguments), launch_bound};
}

template <class T> inline T shuffle(unsigned mask, T value, unsigned source) {
  if constexpr (sizeof(T) == 8) {
    return __builtin_bit_cast(T, standin_meet(Meeting::shuffle, mask, __builtin_bit_cast(unsigned long, value), source));
  } else {
    return __builtin_bit_cast(T, unsigned(standin_meet(Meeting::shuffle, mask, __builtin_bit_cast(unsigned, value), source)));
  }
}

template <class T, class Update> __attribute__((no_sanitize("thread"))) T atomic(T* p, Update update) {
  standin_atomic(p, sizeof(T));
  T old = *p;
  *p = update(old);
  return old;
}

// Keeps a result from being fused with its neighbours.
template <class T> inline T rounded(T x) {
  asm("" : "+x"(x));
  return x;
}

}  // namespace standin

// A warp is split into segments of width lanes. A lane whose source lies outside keeps its
// own value, except that xor may reach into an earlier segment.
template <class T> inline auto __shfl_sync(unsigned mask, T value, int source, int width = 32) {
  return standin::shuffle(mask, +value, (standin_lane & -width) | (source & (width - 1)));
}
template <class T> inline auto __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32) {
  return standin::shuffle(mask, +value, standin_lane - ((standin_lane & (width - 1)) >= delta ? delta : 0));
}
template <class T> inline auto __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32) {
  return standin::shuffle(mask, +value, standin_lane + ((standin_lane & (width - 1)) + delta < unsigned(width) ? delta : 0));
}
template <class T> inline auto __shfl_xor_sync(unsigned mask, T value, int flip, int width = 32) {
  unsigned source = standin_lane ^ (flip & 31);
  return standin::shuffle(mask, +value, source <= (standin_lane | (width - 1)) ? source : standin_lane);
}
inline unsigned __ballot_sync(unsigned mask, int vote) { return standin_meet(standin::Meeting::ballot, mask, vote != 0, 0); }
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }
inline void __syncwarp(unsigned mask = ~0u) { standin_meet(standin::Meeting::syncwarp, mask, 0, 0); }
inline void __syncthreads() { standin_barrier(); }
inline void __threadfence() { asm volatile("" ::: "memory"); }

template <class T> inline T __ldg(const T* p) { return *p; }
template <class T> inline T __ldcg(const T* p) { return *p; }
template <class T> inline T __ldcs(const T* p) { return *p; }
template <class T> inline void __stcs(T* p, standin::same<T> value) { *p = value; }

template <class T> inline T atomicAdd(T* p, standin::same<T> x) { return standin::atomic(p, [=](T old) { return old + x; }); }
template <class T> inline T atomicMax(T* p, standin::same<T> x) { return standin::atomic(p, [=](T old) { return old < x ? x : old; }); }
template <class T> inline T atomicMin(T* p, standin::same<T> x) { return standin::atomic(p, [=](T old) { return x < old ? x : old; }); }
template <class T> inline T atomicCAS(T* p, standin::same<T> expected, standin::same<T> x) {
  return standin::atomic(p, [=](T old) { return old == expected ? x : old; });
}

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long)a * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return (unsigned __int128)a * b >> 64; }

inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline float __double2float_rn(double x) { return x; }

#define STANDIN_ROUNDED(name, sign)                                                      \
  inline float __f##name##_rn(float a, float b) { return standin::rounded(standin::rounded(a) sign standin::rounded(b)); } \
  inline double __d##name##_rn(double a, double b) { return standin::rounded(standin::rounded(a) sign standin::rounded(b)); }
STANDIN_ROUNDED(add, +)
STANDIN_ROUNDED(sub, -)
STANDIN_ROUNDED(mul, *)
STANDIN_ROUNDED(div, /)
inline float __frcp_rn(float x) { return 1 / x; }
inline double __drcp_rn(double x) { return 1 / x; }
inline float __fdividef(float a, float b) { return a / b; }
inline float __fmaf_rn(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
inline double __fma_rn(double a, double b, double c) { return __builtin_fma(a, b, c); }

// Each function of libm has a float name, a double name and a float overload of that.
#define STANDIN_LIBM(name, floats, doubles, arguments)                   \
  inline float name##f floats { return __builtin_##name##f arguments; }  \
  inline float name floats { return __builtin_##name##f arguments; }     \
  inline double name doubles { return __builtin_##name arguments; }
#define STANDIN_UNARY(name) STANDIN_LIBM(name, (float x), (double x), (x))
#define STANDIN_BINARY(name) STANDIN_LIBM(name, (float x, float y), (double x, double y), (x, y))
STANDIN_UNARY(exp) STANDIN_UNARY(exp2) STANDIN_UNARY(expm1)
STANDIN_UNARY(log) STANDIN_UNARY(log2) STANDIN_UNARY(log1p)
STANDIN_UNARY(sqrt) STANDIN_UNARY(tanh) STANDIN_UNARY(fabs)
STANDIN_UNARY(floor) STANDIN_UNARY(ceil) STANDIN_UNARY(trunc)
STANDIN_UNARY(rint) STANDIN_UNARY(nearbyint) STANDIN_UNARY(round)
STANDIN_BINARY(fmax) STANDIN_BINARY(fmin) STANDIN_BINARY(copysign) STANDIN_BINARY(pow) STANDIN_BINARY(fmod)
STANDIN_LIBM(fma, (float x, float y, float z), (double x, double y, double z), (x, y, z))
STANDIN_LIBM(ldexp, (float x, int n), (double x, int n), (x, n))
STANDIN_LIBM(scalbn, (float x, int n), (double x, int n), (x, n))
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
inline float __expf(float x) { return exp2f(x * 1.44269504f); }
inline float __logf(float x) { return log2f(x) * 0.693147181f; }
template <class T> inline bool isnan(T x) { return __builtin_isnan(x); }
template <class T> inline bool isinf(T x) { return __builtin_isinf(x); }
template <class T> inline bool isfinite(T x) { return __builtin_isfinite(x); }
template <class T> inline bool signbit(T x) { return __builtin_signbit(x); }

template <class T> inline T abs(T x) { return x < 0 ? -x : x + 0; }
template <class A, class B> inline auto min(A a, B b) { return b < a || a != a ? b : a; }
template <class A, class B> inline auto max(A a, B b) { return a < b || a != a ? b : a; }
