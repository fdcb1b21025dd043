//! GLSL for one entry point: 4.50 or 4.60 for OpenGL or Vulkan, or GLSL ES.

mod entry;
mod intrinsics;
mod operations;
mod overrides;
mod rays;
mod resources;
mod textures;
mod versions;
mod words;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use ir_core::{
    Builtin, Diagnostic, EntryPoint, Func, Global, MatrixType, Module, Op, OrInternal, Scalar,
    TextureClass, Type, TypeData,
};
use ir_reflect::{EntryInterface, Interface};
use ir_source::text::{Operator, Text};
use ir_source::tree::{Expr, Kind};

pub use self::overrides::unspecializable;
pub(crate) use self::versions::Dialect;
use self::versions::ES_3_1;
use crate::common::{
    BitFunction, Language, Operand, Port, RayCalls, Writer, call, features, paragraphs,
};
use crate::{Options, Output, Result, prepare};

pub(crate) struct Glsl {
    dialect: Dialect,
    flip_y: bool,
    entry: EntryPoint,
    /// Whether the instance index is counted from the start of the draw.
    has_own_instance_index: bool,
    needs_4_60: bool,
    extensions: BTreeSet<&'static str>,
    /// The declarations of the inputs and the outputs.
    ports: String,
    /// For OpenGL, what is done with each texture.
    texture_uses: BTreeMap<Global, textures::TextureUse>,
    described: EntryInterface,
}

type GlslWriter<'m> = Writer<'m, Glsl>;

fn only_entry_point(module: &Module) -> Result<Func> {
    let entries: Vec<Func> = module.entry_points().collect();
    if let [only] = entries[..] {
        return Ok(only);
    }
    let names: Vec<&str> = entries.iter().map(|&func| module.funcs[func].label()).collect();
    let message = format!("GLSL holds one entry point, and this module has {}", names.len());
    let fault = Diagnostic::error("no-entry-point", message);
    Err(match names[..] {
        [] => fault,
        _ => fault.with_help(format!("choose one with `--entry`: {}", names.join(", "))),
    })
}

pub(crate) fn write(module: &Module, dialect: Dialect, options: &Options) -> Result<Output> {
    let (func, mut module) = (only_entry_point(module)?, Cow::Borrowed(module));
    let instances = [Builtin::InstanceIndex, Builtin::BaseInstance];
    let has_own_instance_index =
        dialect != Dialect::Vulkan && prepare::take_own_index(&mut module, func, instances)?;
    if dialect == Dialect::Vulkan {
        prepare::bound_loops(&mut module)?;
    }
    let module = &*module;
    let language = Glsl {
        dialect: dialect.known()?,
        flip_y: options.flip_y,
        entry: module.funcs[func].entry.clone().or_internal("an entry point is none")?,
        has_own_instance_index,
        needs_4_60: false,
        extensions: BTreeSet::new(),
        ports: String::new(),
        texture_uses: BTreeMap::new(),
        described: EntryInterface { name: "main".into(), ..EntryInterface::default() },
    };
    let mut roots = vec![func];
    if dialect == Dialect::Vulkan {
        roots.extend(overrides::called_initializers(module));
    }
    let mut w = Writer::new(module, language, roots, &["main", entry::BASE_INSTANCE])?;
    let features = features(&w);
    w.allow(&features)?;
    let (overrides, settable) = w.declare_overrides()?;
    w.name_resources();
    let functions = w.functions()?;
    let (globals, listing) = w.declare_globals(options)?;
    let structs = w.struct_declarations(|ty| module.types.is_sized(ty))?;
    let (directives, requirements) = w.directives(&features);

    let Glsl { ports, described, .. } = w.language;
    let declarations = vec![w.table_declarations, globals, ports];
    let parts = [
        vec![directives],
        w.early_helpers,
        vec![overrides],
        structs,
        declarations,
        w.late_helpers,
        functions,
        vec![listing],
    ];
    let interface = Interface { requirements, entry_points: vec![described], overrides: settable };
    Ok(Output { text: paragraphs(parts.concat()), interface })
}

impl Language for Glsl {
    const NAME: &str = "glsl";
    const IS_HLSL: bool = false;
    const RAYS: RayCalls = rays::CALLS;

    fn is_reserved(name: &str) -> bool {
        words::is_reserved(name)
    }

    fn number_type(w: &mut GlslWriter<'_>, scalar: Scalar, lanes: u32) -> Result<String> {
        let (name, prefix) = match scalar {
            Scalar::Bool => ("bool", "b"),
            Scalar::I16 => ("int16_t", "i16"),
            Scalar::U16 => ("uint16_t", "u16"),
            Scalar::I32 => ("int", "i"),
            Scalar::U32 => ("uint", "u"),
            Scalar::I64 => ("int64_t", "i64"),
            Scalar::U64 => ("uint64_t", "u64"),
            Scalar::F16 => ("float16_t", "f16"),
            Scalar::F32 => ("float", ""),
            Scalar::F64 => ("double", "d"),
            _ => return Err(w.unsayable(format_args!("`{scalar}`"))),
        };
        w.allow_scalar(scalar)?;
        Ok(if lanes == 1 { name.into() } else { format!("{prefix}vec{lanes}") })
    }

