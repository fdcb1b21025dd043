/* Vectors for the turns of a loop. Names end in `w` where its widest number has 8 bytes, and else
   in `n`. A truth value fills its lane with ones. The bits of `live` are the lanes that count. */
#if defined(__AVX512F__) && defined(__AVX512VL__) && defined(__AVX512DQ__) && defined(__AVX512BW__)
#define RG_VECTOR_BYTES 64
#elif defined(__AVX2__)
#define RG_VECTOR_BYTES 32
#else
#define RG_VECTOR_BYTES 16
#endif
#define RG_LANES_w (RG_VECTOR_BYTES / 8)
#define RG_LANES_n (RG_VECTOR_BYTES / 4)
#define RG_ALL_w ((1u << RG_LANES_w) - 1)
#define RG_ALL_n ((1u << RG_LANES_n) - 1)
#define RG_OF(T, bytes) T __attribute__((vector_size(bytes)))
#define RG_EACH(w) _Pragma("GCC unroll 16") for (int l = 0; l < RG_LANES_##w; l++)
#ifdef __clang__
#define RG_LANE_BY_LANE(w) for (int l = 0; l < RG_LANES_##w; l++)
#else
#define RG_LANE_BY_LANE(w) _Pragma("omp simd") for (int l = 0; l < RG_LANES_##w; l++)
#endif
#define rg_place(array, index) ((void *)((uintptr_t)(array) + (uintptr_t)(index) * sizeof *(array)))
#define rg_turns(start, end) ((start) < (end) ? (uint64_t)(end) - (uint64_t)(start) : 0)
#define rg_first(count, most) ((count) < (most) ? (1u << (count)) - 1 : ~0u >> (32 - (most)))
#define RG_LIST_2(f, a, b) f(a, b, 0), f(a, b, 1)
#define RG_LIST_4(f, a, b) RG_LIST_2(f, a, b), f(a, b, 2), f(a, b, 3)
#define RG_LIST_8(f, a, b) RG_LIST_4(f, a, b), f(a, b, 4), f(a, b, 5), f(a, b, 6), f(a, b, 7)
#define RG_LIST_16(f, a, b) RG_LIST_8(f, a, b), f(a, b, 8), f(a, b, 9), f(a, b, 10), f(a, b, 11), \
    f(a, b, 12), f(a, b, 13), f(a, b, 14), f(a, b, 15)
#define RG_APART(first, step, l) first[l * step]
#define RG_PLACED(P, places, l) *(P)(uintptr_t)places[l]
#define RG_LANE(a, b, l) l
#define RG_COUNTING ((rg_index){RG_LIST_w(RG_LANE, , )})

typedef RG_OF(int64_t, RG_VECTOR_BYTES) rg_boolw;
typedef RG_OF(int32_t, RG_VECTOR_BYTES) rg_booln;
typedef RG_OF(uint64_t, RG_VECTOR_BYTES) rg_index;
#define rg_splat_boolw(x) (-(int64_t)(x) - (rg_boolw){0})
#define rg_splat_booln(x) (-(int32_t)(x) - (rg_booln){0})
#define rg_select_boolw(c, a, b) (((c) & (a)) | (~(c) & (b)))
#define rg_select_booln rg_select_boolw
#define rg_blend_boolw(live, a, b) rg_select_boolw(rg_truth_w(live), a, b)
#define rg_blend_booln(live, a, b) rg_select_booln(rg_truth_n(live), a, b)

