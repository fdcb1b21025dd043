// Runs one dispatch of a kernel on the CPU; see mod.rs for what it reads and writes.
//
// The threads of a threadgroup are coroutines, each of which runs until it must wait. Each buffer
// ends at a page that cannot be touched, so that an access past its end stops the program.

#define _GNU_SOURCE

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "include/invocation.h"

enum { STACK_BYTES = 4 << 20, MAX_THREADS = 1024, MAX_ALIGNMENT = 32, SECONDS = 60 };

typedef enum { READY, WAITS_FOR_SIMDGROUP, WAITS_FOR_THREADGROUP, DONE } State;

typedef struct {
    Invocation invocation;
    State state;
    ucontext_t context;
    char *stack;
    const void *offered;
} Thread;

const Invocation *reglet_invocation;
static Thread threads[MAX_THREADS], *running;
static unsigned thread_count;
static ucontext_t scheduler;
static void (*kernel)(void);

static void require(bool holds, const char *otherwise) {
    if (!holds) {
        fprintf(stderr, "%s\n", otherwise);
        exit(1);
    }
}

static void wait_as(State state) {
    running->state = state;
    swapcontext(&running->context, &scheduler);
}

void reglet_wait_for_threadgroup(void) { wait_as(WAITS_FOR_THREADGROUP); }
void reglet_wait_for_simdgroup(void) { wait_as(WAITS_FOR_SIMDGROUP); }

unsigned reglet_share(const void *own, unsigned long size, void *all) {
    const Thread *first = running - running->invocation.index % SIMD_WIDTH;
    unsigned active = 0;
    running->offered = own;
    reglet_wait_for_simdgroup();
    for (unsigned lane = 0; lane < SIMD_WIDTH; lane++) {
        if (!first[lane].offered) continue;
        active |= 1u << lane;
        memcpy((char *)all + lane * size, first[lane].offered, size);
    }
    // All must have read before any withdraws its offer.
    reglet_wait_for_simdgroup();
    running->offered = NULL;
    return active;
}

static void run_thread(void) {
    kernel();
    running->state = DONE;
}

static unsigned release(State waiting) {
    unsigned count = 0;
    for (Thread *t = threads; t < threads + thread_count; t++)
        if (t->state == waiting) t->state = READY, count++;
    return count;
}

static void run_threadgroup(void) {
    for (;;) {
        for (running = threads; running < threads + thread_count; running++) {
            reglet_invocation = &running->invocation;
            if (running->state == READY) swapcontext(&scheduler, &running->context);
        }
        if (release(WAITS_FOR_SIMDGROUP)) continue;
        unsigned arrived = release(WAITS_FOR_THREADGROUP);
        if (arrived == 0) return;
        require(arrived == thread_count, "only some threads reach a barrier");
    }
}

static void *allocate(size_t size) {
    size_t page = sysconf(_SC_PAGESIZE), whole = (size + page - 1) / page * page;
    char *start = mmap(NULL, whole + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(start != MAP_FAILED, "out of memory");
    require(mprotect(start + page, whole, PROT_READ | PROT_WRITE) == 0, "out of memory");
    return start + page + (whole - size) / MAX_ALIGNMENT * MAX_ALIGNMENT;
}

static void split(unsigned index, const unsigned size[3], unsigned position[3]) {
    for (int axis = 0; axis < 3; index /= size[axis++]) position[axis] = index % size[axis];
}

static void start_thread(unsigned index, Invocation it) {
    it.index = index;
    split(index, it.threads_per_threadgroup, it.thread_position_in_threadgroup);
    for (int axis = 0; axis < 3; axis++)
        it.thread_position_in_grid[axis] =
            it.threadgroup_position_in_grid[axis] * it.threads_per_threadgroup[axis] +
            it.thread_position_in_threadgroup[axis];
    Thread *t = &threads[index];
    t->invocation = it;
    t->state = READY;
    if (!t->stack) t->stack = allocate(STACK_BYTES);
    getcontext(&t->context);
    t->context.uc_stack = (stack_t){.ss_sp = t->stack, .ss_size = STACK_BYTES};
    t->context.uc_link = &scheduler;
    makecontext(&t->context, run_thread, 0);
}

static void read_bytes(void *into, size_t size) {
    require(fread(into, 1, size, stdin) == size, "the job is cut short");
}

static unsigned product(const unsigned size[3]) { return size[0] * size[1] * size[2]; }

int main(void) {
    struct {
        unsigned kernel, threads[3], threadgroups[3];
        unsigned buffer_sizes[BUFFER_SLOTS], threadgroup_sizes[THREADGROUP_SLOTS];
    } job;
    void *buffers[BUFFER_SLOTS] = {0}, *shared[THREADGROUP_SLOTS] = {0};
    read_bytes(&job, sizeof job);
    for (int slot = 0; slot < BUFFER_SLOTS; slot++)
        if (job.buffer_sizes[slot])
            read_bytes(buffers[slot] = allocate(job.buffer_sizes[slot]), job.buffer_sizes[slot]);
    for (int slot = 0; slot < THREADGROUP_SLOTS; slot++)
        if (job.threadgroup_sizes[slot]) shared[slot] = allocate(job.threadgroup_sizes[slot]);

    Invocation common = {.buffers = buffers, .threadgroup_memory = shared};
    memcpy(common.threads_per_threadgroup, job.threads, sizeof job.threads);
    memcpy(common.threadgroups_per_grid, job.threadgroups, sizeof job.threadgroups);
    kernel = reglet_kernels[job.kernel];
    thread_count = product(job.threads);
    require(thread_count <= MAX_THREADS, "the threadgroup is too large");
    alarm(SECONDS);
    for (unsigned group = 0; group < product(job.threadgroups); group++) {
        split(group, job.threadgroups, common.threadgroup_position_in_grid);
        // Metal does not zero it. Bytes of 1 are also a valid `bool`.
        for (int slot = 0; slot < THREADGROUP_SLOTS; slot++)
            if (shared[slot]) memset(shared[slot], 1, job.threadgroup_sizes[slot]);
        for (unsigned index = 0; index < thread_count; index++) start_thread(index, common);
        run_threadgroup();
    }
    for (int slot = 0; slot < BUFFER_SLOTS; slot++)
        if (buffers[slot]) fwrite(buffers[slot], 1, job.buffer_sizes[slot], stdout);
    return 0;
}
