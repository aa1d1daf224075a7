/* NVIDIA's runtime wheels include this header from the compiler's wheel, but need only these macros of it. */
#define __host__
#define __device__
#define __device_builtin__
#define __align__(n) __attribute__((aligned(n)))
#define __builtin_align__(n) __align__(n)
