//! Passes a small variable by value where the callee only reads it.
//!
//! Translators from GLSL pass every argument through a variable, which keeps that variable in
//! memory on both sides. During a call only the callee can write its caller's variables, and only
//! through its parameters. So a load before the call gives what any load in the callee would, if no
//! parameter that is written may be the same variable.
//!
//! ```text
//! func @twice(%x: ptr<function, u32>) -> u32 {       func @twice(%x: u32) -> u32 {
//!   %0: u32 = load %x                           =>     %slot: ptr<function, u32> = var %x
//!                                                      %0: u32 = load %slot
//! ```

use ir_analysis::aliasing::{is_exclusive, root_of, space_of};
use ir_analysis::calls::call_sites;
use ir_core::{
    Changed, Diagnostic, EntitySet, Func, Function, Inst, Module, Op, Pass, PassContext, Position,
    SecondaryMap, Space, Type, Value,
};
use rustc_hash::FxHashMap;

use crate::support::insert_before;

/// A larger value could cost more to copy than its loads do.
const MAX_BYTES: u32 = 64;

/// Leaves no called function that takes a pointer only to read a small variable. A module with no
/// entry point is a library, and keeps its signatures.
#[derive(Clone, Copy, Debug, Default)]
pub struct PromoteArguments;

impl Pass for PromoteArguments {
    fn name(&self) -> &'static str {
        "promote-arguments"
    }

    fn summary(&self) -> &'static str {
        "a small variable that a function only reads is passed by value"
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        let has_candidates = |function: &Function| {
            function.params().iter().any(|&param| small_pointee(module, function, param).is_some())
        };
        if module.entry_points().next().is_none() || !module.funcs.values().any(has_candidates) {
            return Ok(Changed::No);
        }
        let mut calls = SecondaryMap::<Func, Vec<(Func, Inst)>>::new();
        for (caller, function) in module.funcs.iter() {
            call_sites(function).for_each(|site| calls[site.callee].push((caller, site.inst)));
        }
        // Callees come first, so that a pointer which is only handed on to be read is a load by then.
        let mut changed = Changed::No;
        for func in module.call_order()? {
            let params = promotable(module, func, &calls[func]);
            if !params.is_empty() {
                load_arguments(module, &calls[func], &params);
                take_values(&mut module.funcs[func], &params);
                changed = Changed::Yes;
            }
        }
        Ok(changed)
    }
}

fn small_pointee(module: &Module, function: &Function, param: Value) -> Option<Type> {
    let to = module.types.as_pointer(function.ty(param))?;
    let is_small =
        module.types.is_constructible(to.pointee) && module.types.size(to.pointee) <= MAX_BYTES;
    (to.space == Space::Function && to.access.can_write() && is_small).then_some(to.pointee)
}

/// The parameters that can be values, with their types as such.
fn promotable(module: &Module, func: Func, calls: &[(Func, Inst)]) -> Vec<(usize, Type)> {
    let (function, params) = (&module.funcs[func], module.funcs[func].params());
    let small = |(index, &param)| Some((index, small_pointee(module, function, param)?));
    let mut found: Vec<(usize, Type)> = params.iter().enumerate().filter_map(small).collect();
    if found.is_empty() || calls.is_empty() {
        return Vec::new();
    }
    let written = maybe_written(module, function);
    found.retain(|&(index, _)| !written.contains(params[index]));
    for &(caller, call) in calls {
        let (caller, args) = (&module.funcs[caller], module.funcs[caller].args(call));
        let outputs = (params.iter().zip(args)).filter(|&(&param, _)| written.contains(param));
        let outputs: Vec<Value> = outputs.map(|(_, &arg)| root_of(caller, arg)).collect();
        found.retain(|&(index, _)| {
            let arg = args[index];
            let is_apart = |&output: &Value| {
                output != arg && (is_exclusive(caller, arg) || is_exclusive(caller, output))
            };
            // A part may be out of bounds, and the callee might not have loaded it.
            root_of(caller, arg) == arg && outputs.iter().all(is_apart)
        });
    }
    found
}

/// The roots of function memory that something other than a load is given a pointer into.
fn maybe_written(module: &Module, function: &Function) -> EntitySet<Value> {
    let mut written = EntitySet::new();
    for inst in function.all_insts().filter(|&it| !matches!(function.op(it), Op::Load | Op::Access))
    {
        let is_local = |&&arg: &&Value| space_of(module, function, arg) == Some(Space::Function);
        let pointers = function.args(inst).iter().filter(is_local);
        written.extend(pointers.map(|&pointer| root_of(function, pointer)));
    }
    written
}

fn load_arguments(module: &mut Module, calls: &[(Func, Inst)], params: &[(usize, Type)]) {
    for &(caller, call) in calls {
        let caller = &mut module.funcs[caller];
        for &(index, ty) in params {
            let value = insert_before(caller, call, Op::Load, &[caller.args(call)[index]], ty);
            caller.args_mut(call)[index] = value;
        }
    }
}

/// Each parameter's uses get a variable that starts as its value.
fn take_values(function: &mut Function, params: &[(usize, Type)]) {
    let (uses, mut slots) = (function.all_insts().collect::<Vec<_>>(), FxHashMap::default());
    for &(index, ty) in params.iter().rev() {
        let param = function.params()[index];
        let var = function.create_inst(Op::Var, &[param], &[], function.span);
        function.insert(var, Position::Start(function.body()));
        slots.insert(param, function.add_result(var, function.ty(param)));
        function.set_type(param, ty);
        function.param_mut(param).noalias = false;
    }
    for inst in uses {
        function.args_mut(inst).iter_mut().for_each(|arg| *arg = *slots.get(arg).unwrap_or(arg));
    }
}
