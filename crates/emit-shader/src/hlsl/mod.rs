//! HLSL that means the same in every language version. A group is a register space, and a binding
//! a register.

mod entry;
mod external;
mod intrinsics;
mod layout;
mod operations;
mod rays;
mod resources;
mod storage;
mod textures;
mod versions;
mod words;

use std::borrow::Cow;
use std::collections::BTreeSet;

use ir_core::{
    Builtin, EntitySet, Func, MatrixType, Module, Op, Scalar, TextureClass, Type, TypeData,
};
use ir_reflect::{Interface, Requirements};
use ir_source::text::{Operator, Text};
use ir_source::tree::{Expr, Kind};
use rustc_hash::FxHashMap;

use crate::common::{
    BitFunction, Language, Operand, Port, RayCalls, Writer, call, feature_names, features,
    paragraphs,
};
use crate::{Options, Output, Result, Version, prepare};

pub(crate) struct Hlsl {
    /// The shader model that the caller has asked for, and the lowest that will do so far.
    asked: Option<Version>,
    lowest: Version,
    trusts_indices: bool,
    registers: resources::Registers,
    padding: FxHashMap<Type, Vec<(usize, Scalar)>>,
    /// The entry points whose index of this kind is counted from the start of the draw.
    own_indices: BTreeSet<(Func, Builtin)>,
    /// The entry points that read the host's buffer of built-in values.
    with_host_values: EntitySet<Func>,
    /// The functions that a vertex or fragment shader may call.
    drawing: EntitySet<Func>,
}

type HlslWriter<'m> = Writer<'m, Hlsl>;

pub(crate) fn write(module: &Module, options: &Options) -> Result<Output> {
    let (mut module, mut own_indices) = (Cow::Borrowed(module), BTreeSet::new());
    prepare::bound_loops(&mut module)?;
    for func in module.entry_points().collect::<Vec<_>>() {
        for pair in entry::INDICES {
            own_indices.extend(
                prepare::take_own_index(&mut module, func, pair)?.then_some((func, pair[0])),
            );
        }
    }
    let module = &*module;
    let draws = |&func: &Func| {
        module.funcs[func].entry.as_ref().is_some_and(|it| it.stage != ir_core::Stage::Compute)
    };
    let language = Hlsl {
        asked: options.version.map(versions::known).transpose()?,
        lowest: versions::FIRST,
        trusts_indices: options.trusts_indices,
        registers: resources::Registers::of(module, options)?,
        padding: FxHashMap::default(),
        own_indices,
        with_host_values: EntitySet::new(),
        drawing: ir_analysis::calls::reachable(module, module.entry_points().filter(draws)),
    };
    let mut initializers = EntitySet::new();
    initializers.extend(module.initializers());
    let roots = module.funcs.keys().filter(|&func| !initializers.contains(func)).collect();
    let mut w = Writer::new(module, language, roots, &[entry::HOST_VALUES, "HostValues"])?;
    let features = features(&w);
    w.allow(&features)?;
    w.plan_padding()?;
    let (globals, functions) = (w.declare_globals()?, w.functions()?);
    let structs = w.struct_declarations(|ty| module.types.is_sized(ty))?;

    let (major, minor) = w.language.asked.unwrap_or(w.language.lowest);
    let version = Some(format!("{major}.{minor}"));
    let interface = Interface {
        requirements: Requirements {
            version,
            features: feature_names(&features),
            ..Default::default()
        },
        entry_points: module.entry_points().map(|func| w.describe(func)).collect(),
        ..Interface::default()
    };
    let declarations = [w.host_values(), w.table_declarations, globals];
    let parts = [
        matrix_packing(module),
        w.early_helpers,
        structs,
        declarations.into(),
        w.late_helpers,
        functions,
    ];
    Ok(Output { text: paragraphs(parts.concat()), interface })
}

/// DXC reads a buffer in place of a copy of it, yet in the copy's order. So both must have the same.
fn matrix_packing(module: &Module) -> Vec<String> {
    let types = &module.types;
    let holds_matrices =
        |ty| types.as_array(ty).is_some_and(|it| types.as_matrix(it.element).is_some());
    let is_needed = types.iter().any(holds_matrices);
    Vec::from_iter(is_needed.then(|| "#pragma pack_matrix(row_major)\n".into()))
}

impl Language for Hlsl {
    const NAME: &str = "hlsl";
    const IS_HLSL: bool = true;
    const RAYS: RayCalls = rays::CALLS;

    fn is_reserved(name: &str) -> bool {
        words::is_reserved(name)
    }

    fn number_type(w: &mut HlslWriter<'_>, scalar: Scalar, lanes: u32) -> Result<String> {
        let name = match scalar {
            Scalar::Bool => "bool",
            Scalar::I16 => "int16_t",
            Scalar::U16 => "uint16_t",
            Scalar::I32 => "int",
            Scalar::U32 => "uint",
            Scalar::I64 => "int64_t",
            Scalar::U64 => "uint64_t",
            // `half` would silently have 32 bits without `-enable-16bit-types`.
            Scalar::F16 => "float16_t",
            Scalar::F32 => "float",
            Scalar::F64 => "double",
            _ => return Err(w.unsayable(format_args!("`{scalar}`"))),
        };
        Ok(if lanes == 1 { name.into() } else { format!("{name}{lanes}") })
    }

