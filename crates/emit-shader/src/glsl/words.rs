//! The names that mean something in some version of GLSL.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

static WORDS: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
    let keywords = "active asm atomic_uint attribute bool break buffer case cast centroid class coherent
        common const continue default defined demote devicecoherent discard do double else enum extern
        external false filter fixed flat float for goto half highp if in inline inout input int
        interface invariant layout long lowp mediump namespace noinline nonprivate noperspective out
        output packed partition patch precise precision public queuefamilycoherent readonly resource
        restrict return row_major sample sampler samplerShadow shadercallcoherent shared short sizeof
        smooth static struct subgroupcoherent subroutine superp switch template terminateInvocation
        this true typedef uint uniform union unsigned using varying void volatile VULKAN while
        workgroupcoherent writeonly float16_t float32_t float64_t int8_t int16_t int32_t int64_t
        uint8_t uint16_t uint32_t uint64_t";
    let functions = "abs acos acosh all allInvocations allInvocationsEqual any anyInvocation asin asinh
        atan atanh atomicAdd atomicAnd atomicCompSwap atomicCounter atomicCounterDecrement
        atomicCounterIncrement atomicExchange atomicLoad atomicMax atomicMin atomicOr atomicStore
        atomicXor barrier bitCount bitfieldExtract bitfieldInsert bitfieldReverse ceil clamp
        controlBarrier cos cosh cross degrees determinant dFdx dFdxCoarse dFdxFine dFdy dFdyCoarse
        dFdyFine distance dot equal exp exp2 faceforward findLSB findMSB float16BitsToUint16
        floatBitsToInt floatBitsToUint floor fma fract frexp ftransform fwidth fwidthCoarse fwidthFine
        greaterThan greaterThanEqual groupMemoryBarrier imageLoad imageSamples imageSize imageStore
        imulExtended intBitsToFloat interpolateAtCentroid interpolateAtOffset interpolateAtSample
        inverse inversesqrt isinf isnan ldexp length lessThan lessThanEqual log log2 matrixCompMult max
        min mix mod modf noise1 noise2 noise3 noise4 normalize not notEqual outerProduct pack16 pack32
        pack64 pow radians reflect refract round roundEven sign sin sinh smoothstep sqrt step
        subpassLoad tan tanh texelFetch texelFetchOffset texture transpose trunc uaddCarry
        uint16BitsToFloat16 uintBitsToFloat umulExtended unpack8 unpack16 unpack32 usubBorrow";
    keywords.split_whitespace().chain(functions.split_whitespace()).collect()
});

/// Families of built-in functions and types: a start, and the starts of what may follow it.
const FAMILIES: &[(&str, &str)] = &[
    ("texture", "1D 2D 3D Cube Buffer Gather Grad Lod Offset Proj Query Samples Size"),
    ("sampler", "1D 2D 3D Cube Buffer External"),
    ("image", "1D 2D 3D Cube Buffer Atomic"),
    ("shadow", "1D 2D"),
    ("subpass", "Input"),
    ("subgroup", "A Ba Br Cl E In M O Q Sh X"),
    ("memory", "Barrier"),
    ("pack", "Double2 Float2 Half2 Int2 Int4 Snorm Uint2 Uint4 Unorm"),
    ("unpack", "Double2 Float2 Half2 Int2 Int4 Snorm Uint2 Uint4 Unorm"),
];
const SCALAR_PREFIXES: [&str; 19] = [
    "", "b", "i", "u", "d", "h", "f", "f16", "f32", "f64", "i8", "u8", "i16", "u16", "i32", "u32",
    "i64", "u64", "bf16",
];

/// No such name ends in `_`, so that suffix frees it.
pub fn is_reserved(name: &str) -> bool {
    let is_size =
        |rest: &str| matches!(rest.as_bytes(), [b'2'..=b'4'] | [b'2'..=b'4', b'x', b'2'..=b'4']);
    let is_of_family = |rest: &str| {
        ["vec", "mat"].iter().any(|kind| rest.strip_prefix(kind).is_some_and(is_size))
            || FAMILIES.iter().any(|(start, nexts)| {
                rest.strip_prefix(start)
                    .is_some_and(|rest| nexts.split(' ').any(|it| rest.starts_with(it)))
            })
    };
    WORDS.contains(name)
        || ["EXT", "NV", "ARB", "AMD", "KHR"]
            .iter()
            .any(|vendor| name.ends_with(vendor) && name.starts_with(char::is_lowercase))
        || !name.contains('_')
            && SCALAR_PREFIXES.iter().any(|it| name.strip_prefix(it).is_some_and(is_of_family))
}
