//! Removes pointer parameters that shading languages forbid.
//!
//! Every pointer is a path from one variable. So a function is cloned for each variable and path
//! that it is called with, and rebuilds the pointer itself from the path's array indices, which
//! the caller has evaluated once and passes. A pointer to part of a function variable, which SPIR-V
//! cannot pass, becomes a pointer to the whole in the same way.
//!
//! ```text
//! %at: ptr<storage, $Marker> = access @markers, 1u, %i
//! call @place(%at)
//! ```
//! becomes
//! ```text
//! call @place_markers(%i)
//!
//! func @place_markers(%index: u32) {
//!   %marker: ptr<storage, $Marker> = access @markers, 1u, %index
//! ```

use std::ops::Range;

use ir_analysis::calls::{CallSite, call_sites, reachable_by};
use ir_analysis::uses::UseCounts;
use ir_builder::Builder;
use ir_core::{
    Changed, Diagnostic, EntitySet, Func, Function, Global, Inst, Module, Op, Pass, PassContext,
    Position, SecondaryMap, Space, Target, Type, Value, ValueDef,
};
use rustc_hash::FxHashMap;

/// Paths can multiply with each level of calls, so the clones' instructions are limited.
const MAX_CLONED_INSTS: usize = 4_000_000;

/// Leaves no function that takes a pointer into a buffer or workgroup memory, or into part of a
/// variable.
pub struct SpecializePointerParams;

impl Pass for SpecializePointerParams {
    fn name(&self) -> &'static str {
        "specialize-pointer-params"
    }

    fn summary(&self) -> &'static str {
        "no function takes a storage, uniform or workgroup pointer, or a pointer to a part"
    }

    fn check_guarantee(&self, module: &Module, _: Target) -> Result<(), Diagnostic> {
        crate::guarantees::no_buffer_pointer_param(module)
    }

    fn run(&self, module: &mut Module, context: &mut PassContext) -> Result<Changed, Diagnostic> {
        let is_root = |(func, function): (Func, &Function)| {
            (function.entry.is_some() || pointer_spaces(module, function).all(is_passable))
                .then_some(func)
        };
        if !module.funcs.values().any(|function| takes_pointer(module, function)) {
            return Ok(Changed::No);
        }
        let mut cloner = Cloner {
            names_private: context.capabilities().copies_pointer_arguments,
            ..Cloner::default()
        };
        for (func, function) in module.funcs.iter() {
            let first = cloner.callees.len();
            cloner.callees.extend(function.callees());
            cloner.callees_of[func] = first..cloner.callees.len();
            cloner.callees[first..].iter().for_each(|&callee| cloner.call_counts[callee] += 1);
            cloner.uncopied.extend((!takes_pointer(module, function)).then_some(func));
        }
        module.funcs.iter().rev().filter_map(is_root).for_each(|func| cloner.keep(func));
        while let Some(func) = cloner.waiting.pop() {
            cloner.rewrite_calls(module, func)?;
        }
        let changed = !cloner.clones.is_empty() || cloner.kept.iter().count() != module.funcs.len();
        if changed {
            cloner.remove_replaced(module);
        }
        Ok(changed.into())
    }
}

fn is_passable(space: Space) -> bool {
    matches!(space, Space::Function | Space::Private)
}

fn takes_pointer(module: &Module, function: &Function) -> bool {
    pointer_spaces(module, function).next().is_some()
}

fn pointer_spaces<'a>(
    module: &'a Module,
    function: &'a Function,
) -> impl Iterator<Item = Space> + 'a {
    function
        .params()
        .iter()
        .filter_map(|&param| Some(module.types.as_pointer(function.ty(param))?.space))
}

/// What a clone starts a pointer from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Root {
    /// An argument of this type. Whatever is no pointer is one too, with no path.
    Passed(Type),
    /// The same as for an earlier parameter.
    Shared(usize),
    Global(Global),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Step {
    Member(u32),
    /// An argument of this type.
    Index(Type),
}

/// How a clone gets each of the original's parameters.
type Shape = Vec<(Root, Vec<Step>)>;

