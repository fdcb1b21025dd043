//! Takes a point size of 1 out of a vertex shader's outputs, for a target whose points all have it.
//!
//! Vulkan needs the size written to draw points at all, so many shaders write the constant 1. A
//! size of 0, which is what a path that writes none gives, is undefined there and may become 1 too.
//!
//! ```before
//! %out: $Outputs = construct %position, 1.0f
//! return %out
//! ```
//! ```after
//! %0: $Outputs.1 = construct %position
//! return %0
//! ```

use ir_analysis::aliasing::{Place, root_of};
use ir_analysis::joins::{Join, Joins};
use ir_analysis::uses::remove_unused;
use ir_builder::Builder;
use ir_core::{
    Builtin, Changed, Const, ConstData, Diagnostic, Func, Init, Inst, Io, Module, Op, OrInternal,
    Pass, PassContext, Space, TypeData, Value, ValueDef,
};
use rustc_hash::FxHashSet;

/// How many variables and functions a size is followed through. This keeps the time linear.
const MAX_SEARCHES: usize = 64;

/// Leaves no vertex shader that gives a point size which is surely 1.
#[derive(Clone, Copy, Debug, Default)]
pub struct DropUnitPointSize;

impl Pass for DropUnitPointSize {
    fn name(&self) -> &'static str {
        "drop-unit-point-size"
    }

    fn summary(&self) -> &'static str {
        "no vertex shader gives a point size that is the constant 1"
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        let mut changed = Changed::No;
        for func in module.entry_points().collect::<Vec<_>>() {
            let outputs = module.funcs[func].result.and_then(|ty| module.types.as_struct(ty));
            let members = outputs.map_or(&[][..], |outputs| &outputs.members);
            let size = members.iter().position(|it| it.io == Some(Io::Builtin(Builtin::PointSize)));
            let Some(size) = size.filter(|_| members.len() > 1) else { continue };
            let is_called =
                module.funcs.values().any(|it| it.callees().any(|callee| callee == func));
            if !is_called && Search::new(module).finds_only_unit(func, size as u32) {
                drop_output(module, func, size)?;
                changed = Changed::Yes;
            }
        }
        Ok(changed)
    }
}

fn returns(module: &Module, func: Func) -> Vec<Inst> {
    let function = &module.funcs[func];
    function.all_insts().filter(|&inst| function.op(inst) == Op::Return).collect()
}

/// A part of a value, by the indices that lead to it.
type Part = (Func, Value, Vec<u32>);

/// Follows the size back to all the constants that it may be.
struct Search<'a> {
    module: &'a Module,
    waiting: Vec<Part>,
    seen: FxHashSet<Part>,
    searches_left: usize,
}

impl<'a> Search<'a> {
    fn new(module: &'a Module) -> Self {
        Self {
            module,
            waiting: Vec::new(),
            seen: FxHashSet::default(),
            searches_left: MAX_SEARCHES,
        }
    }

    fn finds_only_unit(mut self, entry: Func, member: u32) -> bool {
        self.add_returned(entry, &[member]);
        let mut joins = ir_core::SecondaryMap::<Func, Option<Joins>>::new();
        while let Some(part) = self.waiting.pop() {
            let (func, value, path) = &part;
            let function = &self.module.funcs[*func];
            if !self.seen.insert(part.clone()) {
                continue;
            }
            if let Some(join) = Join::of(function, *value) {
                let Some(index) = join.values(function).iter().position(|it| it == value) else {
                    return false;
                };
                let edges =
                    joins[*func].get_or_insert_with(|| Joins::of(function)).edges(function, join);
                self.waiting
                    .extend(edges.map(|edge| (*func, edge.value(function, index), path.clone())));
            } else if self.follow(*func, *value, path).is_none() {
                return false;
            }
        }
        true
    }

    fn add_returned(&mut self, func: Func, path: &[u32]) {
        let returned =
            returns(self.module, func).into_iter().map(|it| self.module.funcs[func].args(it)[0]);
        self.waiting.extend(returned.map(|value| (func, value, path.to_vec())));
    }

