//! Sends run-time indexing of array and matrix values through memory.
//!
//! SPIR-V can index these at run time only behind a pointer. A value never changes, so one copy,
//! made where the value is defined, is right for every access. A constant needs no copy but one
//! table for the module, and a loaded value none at all while its memory stays as it was.
//!
//! ```text
//! %taps: array<f32, 4> = call @taps()        %taps: array<f32, 4> = call @taps()
//!                                            %slot: ptr<function, array<f32, 4>> = var %taps
//! %x: f32 = access %taps, %i           =>    %at: ptr<function, f32> = access %slot, %i
//!                                            %x: f32 = load %at
//! ```

use bumpalo::Bump;
use ir_analysis::aliasing::is_volatile;
use ir_analysis::effects::CallSummaries;
use ir_analysis::uses::UseCounts;
use ir_analysis::writes::Writes;
use ir_builder::Builder;
use ir_core::{
    Changed, Const, ConstData, Diagnostic, Func, Function, Global, GlobalData, Init, Inst, Major,
    Module, Op, OrInternal, Pass, PassContext, Position, Space, Target, Type, TypeData, Value,
    ValueDef,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::support::{Table, Values, as_index, part_type};

/// Leaves no array or matrix value indexed at run time.
#[derive(Clone, Copy, Debug, Default)]
pub struct VarForDynamicIndex;

impl Pass for VarForDynamicIndex {
    fn name(&self) -> &'static str {
        "var-for-dynamic-index"
    }

    fn summary(&self) -> &'static str {
        "no array or matrix value is indexed at run time"
    }

    fn check_guarantee(&self, module: &Module, _: Target) -> Result<(), Diagnostic> {
        crate::guarantees::no_dynamic_index(module)
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        let (mut scratch, mut calls) = (Bump::new(), CallSummaries::new());
        let (mut memory, mut changed) = (Memory::default(), Changed::No);
        // These are evaluated by the host, and may not touch memory.
        let initializers: FxHashSet<Func> = module.initializers().collect();
        for func in module.funcs.keys().filter(|func| !initializers.contains(func)) {
            let function = &module.funcs[func];
            if !function.all_insts().any(|inst| is_dynamic(module, function, inst)) {
                continue;
            }
            scratch.reset();
            let (lookups, mut uses) = find_lookups(module, function, &mut calls, &scratch);
            for lookup in &lookups {
                memory.read(&mut Builder::before(module, func, lookup.access), lookup)?;
                remove_unused_chain(&mut module.funcs[func], lookup, &mut uses);
            }
            module.funcs[func].resolve_aliases();
            changed = Changed::Yes;
        }
        Ok(changed)
    }
}

/// A chain of accesses into a value, with a run-time index somewhere along it.
struct Lookup {
    /// The last access of the chain.
    access: Inst,
    /// The accesses before it, last first.
    through: SmallVec<[Inst; 2]>,
    source: Value,
    path: Values,
    /// The load that gave the source, if its memory still holds the same.
    fresh_load: Option<Inst>,
}

fn is_aggregate(module: &Module, ty: Type) -> bool {
    matches!(module.types[ty], TypeData::Array(_) | TypeData::Matrix(_) | TypeData::Struct(_))
}

#[inline]
fn enters_aggregate(module: &Module, function: &Function, inst: Inst) -> bool {
    function.op(inst) == Op::Access && is_aggregate(module, function.ty(function.args(inst)[0]))
}

#[inline]
fn is_dynamic(module: &Module, function: &Function, inst: Inst) -> bool {
    enters_aggregate(module, function, inst) && {
        let args = function.args(inst);
        let mut ty = Some(function.ty(args[0]));
        args[1..].iter().any(|&index| {
            let Some(whole) = ty else { return false };
            ty = part_type(module, function, whole, index);
            is_aggregate(module, whole) && function.as_const(index).is_none()
        })
    }
}

/// The lookups in program order, and how often each value is used.
fn find_lookups(
    module: &Module,
    function: &Function,
    calls: &mut CallSummaries,
    scratch: &Bump,
) -> (Vec<Lookup>, UseCounts) {
    let mut uses = UseCounts::of(function);
    let mut deeper_uses: Table<Value, u32> = Table::per_value(scratch, function);
    let mut is_dynamic_part: Table<Value, bool> = Table::per_value(scratch, function);
    let mut accesses = Vec::new();
    for inst in function.all_insts() {
        let args = function.args(inst);
        if enters_aggregate(module, function, inst) {
            deeper_uses[args[0]] += 1;
            if is_dynamic_part[args[0]] || is_dynamic(module, function, inst) {
                is_dynamic_part[function.results(inst)[0]] = true;
                accesses.push(inst);
            }
        }
    }
    // A part that is only indexed further is never read whole.
    accesses.retain(|&access| {
        let part = function.results(access)[0];
        deeper_uses[part] == 0 || uses.count(part) > deeper_uses[part]
    });
    let mut writes = None;
    let lookups = accesses.into_iter().map(|access| {
        let mut lookup = trace(module, function, access);
        lookup.fresh_load = function.def_inst(lookup.source).filter(|&load| {
            function.op(load) == Op::Load
                && !is_volatile(module, function, function.args(load)[0])
                && !writes
                    .get_or_insert_with(|| Writes::of(module, function, calls))
                    .may_change(module, function, load, access)
        });
        // The copy is one more use.
        if lookup.fresh_load.is_none() {
            uses.add_use(lookup.source);
        }
        lookup
    });
    (lookups.collect(), uses)
}