#if RG_VECTOR_BYTES == 64
#define RG_LIST_w RG_LIST_8
#define RG_LIST_n RG_LIST_16
/* GCC 12 may spill only a comparison's own bits, and load them again as an `unsigned`. */
#ifdef __clang__
#define RG_SETTLE(mask)
#else
#define RG_SETTLE(mask) __asm__("" : "+k"(mask));
#endif
RG_INLINE unsigned rg_widen_w(uint8_t mask) { RG_SETTLE(mask) return mask; }
RG_INLINE unsigned rg_widen_n(uint16_t mask) { RG_SETTLE(mask) return mask; }
#define rg_bits_w(c) rg_widen_w(__builtin_ia32_cvtq2mask512((RG_OF(long long, 64))(c)))
#define rg_bits_n(c) rg_widen_n(__builtin_ia32_cvtd2mask512((RG_OF(int, 64))(c)))
#define rg_truth_w(live) ((rg_boolw)__builtin_ia32_cvtmask2q512(live))
#define rg_truth_n(live) ((rg_booln)__builtin_ia32_cvtmask2d512(live))
#elif RG_VECTOR_BYTES == 32
#define RG_LIST_w RG_LIST_4
#define RG_LIST_n RG_LIST_8
#define rg_bits_w(c) ((unsigned)__builtin_ia32_movmskpd256((RG_OF(double, 32))(c)))
#define rg_bits_n(c) ((unsigned)__builtin_ia32_movmskps256((RG_OF(float, 32))(c)))
#define rg_truth_w(live) ((rg_boolw)(((int64_t)(live) & (rg_boolw){1, 2, 4, 8}) > 0))
#define rg_truth_n(live) (((int32_t)(live) & (rg_booln){1, 2, 4, 8, 16, 32, 64, 128}) > 0)
#else
#define RG_LIST_w RG_LIST_2
#define RG_LIST_n RG_LIST_4
RG_INLINE unsigned rg_bits_w(rg_boolw c) { return (c[0] & 1) | (c[1] & 2); }
RG_INLINE unsigned rg_bits_n(rg_booln c) { return (c[0] & 1) | (c[1] & 2) | (c[2] & 4) | (c[3] & 8); }
#define rg_truth_w(live) ((rg_boolw)(((int64_t)(live) & (rg_boolw){1, 2}) > 0))
#define rg_truth_n(live) (((int32_t)(live) & (rg_booln){1, 2, 4, 8}) > 0)
#endif

/* rg_compare gives a bit for each lane. RG_BLEND takes the live lanes from `a`, and the rest from `b`.
   GCC does not find the one instruction for either by itself. */
