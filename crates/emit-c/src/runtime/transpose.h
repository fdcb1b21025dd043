#define RG_ZIPPED(lanes, first, l) first + l / 2 + l % 2 * lanes
#ifdef __clang__
#define RG_ZIP(V, w, a, b, first) __builtin_shufflevector(a, b, RG_LIST_##w(RG_ZIPPED, RG_LANES_##w, first))
#else
#define RG_ZIP(V, w, a, b, first) __builtin_shuffle(a, b, (V){RG_LIST_##w(RG_ZIPPED, RG_LANES_##w, first)})
#endif

/* Zipping the two halves of a block's rows, once for each bit of a lane's number, turns it.
   The last block of each axis moves back to fit, and so copies some elements again. */
#define RG_TRANSPOSE(name, w) \
    __attribute__((noinline)) static void rg_transpose_##name( \
        void *to, int64_t to_pitch, const void *from, int64_t from_pitch, int64_t rows, int64_t columns) { \
        enum { L = RG_LANES_##w }; \
        rg_##name##_element *target = to; \
        const rg_##name##_element *source = from; \
        if (rows < L || columns < L) { \
            for (int64_t row = 0; row < rows && columns > 0; row++) \
                for (int64_t column = 0; column < columns; column++) \
                    target[column * to_pitch + row] = source[row * from_pitch + column]; \
            return; \
        } \
        /* The side with the longer pitch is walked in order. */ \
        bool by_rows = from_pitch > to_pitch; \
        int64_t outer = by_rows ? rows : columns, inner = by_rows ? columns : rows; \
        for (int64_t a = 0; a < outer; a += L) \
            for (int64_t b = 0; b < inner; b += L) { \
                int64_t x = a + L > outer ? outer - L : a, y = b + L > inner ? inner - L : b; \
                int64_t row = by_rows ? x : y, column = by_rows ? y : x; \
                rg_##name old[L], zipped[L]; \
                RG_EACH(w) old[l] = *(const rg_##name##_anywhere *)(source + (row + l) * from_pitch + column); \
                _Pragma("GCC unroll 4") for (int bit = 1; bit < L; bit *= 2) { \
                    RG_EACH(w) zipped[l] = l % 2 ? RG_ZIP(rg_##name, w, old[l / 2], old[l / 2 + L / 2], L / 2) \
                                                 : RG_ZIP(rg_##name, w, old[l / 2], old[l / 2 + L / 2], 0); \
                    RG_EACH(w) old[l] = zipped[l]; \
                } \
                RG_EACH(w) *(rg_##name##_anywhere *)(target + (column + l) * to_pitch + row) = old[l]; \
            } \
    }
