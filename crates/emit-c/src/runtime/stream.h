/* These addresses are only hints, so they are worked out as numbers and may be anything. */
#define rg_address(array, index) ((uintptr_t)(array) + (uintptr_t)(index) * sizeof *(array))
#define rg_to_cache_line(array, index) ((int64_t)(-rg_address(array, index) % 64 / sizeof *(array)))
#define rg_prefetch(array, index, bytes_on) __builtin_prefetch((const void *)(rg_address(array, index) + (bytes_on)))

/* Stores that pass the caches by need not read a line first. They are used only on AMD's
   processors, which alone have SSE4a: that is where they were measured to help. */
#if defined(__SSE4A__) && defined(__AVX__) && !defined(__SANITIZE_ADDRESS__)
#ifdef __AVX512F__
#define RG_PIECE_BYTES 64
#else
#define RG_PIECE_BYTES 32
#endif
typedef double rg_piece __attribute__((vector_size(RG_PIECE_BYTES), aligned(1), may_alias));

RG_INLINE void rg_stream_line(void *to, const void *from, bool is_cold)
{
    rg_piece *pieces = to, low = ((const rg_piece *)from)[0];
    rg_piece high = ((const rg_piece *)from)[64 / RG_PIECE_BYTES - 1];
    if (is_cold && (uintptr_t)to % 64 == 0) {
        __asm__("vmovntpd %1, %0" : "=m"(pieces[0]) : "v"(low));
        if (RG_PIECE_BYTES == 32) __asm__("vmovntpd %1, %0" : "=m"(pieces[1]) : "v"(high));
    } else {
        pieces[0] = low;
        if (RG_PIECE_BYTES == 32) pieces[1] = high;
    }
}
#define rg_stream_fence() __asm__ volatile("sfence" ::: "memory")
#else
#define rg_stream_line(to, from, is_cold) ((void)(is_cold), (void)__builtin_memcpy(to, from, 64))
#define rg_stream_fence() __atomic_thread_fence(__ATOMIC_ACQ_REL)
#endif
