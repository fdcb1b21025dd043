/* Maths from glibc's libmvec. Its functions of different widths round differently, and all differ
   from libm. So scalars, our own vectors and GCC's vectoriser all get functions that call the
   widest: a point has the same bits in any lane and in a remainder loop. */
#if defined(__x86_64__) && defined(__AVX2__) && defined(__GLIBC__)
#define RG_LIBMVEC __GLIBC_MINOR__
#define RG_VECTOR(T, lanes) T __attribute__((vector_size(sizeof(T) * lanes)))
#define RG_PARAMS_v(V) V x
#define RG_PARAMS_vv(V) V x, V y
#define RG_ARGS_v(widen, W) widen(W, x)
#define RG_ARGS_vv(widen, W) widen(W, x), widen(W, y)
#define RG_SAME(W, x) x
#define RG_SPLAT(W, x) (x - (W){0})
#define RG_REPEAT(W, x) ((union { __typeof__(x) parts[4]; W whole; }){{x, x, x, x}}.whole)
#define RG_VARIANT(symbol, V, widen, widest, W, v) \
    __attribute__((used)) static V symbol(RG_PARAMS_##v(V)) \
    { return (union { W whole; V first; }){widest(RG_ARGS_##v(widen, W))}.first; }
#define RG_WIDEST(f, v, widest, W) \
    W widest(RG_PARAMS_##v(W)) __attribute__((const, nothrow)); \
    typedef W rg_widest_##f##_type; \
    RG_INLINE W rg_widest_##f(RG_PARAMS_##v(W)) { return widest(RG_ARGS_##v(RG_SAME, W)); }
/* The body of the function for one of our vectors. */
#define RG_CALL_WIDEST(f, v, V) return (union { rg_widest_##f##_type whole; V first; }) \
    {rg_widest_##f(RG_ARGS_##v(RG_REPEAT, rg_widest_##f##_type))}.first;
#ifdef __clang__
#define RG_VARIANTS(f, v, T, b, d, widen_d, widest, W) \
    RG_WIDEST(f, v, widest, W) \
    RG_INLINE T rg_##f(RG_PARAMS_##v(T)) { return widest(RG_ARGS_##v(RG_SPLAT, W))[0]; }
#else
#define RG_VARIANTS(f, v, T, b, d, widen_d, widest, W) \
    RG_WIDEST(f, v, widest, W) \
    T rg_##f(RG_PARAMS_##v(T)) __attribute__((const, nothrow, simd("notinbranch"), visibility("hidden"))); \
    static T rg_scalar_##f(RG_PARAMS_##v(T)) __asm__("rg_" #f); \
    RG_VARIANT(rg_scalar_##f, T, RG_SPLAT, widest, W, v) \
    RG_VARIANT(_ZGVbN##b##v##_rg_##f, RG_VECTOR(T, b), RG_REPEAT, widest, W, v) \
    RG_VARIANT(_ZGVdN##d##v##_rg_##f, RG_VECTOR(T, d), widen_d, widest, W, v)
#endif
#ifdef __AVX512F__
#define RG_VECTOR_MATH(f, v, T, b, d, e) \
    RG_VARIANTS(f, v, T, b, d, RG_REPEAT, _ZGVeN##e##v##_##f, RG_VECTOR(T, e)) \
    RG_VARIANT(_ZGVeN##e##v##_rg_##f, RG_VECTOR(T, e), RG_SAME, _ZGVeN##e##v##_##f, RG_VECTOR(T, e), v)
#else
#define RG_VECTOR_MATH(f, v, T, b, d, e) \
    RG_VARIANTS(f, v, T, b, d, RG_SAME, _ZGVdN##d##v##_##f, RG_VECTOR(T, d))
#endif
#else
#define RG_LIBMVEC 0
#endif
