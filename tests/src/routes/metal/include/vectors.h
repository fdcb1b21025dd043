// Scalars and vectors.

using uchar = unsigned char;
using ushort = unsigned short;
using uint = unsigned int;
using ulong = unsigned long;
using half = __fp16;

constexpr half operator""h(long double value) { return half(float(value)); }

template <class To, class From> constexpr To as_type(From from) {
    static_assert(!__is_same(To, bool) && !__is_same(From, bool), "as_type takes no bool");
    return __builtin_bit_cast(To, from);
}

namespace metal {

using ::half, ::uchar, ::uint, ::ulong, ::ushort;

template <bool, class T = void> struct Only {};
template <class T> struct Only<true, T> { using Type = T; };
template <bool Holds, class T = int> using only_if = typename Only<Holds, T>::Type;
template <class T> constexpr bool is_scalar = __is_arithmetic(T) || __is_same(T, half);

template <class T, int N> struct vec;

template <class T, int N> struct Lanes;
template <class T> struct Lanes<T, 2> { T x, y; };
template <class T> struct Lanes<T, 3> { T x, y, z; };
template <class T> struct Lanes<T, 4> { T x, y, z, w; };

// The vector is the template's argument so that its operators are found for a packed one too.
template <class V> struct packed;
template <class T, int N> struct packed<vec<T, N>> : Lanes<T, N> {
    packed() = default;
    packed(vec<T, N> from) : Lanes<T, N>(from) {}
    template <class... Parts, only_if<(sizeof...(Parts) > 1)> = 0>
    packed(Parts... parts) : Lanes<T, N>(vec<T, N>(parts...)) {}
    template <class U> explicit packed(packed<vec<U, N>> from) : packed(vec<T, N>(from)) {}
    T &operator[](ulong lane) { return lane < N ? (&this->x)[lane] : (__builtin_trap(), this->x); }
    T operator[](ulong lane) const { return (*const_cast<packed *>(this))[lane]; }
};

// How many lanes a constructor's argument fills. A vector must have the right scalar.
template <class T, class Part> constexpr int lanes_from = is_scalar<Part> ? 1 : 100;
template <class T, int N> constexpr int lanes_from<T, vec<T, N>> = N;
template <class T, int N> constexpr int lanes_from<T, packed<vec<T, N>>> = N;

// A swizzle is a property, which calls a getter and so has the type of a plain vector.
#define SWIZZLE(name, count, ...)                                                                  \
    template <int = 0> vec<T, count> get_##name() const { return vec<T, count>(__VA_ARGS__); }     \
    __declspec(property(get = get_##name)) vec<T, count> name;
#define SWIZZLES_4(a, b, c, d) SWIZZLE(a##b##c##d, 4, this->a, this->b, this->c, this->d)
#define SWIZZLES_3(a, b, c)                                                                        \
    SWIZZLE(a##b##c, 3, this->a, this->b, this->c)                                                 \
    SWIZZLES_4(a, b, c, x) SWIZZLES_4(a, b, c, y) SWIZZLES_4(a, b, c, z) SWIZZLES_4(a, b, c, w)
#define SWIZZLES_2(a, b)                                                                           \
    SWIZZLE(a##b, 2, this->a, this->b)                                                             \
    SWIZZLES_3(a, b, x) SWIZZLES_3(a, b, y) SWIZZLES_3(a, b, z) SWIZZLES_3(a, b, w)
#define SWIZZLES(a) SWIZZLES_2(a, x) SWIZZLES_2(a, y) SWIZZLES_2(a, z) SWIZZLES_2(a, w)

// The vector of `count` lanes whose lane `i` is `lane`.
#define EACH_LANE(Scalar, count, lane)                                                             \
    vec<Scalar, count> result{};                                                                   \
    for (int i = 0; i < count; i++) result[i] = Scalar(lane);                                      \
    return result;
#define UNARY(Result, op)                                                                          \
    friend vec<Result, N> operator op(vec a) { EACH_LANE(Result, N, op a[i]) }
#define BINARY(Result, op, lane)                                                                   \
    friend vec<Result, N> operator op(vec a, vec b) { EACH_LANE(Result, N, lane) }
#define TEST(op) BINARY(bool, op, a[i] op b[i])
#define ARITHMETIC(op, lane)                                                                       \
    BINARY(T, op, lane)                                                                            \
    friend vec &operator op##=(vec &a, vec b) { return a = a op b; }
// Lanes are not promoted to `int`, so a count is taken modulo their own width.
#define SHIFT(op, value)                                                                           \
    template <class U> friend vec operator op(vec a, vec<U, N> count) {                            \
        EACH_LANE(T, N, value op(count[i] & (8 * sizeof(T) - 1)))                                  \
    }                                                                                              \
    template <class U, only_if<is_scalar<U>> = 0> friend vec operator op(vec a, U count) {         \
        return a op vec<U, N>(count);                                                              \
    }

template <class T> T lane_product(T a, T b) { return a * b; }
inline ushort lane_product(ushort a, ushort b) { return uint(a) * b; }

template <class T, int N> struct alignas(sizeof(T) * (N == 3 ? 4 : N)) vec : Lanes<T, N> {
    vec() = default;
    template <class U, only_if<is_scalar<U>> = 0> vec(U all) {
        for (int i = 0; i < N; i++) (*this)[i] = T(all);
    }
    vec(packed<vec> from) : Lanes<T, N>(from) {}
    template <class U> explicit vec(vec<U, N> from) { put(0, from); }
    template <class U> explicit vec(packed<vec<U, N>> from) { put(0, vec<U, N>(from)); }
    template <class... Parts, only_if<(sizeof...(Parts) > 1)> = 0,
              only_if<(lanes_from<T, Parts> + ...) == N> = 0>
    vec(Parts... parts) {
        int next = 0;
        ((next = put(next, parts)), ...);
    }

    T &operator[](ulong lane) { return lane < N ? (&this->x)[lane] : (__builtin_trap(), this->x); }
    T operator[](ulong lane) const { return (*const_cast<vec *>(this))[lane]; }
    SWIZZLES(x) SWIZZLES(y) SWIZZLES(z) SWIZZLES(w)
    // Of the names of colours, only those that naga uses.
    SWIZZLE(rg, 2, this->x, this->y) SWIZZLE(rgb, 3, this->x, this->y, this->z)
    T get_r() const { return this->x; }
    __declspec(property(get = get_r)) T r;

    UNARY(T, -) UNARY(T, ~) UNARY(bool, !)
    ARITHMETIC(+, a[i] + b[i]) ARITHMETIC(-, a[i] - b[i]) ARITHMETIC(*, lane_product(a[i], b[i]))
    ARITHMETIC(/, a[i] / b[i]) ARITHMETIC(%, a[i] % b[i])
    ARITHMETIC(&, a[i] & b[i]) ARITHMETIC(|, a[i] | b[i]) ARITHMETIC(^, a[i] ^ b[i])
    SHIFT(<<, ulong(a[i] | 0)) SHIFT(>>, a[i])
    TEST(==) TEST(!=) TEST(<) TEST(<=) TEST(>) TEST(>=) TEST(&&) TEST(||)

  private:
    template <class U> int put(int at, U scalar) { return (*this)[at] = T(scalar), at + 1; }
    template <class U, int M> int put(int at, vec<U, M> part) {
        for (int i = 0; i < M; i++) (*this)[at + i] = T(part[i]);
        return at + M;
    }
    template <int M> int put(int at, packed<vec<T, M>> part) { return put(at, vec<T, M>(part)); }
};

#undef SWIZZLE
#undef SWIZZLES
#undef UNARY
#undef BINARY
#undef TEST
#undef ARITHMETIC
#undef SHIFT

} // namespace metal

// Metal has these names both in its namespace and outside.
#define VECTOR_NAME(T, N)                                                                          \
    using T##N = metal::vec<T, N>;                                                                 \
    using packed_##T##N = metal::packed<T##N>;                                                     \
    namespace metal { using ::T##N, ::packed_##T##N; }
#define VECTOR_NAMES(T) VECTOR_NAME(T, 2) VECTOR_NAME(T, 3) VECTOR_NAME(T, 4)
VECTOR_NAMES(bool) VECTOR_NAMES(char) VECTOR_NAMES(uchar) VECTOR_NAMES(short) VECTOR_NAMES(ushort)
VECTOR_NAMES(int) VECTOR_NAMES(uint) VECTOR_NAMES(long) VECTOR_NAMES(ulong)
VECTOR_NAMES(half) VECTOR_NAMES(float)
