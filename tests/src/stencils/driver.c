/* Calls kernels on arguments from standard input, and writes their buffers to standard output.
   Everything is in 64-bit words, but for the buffers' bytes. It follows the kernels' own source. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

static uint64_t next_word(void)
{
    uint64_t word;
    if (fread(&word, sizeof word, 1, stdin) != 1) exit(0);
    return word;
}

int main(void)
{
    static int (*const kernels[])(const reglet_arg *) = {KERNELS};
    static reglet_arg args[4096];
    static struct { void *bytes; size_t size; } buffers[256];
    for (;;) {
        uint64_t kernel = next_word();
        omp_set_num_threads((int)next_word());
        uint64_t buffer_count = next_word();
        for (uint64_t i = 0; i < buffer_count; i++) {
            /* Each on its own and no larger than needed, for the sanitizer's sake. */
            buffers[i].size = next_word();
            buffers[i].bytes = malloc(buffers[i].size);
            if (fread(buffers[i].bytes, 1, buffers[i].size, stdin) != buffers[i].size) exit(1);
        }
        for (uint64_t i = 0, count = next_word(); i < count; i++) {
            if (next_word()) args[i].pointer = buffers[next_word()].bytes;
            else args[i].u64 = next_word();
        }
        if (kernels[kernel](args)) exit(2);
        for (uint64_t i = 0; i < buffer_count; i++) {
            fwrite(buffers[i].bytes, 1, buffers[i].size, stdout);
            free(buffers[i].bytes);
        }
        fflush(stdout);
    }
}
