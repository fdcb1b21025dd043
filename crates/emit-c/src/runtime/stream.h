/* These addresses are only hints, so they are worked out as numbers and may be anything. */
#define rg_address(array, index) ((uintptr_t)(array) + (uintptr_t)(index) * sizeof *(array))
#define rg_to_cache_line(array, index) ((int64_t)(-rg_address(array, index) % 64 / sizeof *(array)))
#define rg_prefetch(array, index, bytes_on) __builtin_prefetch((const void *)(rg_address(array, index) + (bytes_on)))

/* Stores that pass the caches by need not read a line first. They are used only on AMD's
   processors, which alone have SSE4a: that is where they were measured to help. */
#if defined(__SSE4A__) && defined(__AVX__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__)
typedef double rg_half_line __attribute__((vector_size(32), aligned(1), may_alias));

RG_INLINE void rg_stream_line(void *to, const void *from, bool is_cold)
{
    rg_half_line low = ((const rg_half_line *)from)[0], high = ((const rg_half_line *)from)[1];
    if (is_cold && (uintptr_t)to % 64 == 0) {
        __builtin_ia32_movntpd256((double *)to, low);
        __builtin_ia32_movntpd256((double *)to + 4, high);
    } else {
        ((rg_half_line *)to)[0] = low;
        ((rg_half_line *)to)[1] = high;
    }
}
#define rg_stream_fence() __builtin_ia32_sfence()
#else
#define rg_stream_line(to, from, is_cold) ((void)(is_cold), (void)__builtin_memcpy(to, from, 64))
#define rg_stream_fence() __atomic_thread_fence(__ATOMIC_ACQ_REL)
#endif
