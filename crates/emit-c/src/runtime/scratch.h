/* Memory for `count` elements that is the calling thread's until it next asks for this slot. */
static void *rg_scratch(size_t slot, int64_t count, size_t size)
    __attribute__((malloc, assume_aligned(64), noinline));
