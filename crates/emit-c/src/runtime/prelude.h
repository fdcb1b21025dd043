#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RG_INLINE static inline __attribute__((always_inline))

/* `omp simd` allows vectors, and does not demand them. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

#ifndef REGLET_ARG_DEFINED
#define REGLET_ARG_DEFINED
/* One argument of a kernel's `_call` function. */
typedef union {
    void *pointer;
    int8_t i8; int16_t i16; int32_t i32; int64_t i64;
    uint8_t u8; uint16_t u16; uint32_t u32; uint64_t u64;
    float f32; double f64;
} reglet_arg;
#endif
