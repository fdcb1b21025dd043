/* exp, log, and pow to a small constant, in double, with no branch, table or call. One text serves
   for numbers and for vectors, so every lane rounds alike. */
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
#define RG_INLINE_MATH 1
#ifndef __clang__
/* Interleaves their long chains, which are more than a processor's own window can overlap. */
#pragma GCC optimize("schedule-insns")
#endif
/* log 2 in two parts. The first is short enough that any exponent times it is exact. */
#define RG_LN2 0x1.62e42feep-1
#define RG_LN2_REST 0x1.a39ef35793c76p-33
/* Adding this rounds to a whole number, which the low bits then hold. */
#define RG_WHOLE 0x1.8p52
#define RG_BITS(x) ((union { double from; uint64_t to; }){.from = (x)}.to)
#define RG_DOUBLE(x) ((union { uint64_t from; double to; }){.from = (x)}.to)
#define RG_FMA __builtin_fma
#define RG_IF(c, a, b) ((c) ? (a) : (b))
#define RG_MIN(a, b) ((b) < (a) ? (b) : (a))
#define RG_MAX(a, b) ((a) < (b) ? (b) : (a))
#else
#define RG_INLINE_MATH 0
#define rg_inline_exp __builtin_exp
#define rg_inline_log __builtin_log
#define rg_inline_pow __builtin_pow
#endif
