/* Lets a C++ compiler build Reglet's CUDA output for the host, for tests. It is no GPU: the threads
   of a grid run one after another. That is enough, as the output has no barrier and no shared memory.
   The launches take turns in walking forwards and backwards, so that threads which depend on each
   other give wrong results. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <utility>

#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(threads)

struct OnHostSize { uint32_t x, y, z; };
static thread_local OnHostSize blockDim, blockIdx, threadIdx;

static inline double __dmul_rn(double a, double b) { return a * b; }
static inline float __fmul_rn(float a, float b) { return a * b; }
static inline int __clzll(long long a) { return a ? __builtin_clzll(a) : 64; }
static inline int __ffsll(long long a) { return __builtin_ffsll(a); }
static inline int __popcll(unsigned long long a) { return __builtin_popcountll(a); }
[[noreturn]] static inline void __trap() { abort(); }

/* A kernel, given a pointer to each of its arguments as the driver is. */
typedef void OnHostKernel(void **arguments);

template <class Value> static inline Value on_host_argument(const void *bytes)
{
    Value value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

template <class... Params, size_t... Index>
static inline void on_host_call(void (*kernel)(Params...), void **arguments, std::index_sequence<Index...>)
{
    kernel(on_host_argument<Params>(arguments[Index])...);
}

template <class... Params> static inline void on_host_call(void (*kernel)(Params...), void **arguments)
{
    on_host_call(kernel, arguments, std::index_sequence_for<Params...>());
}

/* Defines the OnHostKernel for a kernel. */
#define ON_HOST(kernel) \
    extern "C" void kernel##_on_host(void **arguments) { on_host_call(kernel, arguments); }

static inline OnHostSize on_host_place(uint64_t number, OnHostSize size)
{
    return {uint32_t(number % size.x), uint32_t(number / size.x % size.y), uint32_t(number / size.x / size.y)};
}

/* `sizes` are those of the grid, and then those of a block. */
extern "C" void on_host_launch(OnHostKernel *kernel, const uint32_t sizes[6], void **arguments)
{
    static thread_local uint64_t launches;
    bool backwards = __builtin_parityll(++launches);
    OnHostSize grid = {sizes[0], sizes[1], sizes[2]};
    blockDim = {sizes[3], sizes[4], sizes[5]};
    uint64_t blocks = uint64_t(grid.x) * grid.y * grid.z, threads = blockDim.x * blockDim.y * blockDim.z;
    for (uint64_t block = 0; block < blocks; block++) {
        blockIdx = on_host_place(backwards ? blocks - 1 - block : block, grid);
        for (uint64_t thread = 0; thread < threads; thread++) {
            threadIdx = on_host_place(backwards ? threads - 1 - thread : thread, blockDim);
            kernel(arguments);
        }
    }
}