#define RG_BLEND_ANY(V, name, w) return rg_select_##name(rg_truth_##w(live), a, b);
#if RG_VECTOR_BYTES == 64 && !defined(__clang__)
enum { rg_float_eq = 0, rg_float_ne = 4, rg_float_lt = 17, rg_float_le = 18, rg_float_gt = 30, rg_float_ge = 29 };
enum { rg_int_eq = 0, rg_int_ne = 4, rg_int_lt = 1, rg_int_le = 2, rg_int_gt = 6, rg_int_ge = 5 };
#define rg_compare(T, w, op, a, b) rg_widen_##w(RG_COMPARE_##T(op, a, b))
#define RG_COMPARE_f64(op, a, b) __builtin_ia32_cmppd512_mask(a, b, rg_float_##op, -1, 4)
#define RG_COMPARE_f32(op, a, b) __builtin_ia32_cmpps512_mask(a, b, rg_float_##op, -1, 4)
#define RG_COMPARE_i64(op, a, b) \
    __builtin_ia32_cmpq512_mask((RG_OF(long long, 64))(a), (RG_OF(long long, 64))(b), rg_int_##op, -1)
#define RG_COMPARE_i32(op, a, b) __builtin_ia32_cmpd512_mask(a, b, rg_int_##op, -1)
#define RG_BLEND_8w(V, name, w) \
    return (V)__builtin_ia32_blendmpd_512_mask((RG_OF(double, 64))b, (RG_OF(double, 64))a, live);
#define RG_BLEND_4n(V, name, w) \
    return (V)__builtin_ia32_blendmps_512_mask((RG_OF(float, 64))b, (RG_OF(float, 64))a, live);
#else
#define rg_compare(T, w, op, a, b) rg_bits_##w((rg_bool##w)((a) RG_OPERATOR_##op (b)))
#define RG_OPERATOR_eq ==
#define RG_OPERATOR_ne !=
#define RG_OPERATOR_lt <
#define RG_OPERATOR_le <=
#define RG_OPERATOR_gt >
#define RG_OPERATOR_ge >=
#define RG_BLEND_8w RG_BLEND_ANY
#define RG_BLEND_4n RG_BLEND_ANY
#endif
#define RG_BLEND_4w RG_BLEND_ANY
#define RG_BLEND_1 RG_BLEND_ANY

/* Copies the live lanes alone. The steps are in elements. */
__attribute__((noinline, unused)) static void rg_copy_lanes(
    void *to, uint64_t to_step, const void *from, uint64_t from_step, size_t size, unsigned live)
{
    for (; live; live &= live - 1) {
        uint64_t skipped = __builtin_ctz(live) * size;
        void *target = (void *)((uintptr_t)to + skipped * to_step);
        const void *source = (const void *)((uintptr_t)from + skipped * from_step);
        if (size == 8) __builtin_memcpy(target, source, 8);
        else if (size == 4) __builtin_memcpy(target, source, 4);
        else __builtin_memcpy(target, source, size);
    }
}

/* Under the sanitizer every masked access takes the one way above, which it can check. */
#ifdef __SANITIZE_ADDRESS__
#define RG_IS_WHOLE(w) false
#else
#define RG_IS_WHOLE(w) (live == RG_ALL_##w)
#endif

/* RG_GET loads the live lanes from `at` and RG_PUT stores them. Neither touches the other places. */
#define RG_GET_ANY(V, w) \
    if (RG_IS_WHOLE(w)) return *(const V##_anywhere *)at; \
    V some = {0}; rg_copy_lanes(&some, 1, at, 1, sizeof some[0], live); return some;
#define RG_PUT_ANY(V, w) \
    if (RG_IS_WHOLE(w)) { *(V##_anywhere *)at = v; return; } \
    V some = v; rg_copy_lanes(at, 1, &some, 1, sizeof v[0], live);
#if RG_VECTOR_BYTES == 64 && !defined(__SANITIZE_ADDRESS__)
#define RG_GET_MASKED(V, name, T, bytes) \
    union { RG_OF(T, bytes) whole; V own; } u = {{0}}; \
    u.whole = __builtin_ia32_load##name##_mask(at, u.whole, live); return u.own;
#define RG_PUT_MASKED(V, name, T, bytes) \
    union { RG_OF(T, bytes) whole; V own; } u = {{0}}; u.own = v; \
    __builtin_ia32_store##name##_mask(at, u.whole, live);
#define RG_GET_8w(V, w) return (V)__builtin_ia32_loadupd512_mask(at, (RG_OF(double, 64)){0}, live);
#define RG_PUT_8w(V, w) __builtin_ia32_storeupd512_mask(at, (RG_OF(double, 64))v, live);
#define RG_GET_4n(V, w) return (V)__builtin_ia32_loadups512_mask(at, (RG_OF(float, 64)){0}, live);
#define RG_PUT_4n(V, w) __builtin_ia32_storeups512_mask(at, (RG_OF(float, 64))v, live);
#define RG_GET_4w(V, w) return (V)__builtin_ia32_loadups256_mask(at, (RG_OF(float, 32)){0}, live);
#define RG_PUT_4w(V, w) __builtin_ia32_storeups256_mask(at, (RG_OF(float, 32))v, live);
#define RG_GET_1(V, w) RG_GET_MASKED(V, dquqi128, char, 16)
#define RG_PUT_1(V, w) RG_PUT_MASKED(V, dquqi128, char, 16)
#elif RG_VECTOR_BYTES == 32 && !defined(__SANITIZE_ADDRESS__)
#define RG_GET_MASKED(V, w, name, T) \
    return (V)__builtin_ia32_maskload##name(at, (RG_OF(T, 32))rg_truth_##w(live));
/* A masked store is slow on some processors, so whole vectors go the plain way. */
#define RG_PUT_MASKED(V, w, name, T, F) \
    if (__builtin_expect(live == RG_ALL_##w, 1)) *(V##_anywhere *)at = v; \
    else __builtin_ia32_maskstore##name(at, (RG_OF(T, 32))rg_truth_##w(live), (RG_OF(F, 32))v);
#define RG_GET_8w(V, w) RG_GET_MASKED(V, w, pd256, long long)
#define RG_PUT_8w(V, w) RG_PUT_MASKED(V, w, pd256, long long, double)
#define RG_GET_4n(V, w) RG_GET_MASKED(V, w, ps256, int)
#define RG_PUT_4n(V, w) RG_PUT_MASKED(V, w, ps256, int, float)
#else
#define RG_GET_8w RG_GET_ANY
#define RG_PUT_8w RG_PUT_ANY
#define RG_GET_4n RG_GET_ANY
#define RG_PUT_4n RG_PUT_ANY
#endif
#ifndef RG_GET_1
#define RG_GET_4w RG_GET_ANY
#define RG_PUT_4w RG_PUT_ANY
#define RG_GET_1 RG_GET_ANY
#define RG_PUT_1 RG_PUT_ANY
#endif

/* The vector of one kind of number, and its ways to and from memory. */
#define RG_VECTOR_TYPE(name, T, S, w, access) \
    typedef RG_OF(T, sizeof(T) * RG_LANES_##w) rg_##name; \
    typedef rg_##name rg_##name##_anywhere __attribute__((aligned(1), may_alias)); \
    typedef T rg_##name##_element __attribute__((aligned(1), may_alias)); \
    typedef RG_OF(S, sizeof(T) * RG_LANES_##w) rg_##name##_bits; \
    RG_INLINE rg_##name rg_splat_##name(T x) { return x - (rg_##name){0}; } \
    RG_INLINE rg_##name rg_select_##name(rg_bool##w c, rg_##name a, rg_##name b) { \
        rg_##name##_bits own = __builtin_convertvector(c, rg_##name##_bits); \
        return (rg_##name)((own & (rg_##name##_bits)a) | (~own & (rg_##name##_bits)b)); } \
    RG_INLINE rg_##name rg_blend_##name(unsigned live, rg_##name a, rg_##name b) { \
        RG_BLEND_##access(rg_##name, name, w) } \
    RG_INLINE rg_##name rg_get_##name(const void *at, unsigned live) { RG_GET_##access(rg_##name, w) } \
    RG_INLINE void rg_put_##name(void *at, rg_##name v, unsigned live) { RG_PUT_##access(rg_##name, w) } \
    RG_INLINE rg_##name rg_get_apart_##name(const void *at, int64_t step, unsigned live) { \
        const rg_##name##_element *first = at; \
        if (step == 1) return rg_get_##name(at, live); \
        if (RG_IS_WHOLE(w)) return (rg_##name){RG_LIST_##w(RG_APART, first, step)}; \
        rg_##name some = {0}; rg_copy_lanes(&some, 1, at, step, sizeof(T), live); return some; } \
    RG_INLINE void rg_put_apart_##name(void *at, int64_t step, rg_##name v, unsigned live) { \
        if (step == 1) { rg_put_##name(at, v, live); return; } \
        if (RG_IS_WHOLE(w)) { RG_EACH(w) ((rg_##name##_element *)at)[l * step] = v[l]; return; } \
        rg_##name some = v; rg_copy_lanes(at, step, &some, 1, sizeof(T), live); }

/* A load for each lane is no slower than a processor's own gather. Idle lanes read a zero. */
#define RG_GATHER(name, T) \
    RG_INLINE rg_##name rg_gather_##name(const void *array, rg_index index, unsigned live) { \
        static const T zero = 0; \
        rg_index own = (rg_index)rg_truth_w(live), at = (uintptr_t)array + index * sizeof(T); \
        union { rg_index all; uint64_t each[RG_LANES_w]; } places = {(own & at) | (~own & (uintptr_t)&zero)}; \
        __asm__("" : "+m"(places)); \
        return (rg_##name){RG_LIST_w(RG_PLACED, const rg_##name##_element *, places.each)}; } \
    RG_INLINE void rg_scatter_##name(void *array, rg_index index, rg_##name v, unsigned live) { \
        for (; live; live &= live - 1) \
            *(rg_##name##_element *)rg_place((T *)array, index[__builtin_ctz(live)]) = v[__builtin_ctz(live)]; }

/* One instruction that C has no operator for. Its name is the same for every compiler and width. */
#define RG_INSTRUCTION_1(V, name) V r; __asm__(name " %1, %0" : "=v"(r) : "v"(a)); return r;
#define RG_INSTRUCTION_2(V, name) V r; __asm__(name " %1, %2, %0" : "=v"(r) : "v"(a), "v"(b)); return r;
