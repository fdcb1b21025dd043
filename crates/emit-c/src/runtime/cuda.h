/* NVRTC has no standard headers. */
typedef signed char int8_t; typedef unsigned char uint8_t;
typedef short int16_t; typedef unsigned short uint16_t;
typedef int int32_t; typedef unsigned uint32_t;
#ifdef __LP64__
typedef long int64_t; typedef unsigned long uint64_t;
#else
typedef long long int64_t; typedef unsigned long long uint64_t;
#endif
#ifndef INT64_MIN
#define INT8_MIN (-128)
#define INT16_MIN (-32768)
#define INT32_MIN (-2147483647 - 1)
#define INT64_MIN (-9223372036854775807ll - 1)
#endif

/* A float divided by zero, unused variables, and narrowing in braces, which here never loses a bit. */
#pragma nv_diag_suppress 39, 177, 550, 2361

#define RG_INLINE static __device__ __forceinline__

/* What the helpers below use of GNU C. */
#define _Static_assert static_assert
#define __builtin_clzll(a) __clzll((long long)(a))
#define __builtin_ctzll(a) (__ffsll((long long)(a)) - 1)
#define __builtin_floor floor
#define __builtin_fma(a, b, c) fma((double)(a), (double)(b), (double)(c))
#define __builtin_frexp frexp
#define __builtin_inf() __builtin_bit_cast(double, 0x7ff0000000000000ull)
#define __builtin_inff() __builtin_bit_cast(float, 0x7f800000u)
#define __builtin_ldexp ldexp
#define __builtin_ldexpf ldexpf
#define __builtin_memcpy memcpy
#define __builtin_modf modf
#define __builtin_popcountll __popcll
#define __builtin_trap __trap
#define __builtin_trunc trunc
