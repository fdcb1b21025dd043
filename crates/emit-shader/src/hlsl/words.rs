//! The names that mean something in HLSL.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

static WORDS: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
    let keywords = "alignas alignof and asm asm_fragment attributes auto bitand bitor break case catch
        cbuffer centroid char class column_major compile compile_fragment compl const const_cast
        constexpr continue decltype default defined delete discard do dynamic_cast else enum explicit
        export extern false for friend fxgroup globallycoherent goto groupshared if in indices inline
        inout interface layout line lineadj linear long matrix mutable namespace new noexcept
        nointerpolation noperspective not nullptr NULL operator or out packoffset payload
        pixelfragment point precise primitives private protected public register reinterpret_cast
        reordercoherent return row_major sample sampler sampler1D sampler2D sampler3D samplerCUBE
        sampler_state shared short signed sizeof snorm stateblock stateblock_state static
        static_assert static_cast string struct switch tbuffer technique10 technique11 template
        texture this thread_local throw triangle triangleadj true try typedef typeid typename typeof
        uniform union unorm unsigned using vector vertexfragment vertices virtual vk void volatile
        wchar_t while xor center dx hlsl std _Alignas _Alignof _Atomic _Bool _Complex _Generic
        _Imaginary _Noreturn _Pragma _Static_assert _Thread_local";
    let objects = "AppendStructuredBuffer BlendState Buffer BuiltInTriangleIntersectionAttributes
        ByteAddressBuffer CompileShader ComputeShader ConstantBuffer ConsumeStructuredBuffer
        DepthStencilState DepthStencilView DomainShader GeometryShader HullShader InputPatch
        LineStream OutputPatch PixelShader PointStream RasterizerState RayDesc RayQuery RAY_FLAG
        RaytracingAccelerationStructure RenderTargetView ResourceDescriptorHeap RWBuffer
        RWByteAddressBuffer RWStructuredBuffer SamplerComparisonState SamplerDescriptorHeap
        SamplerState StructuredBuffer SubpassInput SubpassInputMS TextureBuffer TriangleStream
        VertexShader";
    let functions = "abort abs acos all AllMemoryBarrier AllMemoryBarrierWithGroupSync any asdouble
        asfloat asfloat16 asin asint asint16 asuint asuint16 atan atan2 Barrier ceil clamp clip cos
        cosh countbits cross ddx ddx_coarse ddx_fine ddy ddy_coarse ddy_fine degrees determinant
        DeviceMemoryBarrier DeviceMemoryBarrierWithGroupSync distance dot dot2add dst errorf exp exp2
        f16tof32 f32tof16 faceforward firstbithigh firstbitlow floor fma fmod frac frexp fwidth
        GetAttributeAtVertex GroupMemoryBarrier GroupMemoryBarrierWithGroupSync isfinite isinf isnan
        ldexp length lerp lit log log10 log2 mad max min modf msad4 mul noise normalize
        NonUniformResourceIndex pow printf radians rcp reflect refract reversebits round rsqrt saturate
        select sign sin sincos sinh smoothstep sqrt step tan tanh transpose trunc
        InterlockedAdd InterlockedAnd InterlockedCompareExchange InterlockedExchange InterlockedMax
        InterlockedMin InterlockedOr InterlockedXor QuadReadAcrossDiagonal QuadReadAcrossX
        QuadReadAcrossY QuadReadLaneAt WaveActiveAllEqual WaveActiveAllTrue WaveActiveAnyTrue
        WaveActiveBallot WaveActiveBitAnd WaveActiveBitOr WaveActiveBitXor WaveActiveMax WaveActiveMin
        WaveActiveProduct WaveActiveSum WaveGetLaneCount WaveGetLaneIndex WaveIsFirstLane
        WavePrefixProduct WavePrefixSum WaveReadLaneAt WaveReadLaneFirst";
    [keywords, objects, functions].into_iter().flat_map(str::split_whitespace).collect()
});

const SCALARS: &str =
    "bool int uint dword half float double min16float min10float min16int min12int
    min16uint int16_t uint16_t int32_t uint32_t int64_t uint64_t float16_t float32_t float64_t
    int8_t4_packed uint8_t4_packed";
const SHAPES: [&str; 9] =
    ["1D", "1DArray", "2D", "2DArray", "2DMS", "2DMSArray", "3D", "Cube", "CubeArray"];

pub fn is_reserved(name: &str) -> bool {
    let is_size = |rest: &str| {
        matches!(rest.as_bytes(), [] | [b'1'..=b'4'] | [b'1'..=b'4', b'x', b'1'..=b'4'])
    };
    let is_texture = |kind| name.strip_prefix(kind).is_some_and(|shape| SHAPES.contains(&shape));
    WORDS.contains(name)
        || SCALARS.split_whitespace().any(|scalar| name.strip_prefix(scalar).is_some_and(is_size))
        || ["Texture", "RWTexture", "texture", "RasterizerOrderedTexture", "FeedbackTexture"].into_iter().any(is_texture)
        // FXC knows these in any case.
        || ["asm", "decl", "pass", "technique"].iter().any(|word| word.eq_ignore_ascii_case(name))
}
