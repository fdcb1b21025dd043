/* Scratch memory. Each thread keeps its blocks from call to call, and frees them when it ends. */
#include <pthread.h>

void *aligned_alloc(size_t alignment, size_t bytes);

typedef struct rg_block { struct rg_block *next; size_t slot, bytes; } rg_block;

static pthread_key_t rg_blocks;
static bool rg_have_key;

static void rg_free_blocks(void *first)
{
    for (rg_block *block = first, *next; block; block = next) {
        next = block->next;
        __builtin_free(block);
    }
}

static void rg_make_key(void) { rg_have_key = !pthread_key_create(&rg_blocks, rg_free_blocks); }

static void *rg_own_pool(size_t slot, size_t bytes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (pthread_once(&once, rg_make_key) || !rg_have_key) return NULL;
    rg_block *first = pthread_getspecific(rg_blocks), **link = &first;
    while (*link && (*link)->slot != slot) link = &(*link)->next;
    rg_block *old = *link;
#ifdef __SANITIZE_ADDRESS__
    /* A new block of just this size, so that the sanitizer sees each overrun. */
    extern int posix_memalign(void **, size_t, size_t);
    void *memory = NULL;
    if (posix_memalign(&memory, 64, 64 + bytes)) return NULL;
    rg_block *block = memory;
#else
    if (old && old->bytes >= bytes) return (char *)old + 64;
    rg_block *block = aligned_alloc(64, (64 + bytes + 63) / 64 * 64);
    if (!block) return NULL;
#endif
    *block = (rg_block){old ? old->next : NULL, slot, bytes};
    *link = block;
    if (pthread_setspecific(rg_blocks, first)) { *link = old; __builtin_free(block); return NULL; }
    __builtin_free(old);
    return (char *)block + 64;
}

/* A host that loads many libraries may copy one's value into the others, so that they share. */
__attribute__((weak)) void *(*reglet_scratch_pool)(size_t slot, size_t bytes) = rg_own_pool;

static void *rg_scratch(size_t slot, int64_t count, size_t size)
{
    if (count < 0) count = 0;
    return (uint64_t)count > SIZE_MAX / 2 / size ? NULL : reglet_scratch_pool(slot, (size_t)count * size);
}
