//! The enums that naga and the IR both have, each pair written once for both directions.

use ir_core::{
    AtomicOp, Builtin, Component, Control, FilterLevel, Interpolation, Op, Reduction, Sampling,
    Scan, Stage, TexelFormat, TextureDim,
};
use naga::diagnostic_filter::Severity;

use crate::error::{Result, unsupported};

/// First the variants that have one name on both sides, then pairs as `(naga's) = (ours)`.
/// Any other variant is refused by name.
macro_rules! both_ways {
    ($import:ident, $export:ident: $theirs:ty, $ours:ty, $what:literal;
     $($same:ident)*; $(($($their:tt)*) = ($($our:tt)*),)*) => {
        #[allow(unreachable_patterns)]
        pub(crate) fn $import(variant: $theirs) -> Result<$ours> {
            type Theirs = $theirs;
            type Ours = $ours;
            Ok(match variant {
                $(Theirs::$same => Ours::$same,)*
                $(Theirs::$($their)* => Ours::$($our)*,)*
                other => return Err(unsupported(format_args!("the {} `{other:?}`", $what))),
            })
        }

        #[allow(unreachable_patterns)]
        pub(crate) fn $export(variant: $ours) -> Result<$theirs> {
            type Theirs = $theirs;
            type Ours = $ours;
            Ok(match variant {
                $(Ours::$same => Theirs::$same,)*
                $(Ours::$($our)* => Theirs::$($their)*,)*
                other => return Err(unsupported(format_args!("in a shader, the {} `{other}`", $what))),
            })
        }
    };
}

both_ways! {
    import_scalar, export_scalar: naga::Scalar, ir_core::Scalar, "type";
    I16 I32 I64 U16 U32 U64 F16 F32 F64;
    (BOOL) = (Bool),
}

both_ways! {
    import_stage, export_stage: naga::ShaderStage, Stage, "stage";
    Compute Vertex Fragment;
}

both_ways! {
    import_dim, export_dim: naga::ImageDimension, TextureDim, "texture shape";
    D1 D2 D3 Cube;
}

both_ways! {
    import_format, export_format: naga::StorageFormat, TexelFormat, "texel format";
    R8Unorm R8Snorm R8Uint R8Sint R16Uint R16Sint R16Float Rg8Unorm Rg8Snorm Rg8Uint Rg8Sint
    R32Uint R32Sint R32Float Rg16Uint Rg16Sint Rg16Float Rgba8Unorm Rgba8Snorm Rgba8Uint
    Rgba8Sint Bgra8Unorm Rgb10a2Uint Rgb10a2Unorm Rg11b10Ufloat R64Uint Rg32Uint Rg32Sint
    Rg32Float Rgba16Uint Rgba16Sint Rgba16Float Rgba32Uint Rgba32Sint Rgba32Float R16Unorm
    R16Snorm Rg16Unorm Rg16Snorm Rgba16Unorm Rgba16Snorm;
}

both_ways! {
    import_builtin, export_builtin: naga::BuiltIn, Builtin, "built-in value";
    ViewIndex BaseInstance BaseVertex ClipDistances InstanceIndex PointSize VertexIndex
    DrawIndex FragDepth PointCoord FrontFacing PrimitiveIndex SampleIndex SampleMask
    GlobalInvocationId LocalInvocationId LocalInvocationIndex NumSubgroups SubgroupId
    SubgroupSize SubgroupInvocationId;
    (Position { invariant: false }) = (Position),
    (Position { invariant: true }) = (InvariantPosition),
    (Barycentric { perspective: true }) = (Barycentric),
    (Barycentric { perspective: false }) = (LinearBarycentric),
    (CullDistance) = (CullDistances),
    (WorkGroupId) = (WorkgroupId),
    (WorkGroupSize) = (WorkgroupSize),
    (NumWorkGroups) = (NumWorkgroups),
}

both_ways! {
    import_interpolation, export_interpolation: naga::Interpolation, Interpolation, "interpolation";
    Perspective Linear Flat PerVertex;
}

both_ways! {
    import_sampling, export_sampling: naga::Sampling, Sampling, "sampling";
    Center Centroid Sample First Either;
}

both_ways! {
    import_severity, export_severity: Severity, FilterLevel, "severity";
    Off Info Warning Error;
}

