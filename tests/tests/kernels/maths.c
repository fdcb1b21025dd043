/* Measures kernels `(n, x, y, out)` against long double, and sees that a point's bits do not depend
   on its lane or thread. It prints the name, the worst error in ULPs and the points that differed. */
#include <float.h>
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <string.h>

enum { POINTS = 20003 };

static double draw(void)
{
    static const double special[] = {0, -0.0, 1, -1, 2, -3, 0.5, 1e-310, 1e-40, 709, -745, INFINITY, -INFINITY, NAN};
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    double unit = (double)(state >> 11) * 0x1p-52 - 1;
    switch (state >> 8 & 7) {
    case 0: return state >> 20 & 3 ? ldexp(unit, (int)(state >> 24 & 2047) - 1040) : special[(state >> 24) % 14];
    case 1: return ldexp(unit, (int)(state >> 24 & 63) - 32);
    case 2: return unit * 800;
    case 3: case 4: return unit * 12;
    default: return unit * 1.5;
    }
}

#define MEASURE(kernel, T, digits, least, exact) do { \
    static T xs[POINTS], ys[POINTS], all[POINTS]; \
    for (int i = 0; i < POINTS; i++) xs[i] = (T)draw(), ys[i] = (T)draw(); \
    omp_set_num_threads(3); \
    reglet_##kernel(POINTS, xs, ys, all); \
    double worst = 0; \
    int unequal = 0; \
    for (int i = 0; i < POINTS; i++) { \
        T alone; \
        reglet_##kernel(1, xs + i, ys + i, &alone); \
        unequal += memcmp(&alone, all + i, sizeof alone) && !(alone != alone && all[i] != all[i]); \
        long double x = xs[i], y = ys[i], want = exact; \
        (void)y; \
        if ((T)want == all[i] ? !signbit(want) == !signbit(all[i]) : want != want && all[i] != all[i]) continue; \
        int exponent = want == 0 || ilogbl(want) < least ? least : ilogbl(want); \
        double error = (double)ldexpl(fabsl(all[i] - want), digits - 1 - exponent); \
        worst = error > 0 && isfinite(error) ? fmax(worst, error) : INFINITY; \
    } \
    printf(#kernel " %.2f %d\n", worst, unequal); \
} while (0)
#define MEASURE_f64(kernel, exact) MEASURE(kernel, double, DBL_MANT_DIG, DBL_MIN_EXP - 1, exact)
#define MEASURE_f32(kernel, exact) MEASURE(kernel, float, FLT_MANT_DIG, FLT_MIN_EXP - 1, exact)
