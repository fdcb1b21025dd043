/* The same functions for vectors. */
#if RG_INLINE_MATH
#undef RG_BITS
#undef RG_DOUBLE
#undef RG_FMA
#undef RG_IF
#undef RG_MIN
#undef RG_MAX
#define RG_SPREAD(x) ((x) - (rg_f64w){0})
#define RG_BITS(x) ((rg_index)(x))
#define RG_DOUBLE(x) ((rg_f64w)(x))
#define RG_FMA(a, b, c) rg_fused(RG_SPREAD(a), RG_SPREAD(b), RG_SPREAD(c))
#define RG_IF(c, a, b) rg_select_f64w((rg_boolw)(c), RG_SPREAD(a), RG_SPREAD(b))
#define RG_MIN(a, b) rg_min_f64w(a, RG_SPREAD(b))
#define RG_MAX(a, b) rg_max_f64w(a, RG_SPREAD(b))
#if defined(__clang__) && __clang_major__ >= 17
#define rg_fused __builtin_elementwise_fma
#elif RG_VECTOR_BYTES == 64
#define rg_fused(a, b, c) __builtin_ia32_vfmaddpd512_mask(a, b, c, 255, 4)
#elif RG_VECTOR_BYTES == 32
#define rg_fused __builtin_ia32_vfmaddpd256
#else
RG_INLINE rg_f64w rg_fused(rg_f64w a, rg_f64w b, rg_f64w c)
{
    return (rg_f64w){__builtin_fma(a[0], b[0], c[0]), __builtin_fma(a[1], b[1], c[1])};
}
#endif
#else
RG_INLINE rg_f64w rg_inline_exp_f64w(rg_f64w x) { RG_EACH(w) x[l] = rg_inline_exp(x[l]); return x; }
RG_INLINE rg_f64w rg_inline_log_f64w(rg_f64w x) { RG_EACH(w) x[l] = rg_inline_log(x[l]); return x; }
RG_INLINE rg_f64w rg_inline_pow_f64w(rg_f64w x, double y) { RG_EACH(w) x[l] = rg_inline_pow(x[l], y); return x; }
#endif
