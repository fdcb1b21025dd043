// Atomics, barriers and SIMD-groups, and what a kernel is started with.

#include "invocation.h"

namespace metal {

// Threads take turns and change only where they wait, so a plain update is atomic.
enum memory_order { memory_order_relaxed };

template <class T> struct atomic {
    using Value = T;
    T value;
    atomic() = default;
    atomic(const atomic &) = delete;
    void operator=(const atomic &) = delete;
};
using atomic_int = atomic<int>;
using atomic_uint = atomic<uint>;
using atomic_ulong = atomic<ulong>;
using atomic_float = atomic<float>;

#define UPDATE(T, name, updated)                                                                   \
    inline T atomic_##name##_explicit(volatile atomic<T> *at, T b, memory_order) {                 \
        T a = at->value;                                                                           \
        return at->value = T(updated), a;                                                          \
    }
#define WORD_ATOMICS(T, Wrapping)                                                                  \
    inline T atomic_load_explicit(const volatile atomic<T> *at, memory_order) { return at->value; }\
    inline void atomic_store_explicit(volatile atomic<T> *at, T b, memory_order) { at->value = b; }\
    inline bool atomic_compare_exchange_weak_explicit(volatile atomic<T> *at, T *expected, T b,    \
                                                      memory_order, memory_order) {                \
        T old = at->value;                                                                         \
        return old == *expected ? (at->value = b, true) : (*expected = old, false);                \
    }                                                                                              \
    UPDATE(T, exchange, b) UPDATE(T, fetch_add, Wrapping(a) + b) UPDATE(T, fetch_sub, Wrapping(a) - b)
#define INTEGER_ATOMICS(T)                                                                         \
    WORD_ATOMICS(T, uint)                                                                          \
    UPDATE(T, fetch_and, a & b) UPDATE(T, fetch_or, a | b) UPDATE(T, fetch_xor, a ^ b)             \
    UPDATE(T, fetch_min, min(a, b)) UPDATE(T, fetch_max, max(a, b))
INTEGER_ATOMICS(int) INTEGER_ATOMICS(uint)
#if __METAL_VERSION__ >= 300
WORD_ATOMICS(float, float)
#endif
inline void atomic_min_explicit(volatile atomic_ulong *at, ulong b, memory_order) {
    at->value = min(ulong(at->value), b);
}
inline void atomic_max_explicit(volatile atomic_ulong *at, ulong b, memory_order) {
    at->value = max(ulong(at->value), b);
}
#undef UPDATE

enum class mem_flags { mem_none = 0, mem_device = 1, mem_threadgroup = 2, mem_texture = 4 };
constexpr mem_flags operator|(mem_flags a, mem_flags b) { return mem_flags(int(a) | int(b)); }
inline void threadgroup_barrier(mem_flags) { reglet_wait_for_threadgroup(); }
inline void simdgroup_barrier(mem_flags) { reglet_wait_for_simdgroup(); }

// The value of each thread in the SIMD-group that has reached the same call.
template <class T> struct Offered {
    T values[SIMD_WIDTH] = {};
    uint active;
    Offered(T own) { active = reglet_share(&own, sizeof own, values); }
    bool has(uint lane) const { return lane < SIMD_WIDTH && active >> lane & 1; }
    T at(uint lane) const { return has(lane) ? values[lane] : T(UNDEFINED); }
    template <class Combine> T fold(uint end, T total, Combine combine) const {
        for (uint lane = 0; lane < end; lane++)
            if (has(lane)) total = combine(total, values[lane]);
        return total;
    }
};

template <class T> T wrapping_sum(T a, T b) { return a + b; }
template <class T> T wrapping_product(T a, T b) { return lane_product(a, b); }
inline int wrapping_sum(int a, int b) { return uint(a) + uint(b); }
inline int wrapping_product(int a, int b) { return uint(a) * uint(b); }

#define OWN_LANE (reglet_invocation->index % SIMD_WIDTH)
#define SIMD_FOLD(T, name, end, first, combined)                                                   \
    OF_1(T, simd_##name, Offered<T>(a).fold(end, T(first), [](T a, T b) { return T(combined); }))
#define SIMD_SCANS(T, name, first)                                                                 \
    SIMD_FOLD(T, name, SIMD_WIDTH, first, wrapping_##name(a, b))                                   \
    SIMD_FOLD(T, prefix_inclusive_##name, OWN_LANE + 1, first, wrapping_##name(a, b))              \
    SIMD_FOLD(T, prefix_exclusive_##name, OWN_LANE, first, wrapping_##name(a, b))
#define SIMD_MOVE_OF(T, N, name, lane)                                                             \
    inline T##N name(T##N a, ushort b) { return Offered<T##N>(a).at(lane); }
#define SIMD_MOVE(T, name, lane) SIMD_MOVE_OF(T, , name, lane) FOR_WIDTHS(SIMD_MOVE_OF, T, name, lane)
#define SIMD_NUMBERS(T, unused)                                                                    \
    SIMD_SCANS(T, sum, 0) SIMD_SCANS(T, product, 1)                                                \
    SIMD_FOLD(T, min, SIMD_WIDTH, a, min(a, b)) SIMD_FOLD(T, max, SIMD_WIDTH, a, max(a, b))        \
    SIMD_MOVE(T, simd_broadcast, b) SIMD_MOVE(T, simd_shuffle, b)                                  \
    SIMD_MOVE(T, simd_shuffle_up, OWN_LANE - b) SIMD_MOVE(T, simd_shuffle_down, OWN_LANE + b)      \
    SIMD_MOVE(T, simd_shuffle_xor, OWN_LANE ^ b) SIMD_MOVE(T, quad_shuffle_xor, OWN_LANE ^ b)      \
    SIMD_MOVE(T, quad_broadcast, OWN_LANE / 4 * 4 + b)                                             \
    OF_1(T, simd_broadcast_first, simd_broadcast(a, ctz(Offered<bool>(true).active)))
#define SIMD_INTEGERS(T)                                                                           \
    SIMD_NUMBERS(T, ) SIMD_FOLD(T, and, SIMD_WIDTH, a, a & b)                                      \
    SIMD_FOLD(T, or, SIMD_WIDTH, 0, a | b) SIMD_FOLD(T, xor, SIMD_WIDTH, 0, a ^ b)
// Metal has none of these for `bool`, `long` and `ulong`.
FOR_FLOATS(SIMD_NUMBERS, )
SIMD_INTEGERS(short) SIMD_INTEGERS(ushort) SIMD_INTEGERS(int) SIMD_INTEGERS(uint)

struct simd_vote {
    using vote_t = ulong;
    vote_t bits;
    explicit operator vote_t() const { return bits; }
};
inline simd_vote simd_ballot(bool holds) { return {simd_or(uint(holds) << OWN_LANE)}; }
inline bool simd_any(bool holds) { return simd_ballot(holds).bits != 0; }
inline bool simd_all(bool holds) { return !simd_any(!holds); }

// Becomes whichever reference a kernel's parameter is.
struct Bound {
    void *memory;
    template <class T> operator T &() const { return *static_cast<T *>(memory); }
};

inline uint3 as_vector(const unsigned (&lanes)[3]) { return uint3(lanes[0], lanes[1], lanes[2]); }

} // namespace metal

using uint64_t = ulong;
