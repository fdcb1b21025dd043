//! Keeps the 8- and 16-bit integers that a target lacks in 32 bits, extended by their own sign.
//!
//! Only the types of values and variables change: `buffers-as-words` must have seen to the rest.
//!
//! ```before
//! %sum: u8 = add %a, %b
//! ```
//! ```after
//! %0: u32 = add %a, %b
//! %sum: u32 = and %0, 255u
//! ```

mod operations;

use ir_builder::Builder;
use ir_core::{
    Capabilities, Changed, Const, ConstData, Consts, Diagnostic, EntitySet, Func, Init,
    LayoutRules, Module, Op, Pass, PassContext, Scalar, SecondaryMap, Type, TypeData, Types, Value,
    ValueDef,
};

/// Leaves no value or variable with small integers that the target lacks.
pub struct WidenSmallIntegers;

impl Pass for WidenSmallIntegers {
    fn name(&self) -> &'static str {
        "widen-small-integers"
    }

    fn summary(&self) -> &'static str {
        "the 8- and 16-bit integers that the target lacks are worked with in 32 bits"
    }

    fn run(&self, module: &mut Module, context: &mut PassContext) -> Result<Changed, Diagnostic> {
        let can = context.capabilities();
        let small = holding(&module.types, |scalar| is_lacking(module, can, scalar));
        let holds = |func: &Func| {
            module.funcs[*func].values().any(|it| small.contains(module.funcs[*func].ty(it)))
        };
        let may_change = module.funcs.keys().any(|func| holds(&func))
            || module.globals.values().any(|it| small.contains(it.ty));
        if !may_change || !module.used_types().into_iter().any(|ty| small.contains(ty)) {
            return Ok(Changed::No);
        }
        check_interface(module, &small, context)?;
        let wide = wide_types(&mut module.types, &small)?;
        let Module { types, consts, globals, .. } = module;
        for data in globals.values_mut() {
            data.ty = wide[data.ty].unwrap_or(data.ty);
            if let Some(Init::Const(first)) = &mut data.init {
                *first = wide_constant(types, consts, &wide, *first)?;
            }
        }
        module.funcs.keys().try_for_each(|func| widen_function(module, func, &wide))?;
        Ok(Changed::Yes)
    }
}

/// Whether a scalar is a small integer that must go. One that the target has through an extension
/// stays, unless the input is SPIR-V, whose author did not ask for that extension.
pub(crate) fn is_lacking(module: &Module, can: &Capabilities, scalar: Scalar) -> bool {
    let is_unasked = module.spirv_version.is_some()
        && can.is_shader_text
        && can.extension_scalars.contains(&scalar);
    scalar.is_int() && scalar.size() < 4 && (can.missing_scalars.contains(&scalar) || is_unasked)
}

/// The types that are, hold or point to such a scalar.
pub(crate) fn holding(types: &Types, is_wanted: impl Fn(Scalar) -> bool) -> EntitySet<Type> {
    let mut found = EntitySet::new();
    for ty in types.iter() {
        let scalar = ty.shape().map(|it| it.0).or(types.as_matrix(ty).map(|it| it.scalar));
        if scalar.is_some_and(&is_wanted) || types.children(ty).any(|child| found.contains(child)) {
            found.insert(ty);
        }
    }
    found
}

/// Refuses the small integers that the host or the pipeline would see.
fn check_interface(
    module: &Module,
    small: &EntitySet<Type>,
    context: &PassContext,
) -> Result<(), Diagnostic> {
    let buffers = module
        .globals
        .values()
        .filter(|data| data.space.is_host_visible())
        .map(|data| (data.ty, data.span));
    let overrides = module.overrides.values().map(|data| (data.ty, data.span));
    let externals = module
        .externals
        .values()
        .flat_map(|data| data.params.iter().chain(&data.result).map(|&ty| (ty, data.span)));
    let entries = module.entry_points().map(|func| &module.funcs[func]).flat_map(|function| {
        let params = function.params().iter().map(|&param| function.ty(param));
        params.chain(function.result).map(|ty| (ty, function.span))
    });
    let mut seen = buffers.chain(overrides).chain(externals).chain(entries);
    let Some((ty, span)) = seen.find(|&(ty, _)| small.contains(ty)) else { return Ok(()) };
    let message = format!(
        "{} output cannot have the small integers of {} in its interface",
        context.target,
        module.types.display(ty)
    );
    Err(Diagnostic::error("unsupported", message).at(span))
}

