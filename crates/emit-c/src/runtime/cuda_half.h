/* C's _Float16: it computes as a float, and is rounded once from any number. */
struct rg_half {
    uint16_t bits;

    rg_half() = default;
    template <class Number> __device__ rg_half(Number x) : bits(nearest((double)x)) {}

    __device__ operator float() const
    {
        uint32_t size = (bits & 0x7fffu) << 13, sign = (bits & 0x8000u) << 16;
        float finite = __builtin_bit_cast(float, size) * 0x1p112f;
        size = size >= 0x0f800000u ? size | 0x7f800000u : __builtin_bit_cast(uint32_t, finite);
        return __builtin_bit_cast(float, sign | size);
    }

    static __device__ uint16_t nearest(double x)
    {
        double size = fabs(x);
        uint64_t wide = __builtin_bit_cast(uint64_t, size);
        uint64_t sign = __builtin_bit_cast(uint64_t, x) >> 63 << 15;
        if (x != x) return (uint16_t)(sign | 0x7e00 | (wide >> 42 & 0x3ff));
        if (size >= 65520.0) return (uint16_t)(sign | 0x7c00);
        if (size < 0x1p-14) return (uint16_t)(sign | (uint64_t)rint(size * 0x1p24));
        wide += (1ull << 41) - 1 + (wide >> 42 & 1);
        return (uint16_t)(sign | ((wide >> 42) - (1008 << 10)));
    }
};
#define _Float16 rg_half
