/* Scratch memory. Each thread keeps its blocks from call to call, and frees them when it ends. */
#include <pthread.h>

void *aligned_alloc(size_t alignment, size_t bytes);

typedef struct { size_t count; struct { void *memory; size_t bytes; } slots[]; } rg_pool;

static pthread_key_t rg_pools;
static bool rg_have_key;

static void rg_free_pool(void *own)
{
    rg_pool *pool = own;
    for (size_t slot = 0; slot < pool->count; slot++) __builtin_free(pool->slots[slot].memory);
    __builtin_free(pool);
}

static void rg_make_key(void) { rg_have_key = !pthread_key_create(&rg_pools, rg_free_pool); }

static void *rg_own_pool(size_t slot, size_t bytes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (pthread_once(&once, rg_make_key) || !rg_have_key) return NULL;
    rg_pool *pool = pthread_getspecific(rg_pools), *old = pool;
    if (!old || old->count <= slot) {
        size_t count = 2 * slot + 16;
        pool = __builtin_calloc(1, sizeof *pool + count * sizeof pool->slots[0]);
        if (!pool || pthread_setspecific(rg_pools, pool)) { __builtin_free(pool); return NULL; }
        if (old) __builtin_memcpy(pool->slots, old->slots, old->count * sizeof old->slots[0]);
        pool->count = count;
        __builtin_free(old);
    }
    void *memory = pool->slots[slot].memory;
#ifdef __SANITIZE_ADDRESS__
    /* A new block of just this size, so that the sanitizer sees each overrun. */
    extern int posix_memalign(void **, size_t, size_t);
    if (posix_memalign(&memory, 64, bytes + !bytes)) return NULL;
#else
    if (memory && pool->slots[slot].bytes >= bytes) return memory;
    if (!(memory = aligned_alloc(64, bytes / 64 * 64 + 64))) return NULL;
#endif
    __builtin_free(pool->slots[slot].memory);
    pool->slots[slot].bytes = bytes;
    return pool->slots[slot].memory = memory;
}

/* A host that loads many libraries may copy one's value into the others, so that they share. */
__attribute__((weak)) void *(*reglet_scratch_pool)(size_t slot, size_t bytes) = rg_own_pool;

__attribute__((noinline)) static void *rg_scratch(size_t slot, int64_t count, size_t size)
{
    if (count < 0) count = 0;
    return (uint64_t)count > SIZE_MAX / 2 / size ? NULL : reglet_scratch_pool(slot, (size_t)count * size);
}
