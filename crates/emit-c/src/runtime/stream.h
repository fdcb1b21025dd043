/* These addresses are only hints, so they are worked out as numbers and may be anything. */
#define rg_address(array, index) ((uintptr_t)(array) + (uintptr_t)(index) * sizeof *(array))
#define rg_to_cache_line(array, index) ((int64_t)(-rg_address(array, index) % 64 / sizeof *(array)))

RG_INLINE void rg_prefetch(uintptr_t first, size_t bytes)
{
    _Pragma("GCC unroll 8")
    for (size_t at = 0; at < bytes; at += 64) __builtin_prefetch((const void *)(first + at));
}

/* Stores that pass the caches by need not read a line first. They are used only on AMD's
   processors, which alone have SSE4a: that is where they were measured to help. */
#if defined(__SSE4A__) && defined(__AVX__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__)
typedef double rg_half_line __attribute__((vector_size(32), aligned(1), may_alias));

RG_INLINE void rg_stream(void *to, const void *from, size_t bytes, bool is_cold)
{
    if (bytes % 64) return (void)__builtin_memcpy(to, from, bytes);
    const rg_half_line *halves = from;
    if (is_cold && (uintptr_t)to % 64 == 0) {
        _Pragma("GCC unroll 8")
        for (size_t at = 0; at < bytes / 32; at++) __builtin_ia32_movntpd256((double *)to + 4 * at, halves[at]);
    } else {
        _Pragma("GCC unroll 8")
        for (size_t at = 0; at < bytes / 32; at++) ((rg_half_line *)to)[at] = halves[at];
    }
}
#define rg_stream_fence() __builtin_ia32_sfence()
#else
#define rg_stream(to, from, bytes, is_cold) ((void)(is_cold), (void)__builtin_memcpy(to, from, bytes))
#define rg_stream_fence() __atomic_thread_fence(__ATOMIC_ACQ_REL)
#endif