    fn matrix_type(w: &mut HlslWriter<'_>, matrix: MatrixType) -> Result<String> {
        Ok(format!("{}x{}", Self::number_type(w, matrix.scalar, matrix.columns)?, matrix.rows))
    }

    fn handle_type(w: &mut HlslWriter<'_>, ty: Type) -> Result<String> {
        Ok(match w.module.types[ty] {
            TypeData::Texture(texture) => return w.texture_type(texture),
            TypeData::Sampler { comparison: false } => "SamplerState".into(),
            TypeData::Sampler { comparison: true } => "SamplerComparisonState".into(),
            TypeData::AccelerationStructure { vertex_return: false } => {
                "RaytracingAccelerationStructure".into()
            }
            TypeData::RayQuery { vertex_return: false } => "RayQuery<RAY_FLAG_NONE>".into(),
            _ => return Err(w.unsayable(w.module.types.display(ty))),
        })
    }

    /// An external texture is four resources.
    fn is_specialized_for(w: &HlslWriter<'_>, param: Type) -> bool {
        matches!(w.module.types[param], TypeData::Texture(it) if it.class == TextureClass::External)
    }

    /// An integer with no suffix would have 64 bits wherever nothing else gives it a type.
    fn suffix(scalar: Scalar) -> Option<&'static str> {
        match scalar {
            Scalar::U32 => Some("u"),
            Scalar::I64 => Some("ll"),
            Scalar::U64 => Some("ull"),
            Scalar::F16 => Some("h"),
            Scalar::F32 => Some("f"),
            Scalar::F64 => Some("L"),
            _ => None,
        }
    }

    fn reinterpret(w: &mut HlslWriter<'_>, value: Operand, to: Type) -> Result<Text> {
        let function = match (w.shape(value.ty)?.0, w.shape(to)?.0) {
            (Scalar::F64, _) => {
                return w.helper(
                    "words",
                    to,
                    &[value],
                    "uint2 words;\nasuint(a, words.x, words.y);\nreturn words;",
                );
            }
            (_, Scalar::F64) => {
                return w.helper("double", to, &[value], "return asdouble(a.x, a.y);");
            }
            (_, Scalar::F32) => "asfloat",
            (_, Scalar::F16) => "asfloat16",
            (Scalar::F16, _) => "asuint16",
            _ => "asuint",
        };
        Ok(call(function, &[value.text]))
    }

    fn bit_function(_: &mut HlslWriter<'_>, function: BitFunction) -> Result<&'static str> {
        Ok(match function {
            BitFunction::Count => "countbits",
            BitFunction::Highest => "firstbithigh",
            BitFunction::Lowest => "firstbitlow",
            BitFunction::Reverse => "reversebits",
        })
    }

    fn compare_lanes(left: &Text, operator: Operator, right: &Text) -> Text {
        Text::binary(left, operator, right)
    }

    fn expression(w: &mut HlslWriter<'_>, expr: &Expr) -> Result<Option<Text>> {
        let Kind::Apply(op) = expr.kind else {
            return w.resource(expr)?.map_or_else(|| w.clamped_element(expr), |it| Ok(Some(it)));
        };
        let (ty, args) = (expr.ty, &expr.operands[..]);
        match op {
            Op::Call(_) | Op::Keep => Ok(None),
            _ if op.name().starts_with("texture") => w.texture(op, ty, args).map(Some),
            _ if op.effects().is_pure() && op != Op::ArrayLength => w.operation(op, ty, args),
            _ => w.intrinsic(op, ty, args),
        }
    }

    fn store(w: &mut HlslWriter<'_>, target: &Expr, value: &Expr) -> Result<Option<String>> {
        let Some(address) = w.address(target)? else {
            return w.store_to_variable(target, value);
        };
        let value = w.operand(value)?;
        w.store_at(&address, value).map(Some)
    }

    fn padding(w: &HlslWriter<'_>, ty: Type) -> Vec<(usize, Scalar)> {
        w.language.padding.get(&ty).cloned().unwrap_or_default()
    }

    fn open_entry(
        w: &mut HlslWriter<'_>,
        func: Func,
        inputs: &[Port],
    ) -> Result<(String, Vec<Text>)> {
        w.entry_heading(func, inputs)
    }

    fn close_entry(w: &mut HlslWriter<'_>, outputs: Vec<(Port, Text)>) -> Result<Vec<String>> {
        w.give_outputs(outputs)
    }

    fn workgroup_barrier() -> &'static [&'static str] {
        &["GroupMemoryBarrierWithGroupSync"]
    }
}
