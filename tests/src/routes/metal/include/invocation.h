// What dispatch.c offers to a kernel.

#ifdef __cplusplus
extern "C" {
#endif

// The width is the interpreter's.
enum { SIMD_WIDTH = 8, BUFFER_SLOTS = 31, THREADGROUP_SLOTS = 32 };

// The fields of three are named as MSL's attributes.
typedef struct {
    unsigned index;
    unsigned thread_position_in_threadgroup[3], thread_position_in_grid[3];
    unsigned threadgroup_position_in_grid[3], threadgroups_per_grid[3], threads_per_threadgroup[3];
    void **buffers, **threadgroup_memory;
} Invocation;

// The one that is running.
extern const Invocation *reglet_invocation;

void reglet_wait_for_threadgroup(void);
void reglet_wait_for_simdgroup(void);
// Gives the lanes that take part as bits, and puts each one's value at its place in `all`.
unsigned reglet_share(const void *own, unsigned long size, void *all);

// The program's kernels, each called with the arguments of `reglet_invocation`.
extern void (*const reglet_kernels[])(void);

#ifdef __cplusplus
}
#endif