type WideTypes = SecondaryMap<Type, Option<Type>>;

fn word_of(scalar: Scalar) -> Scalar {
    if scalar.is_signed() { Scalar::I32 } else { Scalar::U32 }
}

fn wide_types(types: &mut Types, small: &EntitySet<Type>) -> Result<WideTypes, Diagnostic> {
    let mut wide = WideTypes::new();
    for ty in small.iter() {
        let of = |ty| wide[ty].unwrap_or(ty);
        wide[ty] = match types[ty].clone() {
            TypeData::Scalar(scalar) => Some(Type::scalar(word_of(scalar))),
            TypeData::Vector(scalar, lanes) => Some(Type::vector(word_of(scalar), lanes)),
            TypeData::Array(array) => Some(types.array(of(array.element), array.len)?),
            TypeData::Pointer(to) => Some(types.pointer(of(to.pointee), to.space, to.access)),
            TypeData::Struct(mut data) => {
                data.members.iter_mut().for_each(|member| member.ty = of(member.ty));
                Some(LayoutRules::Wgsl.structure(types, data)?)
            }
            _ => None,
        };
    }
    Ok(wide)
}

fn wide_constant(
    types: &Types,
    consts: &mut Consts,
    wide: &WideTypes,
    constant: Const,
) -> Result<Const, Diagnostic> {
    let Some(ty) = wide[consts.ty(constant)] else { return Ok(constant) };
    if let Some((scalar, bits)) = consts.as_scalar(constant) {
        return Ok(consts.scalar(word_of(scalar), scalar.int_value(bits) as u64));
    }
    match consts[constant].clone() {
        ConstData::Composite(parts) => {
            let parts = parts.iter().map(|&part| wide_constant(types, consts, wide, part));
            let parts = parts.collect::<Result<Vec<_>, _>>()?;
            consts.composite(types, ty, &parts)
        }
        ConstData::Zero => Ok(consts.zero(ty)),
        _ => Ok(consts.undef(ty)),
    }
}

fn widen_function(module: &mut Module, func: Func, wide: &WideTypes) -> Result<(), Diagnostic> {
    let Module { types, consts, funcs, .. } = module;
    let function = &mut funcs[func];
    let mut small = SecondaryMap::<Value, Option<Scalar>>::new();
    let mut constants = rustc_hash::FxHashMap::default();
    for value in function.values() {
        let Some(ty) = wide[function.ty(value)] else { continue };
        small[value] = function.ty(value).shape().map(|(scalar, _)| scalar);
        function.set_type(value, ty);
        if let ValueDef::Const(constant) = function.def(value) {
            constants.insert(
                function.def(value),
                ValueDef::Const(wide_constant(types, consts, wide, constant)?),
            );
        }
    }
    function.result = function.result.map(|ty| wide[ty].unwrap_or(ty));
    // Operands keep their old values until the end, so `small` still tells their old types.
    function
        .rebind_inline_values(|def, ty| Some((constants.get(&def).copied().unwrap_or(def), ty)));
    for inst in function.all_insts().collect::<Vec<_>>() {
        let function = &module.funcs[func];
        let [from, to] =
            [function.args(inst), function.results(inst)].map(|values| small[*values.first()?]);
        if let (Op::DeviceStore(_), &[_, value]) = (function.op(inst), function.args(inst))
            && let Some(scalar) = small[value]
        {
            return Err(
                operations::too_wide(function.op(inst), scalar).at(function.inst_span(inst))
            );
        }
        if from.or(to).is_some() {
            let b = &mut Builder::before(module, func, inst);
            if let Some(value) = operations::widen(b, inst, from, to)? {
                b.function_mut().replace_inst(inst, &[value]);
            }
        }
    }
    module.funcs[func].resolve_aliases();
    Ok(())
}