both_ways! {
    import_component, export_component: naga::SwizzleComponent, Component, "component";
    X Y Z W;
}

both_ways! {
    import_control, export_control: naga::DerivativeControl, Control, "derivative control";
    Coarse Fine;
    (None) = (Any),
}

both_ways! {
    import_reduction, export_reduction: naga::SubgroupOperation, Reduction, "reduction";
    All Any Add Mul Min Max And Or Xor;
}

both_ways! {
    import_scan, export_scan: naga::CollectiveOperation, Scan, "scan";
    Reduce;
    (InclusiveScan) = (Inclusive),
    (ExclusiveScan) = (Exclusive),
}

both_ways! {
    import_atomic, export_atomic: naga::AtomicFunction, AtomicOp, "atomic operation";
    Add And Min Max;
    (Subtract) = (Sub),
    (InclusiveOr) = (Or),
    (ExclusiveOr) = (Xor),
    (Exchange { compare: None }) = (Exchange),
}

both_ways! {
    import_relation, export_relation: naga::RelationalFunction, Op, "operation";
    All Any IsNan IsInf;
}

both_ways! {
    import_binary, export_binary: naga::BinaryOperator, Op, "operation";
    Add And;
    (Subtract) = (Sub),
    (Multiply) = (Mul),
    (Divide) = (Div),
    (Modulo) = (Rem),
    (Equal) = (Eq),
    (NotEqual) = (Ne),
    (Less) = (Lt),
    (LessEqual) = (Le),
    (Greater) = (Gt),
    (GreaterEqual) = (Ge),
    (ExclusiveOr) = (Xor),
    (InclusiveOr) = (Or),
    (ShiftLeft) = (Shl),
    (ShiftRight) = (Shr),
    (LogicalAnd) = (And),
    (LogicalOr) = (Or),
}

both_ways! {
    import_math, export_math: naga::MathFunction, Op, "operation";
    Abs Min Max Clamp Saturate Cos Cosh Sin Sinh Tan Tanh Acos Asin Atan Atan2 Asinh Acosh Atanh
    Radians Degrees Ceil Floor Round Fract Trunc Modf Frexp Ldexp Exp Exp2 Log Log2 Pow Dot
    Dot4I8Packed Dot4U8Packed Outer Cross Distance Length Normalize FaceForward Reflect Refract
    Sign Fma Mix Step Sqrt InverseSqrt Inverse Transpose Determinant QuantizeToF16
    CountTrailingZeros CountLeadingZeros ReverseBits ExtractBits InsertBits FirstTrailingBit
    FirstLeadingBit Pack4xI8 Pack4xU8 Pack4xI8Clamp Pack4xU8Clamp Unpack4xI8 Unpack4xU8;
    (SmoothStep) = (Smoothstep),
    (CountOneBits) = (CountOnes),
    (Pack4x8snorm) = (Pack4x8Snorm),
    (Pack4x8unorm) = (Pack4x8Unorm),
    (Pack2x16snorm) = (Pack2x16Snorm),
    (Pack2x16unorm) = (Pack2x16Unorm),
    (Pack2x16float) = (Pack2x16Float),
    (Unpack4x8snorm) = (Unpack4x8Snorm),
    (Unpack4x8unorm) = (Unpack4x8Unorm),
    (Unpack2x16snorm) = (Unpack2x16Snorm),
    (Unpack2x16unorm) = (Unpack2x16Unorm),
    (Unpack2x16float) = (Unpack2x16Float),
}

/// The size of a vector, or `None` for a scalar.
pub(crate) fn vector_size(lanes: u32) -> Option<naga::VectorSize> {
    match lanes {
        2 => Some(naga::VectorSize::Bi),
        3 => Some(naga::VectorSize::Tri),
        4 => Some(naga::VectorSize::Quad),
        _ => None,
    }
}

/// naga's struct for the two results of `modf` or `frexp`.
pub(crate) fn split_result(op: Op, float: ir_core::Type) -> Result<naga::PredeclaredType> {
    let (scalar, lanes) = float.shape().ok_or_else(|| unsupported("splitting this type"))?;
    let (size, scalar) = (vector_size(lanes), export_scalar(scalar)?);
    Ok(match op {
        Op::Modf => naga::PredeclaredType::ModfResult { size, scalar },
        _ => naga::PredeclaredType::FrexpResult { size, scalar },
    })
}