#[derive(Default)]
struct Cloner {
    names_private: bool,
    clones: FxHashMap<(Func, Shape), Func>,
    /// The functions whose calls are rewritten, or are `waiting` for that.
    kept: EntitySet<Func>,
    waiting: Vec<Func>,
    /// The clones and their originals.
    needs_caller: EntitySet<Func>,
    /// Each function's stretch of `callees`.
    callees_of: SecondaryMap<Func, Range<usize>>,
    callees: Vec<Func>,
    /// How many calls each of the original functions had.
    call_counts: SecondaryMap<Func, u32>,
    /// The functions whose calls stand in no other function as well.
    uncopied: EntitySet<Func>,
    cloned_insts: usize,
}

impl Cloner {
    fn keep(&mut self, func: Func) {
        if self.kept.insert(func) {
            self.waiting.push(func);
        }
    }

    fn rewrite_calls(&mut self, module: &mut Module, func: Func) -> Result<(), Diagnostic> {
        // Most functions pass no pointer, and need not be read again.
        let callees = &self.callees[self.callees_of[func].clone()];
        if !callees.iter().any(|&callee| takes_pointer(module, &module.funcs[callee])) {
            return Ok(());
        }
        let (function, first) = (&module.funcs[func], self.callees.len());
        let calls: Vec<CallSite> = call_sites(function).collect();
        self.callees_of[func] = first..first + calls.len();
        let mut replaced = Vec::new();
        for CallSite { inst: call, callee } in calls {
            if !takes_pointer(module, &module.funcs[callee]) {
                self.callees.push(callee);
                continue;
            }
            let (shape, args) = self.shape_of(module, &module.funcs[func], call);
            let is_plain =
                shape.iter().all(|(root, path)| matches!(root, Root::Passed(_)) && path.is_empty());
            let span = module.funcs[func].inst_span(call);
            let callee = if is_plain {
                callee
            } else {
                self.clone_for(module, func, callee, shape).map_err(|e| e.at(span))?
            };
            self.keep(callee);
            self.callees.push(callee);
            if !is_plain {
                let function = &mut module.funcs[func];
                replaced.extend_from_slice(function.args(call));
                function.set_op(call, Op::Call(callee));
                function.set_args(call, &args);
            }
        }
        remove_unused_accesses(&mut module.funcs[func], &replaced);
        Ok(())
    }

    /// The shape of a call's arguments, and the arguments that a clone of that shape takes.
    fn shape_of(&self, module: &Module, function: &Function, call: Inst) -> (Shape, Vec<Value>) {
        let (mut shape, mut args, mut passed) = (Shape::new(), Vec::new(), FxHashMap::default());
        for &arg in function.args(call) {
            let Some(space) = module.types.as_pointer(function.ty(arg)).map(|to| to.space) else {
                shape.push((Root::Passed(function.ty(arg)), Vec::new()));
                args.push(arg);
                continue;
            };
            let (base, indices) = split_pointer(function, arg);
            let by_name = !is_passable(space) || self.names_private || !indices.is_empty();
            let root = match (function.def(base), passed.get(&base)) {
                (ValueDef::Global(global), _) if by_name => Root::Global(global),
                (_, Some(&earlier)) => Root::Shared(earlier),
                _ => {
                    passed.insert(base, shape.len());
                    args.push(base);
                    Root::Passed(function.ty(base))
                }
            };
            let mut ty = module.types.as_pointer(function.ty(base)).map(|to| to.pointee);
            let steps = indices.into_iter().map(|index| {
                let is_member = ty.is_some_and(|ty| module.types.as_struct(ty).is_some());
                let member =
                    function.as_int(&module.consts, index).filter(|_| is_member).map(|m| m as u32);
                ty = ty.and_then(|ty| module.types.part(ty, member.unwrap_or(0)));
                args.extend(member.is_none().then_some(index));
                member.map_or(Step::Index(function.ty(index)), Step::Member)
            });
            shape.push((root, steps.collect()));
        }
        (shape, args)
    }