fn trace(module: &Module, function: &Function, access: Inst) -> Lookup {
    let base = |inst: Inst| function.args(inst)[0];
    let before = |&inst: &Inst| {
        function.def_inst(base(inst)).filter(|&inst| enters_aggregate(module, function, inst))
    };
    let through: SmallVec<[Inst; 2]> = std::iter::successors(before(&access), before).collect();
    let chain = through.iter().rev().chain([&access]);
    let path = chain.flat_map(|&inst| &function.args(inst)[1..]).copied().collect();
    let source = base(through.last().copied().unwrap_or(access));
    Lookup { access, through, source, path, fresh_load: None }
}

/// Removes the accesses, and the load, whose values only this lookup used.
fn remove_unused_chain(function: &mut Function, lookup: &Lookup, uses: &mut UseCounts) {
    for inst in lookup.through.iter().copied().chain(lookup.fresh_load) {
        let value = function.results(inst)[0];
        // An earlier lookup has replaced this link, and let go of those before it.
        if function.parent(inst).is_none() {
            return;
        }
        uses.remove_use(value);
        if uses.is_used(value) {
            return;
        }
        function.remove(inst);
    }
}

/// The memory that was made to stand for values.
#[derive(Default)]
struct Memory {
    tables: FxHashMap<Const, Global>,
    slots: FxHashMap<(Func, Value, SmallVec<[u32; 4]>), Value>,
}

impl Memory {
    /// Replaces the lookup's last access by a load.
    fn read(&mut self, b: &mut Builder<'_>, lookup: &Lookup) -> Result<(), Diagnostic> {
        let (pointer, skipped) = match lookup.fresh_load {
            Some(load) => (b.function().args(load)[0], 0),
            None => {
                let prefix = constant_prefix(b.module, b.function(), lookup);
                (self.holding(b, lookup.source, &prefix)?, prefix.len())
            }
        };
        let part = load_part(b, pointer, &lookup.path[skipped..])?;
        b.function_mut().replace_inst(lookup.access, &[part]);
        Ok(())
    }

    /// A pointer to memory that holds a part of `source` wherever `source` is visible.
    fn holding(
        &mut self,
        b: &mut Builder<'_>,
        source: Value,
        prefix: &[u32],
    ) -> Result<Value, Diagnostic> {
        let position = match b.function().def(source) {
            ValueDef::Const(whole) => return self.table(b, whole, prefix),
            ValueDef::Result(inst) => Position::After(inst),
            ValueDef::Param(region) => Position::Start(region),
            _ => b.position(),
        };
        let key = (b.func(), source, prefix.into());
        if let Some(&slot) = self.slots.get(&key) {
            return Ok(slot);
        }
        let slot = b.at(position, |b| {
            let part = prefix.iter().try_fold(source, |whole, &index| b.part(whole, index))?;
            b.var(b.ty(part), Some(part))
        })?;
        self.slots.insert(key, slot);
        Ok(slot)
    }

    fn table(
        &mut self,
        b: &mut Builder<'_>,
        whole: Const,
        prefix: &[u32],
    ) -> Result<Value, Diagnostic> {
        let Module { consts, types, globals, .. } = &mut *b.module;
        let part = prefix.iter().try_fold(whole, |whole, &i| consts.part(types, whole, i));
        let part = part.or_internal("a part of a constant")?;
        let table = *self.tables.entry(part).or_insert_with(|| {
            let name = consts.name(part).or(consts.name(whole)).map_or("table", |name| name);
            let mut table = GlobalData::new(name, Space::Private, consts.ty(part));
            table.init =
                matches!(consts[part], ConstData::Composite(_)).then_some(Init::Const(part));
            table.span = b.span;
            globals.push(table)
        });
        Ok(b.global(table))
    }
}

/// The indices at the start of the path that are constants in bounds.
fn constant_prefix(module: &Module, function: &Function, lookup: &Lookup) -> SmallVec<[u32; 4]> {
    let mut ty = function.ty(lookup.source);
    let step = |&index: &Value| {
        let index =
            as_index(module, function, index).filter(|&i| Some(i) < module.types.part_count(ty))?;
        ty = module.types.part(ty, index)?;
        Some(index)
    };
    lookup.path.iter().map_while(step).collect()
}

fn load_part(b: &mut Builder<'_>, pointer: Value, path: &[Value]) -> Result<Value, Diagnostic> {
    let whole = b.module.types.as_pointer(b.ty(pointer)).or_internal("a pointer")?.pointee;
    let mut above = path[..path.len().saturating_sub(1)].iter();
    let holder = above.try_fold(whole, |ty, &index| part_type(b.module, b.function(), ty, index));
    let holder = holder.or_internal("a part")?;
    let Some(matrix) = b.module.types.as_matrix(holder).filter(|m| m.major == Major::Row) else {
        let at = b.access(pointer, path)?;
        return b.load(at);
    };
    // No pointer leads to a column of a row-major matrix.
    let lanes = (0..matrix.rows).map(|row| {
        let row = b.u32(row);
        let at = b.access(pointer, &[path, &[row]].concat())?;
        b.load(at)
    });
    let lanes = lanes.collect::<Result<Values, _>>()?;
    b.typed(Op::Construct, &lanes, matrix.column())
}
