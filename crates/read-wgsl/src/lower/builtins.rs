//! The built-in functions, by name.

use ir_core::{AtomicOp, Control, Fences, Gather, Level, Op, Reduction, Scalar, Scan, Side, Type};

use self::Builtin::{Bitcast, Buffer, Intrinsic, Numeric, Texture};
use super::buffer::BufferFunction;
use super::numeric::Class::{Bool, F32, Float, Int, Number, Scalar as AnyScalar, Signed};
use super::numeric::Param::{
    Condition, Element, Exactly, Exponent, Factor, Lane, Matrix, Square, Value, Vector, Vector3,
};
use super::numeric::{Class, Gives, Param, Signature};
use super::texture::TextureFunction as T;

#[derive(Clone, Copy)]
pub enum Builtin {
    /// One that a signature describes.
    Numeric(Op, &'static Signature),
    Texture(T),
    /// One that takes a pointer, or no value.
    Intrinsic(Op),
    Buffer(BufferFunction),
    Bitcast,
}

impl Builtin {
    /// Whether a const-expression may call it.
    pub fn is_const(self) -> bool {
        match self {
            Numeric(op, _) => op.effects().is_pure(),
            other => matches!(other, Bitcast),
        }
    }

    pub fn must_use(self) -> bool {
        match self {
            Texture(function) => !matches!(function, T::Store | T::Atomic(_)),
            Intrinsic(op) => {
                matches!(
                    op,
                    Op::ArrayLength
                        | Op::WorkgroupUniformLoad
                        | Op::SubgroupBallot
                        | Op::SubgroupElect
                )
            }
            _ => true,
        }
    }
}

const fn signature(class: Class, params: &'static [Param], gives: Gives) -> Signature {
    Signature { class, params, gives }
}

/// One whose result has the type of its first argument.
const fn same(class: Class, params: &'static [Param]) -> Signature {
    signature(class, params, Gives::First)
}

const fn fixed(params: &'static [Param], result: Type) -> Signature {
    signature(AnyScalar, params, Gives::Exactly(result))
}

const WORD: Param = Exactly(Type::U32);
const F2: Type = Type::vector(Scalar::F32, 2);
const F4: Type = Type::vector(Scalar::F32, 4);
const I4: Type = Type::vector(Scalar::I32, 4);
const U4: Type = Type::vector(Scalar::U32, 4);

const NUMBER_1: Signature = same(Number, &[Value]);
const NUMBER_2: Signature = same(Number, &[Value; 2]);
const NUMBER_3: Signature = same(Number, &[Value; 3]);
const SIGNED_1: Signature = same(Signed, &[Value]);
const FLOAT_1: Signature = same(Float, &[Value]);
const FLOAT_2: Signature = same(Float, &[Value; 2]);
const FLOAT_3: Signature = same(Float, &[Value; 3]);
const F32_1: Signature = same(F32, &[Value]);
const INT_1: Signature = same(Int, &[Value]);
const VECTORS_1: Signature = same(Float, &[Vector]);
const VECTORS_2: Signature = same(Float, &[Vector; 2]);
const VECTORS_3: Signature = same(Float, &[Vector; 3]);
const MIX: Signature = same(Float, &[Value, Value, Factor]);
const LDEXP: Signature = same(Float, &[Value, Exponent]);
const SPLIT: Signature = signature(Float, &[Value], Gives::Split);
const EXTRACT_BITS: Signature = same(Int, &[Value, WORD, WORD]);
const INSERT_BITS: Signature = same(Int, &[Value, Value, WORD, WORD]);
const ALL: Signature = signature(Bool, &[Value], Gives::Element);
const SELECT: Signature = same(AnyScalar, &[Value, Value, Condition]);
const DOT: Signature = signature(Number, &[Vector; 2], Gives::Element);
const CROSS: Signature = same(Float, &[Vector3; 2]);
const LENGTH: Signature = signature(Float, &[Value], Gives::Element);
const DISTANCE: Signature = signature(Float, &[Value; 2], Gives::Element);
const REFRACT: Signature = same(Float, &[Vector, Vector, Element]);
const TRANSPOSE: Signature = signature(Float, &[Matrix], Gives::Transposed);
const DETERMINANT: Signature = signature(Float, &[Square], Gives::Element);
const VOTE: Signature = fixed(&[Exactly(Type::BOOL)], Type::BOOL);
const FROM_LANE: Signature = same(Number, &[Value, Lane]);
const BY_DISTANCE: Signature = same(Number, &[Value, WORD]);
const PACK_F4: Signature = fixed(&[Exactly(F4)], Type::U32);
const UNPACK_F4: Signature = fixed(&[WORD], F4);
const PACK_F2: Signature = fixed(&[Exactly(F2)], Type::U32);
const UNPACK_F2: Signature = fixed(&[WORD], F2);
const PACK_I4: Signature = fixed(&[Exactly(I4)], Type::U32);
const UNPACK_I4: Signature = fixed(&[WORD], I4);
const PACK_U4: Signature = fixed(&[Exactly(U4)], Type::U32);
const UNPACK_U4: Signature = fixed(&[WORD], U4);
const DOT_I8: Signature = fixed(&[WORD; 2], Type::I32);
const DOT_U8: Signature = fixed(&[WORD; 2], Type::U32);

macro_rules! functions {
    ($($name:literal $builtin:expr;)*) => {
        pub const NAMES: &[&str] = &[$($name),*];

        pub fn find(name: &str) -> Option<Builtin> {
            match name {
                $($name => Some($builtin),)*
                _ => None,
            }
        }
    };
}

functions! {
    "abs" Numeric(Op::Abs, &NUMBER_1);
    "acos" Numeric(Op::Acos, &FLOAT_1);
    "acosh" Numeric(Op::Acosh, &FLOAT_1);
    "all" Numeric(Op::All, &ALL);
    "any" Numeric(Op::Any, &ALL);
    "arrayLength" Intrinsic(Op::ArrayLength);
    "asin" Numeric(Op::Asin, &FLOAT_1);
    "asinh" Numeric(Op::Asinh, &FLOAT_1);
    "atan" Numeric(Op::Atan, &FLOAT_1);
    "atan2" Numeric(Op::Atan2, &FLOAT_2);
    "atanh" Numeric(Op::Atanh, &FLOAT_1);
    "atomicAdd" Intrinsic(Op::Atomic(AtomicOp::Add));
    "atomicAnd" Intrinsic(Op::Atomic(AtomicOp::And));
    "atomicCompareExchangeWeak" Intrinsic(Op::AtomicCompareExchange);
    "atomicExchange" Intrinsic(Op::Atomic(AtomicOp::Exchange));
    "atomicLoad" Intrinsic(Op::AtomicLoad);
    "atomicMax" Intrinsic(Op::Atomic(AtomicOp::Max));
    "atomicMin" Intrinsic(Op::Atomic(AtomicOp::Min));
    "atomicOr" Intrinsic(Op::Atomic(AtomicOp::Or));
    "atomicStore" Intrinsic(Op::AtomicStore);
    "atomicSub" Intrinsic(Op::Atomic(AtomicOp::Sub));
    "atomicXor" Intrinsic(Op::Atomic(AtomicOp::Xor));
    "bitcast" Bitcast;
    "bufferArrayView" Buffer(BufferFunction::ArrayView);
    "bufferLength" Buffer(BufferFunction::Length);
    "bufferView" Buffer(BufferFunction::View);
    "ceil" Numeric(Op::Ceil, &FLOAT_1);
    "clamp" Numeric(Op::Clamp, &NUMBER_3);
    "cos" Numeric(Op::Cos, &FLOAT_1);
    "cosh" Numeric(Op::Cosh, &FLOAT_1);
    "countLeadingZeros" Numeric(Op::CountLeadingZeros, &INT_1);
    "countOneBits" Numeric(Op::CountOnes, &INT_1);
    "countTrailingZeros" Numeric(Op::CountTrailingZeros, &INT_1);
    "cross" Numeric(Op::Cross, &CROSS);
    "degrees" Numeric(Op::Degrees, &FLOAT_1);
    "determinant" Numeric(Op::Determinant, &DETERMINANT);
    "distance" Numeric(Op::Distance, &DISTANCE);
    "dot" Numeric(Op::Dot, &DOT);
    "dot4I8Packed" Numeric(Op::Dot4I8Packed, &DOT_I8);
    "dot4U8Packed" Numeric(Op::Dot4U8Packed, &DOT_U8);
    "dpdx" Numeric(Op::Dpdx(Control::Any), &F32_1);
    "dpdxCoarse" Numeric(Op::Dpdx(Control::Coarse), &F32_1);
    "dpdxFine" Numeric(Op::Dpdx(Control::Fine), &F32_1);
    "dpdy" Numeric(Op::Dpdy(Control::Any), &F32_1);
    "dpdyCoarse" Numeric(Op::Dpdy(Control::Coarse), &F32_1);
    "dpdyFine" Numeric(Op::Dpdy(Control::Fine), &F32_1);
    "exp" Numeric(Op::Exp, &FLOAT_1);
    "exp2" Numeric(Op::Exp2, &FLOAT_1);
    "extractBits" Numeric(Op::ExtractBits, &EXTRACT_BITS);
    "faceForward" Numeric(Op::FaceForward, &VECTORS_3);
    "firstLeadingBit" Numeric(Op::FirstLeadingBit, &INT_1);
    "firstTrailingBit" Numeric(Op::FirstTrailingBit, &INT_1);
    "floor" Numeric(Op::Floor, &FLOAT_1);
    "fma" Numeric(Op::Fma, &FLOAT_3);
    "fract" Numeric(Op::Fract, &FLOAT_1);
    "frexp" Numeric(Op::Frexp, &SPLIT);
    "fwidth" Numeric(Op::Fwidth(Control::Any), &F32_1);
    "fwidthCoarse" Numeric(Op::Fwidth(Control::Coarse), &F32_1);
    "fwidthFine" Numeric(Op::Fwidth(Control::Fine), &F32_1);
    "getCandidateHitVertexPositions" Intrinsic(Op::RayVertices(Side::Candidate));
    "getCommittedHitVertexPositions" Intrinsic(Op::RayVertices(Side::Committed));
    "insertBits" Numeric(Op::InsertBits, &INSERT_BITS);
    "inverseSqrt" Numeric(Op::InverseSqrt, &FLOAT_1);
    "ldexp" Numeric(Op::Ldexp, &LDEXP);
    "length" Numeric(Op::Length, &LENGTH);
    "log" Numeric(Op::Log, &FLOAT_1);
    "log2" Numeric(Op::Log2, &FLOAT_1);
    "max" Numeric(Op::Max, &NUMBER_2);
    "min" Numeric(Op::Min, &NUMBER_2);
    "mix" Numeric(Op::Mix, &MIX);
    "modf" Numeric(Op::Modf, &SPLIT);
    "normalize" Numeric(Op::Normalize, &VECTORS_1);
    "pack2x16float" Numeric(Op::Pack2x16Float, &PACK_F2);
    "pack2x16snorm" Numeric(Op::Pack2x16Snorm, &PACK_F2);
    "pack2x16unorm" Numeric(Op::Pack2x16Unorm, &PACK_F2);
    "pack4x8snorm" Numeric(Op::Pack4x8Snorm, &PACK_F4);
    "pack4x8unorm" Numeric(Op::Pack4x8Unorm, &PACK_F4);
    "pack4xI8" Numeric(Op::Pack4xI8, &PACK_I4);
    "pack4xI8Clamp" Numeric(Op::Pack4xI8Clamp, &PACK_I4);
    "pack4xU8" Numeric(Op::Pack4xU8, &PACK_U4);
    "pack4xU8Clamp" Numeric(Op::Pack4xU8Clamp, &PACK_U4);
    "pow" Numeric(Op::Pow, &FLOAT_2);
    "quadBroadcast" Numeric(Op::SubgroupGather(Gather::QuadBroadcast), &FROM_LANE);
    "quadSwapDiagonal" Numeric(Op::SubgroupGather(Gather::QuadSwapDiagonal), &NUMBER_1);
    "quadSwapX" Numeric(Op::SubgroupGather(Gather::QuadSwapX), &NUMBER_1);
    "quadSwapY" Numeric(Op::SubgroupGather(Gather::QuadSwapY), &NUMBER_1);
    "quantizeToF16" Numeric(Op::QuantizeToF16, &F32_1);
    "radians" Numeric(Op::Radians, &FLOAT_1);
    "rayQueryConfirmIntersection" Intrinsic(Op::RayConfirm);
    "rayQueryGenerateIntersection" Intrinsic(Op::RayGenerate);
    "rayQueryGetCandidateIntersection" Intrinsic(Op::RayIntersection(Side::Candidate));
    "rayQueryGetCommittedIntersection" Intrinsic(Op::RayIntersection(Side::Committed));
    "rayQueryInitialize" Intrinsic(Op::RayInitialize);
    "rayQueryProceed" Intrinsic(Op::RayProceed);
    "rayQueryTerminate" Intrinsic(Op::RayTerminate);
    "reflect" Numeric(Op::Reflect, &VECTORS_2);
    "refract" Numeric(Op::Refract, &REFRACT);
    "reverseBits" Numeric(Op::ReverseBits, &INT_1);
    "round" Numeric(Op::Round, &FLOAT_1);
    "saturate" Numeric(Op::Saturate, &FLOAT_1);
    "select" Numeric(Op::Select, &SELECT);
    "sign" Numeric(Op::Sign, &SIGNED_1);
    "sin" Numeric(Op::Sin, &FLOAT_1);
    "sinh" Numeric(Op::Sinh, &FLOAT_1);
    "smoothstep" Numeric(Op::Smoothstep, &FLOAT_3);
    "sqrt" Numeric(Op::Sqrt, &FLOAT_1);
    "step" Numeric(Op::Step, &FLOAT_2);
    "storageBarrier" Intrinsic(Op::Barrier(Fences::default().storage(true)));
    "subgroupAdd" Numeric(Op::Subgroup(Scan::Reduce, Reduction::Add), &NUMBER_1);
    "subgroupAll" Numeric(Op::Subgroup(Scan::Reduce, Reduction::All), &VOTE);
    "subgroupAnd" Numeric(Op::Subgroup(Scan::Reduce, Reduction::And), &INT_1);
    "subgroupAny" Numeric(Op::Subgroup(Scan::Reduce, Reduction::Any), &VOTE);
    "subgroupBallot" Intrinsic(Op::SubgroupBallot);
    "subgroupBarrier" Intrinsic(Op::Barrier(Fences::default().subgroup(true)));
    "subgroupBroadcast" Numeric(Op::SubgroupGather(Gather::Broadcast), &FROM_LANE);
    "subgroupBroadcastFirst" Numeric(Op::SubgroupGather(Gather::First), &NUMBER_1);
    "subgroupElect" Intrinsic(Op::SubgroupElect);
    "subgroupExclusiveAdd" Numeric(Op::Subgroup(Scan::Exclusive, Reduction::Add), &NUMBER_1);
    "subgroupExclusiveMul" Numeric(Op::Subgroup(Scan::Exclusive, Reduction::Mul), &NUMBER_1);
    "subgroupInclusiveAdd" Numeric(Op::Subgroup(Scan::Inclusive, Reduction::Add), &NUMBER_1);
    "subgroupInclusiveMul" Numeric(Op::Subgroup(Scan::Inclusive, Reduction::Mul), &NUMBER_1);
    "subgroupMax" Numeric(Op::Subgroup(Scan::Reduce, Reduction::Max), &NUMBER_1);
    "subgroupMin" Numeric(Op::Subgroup(Scan::Reduce, Reduction::Min), &NUMBER_1);
    "subgroupMul" Numeric(Op::Subgroup(Scan::Reduce, Reduction::Mul), &NUMBER_1);
    "subgroupOr" Numeric(Op::Subgroup(Scan::Reduce, Reduction::Or), &INT_1);
    "subgroupShuffle" Numeric(Op::SubgroupGather(Gather::Shuffle), &FROM_LANE);
    "subgroupShuffleDown" Numeric(Op::SubgroupGather(Gather::Down), &BY_DISTANCE);
    "subgroupShuffleUp" Numeric(Op::SubgroupGather(Gather::Up), &BY_DISTANCE);
    "subgroupShuffleXor" Numeric(Op::SubgroupGather(Gather::Xor), &BY_DISTANCE);
    "subgroupXor" Numeric(Op::Subgroup(Scan::Reduce, Reduction::Xor), &INT_1);
    "tan" Numeric(Op::Tan, &FLOAT_1);
    "tanh" Numeric(Op::Tanh, &FLOAT_1);
    "textureAtomicAdd" Texture(T::Atomic(AtomicOp::Add));
    "textureAtomicAnd" Texture(T::Atomic(AtomicOp::And));
    "textureAtomicMax" Texture(T::Atomic(AtomicOp::Max));
    "textureAtomicMin" Texture(T::Atomic(AtomicOp::Min));
    "textureAtomicOr" Texture(T::Atomic(AtomicOp::Or));
    "textureAtomicXor" Texture(T::Atomic(AtomicOp::Xor));
    "textureBarrier" Intrinsic(Op::Barrier(Fences::default().texture(true)));
    "textureDimensions" Texture(T::Dimensions);
    "textureGather" Texture(T::Gather);
    "textureGatherCompare" Texture(T::GatherCompare);
    "textureLoad" Texture(T::Load);
    "textureNumLayers" Texture(T::Layers);
    "textureNumLevels" Texture(T::Levels);
    "textureNumSamples" Texture(T::Samples);
    "textureSample" Texture(T::Sample(Level::Auto));
    "textureSampleBaseClampToEdge" Texture(T::ClampToEdge);
    "textureSampleBias" Texture(T::Sample(Level::Bias));
    "textureSampleCompare" Texture(T::Compare(Level::Auto));
    "textureSampleCompareLevel" Texture(T::Compare(Level::Zero));
    "textureSampleGrad" Texture(T::Sample(Level::Gradient));
    "textureSampleLevel" Texture(T::Sample(Level::Exact));
    "textureStore" Texture(T::Store);
    "transpose" Numeric(Op::Transpose, &TRANSPOSE);
    "trunc" Numeric(Op::Trunc, &FLOAT_1);
    "unpack2x16float" Numeric(Op::Unpack2x16Float, &UNPACK_F2);
    "unpack2x16snorm" Numeric(Op::Unpack2x16Snorm, &UNPACK_F2);
    "unpack2x16unorm" Numeric(Op::Unpack2x16Unorm, &UNPACK_F2);
    "unpack4x8snorm" Numeric(Op::Unpack4x8Snorm, &UNPACK_F4);
    "unpack4x8unorm" Numeric(Op::Unpack4x8Unorm, &UNPACK_F4);
    "unpack4xI8" Numeric(Op::Unpack4xI8, &UNPACK_I4);
    "unpack4xU8" Numeric(Op::Unpack4xU8, &UNPACK_U4);
    "workgroupBarrier" Intrinsic(Op::Barrier(Fences::default().workgroup(true)));
    "workgroupUniformLoad" Intrinsic(Op::WorkgroupUniformLoad);
}
