/* Launches kernels as standard input says, and writes their buffers to standard output. Everything
   is in 64-bit words, but for the buffers' bytes. It follows the kernels' own source. */

static uint64_t next_word()
{
    uint64_t word;
    if (fread(&word, sizeof word, 1, stdin) != 1) exit(0);
    return word;
}

/* On its own and no larger than needed, for the sanitizer's sake. */
static void *next_bytes(size_t size)
{
    void *bytes = malloc(size);
    if (fread(bytes, 1, size, stdin) != size) exit(1);
    return bytes;
}

int main()
{
    static OnHostKernel *const kernels[] = {KERNELS};
    static struct { void *bytes; size_t size; } buffers[1024];
    static void *arguments[1024];
    for (;;) {
        uint64_t buffer_count = next_word(), given = next_word();
        for (uint64_t i = 0; i < buffer_count; i++) {
            buffers[i].size = next_word();
            buffers[i].bytes = next_bytes(buffers[i].size);
        }
        for (uint64_t launches = next_word(); launches > 0; launches--) {
            OnHostKernel *kernel = kernels[next_word()];
            uint32_t sizes[6];
            for (uint32_t &size : sizes) size = uint32_t(next_word());
            void *parameters = next_bytes(next_word());
            for (uint64_t i = 0, count = next_word(); i < count; i++) {
                uint64_t buffer = next_word();
                arguments[i] = buffer < buffer_count ? &buffers[buffer].bytes : parameters;
            }
            on_host_launch(kernel, sizes, arguments);
            free(parameters);
        }
        for (uint64_t i = 0; i < buffer_count; i++) {
            if (i < given) fwrite(buffers[i].bytes, 1, buffers[i].size, stdout);
            free(buffers[i].bytes);
        }
        fflush(stdout);
    }
}
