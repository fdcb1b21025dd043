// The functions of scalars and vectors. None is a template, so that a call on mixed types is as
// ambiguous as in Metal. Where Metal leaves a result undefined, it is one that a test will notice.

namespace metal {

#define FOR_WIDTHS(define, T, ...)                                                                 \
    define(T, 2, __VA_ARGS__) define(T, 3, __VA_ARGS__) define(T, 4, __VA_ARGS__)
#define FOR_FLOATS(define, ...) define(half, __VA_ARGS__) define(float, __VA_ARGS__)
#define FOR_INTEGERS(define, ...)                                                                  \
    define(char, __VA_ARGS__) define(uchar, __VA_ARGS__) define(short, __VA_ARGS__)                \
    define(ushort, __VA_ARGS__) define(int, __VA_ARGS__) define(uint, __VA_ARGS__)                 \
    define(long, __VA_ARGS__) define(ulong, __VA_ARGS__)

// A function of one, two or three scalars `a`, `b` and `c`, and the same for each lane of vectors.
#define LANEWISE_1(T, N, name, Result)                                                             \
    inline vec<Result, N> name(T##N a) { EACH_LANE(Result, N, name(a[i])) }
#define LANEWISE_2(T, N, name)                                                                     \
    inline T##N name(T##N a, T##N b) { EACH_LANE(T, N, name(a[i], b[i])) }
#define LANEWISE_3(T, N, name)                                                                     \
    inline T##N name(T##N a, T##N b, T##N c) { EACH_LANE(T, N, name(a[i], b[i], c[i])) }
#define OF_1(T, name, value) inline T name(T a) { return T(value); } FOR_WIDTHS(LANEWISE_1, T, name, T)
#define OF_2(T, name, value) inline T name(T a, T b) { return T(value); } FOR_WIDTHS(LANEWISE_2, T, name)
#define OF_3(T, name, value)                                                                       \
    inline T name(T a, T b, T c) { return T(value); } FOR_WIDTHS(LANEWISE_3, T, name)
#define PREDICATE(T, name, value)                                                                  \
    inline bool name(T a) { return value; } FOR_WIDTHS(LANEWISE_1, T, name, bool)
#define AS_IN_C(name) FOR_FLOATS(OF_1, name, __builtin_##name##f(a))

constexpr int UNDEFINED = 0x5d;

AS_IN_C(sin) AS_IN_C(cos) AS_IN_C(tan) AS_IN_C(asin) AS_IN_C(acos) AS_IN_C(atan)
AS_IN_C(sinh) AS_IN_C(cosh) AS_IN_C(tanh) AS_IN_C(asinh) AS_IN_C(acosh) AS_IN_C(atanh)
AS_IN_C(exp) AS_IN_C(exp2) AS_IN_C(log) AS_IN_C(log2) AS_IN_C(log10) AS_IN_C(sqrt) AS_IN_C(fabs)
AS_IN_C(ceil) AS_IN_C(floor) AS_IN_C(trunc) AS_IN_C(rint) AS_IN_C(round)
FOR_FLOATS(OF_1, abs, fabs(a))
FOR_FLOATS(OF_1, rsqrt, 1 / __builtin_sqrtf(a))
FOR_FLOATS(OF_1, fract, a - floor(a))
FOR_FLOATS(OF_1, sign, a > 0 ? 1.0f : a < 0 ? -1.0f : a == 0 ? float(a) : 0.0f)
FOR_FLOATS(OF_2, atan2, __builtin_atan2f(a, b))
FOR_FLOATS(OF_2, pow, __builtin_powf(a, b))
FOR_FLOATS(OF_2, fmod, __builtin_fmodf(a, b))
FOR_FLOATS(OF_2, copysign, __builtin_copysignf(a, b))
FOR_FLOATS(OF_2, min, __builtin_fminf(a, b))
FOR_FLOATS(OF_2, max, __builtin_fmaxf(a, b))
FOR_FLOATS(OF_2, step, b < a ? 0 : 1)
FOR_FLOATS(OF_3, clamp, b > c ? float(UNDEFINED) : float(min(max(a, b), c)))
FOR_FLOATS(OF_1, saturate, clamp(float(a), 0.0f, 1.0f))
FOR_FLOATS(OF_3, fma, __builtin_fmaf(a, b, c))
FOR_FLOATS(OF_3, mix, a + (b - a) * c)
inline float hermite(float t) { return t * t * (3 - 2 * t); }
FOR_FLOATS(OF_3, smoothstep, a >= b ? UNDEFINED : hermite(saturate(float(c - a) / float(b - a))))
FOR_FLOATS(PREDICATE, isnan, __builtin_isnan(float(a)))
FOR_FLOATS(PREDICATE, isinf, __builtin_isinf(float(a)))
FOR_FLOATS(PREDICATE, isfinite, __builtin_isfinite(float(a)))

// The signs and exponents of floats.
#define SPLIT_LANES(T, N, unused)                                                                  \
    inline T##N ldexp(T##N a, int##N exponent) { EACH_LANE(T, N, ldexp(a[i], exponent[i])) }       \
    inline T##N frexp(T##N a, int##N &exponent) { EACH_LANE(T, N, frexp(a[i], exponent[i])) }      \
    inline T##N modf(T##N a, T##N &whole) { EACH_LANE(T, N, modf(a[i], whole[i])) }
#define SPLIT(T, unused)                                                                           \
    inline T ldexp(T a, int exponent) { return __builtin_ldexpf(a, exponent); }                    \
    inline T frexp(T a, int &exponent) { return __builtin_frexpf(a, &exponent); }                  \
    inline T modf(T a, T &whole) { return whole = trunc(a), isinf(a) ? T(0) : T(a - whole); }      \
    FOR_WIDTHS(SPLIT_LANES, T, )
FOR_FLOATS(SPLIT, )

// Only vectors have these.
#define GEOMETRY_OF(T, N, unused)                                                                  \
    inline T dot(T##N a, T##N b) {                                                                 \
        T sum = a[0] * b[0];                                                                       \
        for (int i = 1; i < N; i++) sum += a[i] * b[i];                                            \
        return sum;                                                                                \
    }                                                                                              \
    inline T length(T##N a) { return sqrt(dot(a, a)); }                                            \
    inline T distance(T##N a, T##N b) { return length(a - b); }                                    \
    inline T##N normalize(T##N a) { return a / length(a); }                                        \
    inline T##N faceforward(T##N n, T##N i, T##N to) { return dot(to, i) < 0 ? n : -n; }           \
    inline T##N reflect(T##N i, T##N n) { return i - T(2 * dot(n, i)) * n; }                       \
    inline T##N refract(T##N i, T##N n, T eta) {                                                   \
        T k = 1 - eta * eta * (1 - dot(n, i) * dot(n, i));                                         \
        return k < 0 ? T##N(0) : eta * i - T(eta * dot(n, i) + sqrt(k)) * n;                       \
    }
#define GEOMETRY(T, unused)                                                                        \
    FOR_WIDTHS(GEOMETRY_OF, T, )                                                                   \
    inline T##3 cross(T##3 a, T##3 b) { return a.yzx * b.zxy - a.zxy * b.yzx; }
FOR_FLOATS(GEOMETRY, )

template <class T> constexpr uint width_of = 8 * sizeof(T);
template <class T> ulong bits_of(T a) { return ulong(a) & ~0ul >> (64 - width_of<T>); }
template <class T> T field_of(T a, uint offset, uint count) {
    if (ulong(offset) + count > width_of<T>) return UNDEFINED;
    if (count == 0) return 0;
    ulong top = ulong(a) << (64 - offset - count);
    return T(-1) < 0 ? T(long(top) >> (64 - count)) : T(top >> (64 - count));
}
template <class T> T with_field(T a, T bits, uint offset, uint count) {
    if (ulong(offset) + count > width_of<T>) return UNDEFINED;
    if (count == 0) return a;
    ulong mask = ~0ul >> (64 - count) << offset;
    return T((ulong(a) & ~mask) | (ulong(bits) << offset & mask));
}

FOR_INTEGERS(OF_1, abs, a < 0 ? 0 - ulong(a) : ulong(a))
FOR_INTEGERS(OF_2, min, b < a ? b : a)
FOR_INTEGERS(OF_2, max, a < b ? b : a)
FOR_INTEGERS(OF_3, clamp, b > c ? UNDEFINED : min(max(a, b), c))
FOR_INTEGERS(OF_2, mulhi, (unsigned __int128)(a) * (unsigned __int128)(b) >> width_of<decltype(a)>)
FOR_INTEGERS(OF_1, popcount, __builtin_popcountl(bits_of(a)))
FOR_INTEGERS(OF_1, clz, width_of<decltype(a)> - (a ? 64 - __builtin_clzl(bits_of(a)) : 0))
FOR_INTEGERS(OF_1, ctz, a ? __builtin_ctzl(a) : width_of<decltype(a)>)
FOR_INTEGERS(OF_1, reverse_bits, __builtin_bitreverse64(a) >> (64 - width_of<decltype(a)>))

#define FIELD_LANES(T, N, unused)                                                                  \
    inline T##N extract_bits(T##N a, uint offset, uint count) {                                    \
        EACH_LANE(T, N, field_of(a[i], offset, count))                                             \
    }                                                                                              \
    inline T##N insert_bits(T##N a, T##N bits, uint offset, uint count) {                          \
        EACH_LANE(T, N, with_field(a[i], bits[i], offset, count))                                  \
    }
#define FIELDS(T, unused)                                                                          \
    inline T extract_bits(T a, uint offset, uint count) { return field_of(a, offset, count); }     \
    inline T insert_bits(T a, T bits, uint offset, uint count) {                                   \
        return with_field(a, bits, offset, count);                                                 \
    }                                                                                              \
    FOR_WIDTHS(FIELD_LANES, T, )
FOR_INTEGERS(FIELDS, )

#define SELECT_LANES(T, N, unused)                                                                 \
    inline T##N select(T##N a, T##N b, vec<bool, N> c) { EACH_LANE(T, N, c[i] ? b[i] : a[i]) }
#define SELECT(T, unused)                                                                          \
    inline T select(T a, T b, bool c) { return c ? b : a; } FOR_WIDTHS(SELECT_LANES, T, )
FOR_FLOATS(SELECT, ) FOR_INTEGERS(SELECT, ) SELECT(bool, )

#define REDUCTIONS(T, N, unused)                                                                   \
    inline bool any(T##N a) { return a[0] || a[1] || a[N / 2] || a[N - 2] || a[N - 1]; }           \
    inline bool all(T##N a) { return !any(!a); }
inline bool any(bool a) { return a; }
inline bool all(bool a) { return a; }
FOR_WIDTHS(REDUCTIONS, bool, )

#define NORMS(name, Part, N, low, one)                                                             \
    inline uint pack_float_to_##name(float##N a) {                                                 \
        return as_type<uint>(Part##N(rint(clamp(a, low, 1) * one)));                               \
    }                                                                                              \
    inline float##N unpack_##name##_to_float(uint word) {                                          \
        return max(float##N(as_type<Part##N>(word)) / one, low);                                   \
    }
NORMS(snorm4x8, char, 4, -1, 127) NORMS(unorm4x8, uchar, 4, 0, 255)
NORMS(snorm2x16, short, 2, -1, 32767) NORMS(unorm2x16, ushort, 2, 0, 65535)

// Fragment shaders are checked and not run, so these have no definitions.
#define DERIVATIVE(T, N, name) T##N name(T##N);
#define DERIVATIVES(T, name) T name(T); FOR_WIDTHS(DERIVATIVE, T, name)
FOR_FLOATS(DERIVATIVES, dfdx) FOR_FLOATS(DERIVATIVES, dfdy) FOR_FLOATS(DERIVATIVES, fwidth)
void discard_fragment();

} // namespace metal