    fn clone_for(
        &mut self,
        module: &mut Module,
        caller: Func,
        callee: Func,
        shape: Shape,
    ) -> Result<Func, Diagnostic> {
        let key = (callee, shape);
        if let Some(&known) = self.clones.get(&key) {
            return Ok(known);
        }
        let original = &module.funcs[callee];
        self.cloned_insts += original.inst_capacity() + 32;
        if self.cloned_insts > MAX_CLONED_INSTS {
            let message = format!(
                "`{}` is called with pointers to too many different places",
                original.label()
            );
            return Err(
                Diagnostic::error("too-large", message).with_help("pass values or indices instead")
            );
        }
        // An original that nothing else can need becomes its own clone.
        let is_spare = self.call_counts[callee] == 1
            && self.uncopied.contains(caller)
            && !self.kept.contains(callee);
        let clone = if is_spare { callee } else { module.funcs.push(original.clone()) };
        let start = Position::Start(module.funcs[clone].body());
        self.callees_of[clone] = self.callees_of[callee].clone();
        self.uncopied.extend(is_spare.then_some(clone));
        rebuild_pointers(Builder::new(module, clone, start), &key.1)?;
        self.clones.insert(key, clone);
        self.needs_caller.extend([callee, clone]);
        Ok(clone)
    }

    /// Drops functions that could not be called, and those that only their clones stand for now.
    fn remove_replaced(&self, module: &mut Module) {
        let roots = self.kept.iter().filter(|&func| !self.needs_caller.contains(func));
        let callees = |func: Func| self.callees[self.callees_of[func].clone()].iter().copied();
        let stays = reachable_by(roots, callees);
        module.retain_funcs(|func| stays.contains(func));
    }
}

/// The variable, parameter or other start of a pointer, and every index from there.
fn split_pointer(function: &Function, mut pointer: Value) -> (Value, Vec<Value>) {
    let mut indices = Vec::new();
    while let Some(access) =
        function.def_inst(pointer).filter(|&inst| function.op(inst) == Op::Access)
    {
        indices.extend(function.args(access)[1..].iter().rev());
        pointer = function.args(access)[0];
    }
    indices.reverse();
    (pointer, indices)
}

/// Replaces a fresh clone's parameters by those that the shape asks for.
fn rebuild_pointers(mut b: Builder<'_>, shape: &Shape) -> Result<(), Diagnostic> {
    let body = b.function().body();
    let mut name = b.function().label().to_owned();
    b.span = b.function().span;
    let (mut bases, uses) = (Vec::new(), UseCounts::of(b.function()));
    for (at, (root, steps)) in shape.iter().enumerate() {
        let param = b.function().params()[at];
        let base = match *root {
            Root::Passed(ty) => b.param("", ty),
            Root::Shared(earlier) => bases[earlier],
            Root::Global(global) => {
                name.extend(b.module.globals[global].name.iter().flat_map(|own| ["_", &**own]));
                b.global(global)
            }
        };
        bases.push(base);
        let index = |step: &Step| match *step {
            Step::Member(member) => b.u32(member),
            Step::Index(ty) => b.param("index", ty),
        };
        let indices: Vec<Value> = steps.iter().map(index).collect();
        let pointer = b.access(base, &indices)?;
        // Passing a buffer counted as using it, even if the callee ignores it.
        if matches!(root, Root::Global(_)) && steps.is_empty() && !uses.is_used(param) {
            b.emit(Op::Keep, &[base])?;
        }
        b.function_mut().replace_value(param, pointer);
    }
    b.function_mut().retain_params(body, &vec![false; shape.len()]);
    b.function_mut().name = Some(name.into());
    b.function_mut().resolve_aliases();
    Ok(())
}

/// Removes the accesses that only served as these arguments.
fn remove_unused_accesses(function: &mut Function, former_args: &[Value]) {
    if former_args.is_empty() {
        return;
    }
    let mut uses = UseCounts::of(function);
    for &(mut value) in former_args {
        while let Some(access) = function.def_inst(value)
            && function.op(access) == Op::Access
            && function.parent(access).is_some()
            && !uses.is_used(value)
        {
            function.remove(access);
            value = function.args(access)[0];
            uses.remove_use(function.resolve(value));
        }
    }
}
