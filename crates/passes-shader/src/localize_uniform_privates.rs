//! Makes the private variables that decide whether a barrier is reached into local ones.
//!
//! WGSL's uniformity rules take every private variable to differ between invocations, but follow
//! what is stored in a function's own, also through a pointer parameter. Each invocation has its
//! own of either kind, so the meaning stays. GLSL's globals, and the built-in inputs that SPIR-V
//! reads outside its entry point, are private variables.
//!
//! ```before
//! global @rounds: u32 private
//! func @reduce() {
//!   %n: u32 = load @rounds
//! ```
//! ```after
//! func @reduce(%rounds: ptr<function, u32>) {
//!   %n: u32 = load %rounds
//! ```

use ir_analysis::aliasing::root_of;
use ir_analysis::calls::call_sites;
use ir_analysis::resources::globals_named;
use ir_analysis::uniformity::Uniformity;
use ir_builder::Builder;
use ir_core::{
    Access, Changed, Diagnostic, EntitySet, Func, Function, Global, Init, Module, Op, Pass,
    PassContext, Position, SecondaryMap, Space, Value, ValueDef,
};

use crate::support::find;

/// Each round shows the privates that were stored in those of the round before. After this many,
/// all the rest are taken at once, which keeps the time linear.
const MAX_ROUNDS: usize = 4;

/// Leaves no barrier that depends on a private variable which could be a local one.
#[derive(Clone, Copy, Debug, Default)]
pub struct LocalizeUniformPrivates;

impl Pass for LocalizeUniformPrivates {
    fn name(&self) -> &'static str {
        "localize-uniform-privates"
    }

    fn summary(&self) -> &'static str {
        "a private variable that a barrier depends on is a variable of the entry point"
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        let waits = |op| matches!(op, Op::Barrier(_) | Op::WorkgroupUniformLoad);
        let mut changed = Changed::No;
        for round in 0..=MAX_ROUNDS {
            let has_privates = module.globals.values().any(|data| data.space == Space::Private);
            if !has_privates || !module.funcs.values().any(|function| function.may_contain(waits)) {
                break;
            }
            let (movable, deciding) =
                (movable(module), Uniformity::of(module)?.privates_before_barriers());
            if !movable.iter().any(|global| deciding.contains(global)) {
                break;
            }
            let mut chosen = EntitySet::new();
            chosen
                .extend(movable.iter().filter(|&it| round == MAX_ROUNDS || deciding.contains(it)));
            localize(module, &chosen)?;
            changed = Changed::Yes;
        }
        Ok(changed)
    }
}

/// The private variables with a constant first value to which no function is handed a pointer.
fn movable(module: &Module) -> EntitySet<Global> {
    let mut movable = EntitySet::new();
    for (global, data) in module.globals.iter().filter(|(_, data)| data.space == Space::Private) {
        if module.types.is_constructible(data.ty) && !matches!(data.init, Some(Init::Computed(_))) {
            movable.insert(global);
        }
    }
    for (func, inst) in find(module, Op::is_call) {
        let function = &module.funcs[func];
        if matches!(function.op(inst), Op::Call(callee) if module.funcs[callee].entry.is_some()) {
            return EntitySet::new();
        }
        for global in function.args(inst).iter().filter_map(|&arg| global_behind(function, arg)) {
            movable.remove(global);
        }
    }
    movable
}

fn global_behind(function: &Function, pointer: Value) -> Option<Global> {
    match function.def(root_of(function, pointer)) {
        ValueDef::Global(global) => Some(global),
        _ => None,
    }
}

fn localize(module: &mut Module, chosen: &EntitySet<Global>) -> Result<(), Diagnostic> {
    // The variables that each function needs, itself or for its callees.
    let mut needs = SecondaryMap::<Func, Vec<Global>>::new();
    for func in module.call_order()? {
        let function = &module.funcs[func];
        let calls: Vec<_> = call_sites(function).collect();
        let mut needed: Vec<_> =
            globals_named(function).filter(|&it| chosen.contains(it)).collect();
        needed.extend(calls.iter().flat_map(|call| &needs[call.callee]));
        needed.sort_unstable();
        needed.dedup();
        if needed.is_empty() {
            continue;
        }
        retype_accesses(module, func, chosen);
        for call in calls {
            for &global in &needs[call.callee] {
                let pointer = module.global_value(func, global);
                module.funcs[func].push_arg(call.inst, pointer);
            }
        }
        let start = Position::Start(module.funcs[func].body());
        let b = &mut Builder::new(module, func, start);
        for &global in &needed {
            let (old, new) = (b.global(global), declare(b, global)?);
            b.function_mut().replace_value(old, new);
        }
        module.funcs[func].resolve_aliases();
        needs[func] = needed;
    }
    module.retain_globals(|global| !chosen.contains(global));
    Ok(())
}

/// Gives the pointers into the chosen variables their new space. A `keep` of one goes.
fn retype_accesses(module: &mut Module, func: Func, chosen: &EntitySet<Global>) {
    let (types, function) = (&mut module.types, &mut module.funcs[func]);
    for inst in function.all_insts().collect::<Vec<_>>() {
        let is_chosen = || {
            global_behind(function, function.args(inst)[0]).is_some_and(|it| chosen.contains(it))
        };
        match function.op(inst) {
            Op::Keep if is_chosen() => function.remove(inst),
            Op::Access if is_chosen() => {
                let pointer = function.results(inst)[0];
                let pointee = types.content(function.ty(pointer));
                function
                    .set_type(pointer, types.pointer(pointee, Space::Function, Access::ReadWrite));
            }
            _ => {}
        }
    }
}

/// An entry point gets a variable in the place of a global, and any other function a parameter.
fn declare(b: &mut Builder<'_>, global: Global) -> Result<Value, Diagnostic> {
    let data = b.module.globals[global].clone();
    let name = data.name.as_deref().unwrap_or_default();
    if b.function().entry.is_none() {
        let ty = b.module.types.pointer(data.ty, Space::Function, Access::ReadWrite);
        return Ok(b.param(name, ty));
    }
    let first = match data.init {
        Some(Init::Const(first)) => Some(b.constant(first)),
        _ => None,
    };
    b.span = data.span;
    let variable = b.var(data.ty, first)?;
    Ok(b.named(variable, name))
}
