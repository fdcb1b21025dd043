// Textures and samplers. They are checked and not run, so nothing here has a definition.

namespace metal {

enum class access { sample, read, write, read_write };
enum class component { x, y, z, w };

struct sampler {};
struct bias { bias(float); };
struct level { level(float); };
struct gradient2d { gradient2d(float2, float2); };
struct gradient3d { gradient3d(float3, float3); };
struct gradientcube { gradientcube(float3, float3); };

// A member function that a texture has only with some kinds of access.
#define IF(condition, ...) template <access A = Access, only_if<(condition)> = 0> __VA_ARGS__ const;
#define SAMPLED(...) IF(A == access::sample, __VA_ARGS__)
#define READ(...) IF(A != access::write, __VA_ARGS__)
#define WRITTEN(...) IF(A == access::write || A == access::read_write, __VA_ARGS__)
#define UPDATED(...) IF(A == access::read_write && __METAL_VERSION__ >= 310, __VA_ARGS__)

// Lists of parameters are passed in brackets.
#define LIST(...) __VA_ARGS__
#define OFFSET_2D (, int2 offset = 0)
#define AT_ANY_LEVEL(Texel, name, Gradient, place, offset)                                         \
    SAMPLED(Texel name(sampler, LIST place LIST offset))                                           \
    SAMPLED(Texel name(sampler, LIST place, bias LIST offset))                                     \
    SAMPLED(Texel name(sampler, LIST place, level LIST offset))                                    \
    SAMPLED(Texel name(sampler, LIST place, Gradient LIST offset))
#define GATHERS(place, offset)                                                                     \
    SAMPLED(Color gather(sampler, LIST place LIST offset, component = component::x))
#define DEPTHS(Gradient, place, offset)                                                            \
    AT_ANY_LEVEL(T, sample, Gradient, place, offset)                                               \
    AT_ANY_LEVEL(T, sample_compare, Gradient, (LIST place, float reference), offset)               \
    SAMPLED(Color gather(sampler, LIST place LIST offset))                                         \
    SAMPLED(Color gather_compare(sampler, LIST place, float reference LIST offset))
#define ATOMIC(name, ...) UPDATED(Color atomic_##name(__VA_ARGS__, Color))
#define TEXELS(...)                                                                                \
    READ(Color read(__VA_ARGS__, uint lod = 0))                                                    \
    WRITTEN(void write(Color, __VA_ARGS__, uint lod = 0))                                          \
    ATOMIC(fetch_add, __VA_ARGS__) ATOMIC(fetch_sub, __VA_ARGS__) ATOMIC(fetch_and, __VA_ARGS__)   \
    ATOMIC(fetch_or, __VA_ARGS__) ATOMIC(fetch_xor, __VA_ARGS__) ATOMIC(fetch_min, __VA_ARGS__)    \
    ATOMIC(fetch_max, __VA_ARGS__) ATOMIC(exchange, __VA_ARGS__)                                   \
    UPDATED(void atomic_min(__VA_ARGS__, ulong4)) UPDATED(void atomic_max(__VA_ARGS__, ulong4))

#define WIDTH uint get_width(uint lod = 0) const; uint get_num_mip_levels() const;
#define AREA WIDTH uint get_height(uint lod = 0) const;
#define SAMPLES uint get_width() const; uint get_height() const; uint get_num_samples() const;
#define LAYERS uint get_array_size() const;

#define TEXTURE(name, usual, ...)                                                                  \
    template <class T, access Access = access::usual> struct name {                                \
        using Color = vec<T, 4>;                                                                   \
        __VA_ARGS__                                                                                \
    };

TEXTURE(texture1d, sample, WIDTH TEXELS(uint) SAMPLED(Color sample(sampler, float)))
TEXTURE(texture1d_array, sample, WIDTH LAYERS TEXELS(uint, uint layer)
        SAMPLED(Color sample(sampler, float, uint layer)))
TEXTURE(texture2d, sample, AREA TEXELS(uint2) GATHERS((float2), OFFSET_2D)
        AT_ANY_LEVEL(Color, sample, gradient2d, (float2), OFFSET_2D))
TEXTURE(texture2d_array, sample, AREA LAYERS TEXELS(uint2, uint layer)
        GATHERS((float2, uint layer), OFFSET_2D)
        AT_ANY_LEVEL(Color, sample, gradient2d, (float2, uint layer), OFFSET_2D))
TEXTURE(texture3d, sample, AREA TEXELS(uint3) uint get_depth(uint lod = 0) const;
        AT_ANY_LEVEL(Color, sample, gradient3d, (float3), (, int3 offset = 0)))
TEXTURE(texturecube, sample, AREA TEXELS(uint2, uint face) GATHERS((float3), ())
        AT_ANY_LEVEL(Color, sample, gradientcube, (float3), ()))
TEXTURE(texturecube_array, sample, AREA LAYERS TEXELS(uint2, uint face, uint layer)
        GATHERS((float3, uint layer), ())
        AT_ANY_LEVEL(Color, sample, gradientcube, (float3, uint layer), ()))
TEXTURE(texture2d_ms, read, SAMPLES READ(Color read(uint2, uint sample)))
TEXTURE(texture2d_ms_array, read, SAMPLES LAYERS READ(Color read(uint2, uint layer, uint sample)))

TEXTURE(depth2d, sample, AREA DEPTHS(gradient2d, (float2), OFFSET_2D)
        READ(T read(uint2, uint lod = 0)))
TEXTURE(depth2d_array, sample, AREA LAYERS DEPTHS(gradient2d, (float2, uint layer), OFFSET_2D)
        READ(T read(uint2, uint layer, uint lod = 0)))
TEXTURE(depthcube, sample, AREA DEPTHS(gradientcube, (float3), ()))
TEXTURE(depthcube_array, sample, AREA LAYERS DEPTHS(gradientcube, (float3, uint layer), ()))
TEXTURE(depth2d_ms, read, SAMPLES READ(T read(uint2, uint sample)))
TEXTURE(depth2d_ms_array, read, SAMPLES LAYERS READ(T read(uint2, uint layer, uint sample)))

} // namespace metal

#undef IF
#undef READ
#undef LIST
#undef ATOMIC
#undef WIDTH
#undef AREA
#undef SAMPLES
#undef LAYERS
#undef TEXTURE
