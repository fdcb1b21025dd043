//! The one description of each operation: name, settings, typing rule and effects.

use std::fmt;

use super::suffix::*;
use crate::typing::Rule::{self, *};
use crate::typing::{
    BITS, FLOAT, INT, NUMBER, SCALAR, SIGNED, arithmetic, memory, shader, stencil,
};
use crate::{Effects, External, ExternalEffects, Format, Func};

macro_rules! operations {
    ($(
        $(#[$doc:meta])*
        $variant:ident $(($($setting:ident: $kind:ident),*))? $name:literal $rule:expr
        $(, $effect:ident)*;
    )*) => {
        /// What an instruction does. Operands are listed in order; brackets mark optional ones.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Op {
            /// `call @f, arguments...`
            Call(Func),
            /// `call @f, arguments...` of an external function, with the effects that it declares.
            CallExternal(External, ExternalEffects),
            $(#[doc = concat!("`", $name, "`")] $(#[$doc])* $variant $(($($kind),*))?,)*
        }

        impl Op {
            /// The name of every operation.
            pub const NAMES: &[&str] = &["call", $($name),*];

            /// The name, without suffixes.
            pub fn name(self) -> &'static str {
                match self {
                    Op::Call(_) | Op::CallExternal(..) => "call",
                    $(Op::$variant { .. } => $name,)*
                }
            }

            /// The operation that prints as this name with its suffixes. `call` needs a callee,
            /// and so is not found here.
            pub fn from_mnemonic(mnemonic: &str) -> Option<Op> {
                let mut words = mnemonic.split('.').peekable();
                let op = match words.next()? {
                    $($name => Op::$variant $(($($kind::read(&mut words)?),*))?,)*
                    _ => return None,
                };
                words.next().is_none().then_some(op)
            }

            #[inline]
            pub(crate) fn rule(self) -> Rule {
                match self {
                    Op::Call(_) => Custom(memory::call),
                    Op::CallExternal(..) => Custom(memory::call_external),
                    $(Op::$variant { .. } => $rule,)*
                }
            }

            #[inline]
            pub(super) fn listed_effects(self) -> Effects {
                match self {
                    Op::Call(_) => Effects::CONTROL,
                    Op::CallExternal(_, declared) => declared.of_call(),
                    $(Op::$variant { .. } => const { Effects::NONE$(.union(Effects::$effect))* },)*
                }
            }
        }

        /// The name with its suffixes.
        impl fmt::Display for Op {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(self.name())?;
                match *self {
                    Op::Call(_) | Op::CallExternal(..) => {}
                    $(Op::$variant $(($($setting),*))? => { $($($setting.write(f)?;)*)? })*
                }
                Ok(())
            }
        }
    };
}

