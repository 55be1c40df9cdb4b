{{template "arguments.cuh"}}
#define INLINE __device__ __forceinline__
#define ROLLED _Pragma("unroll 1")
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < count; i++)

{{template "dtypes.cuh"}}
{{template "memory.cuh"}}
{{template "threads.cuh" -}}