    /// Adds what a part comes from, unless it may be anything.
    fn follow(&mut self, func: Func, value: Value, path: &[u32]) -> Option<()> {
        let function = &self.module.funcs[func];
        if let Some(constant) = function.as_const(value) {
            return self.constant(constant, path);
        }
        let inst = function.def_inst(value)?;
        let args = function.args(inst);
        match function.op(inst) {
            Op::Construct if function.ty(value).shape().is_none() => {
                let (&index, rest) = path.split_first()?;
                self.waiting.push((func, args[index as usize], rest.to_vec()));
            }
            Op::Access => {
                let path = [&self.numbers(func, &args[1..])?, path].concat();
                self.waiting.push((func, args[0], path));
            }
            Op::Call(callee) => {
                self.searches_left = self.searches_left.checked_sub(1)?;
                self.add_returned(callee, path);
            }
            Op::Load => {
                let place = Place::behind(function, args[0]);
                self.stored(
                    func,
                    place.root(),
                    &[&self.numbers(func, place.path())?, path].concat(),
                )?;
            }
            _ => return None,
        }
        Some(())
    }

    fn numbers(&self, func: Func, indices: &[Value]) -> Option<Vec<u32>> {
        let number =
            |&index| self.module.funcs[func].as_int(&self.module.consts, index)?.try_into().ok();
        indices.iter().map(number).collect()
    }

    fn constant(&self, constant: Const, path: &[u32]) -> Option<()> {
        match &self.module.consts[constant] {
            ConstData::Composite(parts) => {
                let (&index, rest) = path.split_first()?;
                self.constant(*parts.get(index as usize)?, rest)
            }
            &ConstData::Scalar(bits) => (bits == 0 || bits == 1f32.to_bits().into()).then_some(()),
            _ => Some(()),
        }
    }

    /// Adds all that is ever stored in a part of a variable.
    fn stored(&mut self, func: Func, root: Value, path: &[u32]) -> Option<()> {
        if !self.seen.insert((func, root, path.to_vec())) {
            return Some(());
        }
        self.searches_left = self.searches_left.checked_sub(1)?;
        let (module, variable) = (self.module, self.module.funcs[func].def(root));
        let users = match variable {
            ValueDef::Result(var) if module.funcs[func].op(var) == Op::Var => {
                self.waiting.extend(
                    module.funcs[func].args(var).iter().map(|&it| (func, it, path.to_vec())),
                );
                vec![func]
            }
            ValueDef::Global(global) if module.globals[global].space == Space::Private => {
                match module.globals[global].init {
                    Some(Init::Const(first)) => self.constant(first, path)?,
                    Some(Init::Computed(_)) => return None,
                    None => {}
                }
                module.funcs.keys().collect()
            }
            _ => return None,
        };
        for func in users {
            let function = &module.funcs[func];
            let is_into_variable = |&arg: &Value| {
                module.types.as_pointer(function.ty(arg)).is_some()
                    && function.def(root_of(function, arg)) == variable
            };
            for inst in function.all_insts() {
                let args = function.args(inst);
                for &pointer in args.iter().filter(|arg| is_into_variable(arg)) {
                    let place = Place::behind(function, pointer);
                    let steps =
                        place.path().iter().map(|&index| function.as_int(&module.consts, index));
                    let branches_off = steps
                        .zip(path)
                        .any(|(own, &wanted)| own.is_some_and(|it| it != wanted.into()));
                    match function.op(inst) {
                        Op::Access | Op::Load | Op::Keep => {}
                        _ if branches_off => {}
                        Op::Store => self.waiting.push((
                            func,
                            args[1],
                            path.get(place.path().len()..)?.to_vec(),
                        )),
                        _ => return None,
                    }
                }
            }
        }
        Some(())
    }
}

fn drop_output(module: &mut Module, func: Func, dropped: usize) -> Result<(), Diagnostic> {
    let outputs = module.funcs[func].result.and_then(|ty| module.types.as_struct(ty));
    let mut outputs = outputs.or_internal("the outputs are a struct")?.clone();
    let kept: Vec<usize> = (0..outputs.members.len()).filter(|&index| index != dropped).collect();
    outputs.members.remove(dropped);
    let ty = module.types.intern(TypeData::Struct(outputs))?;
    let old_type = module.funcs[func].result.replace(ty);
    for inst in returns(module, func) {
        let b = &mut Builder::before(module, func, inst);
        let old = b.function().args(inst)[0];
        let made = b.function().def_inst(old).filter(|&it| b.function().op(it) == Op::Construct);
        let parts = kept.iter().map(|&index| match made {
            Some(made) => Ok(b.function().args(made)[index]),
            None => b.part(old, index as u32),
        });
        let parts = parts.collect::<Result<Vec<_>, _>>()?;
        b.function_mut().args_mut(inst)[0] = b.typed(Op::Construct, &parts, ty)?;
    }
    remove_unused(&mut module.funcs[func], |function, inst| {
        function.op(inst) == Op::Construct
            && Some(function.ty(function.results(inst)[0])) == old_type
    });
    Ok(())
}
