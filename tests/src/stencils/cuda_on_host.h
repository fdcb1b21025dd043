/* Lets a C++ compiler build Reglet's CUDA output for the host, for tests. It is no GPU: the threads
   of a block run one after another, each up to its next barrier, where it waits on a stack of its own.
   The launches take turns in walking forwards and backwards, so that threads which depend on each
   other without a barrier give wrong results. */
#include <math.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <utility>

#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define __shared__ static
#define __syncthreads() on_host_wait(__LINE__)

struct OnHostSize { uint32_t x, y, z; };
static OnHostSize blockDim, blockIdx, threadIdx;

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

/* The block that is running. A fiber takes thread after thread, until one of them waits. */
static struct {
    OnHostKernel *kernel;
    void **arguments;
    bool backwards;
    uint32_t threads, started, waiting;
    int barrier;
    ucontext_t scheduler, *running, fibers[1024];
    void *stacks[1024];
} on_host;

static void on_host_require(bool holds, const char *otherwise)
{
    if (!holds) {
        fprintf(stderr, "%s\n", otherwise);
        abort();
    }
}

static void on_host_wait(int barrier)
{
    on_host_require(on_host.waiting++ == 0 || on_host.barrier == barrier, "threads wait at different barriers");
    OnHostSize own = threadIdx;
    on_host.barrier = barrier;
    swapcontext(on_host.running, &on_host.scheduler);
    threadIdx = own;
}

static void on_host_fiber()
{
    while (on_host.started < on_host.threads) {
        uint32_t thread = on_host.started++;
        threadIdx = on_host_place(on_host.backwards ? on_host.threads - 1 - thread : thread, blockDim);
        on_host.kernel(on_host.arguments);
    }
}

static void on_host_make_fiber(uint32_t number)
{
    const size_t size = 8 << 20;
    void *&stack = on_host.stacks[number];
    if (!stack) stack = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    on_host_require(stack != MAP_FAILED, "no memory for a thread's stack");
    ucontext_t &fiber = on_host.fibers[number];
    getcontext(&fiber);
    fiber.uc_stack = {stack, 0, size};
    fiber.uc_link = &on_host.scheduler;
    makecontext(&fiber, on_host_fiber, 0);
    /* Or AddressSanitizer would forget what it knows of the stack at each switch, and take long. */
    fiber.uc_stack = {};
}

static void on_host_resume(uint32_t number)
{
    swapcontext(&on_host.scheduler, on_host.running = &on_host.fibers[number]);
}

static void on_host_block()
{
    on_host.started = on_host.waiting = 0;
    for (uint32_t fiber = 0; on_host.started < on_host.threads; fiber++) {
        on_host_make_fiber(fiber);
        on_host_resume(fiber);
    }
    while (on_host.waiting > 0) {
        on_host_require(on_host.waiting == on_host.threads, "only some threads come to a barrier");
        on_host.waiting = 0;
        for (uint32_t fiber = 0; fiber < on_host.threads; fiber++) on_host_resume(fiber);
    }
}

/* `sizes` are those of the grid, and then those of a block. */
extern "C" void on_host_launch(OnHostKernel *kernel, const uint32_t sizes[6], void **arguments)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static uint64_t launches;
    pthread_mutex_lock(&lock);
    OnHostSize grid = {sizes[0], sizes[1], sizes[2]};
    blockDim = {sizes[3], sizes[4], sizes[5]};
    on_host.kernel = kernel;
    on_host.arguments = arguments;
    on_host.backwards = __builtin_parityll(++launches);
    on_host.threads = blockDim.x * blockDim.y * blockDim.z;
    on_host_require(on_host.threads <= 1024, "a block has at most 1024 threads");
    uint64_t blocks = uint64_t(grid.x) * grid.y * grid.z;
    for (uint64_t block = 0; block < blocks; block++) {
        blockIdx = on_host_place(on_host.backwards ? blocks - 1 - block : block, grid);
        on_host_block();
    }
    pthread_mutex_unlock(&lock);
}