    fn matrix_type(w: &mut GlslWriter<'_>, matrix: MatrixType) -> Result<String> {
        let name = Self::number_type(w, matrix.scalar, matrix.columns)?.replace("vec", "mat");
        Ok(if matrix.columns == matrix.rows { name } else { format!("{name}x{}", matrix.rows) })
    }

    fn handle_type(w: &mut GlslWriter<'_>, ty: Type) -> Result<String> {
        Ok(match w.module.types[ty] {
            TypeData::Texture(texture) => return w.texture_type(texture, None),
            TypeData::Sampler { comparison: false } => "sampler".into(),
            TypeData::Sampler { comparison: true } => "samplerShadow".into(),
            TypeData::AccelerationStructure { vertex_return: false } => {
                "accelerationStructureEXT".into()
            }
            TypeData::RayQuery { vertex_return: false } => "rayQueryEXT".into(),
            _ => return Err(w.unsayable(w.module.types.display(ty))),
        })
    }

    /// A parameter cannot state an image's format, and for OpenGL a sampler is part of its texture.
    fn is_specialized_for(w: &GlslWriter<'_>, param: Type) -> bool {
        match w.module.types[param] {
            TypeData::Texture(it)
                if matches!(it.class, TextureClass::Storage(..) | TextureClass::Atomic(_)) =>
            {
                true
            }
            TypeData::Texture(_) | TypeData::Sampler { .. } => !w.is_vulkan(),
            _ => false,
        }
    }

    fn suffix(scalar: Scalar) -> Option<&'static str> {
        match scalar {
            Scalar::I32 | Scalar::F32 => Some(""),
            Scalar::U32 => Some("u"),
            Scalar::I64 => Some("l"),
            Scalar::U64 => Some("ul"),
            Scalar::F16 => Some("hf"),
            Scalar::F64 => Some("lf"),
            _ => None,
        }
    }

    fn reinterpret(w: &mut GlslWriter<'_>, value: Operand, to: Type) -> Result<Text> {
        w.type_name(to)?;
        let function = match (w.shape(value.ty)?.0, w.shape(to)?.0) {
            (Scalar::F64, _) => "unpackDouble2x32",
            (_, Scalar::F64) => "packDouble2x32",
            (_, Scalar::F32) => "uintBitsToFloat",
            (_, Scalar::F16) => "uint16BitsToFloat16",
            (Scalar::F16, _) => "float16BitsToUint16",
            _ => "floatBitsToUint",
        };
        Ok(call(function, &[value.text]))
    }

    fn bit_function(w: &mut GlslWriter<'_>, function: BitFunction) -> Result<&'static str> {
        w.needs(ES_3_1, "functions that count, find or reverse bits")?;
        Ok(match function {
            BitFunction::Count => "bitCount",
            BitFunction::Highest => "findMSB",
            BitFunction::Lowest => "findLSB",
            BitFunction::Reverse => "bitfieldReverse",
        })
    }

    fn compare_lanes(left: &Text, operator: Operator, right: &Text) -> Text {
        let function = match operator {
            "==" => "equal",
            "!=" => "notEqual",
            "<" => "lessThan",
            "<=" => "lessThanEqual",
            ">" => "greaterThan",
            _ => "greaterThanEqual",
        };
        Text::call(function, [left, right].into_iter())
    }

    fn expression(w: &mut GlslWriter<'_>, expr: &Expr) -> Result<Option<Text>> {
        let Kind::Apply(op) = expr.kind else { return w.resource(expr) };
        let (ty, args) = (expr.ty, &expr.operands[..]);
        match op {
            Op::Call(_) | Op::Keep => Ok(None),
            _ if op.name().starts_with("texture") => w.texture(op, ty, args).map(Some),
            _ if op.effects().is_pure() => w.operation(op, ty, args),
            _ => w.intrinsic(op, ty, args),
        }
    }

    fn store(_: &mut GlslWriter<'_>, _: &Expr, _: &Expr) -> Result<Option<String>> {
        Ok(None)
    }

    fn padding(_: &GlslWriter<'_>, _: Type) -> Vec<(usize, Scalar)> {
        Vec::new()
    }

    fn open_entry(
        w: &mut GlslWriter<'_>,
        func: Func,
        inputs: &[Port],
    ) -> Result<(String, Vec<Text>)> {
        Ok(("void main()".into(), w.declare_ports(func, inputs)?))
    }

    fn close_entry(w: &mut GlslWriter<'_>, outputs: Vec<(Port, Text)>) -> Result<Vec<String>> {
        w.give_outputs(outputs)
    }

    fn workgroup_barrier() -> &'static [&'static str] {
        &["memoryBarrierShared", "barrier"]
    }
}