operations! {
    /// `a, b`: scalars, vectors or matrices of one type. Integers wrap.
    Add "add" Lanewise(arithmetic::add);
    /// `a, b`: as `add`.
    Sub "sub" Lanewise(arithmetic::add);
    /// `a, b`: of one type, or a vector and its scalar in either order. Integers wrap.
    Mul "mul" Lanewise(arithmetic::mul);
    /// `a, b`: the high half of the integers' exact product, of which `mul` gives the low half.
    MulHigh "mul_high" Same(2, INT);
    /// `a, b`: integers round toward zero; `a / 0` and `MIN / -1` give `a`.
    Div "div" Same(2, NUMBER);
    /// `a, b`: has the sign of `a`. Integer `a % 0` and `MIN % -1` give 0. For floats it is
    /// C's exact `fmod`, which GPUs approximate.
    Rem "rem" Same(2, NUMBER);
    /// `a`: integers wrap.
    Neg "neg" Same(1, SIGNED);
    /// `a`: flips every bit, or a truth value.
    Not "not" Same(1, BITS);
    And "and" Same(2, BITS);
    Or "or" Same(2, BITS);
    Xor "xor" Same(2, BITS);
    /// `a, count`: the count is any integer type, taken modulo the width of `a`.
    Shl "shl" Lanewise(arithmetic::shift);
    /// `a, count`: as `shl`; keeps the sign if `a` is signed.
    Shr "shr" Lanewise(arithmetic::shift);
    /// `a, b`: false if either is NaN, like every comparison but `ne`.
    Eq "eq" Test(2, SCALAR);
    /// `a, b`: true if either is NaN.
    Ne "ne" Test(2, SCALAR);
    Lt "lt" Test(2, NUMBER);
    Le "le" Test(2, NUMBER);
    Gt "gt" Test(2, NUMBER);
    Ge "ge" Test(2, NUMBER);
    IsNan "is_nan" Test(1, FLOAT);
    IsInf "is_inf" Test(1, FLOAT);
    /// `condition, if_true, if_false`: scalars or vectors; the condition is one `bool`, or one per lane.
    Select "select" Lanewise(arithmetic::select);
    /// `a`: whether every lane is true.
    All "all" Custom(arithmetic::all_or_any);
    /// `a`: whether some lane is true.
    Any "any" Custom(arithmetic::all_or_any);
    /// `a`: to another scalar type, lane by lane, or a matrix to another float type or layout.
    /// Integers wrap or extend by their own sign; to `bool` is `a != 0`; to a float rounds to
    /// nearest. A float goes toward zero, stopping at the outermost integers that both types hold
    /// exactly; NaN gives 0 (on a GPU, any integer).
    Convert "convert" Declared(arithmetic::convert);
    /// `a`: the same bytes as another scalar or vector type of the same size.
    Bitcast "bitcast" Declared(arithmetic::bitcast);

    /// `a`: `abs(MIN)` is `MIN`.
    Abs "abs" Same(1, NUMBER);
    /// `a, b`: `b` if `b < a`, else `a`. On a GPU a NaN or a zero of either sign may give either.
    Min "min" Same(2, NUMBER);
    /// `a, b`: `b` if `a < b`, else `a`. On a GPU as `min`.
    Max "max" Same(2, NUMBER);
    /// `a, low, high`: `min(max(a, low), high)`.
    Clamp "clamp" Same(3, NUMBER);
    /// `a`: 1 above zero, -1 below, else 0.
    Sign "sign" Same(1, SIGNED);
    Saturate "saturate" Same(1, FLOAT);
    Ceil "ceil" Same(1, FLOAT);
    Floor "floor" Same(1, FLOAT);
    /// `a`: ties go to even.
    Round "round" Same(1, FLOAT);
    /// `a`: ties go away from zero.
    RoundAway "round_away" Same(1, FLOAT);
    Trunc "trunc" Same(1, FLOAT);
    /// `a`: `a - floor(a)`.
    Fract "fract" Same(1, FLOAT);
    Sqrt "sqrt" Same(1, FLOAT);
    InverseSqrt "inverse_sqrt" Same(1, FLOAT);
    Cbrt "cbrt" Same(1, FLOAT);
    Sin "sin" Same(1, FLOAT);
    Cos "cos" Same(1, FLOAT);
    Tan "tan" Same(1, FLOAT);
    Asin "asin" Same(1, FLOAT);
    Acos "acos" Same(1, FLOAT);
    Atan "atan" Same(1, FLOAT);
    /// `y, x`
    Atan2 "atan2" Same(2, FLOAT);
    Sinh "sinh" Same(1, FLOAT);
    Cosh "cosh" Same(1, FLOAT);
    Tanh "tanh" Same(1, FLOAT);
    Asinh "asinh" Same(1, FLOAT);
    Acosh "acosh" Same(1, FLOAT);
    Atanh "atanh" Same(1, FLOAT);
    Exp "exp" Same(1, FLOAT);
    Exp2 "exp2" Same(1, FLOAT);
    Log "log" Same(1, FLOAT);
    Log2 "log2" Same(1, FLOAT);
    Log10 "log10" Same(1, FLOAT);
    /// `base, exponent`: as in C. A GPU leaves a negative base undefined.
    Pow "pow" Same(2, FLOAT);
    Erf "erf" Same(1, FLOAT);
    Erfc "erfc" Same(1, FLOAT);
    Gamma "gamma" Same(1, FLOAT);
    Radians "radians" Same(1, FLOAT);
    Degrees "degrees" Same(1, FLOAT);
    /// `a, b, c`: `a * b + c`, rounded once. A GPU may round twice.
    Fma "fma" Same(3, FLOAT);
    /// `edge, a`
    Step "step" Same(2, FLOAT);
    /// `low, high, a`: `low` may be above `high`, which mirrors the curve.
    Smoothstep "smoothstep" Same(3, FLOAT);
    /// `a, b, t`: `a * (1 - t) + b * t`; `t` may be a scalar.
    Mix "mix" Lanewise(arithmetic::mix);
    /// `a, exponent`
    Ldexp "ldexp" Lanewise(arithmetic::ldexp);
    /// `a`: two results, the fraction and the whole part.
    Modf "modf" Lanewise(arithmetic::split_float);
    /// `a`: two results, the fraction and the `i32` exponent.
    Frexp "frexp" Lanewise(arithmetic::split_float);
    /// `a`: an `f32` or `f64` as the nearest `f16`, ties to even. Unlike `convert`, also on a GPU.
    RoundToF16 "round_to_f16" Lanewise(arithmetic::round_to_f16);
    QuantizeToF16 "quantize_to_f16" Same(1, FLOAT);

    CountOnes "count_ones" Same(1, INT);
    CountLeadingZeros "count_leading_zeros" Same(1, INT);
    CountTrailingZeros "count_trailing_zeros" Same(1, INT);
    FirstLeadingBit "first_leading_bit" Same(1, INT);
    FirstTrailingBit "first_trailing_bit" Same(1, INT);
    ReverseBits "reverse_bits" Same(1, INT);
    /// `a, offset, count`: the `u32` offset and count are cut down to fit, as in WGSL.
    ExtractBits "extract_bits" Lanewise(arithmetic::bit_field);
    /// `a, bits, offset, count`: as `extract_bits`.
    InsertBits "insert_bits" Lanewise(arithmetic::bit_field);

    /// `a, b`: summed from the first lane on.
    Dot "dot" Custom(arithmetic::geometry);
    Cross "cross" Custom(arithmetic::geometry);
    Length "length" Custom(arithmetic::geometry);
    Distance "distance" Custom(arithmetic::geometry);
    Normalize "normalize" Custom(arithmetic::geometry);
    /// `normal, incident, reference`
    FaceForward "face_forward" Custom(arithmetic::geometry);
    /// `incident, normal`
    Reflect "reflect" Custom(arithmetic::geometry);
    /// `incident, normal, ratio`
    Refract "refract" Custom(arithmetic::geometry);
    /// `a, b`: a matrix times a matrix, vector or scalar, in either order.
    MatMul "mat_mul" Custom(arithmetic::mat_mul);
    /// `column, row`
    Outer "outer" Custom(arithmetic::outer);
    Transpose "transpose" Custom(arithmetic::of_matrix);
    Determinant "determinant" Custom(arithmetic::of_matrix);
    Inverse "inverse" Custom(arithmetic::of_matrix);

    Pack4x8Snorm "pack4x8snorm" Custom(arithmetic::packing);
    Pack4x8Unorm "pack4x8unorm" Custom(arithmetic::packing);
    Pack2x16Snorm "pack2x16snorm" Custom(arithmetic::packing);
    Pack2x16Unorm "pack2x16unorm" Custom(arithmetic::packing);
    Pack2x16Float "pack2x16float" Custom(arithmetic::packing);
    Pack4xI8 "pack4xi8" Custom(arithmetic::packing);
    Pack4xU8 "pack4xu8" Custom(arithmetic::packing);
    Pack4xI8Clamp "pack4xi8_clamp" Custom(arithmetic::packing);
    Pack4xU8Clamp "pack4xu8_clamp" Custom(arithmetic::packing);
    Unpack4x8Snorm "unpack4x8snorm" Custom(arithmetic::packing);
    Unpack4x8Unorm "unpack4x8unorm" Custom(arithmetic::packing);
    Unpack2x16Snorm "unpack2x16snorm" Custom(arithmetic::packing);
    Unpack2x16Unorm "unpack2x16unorm" Custom(arithmetic::packing);
    Unpack2x16Float "unpack2x16float" Custom(arithmetic::packing);
    Unpack4xI8 "unpack4xi8" Custom(arithmetic::packing);
    Unpack4xU8 "unpack4xu8" Custom(arithmetic::packing);
    Dot4I8Packed "dot4_i8_packed" Custom(arithmetic::packing);
    Dot4U8Packed "dot4_u8_packed" Custom(arithmetic::packing);

    /// `parts...`: one per column, element or member. A vector takes scalars and vectors that fill
    /// it, or one scalar for all its lanes.
    Construct "construct" Declared(memory::construct);
    /// `base, indices...`: a part of a value, or a pointer to a part. An index is any integer;
    /// into a struct it is a constant. No pointer ends at a column of a row-major matrix.
    Access "access" Custom(memory::access);
    /// `vector`
    Swizzle(lanes: Swizzle) "swizzle" Custom(memory::swizzle);
    /// `[first value]`: a pointer to function memory that lasts until the region ends.
    /// Each run sets it anew, to zero if no value is given. An array whose length is an override
    /// takes no first value, and starts unspecified.
    Var "var" Declared(memory::var), ALLOCATES;
    /// `pointer`
    Load "load" Custom(memory::load), READS;
    /// `pointer, value`: leaves the padding of the stored type unspecified.
    Store "store" Custom(memory::store), WRITES;
    /// `pointer`: the `u32` length of a runtime-sized array.
    ArrayLength "array_length" Custom(memory::array_length);
    /// `bytes, offset`: a scalar or vector at any `i64` byte offset in an `array<u8>`.
    LoadAt "load_at" Declared(memory::load_at), READS;
    /// `bytes, offset, value`: as `load_at`.
    StoreAt "store_at" Custom(memory::store_at), WRITES;
    /// `address`: the number or vector at a device address, which is a `u64` or its two words.
    DeviceLoad(alignment: Alignment) "device_load" Declared(memory::device_load), READS;
    /// `address, value`: as `device_load`. The bytes may also be those of any storage buffer.
    DeviceStore(alignment: Alignment) "device_store" Custom(memory::device_store), WRITES, SYNCHRONIZES;
    /// `count`: a storage pointer to a runtime-sized array of this `i64` many unspecified elements,
    /// which lasts until the region ends and overlaps nothing. For kernels.
    Scratch "scratch" Declared(memory::scratch), ALLOCATES;
    /// `array, index, count`: does nothing, but hints that these elements are needed soon. Both
    /// numbers are `i64`, and the elements need not exist. For kernels.
    Prefetch "prefetch" Custom(memory::prefetch), WRITES;
    /// `array, index`: how many elements after this one the next cache line begins, as an `i64`.
    /// It may differ between runs, so only the order of independent work may depend on it.
    ToCacheLine "to_cache_line" Custom(memory::to_cache_line);
    /// `array, index, source, count, is_cold`: copies the first elements of another array to
    /// `index`. If cold they may pass the caches by, and other threads see them only after a
    /// `memory_barrier`. For kernels.
    Stream "stream" Custom(memory::stream), READS, WRITES, SYNCHRONIZES;
    /// `array, index, pitch, source, index, pitch, rows, columns`: copies a block of elements from an
    /// array that does not overlap the first. The one at `index + row * pitch + column` there goes to
    /// `index + column * pitch + row`. For kernels.
    CopyTransposed "copy_transposed" Custom(memory::copy_transposed), READS, WRITES;
    /// `resource`: does nothing, but counts as a use, so that the resource stays in the interface.
    Keep "keep" Custom(memory::keep), WRITES;

    /// `condition`, with a region for true and one for false.
    If "if" Structured, CONTROL;
    /// `selector`, with labelled regions, one of them the default. None falls through.
    Switch "switch" Structured, CONTROL;
    /// `first values...`, with a body that takes them and a continuing region. `continue` goes to
    /// the continuing region, whose `yield` goes back to the body; `break` gives the results.
    Loop "loop" Structured, CONTROL;
    /// `start, end, first values...`, with a body that takes the index and the carried values, and
    /// yields the next ones. The last ones are the results. No `break` or `continue` leaves it.
    For(mode: ForMode) "for" Structured, CONTROL;
    /// `values...`: ends a region in the ordinary way, handing the values to its owner.
    Yield "yield" Terminator, CONTROL;
    /// `results...`: leaves the innermost `loop` or `switch`.
    Break "break" Terminator, CONTROL;
    /// `values...`: goes to the continuing region of the innermost `loop`.
    Continue "continue" Terminator, CONTROL;
    /// `condition, next values..., results...`: ends a continuing region, leaving the loop if true.
    BreakIf "break_if" Terminator, CONTROL;
    /// `[value]`
    Return "return" Terminator, CONTROL;
    /// Ends a region whose end is never reached.
    Unreachable "unreachable" Terminator, CONTROL;
    /// Throws the fragment away: nothing that it does from here on is seen. It is no terminator.
    Discard "discard" Custom(shader::nothing), WRITES, SYNCHRONIZES;

    /// `"format", values...`: hands numbers to a debugger, if one is listening.
    DebugPrintf(format: Format) "debug_printf" Custom(shader::debug_printf), WRITES;
    /// Waits for the workgroup, or for the subgroup if only that fence is set, and orders memory
    /// among those that it waits for.
    Barrier(fences: Fences) "barrier" Custom(shader::nothing), SYNCHRONIZES, CONVERGENT;
    /// Orders memory for the whole device, without waiting.
    MemoryBarrier(fences: Fences) "memory_barrier" Custom(shader::nothing), SYNCHRONIZES;
    /// `pointer`: a load between two workgroup barriers.
    WorkgroupUniformLoad "workgroup_uniform_load" Custom(shader::uniform_load), READS, SYNCHRONIZES, CONVERGENT;
    /// `pointer`
    AtomicLoad "atomic_load" Custom(shader::atomic), READS, SYNCHRONIZES;
    /// `pointer, value`
    AtomicStore "atomic_store" Custom(shader::atomic), WRITES, SYNCHRONIZES;
    /// `pointer, value`: gives the old value.
    Atomic(update: AtomicOp) "atomic" Custom(shader::atomic), READS, WRITES, SYNCHRONIZES;
    /// `pointer, expected, value`: two results, the old value and whether it was replaced.
    AtomicCompareExchange "atomic_compare_exchange" Custom(shader::atomic), READS, WRITES, SYNCHRONIZES;
    Dpdx(control: Control) "dpdx" Custom(shader::derivative), CONVERGENT;
    Dpdy(control: Control) "dpdy" Custom(shader::derivative), CONVERGENT;
    Fwidth(control: Control) "fwidth" Custom(shader::derivative), CONVERGENT;
    /// `[predicate]`
    SubgroupBallot "subgroup_ballot" Custom(shader::subgroup), CONVERGENT;
    /// `ballot`: the lowest invocation that is set.
    SubgroupBallotFirst "subgroup_ballot_first" Custom(shader::subgroup), CONVERGENT;
    /// `ballot`: the highest invocation that is set.
    SubgroupBallotLast "subgroup_ballot_last" Custom(shader::subgroup), CONVERGENT;
    /// `value`
    Subgroup(scan: Scan, reduction: Reduction) "subgroup" Custom(shader::subgroup), CONVERGENT;
    /// `value, size`: combines each run of so many invocations, from a multiple of it on. The size is
    /// a `u32` constant or override, and a power of two.
    SubgroupClustered(reduction: Reduction) "subgroup_clustered" Custom(shader::subgroup), CONVERGENT;
    /// Whether this is the lowest active invocation.
    SubgroupElect "subgroup_elect" Custom(shader::subgroup), CONVERGENT;
    /// `value`: whether each lane is `eq` in all active invocations.
    SubgroupAllEqual "subgroup_all_equal" Custom(shader::subgroup), CONVERGENT;
    /// `value, [index]`
    SubgroupGather(from: Gather) "subgroup_gather" Custom(shader::subgroup), CONVERGENT;
    /// `texture, sampler, coordinate, [layer], [reference depth], [level, bias or two gradients],
    /// [offset]`: convergent where the level comes from derivatives.
    TextureSample(kind: Sample) "texture_sample" Custom(shader::texture_sample), READS;
    /// `texture, coordinate, [layer], [level or sample]`
    TextureLoad "texture_load" Custom(shader::texel), READS;
    /// `texture, coordinate, [layer], texel`
    TextureStore "texture_store" Custom(shader::texel), WRITES;
    /// `texture, coordinate, [layer], value`
    TextureAtomic(update: AtomicOp) "texture_atomic" Custom(shader::texel), READS, WRITES;
    /// As `texture_atomic`, and gives the old value.
    TextureAtomicFetch(update: AtomicOp) "texture_atomic_fetch" Custom(shader::texel), READS, WRITES;
    /// `texture, [level]`
    TextureSize "texture_size" Custom(shader::texture_query);
    TextureLevels "texture_levels" Custom(shader::texture_query);
    TextureLayers "texture_layers" Custom(shader::texture_query);
    TextureSamples "texture_samples" Custom(shader::texture_query);
    /// `query, scene, ray`: the query is a pointer, and the ray a struct as WGSL's `RayDesc`.
    RayInitialize "ray_initialize" Custom(shader::ray), WRITES;
    /// `query`: whether there is another candidate.
    RayProceed "ray_proceed" Custom(shader::ray), READS, WRITES;
    /// `query, distance`
    RayGenerate "ray_generate" Custom(shader::ray), READS, WRITES;
    RayConfirm "ray_confirm" Custom(shader::ray), READS, WRITES;
    RayTerminate "ray_terminate" Custom(shader::ray), READS, WRITES;
    /// `query`: a struct as WGSL's `RayIntersection`.
    RayIntersection(side: Side) "ray_intersection" Declared(shader::ray), READS;
    /// `query`: an array of three `vec3<f32>`.
    RayVertices(side: Side) "ray_vertices" Declared(shader::ray), READS;

    /// One region of intervals, which run in the order written. If parallel, each stage covers all
    /// levels of its interval before the next begins; else all stages finish one level first.
    Computation(order: Order) "computation" Structured, CONTROL;
    /// `low, high`: one region of stages, for the levels from `low` up to but without `high`, cut to
    /// the domain. Each is an `i64` counted from its anchor.
    Interval(low: Anchor, high: Anchor) "interval" Structured, CONTROL;
    /// `i_low, i_high, j_low, j_high`: one region that runs at each point, in any order, for I from
    /// `i_low` up to but without `domain_size.i + i_high`, and J alike. All are `i64` constants.
    Stage "stage" Structured, CONTROL;
    /// A field of the kernel's own, as large as its accesses need. Where unset, it reads zero.
    Temporary "temporary" Declared(stencil::temporary), ALLOCATES;
    /// `field, one index per axis..., one per data dimension...`, all `i64`. Along an axis an index
    /// is an offset from the current point, or from the origin if the suffix names that axis.
    FieldLoad(absolute: Axes) "field_load" Custom(stencil::field_access), READS, POSITIONAL;
    /// `field, indices..., value`: as `field_load`.
    FieldStore(absolute: Axes) "field_store" Custom(stencil::field_access), WRITES, POSITIONAL;
    /// The `i64` index of the current point, counted from the origin.
    Position(axis: Axis) "position" Custom(stencil::index), POSITIONAL;
    /// The `i64` number of points that the caller asked for.
    DomainSize(axis: Axis) "domain_size" Custom(stencil::index);
}
