/* exp, log, and pow to a small constant, in double, with no branch, table or call. A loop that
   holds them stays one block of vector code, and every lane rounds alike. */
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
#ifndef __clang__
/* Interleaves their long chains, which are more than a processor's own window can overlap. */
#pragma GCC optimize("schedule-insns")
#endif
#define RG_BITS(x) ((union { double from; uint64_t to; }){.from = (x)}.to)
#define RG_DOUBLE(x) ((union { uint64_t from; double to; }){.from = (x)}.to)
#define RG_FMA __builtin_fma
/* log 2 in two parts. The first is short enough that any exponent times it is exact. */
#define RG_LN2 0x1.62e42feep-1
#define RG_LN2_REST 0x1.a39ef35793c76p-33
/* Adding this rounds to a whole number, which the low bits then hold. */
#define RG_WHOLE 0x1.8p52

typedef struct { double head, rest; } rg_sum;

/* The logarithm of a positive finite number, to about 60 bits. */
RG_INLINE rg_sum rg_log_sum(double x)
{
    /* x = 2^e m, with m between the roots of 1/2 and 2. */
    const uint64_t root = 0x3fe6a09e667f3bcd;
    double raised = x * 0x1p54, normal = x < 0x1p-1022 ? raised : x;
    double bias = x < 0x1p-1022 ? 0x1p52 + 1077 : 0x1p52 + 1023;
    uint64_t bits = RG_BITS(normal) + (0x3ff0000000000000 - root);
    double e = RG_DOUBLE(bits >> 52 | 0x4330000000000000) - bias;
    double m = RG_DOUBLE((bits & 0xfffffffffffff) + root);
    /* log m = 2 atanh s, where s = (m - 1) / (m + 1). The series is a Chebyshev fit. */
    double f = m - 1, s = f / (m + 1), lost = RG_FMA(-s, f, RG_FMA(-s, 2, f));
    double z = s * s, z2 = z * z;
    double low = RG_FMA(RG_FMA(0x1.c71c7201a55d7p-3, z, 0x1.2492492476a1ap-2), z2,
                        RG_FMA(0x1.9999999999a39p-2, z, 0x1.5555555555555p-1));
    double high = RG_FMA(RG_FMA(0x1.0c0aff044a970p-3, z, 0x1.0fbde0f4ad17bp-3), z2,
                         RG_FMA(0x1.3b1c3c1c81c8fp-3, z, 0x1.745cf8e4bba1bp-3));
    double coarse = e * RG_LN2, head = RG_FMA(s, 2, coarse);
    double rest = RG_FMA(lost, 1 - s, RG_FMA(e, RG_LN2_REST, RG_FMA(s, 2, coarse - head)));
    return (rg_sum){head, RG_FMA(s * z, RG_FMA(high, z2 * z2, low), rest)};
}

/* e to the power of head + rest. If `is_normal`, the result must be a normal number. */
RG_INLINE double rg_exp_sum(double head, double rest, bool is_normal)
{
    if (!is_normal) {
        head = 800 < head ? 800 : head;
        head = head < -800 ? -800 : head;
    }
    /* The power is n log 2 + r. The series is a Chebyshev fit. */
    double shifted = RG_FMA(head + rest, 0x1.71547652b82fep+0, RG_WHOLE), n = shifted - RG_WHOLE;
    double r = RG_FMA(n, -RG_LN2, head) + RG_FMA(n, -RG_LN2_REST, rest), r2 = r * r, r4 = r2 * r2;
    double low = RG_FMA(RG_FMA(0x1.11111111109b4p-7, r, 0x1.5555555553d64p-5), r2,
                        RG_FMA(0x1.5555555555556p-3, r, 0x1.0000000000001p-1));
    double high = RG_FMA(RG_FMA(0x1.71de0daf7a6ccp-19, r, 0x1.a019b90eefe8ep-16), r2,
                         RG_FMA(0x1.a01a01a7c3d59p-13, r, 0x1.6c16c1788b646p-10));
    high = RG_FMA(RG_FMA(0x1.af38a71a18cb9p-26, r, 0x1.2891834686c7ep-22), r4, high);
    double near_one = 1 + RG_FMA(RG_FMA(high, r4, low), r2, r);
    if (is_normal) return RG_DOUBLE(RG_BITS(near_one) + (RG_BITS(shifted) << 52));
    /* 2^n in two factors, so that the product overflows or fades as it should. */
    uint64_t half = RG_BITS(RG_FMA(n, 0.5, RG_WHOLE)), other = RG_BITS(shifted) - half;
    return near_one * RG_DOUBLE((half + 1023) << 52) * RG_DOUBLE((other + 1023) << 52);
}

RG_INLINE double rg_inline_exp(double x) { return rg_exp_sum(x, -0.0, false); }

RG_INLINE double rg_inline_log(double x)
{
    rg_sum log = rg_log_sum(x);
    double result = log.head + log.rest;
    result = x < __builtin_inf() ? result : x;
    result = x == 0 ? -__builtin_inf() : result;
    return x < 0 ? __builtin_nan("") : result;
}

/* y is a constant from -16 to 16, but not 0. All tests of it are settled when this is compiled. */
RG_INLINE double rg_inline_pow(double x, double y)
{
    const double infinity = __builtin_inf(), size = __builtin_fabs(x);
    rg_sum log = rg_log_sum(size);
    double head = y * log.head, rest = RG_FMA(y, log.rest, RG_FMA(y, log.head, -head));
    double result = rg_exp_sum(head, rest, y * y < 0.9);
    if (y > 0) {
        result = (size > 0) & (size < infinity) ? result : size;
    } else {
        result = size < infinity ? result : size;
        result = size == infinity ? 0 : result;
        result = size == 0 ? infinity : result;
    }
    if (y != (int)y) return (x < 0) & (x > -infinity) ? __builtin_nan("") : result;
    return (int)y % 2 ? __builtin_copysign(result, x) : result;
}
#else
#define rg_inline_exp __builtin_exp
#define rg_inline_log __builtin_log
#define rg_inline_pow __builtin_pow
#endif
