//! What each pass promises, checked with no help from the pass. A pass that does nothing changes
//! no byte, so only these checks can catch it.

use ir_core::{
    Axes, Bounds, Diagnostic, EntitySet, Function, Inst, Module, Op, SecondaryMap, Space, Stage,
    Target, Type, TypeData, Value,
};

use crate::reach::reachable;

pub const PRESERVE_PADDING: &str = "preserve-padding";

/// The first thing in a module that the pass of this name should have removed.
pub fn breach(pass: &str, target: Target, module: &Module) -> Option<Diagnostic> {
    match pass {
        PRESERVE_PADDING => padded_store(module),
        "apply-bounds" => {
            (module.bounds != Bounds::Unchecked).then(|| found("a bounds policy is left"))
        }
        "pad-array-elements" => wide_stride(module),
        "specialize-pointer-params" => buffer_pointer_param(module),
        "erase-structs" => record_array(module),
        "var-for-dynamic-index" => dynamic_index(module),
        "lower-layouts" if target.is_gpu() => strided_matrix(module),
        "demote-local-temporaries" => {
            module.funcs.values().find_map(|f| local_temporary(module, f))
        }
        "lower-stencils" => stencil_operation(module),
        "remove-dead-code" => module.funcs.values().find_map(unused_computation),
        "remove-dead-functions" => unused_function(module),
        _ => None,
    }
}

fn found(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error("guarantee", message)
}

fn find_inst(
    module: &Module,
    message: &str,
    is_wrong: impl Fn(&Function, Op, &[Value]) -> bool,
) -> Option<Diagnostic> {
    module.funcs.values().find_map(|function| {
        let mut insts = function.all_insts();
        let inst =
            insts.find(|&inst| is_wrong(function, function.op(inst), function.args(inst)))?;
        Some(found(format!("`{}` {message}", function.label())).at(function.inst_span(inst)))
    })
}

fn find_type(
    module: &Module,
    message: &str,
    is_wrong: impl Fn(Type) -> bool,
) -> Option<Diagnostic> {
    let ty = module.used_types().into_iter().find(|&ty| is_wrong(ty))?;
    Some(found(format!("{} {message}", module.types.display(ty))))
}

fn padded_store(module: &Module) -> Option<Diagnostic> {
    find_inst(module, "stores a value with padding to a buffer", |function, op, args| {
        let pointer = (op == Op::Store).then(|| module.types.as_pointer(function.ty(args[0])));
        pointer
            .flatten()
            .is_some_and(|to| to.space == Space::Storage && module.types.has_padding(to.pointee))
    })
}

fn wide_stride(module: &Module) -> Option<Diagnostic> {
    let types = &module.types;
    find_type(module, "does not have its natural stride", |ty| {
        types.as_array(ty).is_some_and(|array| array.stride != types.natural_stride(array.element))
    })
}

fn record_array(module: &Module) -> Option<Diagnostic> {
    let is_record = |ty| module.types.as_struct(ty).is_some_and(|structure| structure.record);
    find_type(module, "is still an array of records", |ty| {
        module.types.as_array(ty).is_some_and(|array| is_record(array.element))
    })
}

fn strided_matrix(module: &Module) -> Option<Diagnostic> {
    find_type(module, "does not have its natural layout", |ty| {
        module.types.as_matrix(ty).is_some_and(|matrix| !matrix.is_natural())
    })
}

/// A kernel's own arguments have no variable to specialise for, and C can pass them on.
fn buffer_pointer_param(module: &Module) -> Option<Diagnostic> {
    let is_kernel = |f: &Function| f.entry.as_ref().is_some_and(|e| e.stage == Stage::Kernel);
    if module.funcs.values().any(is_kernel) {
        return None;
    }
    module.funcs.values().filter(|function| function.entry.is_none()).find_map(|function| {
        let mut pointers =
            function.params().iter().filter_map(|&p| module.types.as_pointer(function.ty(p)));
        let pointer = pointers
            .find(|to| matches!(to.space, Space::Storage | Space::Uniform | Space::Workgroup))?;
        Some(
            found(format!("`{}` takes a {} pointer", function.label(), pointer.space))
                .at(function.span),
        )
    })
}

fn dynamic_index(module: &Module) -> Option<Diagnostic> {
    let types = &module.types;
    find_inst(module, "indexes an array or matrix value at run time", |function, op, args| {
        let mut ty = (op == Op::Access).then(|| function.ty(args[0]));
        args.iter().skip(1).any(|&index| {
            let Some(whole) = ty else { return false };
            ty = types.part(whole, function.as_int(&module.consts, index).unwrap_or(0) as u32);
            function.as_const(index).is_none()
                && matches!(types[whole], TypeData::Array(_) | TypeData::Matrix(_))
        })
    })
}

fn stencil_operation(module: &Module) -> Option<Diagnostic> {
    find_inst(module, "still holds a stencil operation", |_, op, _| {
        matches!(op, Op::Computation(_) | Op::Temporary | Op::FieldLoad(_) | Op::FieldStore(_))
    })
}

/// A three-dimensional temporary that only one stage uses, and only at the current point.
fn local_temporary(module: &Module, function: &Function) -> Option<Diagnostic> {
    #[derive(Clone, Copy, Default, PartialEq)]
    enum Uses {
        #[default]
        None,
        Local(Inst),
        Wider,
    }
    let mut uses = SecondaryMap::<Value, Uses>::new();
    for inst in function.all_insts() {
        let (Op::FieldLoad(absolute) | Op::FieldStore(absolute)) = function.op(inst) else {
            continue;
        };
        let args = function.args(inst);
        let field = module.types.as_field(function.ty(args[0]))?;
        let at_point = (field.axes, absolute, field.data.len()) == (Axes::IJK, Axes::NONE, 0)
            && args[1..4].iter().all(|&offset| function.as_int(&module.consts, offset) == Some(0));
        let stage = function.ancestors(inst).find(|&owner| function.op(owner) == Op::Stage);
        let here = stage.filter(|_| at_point).map_or(Uses::Wider, Uses::Local);
        uses[args[0]] =
            if [Uses::None, here].contains(&uses[args[0]]) { here } else { Uses::Wider };
    }
    let (field, _) = uses.iter().find(|&(field, uses)| {
        matches!(uses, Uses::Local(_)) && function.def_inst(field).is_some()
    })?;
    let message =
        format!("`{}` keeps a temporary field that one stage uses alone", function.label());
    Some(found(message).at(function.inst_span(function.def_inst(field)?)))
}

fn unused_computation(function: &Function) -> Option<Diagnostic> {
    let mut used = EntitySet::new();
    function.all_insts().flat_map(|inst| function.args(inst)).for_each(|&arg| _ = used.insert(arg));
    let inst = function.all_insts().find(|&inst| {
        function.op(inst).effects().is_pure()
            && !function.results(inst).iter().any(|&r| used.contains(r))
    })?;
    let message = format!("`{}` keeps an unused `{}`", function.label(), function.op(inst));
    Some(found(message).at(function.inst_span(inst)))
}

/// In a module with no entry point, any function may be wanted.
fn unused_function(module: &Module) -> Option<Diagnostic> {
    module.entry_points().next()?;
    let needed = reachable(module, module.entry_points().chain(module.initializers()));
    let (_, function) =
        module.funcs.iter().find(|(func, _)| needed.binary_search(func).is_err())?;
    Some(found(format!("`{}` is kept, and nothing calls it", function.label())).at(function.span))
}
