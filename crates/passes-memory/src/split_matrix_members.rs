//! Keeps two-row matrices out of structs.
//!
//! naga's HLSL writer splits such a member into columns itself, and then loses most stores to it. So
//! in a module that has one, every two-row matrix in a struct or an array becomes an array of its
//! columns, which has the same bytes and the same indices. One that stands alone is a matrix again.
//!
//! ```before
//! struct $Body { turn: mat2x2<f32> }
//! %turn: mat2x2<f32> = access %body, 0u
//! ```
//! ```after
//! struct $Body { turn: array<vec2<f32>, 2> }
//! %0: array<vec2<f32>, 2> = access %body, 0u
//! %1: vec2<f32> = access %0, 0u
//! %2: vec2<f32> = access %0, 1u
//! %turn: mat2x2<f32> = construct %1, %2
//! ```

use ir_builder::Builder;
use ir_core::{
    ArrayLen, Changed, Diagnostic, EntitySet, Func, Inst, Module, Op, OrInternal, Pass,
    PassContext, Type, TypeData, Types, Value,
};
use rustc_hash::FxHashMap;

use crate::SpecializePointerParams;
use crate::reshape::{Parts, Reshape};

/// Leaves no struct with a two-row matrix of the natural layout in it.
#[derive(Clone, Copy, Debug, Default)]
pub struct SplitMatrixMembers;

impl Pass for SplitMatrixMembers {
    fn name(&self) -> &'static str {
        "split-matrix-members"
    }

    fn summary(&self) -> &'static str {
        "a two-row matrix in a struct is an array of its columns"
    }

    fn run(&self, module: &mut Module, context: &mut PassContext) -> Result<Changed, Diagnostic> {
        let types = &module.types;
        let has_one = |ty: Type| {
            let members = types.as_struct(ty).map_or(&[][..], |structure| &structure.members);
            members.iter().any(|member| holds_two_rows(types, member.ty))
        };
        if !types.iter().any(has_one) || !module.used_types().into_iter().any(has_one) {
            return Ok(Changed::No);
        }
        // A callee could not tell a pointer to a member from one to a variable.
        SpecializePointerParams.run(module, context)?;

        let columns = Columns::of(&mut module.types)?;
        module.funcs.keys().try_for_each(|func| columns.regroup_at_edges(module, func))?;
        let plan = Reshape::plan(&mut module.types, |types, _, data| {
            let mut split = data.clone();
            match &mut split {
                TypeData::Array(array) => array.element = columns.held(array.element),
                TypeData::Struct(data) => {
                    data.members.iter_mut().for_each(|member| member.ty = columns.held(member.ty));
                }
                _ => {}
            }
            (split != *data).then(|| Ok((types.intern(split)?, Parts::Regrouped))).transpose()
        })?;
        plan.apply(module).map(|()| Changed::Yes)
    }
}

fn holds_two_rows(types: &Types, ty: Type) -> bool {
    match types[ty] {
        TypeData::Array(array) => holds_two_rows(types, array.element),
        TypeData::Matrix(matrix) => matrix.rows == 2 && matrix.is_natural(),
        _ => false,
    }
}

/// The array of columns for each type of two-row matrix.
struct Columns(FxHashMap<Type, Type>);

impl Columns {
    fn of(types: &mut Types) -> Result<Self, Diagnostic> {
        let mut arrays = FxHashMap::default();
        for ty in types.iter() {
            if let Some(matrix) = types.as_matrix(ty).filter(|_| holds_two_rows(types, ty)) {
                arrays.insert(ty, types.array(matrix.column(), ArrayLen::Fixed(matrix.columns))?);
            }
        }
        Ok(Self(arrays))
    }

    /// A type as a member or an element has it.
    fn held(&self, ty: Type) -> Type {
        self.0.get(&ty).copied().unwrap_or(ty)
    }

    /// Changes a matrix's form wherever it enters or leaves a struct or an array.
    fn regroup_at_edges(&self, module: &mut Module, func: Func) -> Result<(), Diagnostic> {
        let mut pointers_to_parts = EntitySet::new();
        for inst in module.funcs[func].all_insts().collect::<Vec<_>>() {
            module.funcs[func].resolve_args(inst);
            let b = &mut Builder::before(module, func, inst);
            let (op, args) = (b.function().op(inst), b.function().args(inst).to_vec());
            let is_in_part = args.first().is_some_and(|&base| pointers_to_parts.contains(base));
            match op {
                Op::Access if args.len() > 1 || is_in_part => {
                    let result = b.function().results(inst)[0];
                    match b.module.types.as_pointer(b.ty(result)) {
                        Some(to) if self.0.contains_key(&to.pointee) => {
                            let ty =
                                b.module.types.pointer(self.held(to.pointee), to.space, to.access);
                            b.function_mut().set_type(result, ty);
                            pointers_to_parts.insert(result);
                        }
                        _ => self.give_matrix(b, inst)?,
                    }
                }
                Op::Load | Op::WorkgroupUniformLoad if is_in_part => self.give_matrix(b, inst)?,
                Op::Store if is_in_part => self.take_columns(b, inst)?,
                Op::Construct => self.take_columns(b, inst)?,
                _ => {}
            }
        }
        module.funcs[func].resolve_aliases();
        Ok(())
    }

    fn give_matrix(&self, b: &mut Builder<'_>, inst: Inst) -> Result<(), Diagnostic> {
        let matrix = b.ty(b.function().results(inst)[0]);
        let Some(&array) = self.0.get(&matrix) else { return Ok(()) };
        let (op, args) = (b.function().op(inst), b.function().args(inst).to_vec());
        // Unchecked, since the operands do not have their new types yet.
        let held = b.raw(op, &args, &[array]);
        let whole = regroup(b, b.function().results(held)[0], matrix)?;
        b.function_mut().replace_inst(inst, &[whole]);
        Ok(())
    }

    fn take_columns(&self, b: &mut Builder<'_>, inst: Inst) -> Result<(), Diagnostic> {
        for (at, arg) in b.function().args(inst).to_vec().into_iter().enumerate() {
            if let Some(&array) = self.0.get(&b.ty(arg)) {
                b.function_mut().args_mut(inst)[at] = regroup(b, arg, array)?;
            }
        }
        Ok(())
    }
}

/// The columns of a value, as another type.
fn regroup(b: &mut Builder<'_>, whole: Value, ty: Type) -> Result<Value, Diagnostic> {
    let count = b.module.types.part_count(ty).or_internal("a number of columns")?;
    let columns = (0..count).map(|index| b.part(whole, index)).collect::<Result<Vec<_>, _>>()?;
    b.typed(Op::Construct, &columns, ty)
}
