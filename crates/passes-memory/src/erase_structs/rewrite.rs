//! Rewrites one function, and asks for clones of those that get pointers into erased arrays.

use ir_analysis::resources::LostUses;
use ir_analysis::uses::remove_unused;
use ir_builder::Builder;
use ir_core::{
    Diagnostic, EntityRef, Func, Inst, Module, Op, OrInternal, Position, Type, Value, ValueDef,
};
use rustc_hash::FxHashMap;

use super::place::{ByteAddress, Mover, Source, member_number};
use super::refusal;
use super::types::Erasure;

/// A parameter that points into an erased array. It becomes the base, with an offset at the end.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct InnerParam {
    index: usize,
    base: Type,
    scale: u32,
    /// The bytes that the offset, which counts in units of `scale`, leaves over.
    rest: i64,
}

pub(super) struct Job {
    pub func: Func,
    pub inner_params: Vec<InnerParam>,
}

#[derive(Default)]
pub(super) struct Clones {
    made: FxHashMap<(Func, Vec<InnerParam>), Func>,
    pub waiting: Vec<Job>,
}

impl Clones {
    pub fn originals(&self) -> impl Iterator<Item = Func> {
        self.made.keys().map(|key| key.0)
    }

    fn get(&mut self, module: &mut Module, original: Func, params: Vec<InnerParam>) -> Func {
        *self.made.entry((original, params)).or_insert_with_key(|(_, params)| {
            let func = module.funcs.push(module.funcs[original].clone());
            self.waiting.push(Job { func, inner_params: params.clone() });
            func
        })
    }
}

struct Rewriter<'a> {
    mover: Mover<'a>,
    clones: &'a mut Clones,
    /// The type that each of the function's original values had.
    old: Vec<Type>,
    /// The pointers into erased arrays.
    places: FxHashMap<Value, ByteAddress>,
}

pub(super) fn rewrite(
    module: &mut Module,
    erasure: &Erasure,
    clones: &mut Clones,
    lost: &mut LostUses,
    job: Job,
) -> Result<(), Diagnostic> {
    let function = &module.funcs[job.func];
    let old: Vec<Type> = function.values().map(|value| function.ty(value)).collect();
    let is_touched = old.iter().chain(&function.result).any(|&ty| erasure.changes(ty));
    if job.inner_params.is_empty() && !is_touched {
        return Ok(());
    }
    let insts: Vec<Inst> = function.all_insts().collect();
    // A pointer that is never followed goes, and may have been a buffer's only use.
    for &access in insts.iter().filter(|&&inst| function.op(inst) == Op::Access) {
        lost.note(module, job.func, access);
    }
    let (first_new, span, body) = (function.inst_capacity(), function.span, function.body());
    let mover =
        Mover { erasure, widened: FxHashMap::default(), most_insts: (1 << 18) + 256 * first_new };
    let mut rewriter = Rewriter { mover, clones, old, places: FxHashMap::default() };
    let b = &mut Builder::new(module, job.func, Position::Start(body));
    rewriter.retype(b, &job.inner_params).map_err(|error| error.at(span))?;
    for inst in insts {
        b.go_to(Position::Before(inst));
        rewriter.inst(b, inst).map_err(|error| error.at(b.span))?;
    }
    b.function_mut().resolve_aliases();
    // These are records and narrow integers that were made here and then seen through.
    remove_unused(b.function_mut(), |function, inst| {
        inst.index() >= first_new && matches!(function.op(inst), Op::Convert | Op::Construct)
    });
    Ok(())
}

impl Rewriter<'_> {
    fn retype(
        &mut self,
        b: &mut Builder<'_>,
        inner_params: &[InnerParam],
    ) -> Result<(), Diagnostic> {
        let erasure = self.mover.erasure;
        b.function_mut().result = b.function().result.map(|ty| erasure.ty(ty));
        let mut constants = FxHashMap::default();
        for value in b.function().values() {
            let ty = erasure.ty(b.ty(value));
            match b.function().def(value) {
                ValueDef::Const(old) => _ = constants.insert(old, erasure.constant(b.module, old)?),
                _ => b.function_mut().set_type(value, ty),
            }
        }
        b.function_mut().rebind_inline_values(|def, ty| match def {
            ValueDef::Const(old) => Some((ValueDef::Const(constants[&old]), erasure.ty(ty))),
            _ => Some((def, ty)),
        });
        for &InnerParam { index, base: ty, scale, rest } in inner_params {
            let base = b.function().params()[index];
            b.function_mut().set_type(base, ty);
            let varying = Some(b.param("offset", Type::scalar(self.mover.offset_scalar())));
            self.places
                .insert(base, ByteAddress { base, varying, scale, fixed: rest, lane_stride: None });
        }
        Ok(())
    }

    /// The old type of an original value, or of what it points to.
    fn old_content(&self, b: &Builder<'_>, value: Value) -> Type {
        b.module.types.content(self.old[value.index()])
    }

    /// Operands are left unresolved until the end, since only original values have old types.
    fn inst(&mut self, b: &mut Builder<'_>, inst: Inst) -> Result<(), Diagnostic> {
        let (op, args) = (b.function().op(inst), b.function().args(inst).to_vec());
        let Some(&first) = args.first() else { return Ok(()) };
        let (ty, place) = (self.old_content(b, first), self.places.get(&first).copied());
        let result = b.function().first_result(inst);
        let made = result.map_or(ty, |result| self.old_content(b, result));
        let erasure = self.mover.erasure;
        let replacement = match (op, place) {
            (Op::Access, _) => return self.access(b, inst, &args),
            (Op::Call(callee), _) => return self.call(b, inst, callee, args),
            (Op::CallExternal(callee, _), _)
                if args.iter().any(|arg| self.places.contains_key(arg)) =>
            {
                let name = &b.module.externals[callee].name;
                let message = format!(
                    "the external function `{name}` cannot take a pointer into an array of records"
                );
                return Err(refusal(message).with_help("pass a pointer to a copy in a variable"));
            }
            (Op::Load, Some(place)) => Some(self.mover.load(b, place, ty)?),
            (Op::Store, Some(place)) => {
                self.mover.store(b, place, ty, Source::Value(args[1])).map(|()| None)?
            }
            (Op::Store, None) if erasure.changes(ty) && is_host_visible(b, first) => {
                self.store_around(b, first, ty, args[1]).map(|()| None)?
            }
            (Op::LoadAt | Op::StoreAt, Some(place)) => {
                let place = self.mover.advance(b, place, args[1], 1)?;
                match args.get(2) {
                    Some(&value) => self
                        .mover
                        .store(b, place, b.ty(value), Source::Value(value))
                        .map(|()| None)?,
                    None => Some(self.mover.load(b, place, made)?),
                }
            }
            (_, Some(_)) => {
                return Err(refusal(format!(
                    "`{op}` cannot take a pointer into an array of records"
                )));
            }
            (Op::Construct, _) if erasure.is_erased(made) => Some(self.construct(b, made, &args)?),
            (Op::ArrayLength, _) if erasure.is_erased(ty) => Some(self.length(b, first, ty)?),
            (Op::Scratch, _) if erasure.is_erased(made) => {
                let stride = b.module.types.as_array(made).or_internal("an array")?.stride;
                let units = b.i64(stride.div_ceil(erasure.unit.size()).into());
                b.function_mut().args_mut(inst)[0] = b.op(Op::Mul, &[first, units])?;
                return Ok(());
            }
            (Op::Convert, _) => match self.mover.widened.get(&b.function().resolve(first)) {
                Some(&wide) => Some(b.convert(wide, made)?),
                None => return Ok(()),
            },
            _ => return Ok(()),
        };
        b.function_mut().replace_inst(inst, replacement.as_slice());
        Ok(())
    }

    fn access(
        &mut self,
        b: &mut Builder<'_>,
        inst: Inst,
        args: &[Value],
    ) -> Result<(), Diagnostic> {
        let (base, mut indices) = (args[0], &args[1..]);
        let mut ty = self.old_content(b, base);
        let part = |b: &Builder<'_>, ty, index| {
            b.module.types.part(ty, member_number(b, index)).or_internal("a part")
        };
        if b.module.types.as_pointer(b.ty(base)).is_none() {
            let is_record = b.module.types.as_struct(ty).is_some_and(|data| data.record);
            if !(self.mover.erasure.changes(ty) || is_record) {
                return Ok(());
            }
            let mut source = Source::Value(base);
            for &index in indices {
                source = self.mover.open(b, source, ty)?;
                (source, ty) = (self.mover.take(b, source, ty, index)?, part(b, ty, index)?);
            }
            let value = self.mover.value(b, source, ty)?;
            b.function_mut().replace_inst(inst, &[value]);
            return Ok(());
        }
        let mut place = self.places.get(&base).copied();
        while let (None, [index, rest @ ..]) = (place, indices) {
            if self.mover.erasure.is_erased(ty) {
                place = Some(
                    self.mover.start_of(b.access(base, &args[1..args.len() - indices.len()])?),
                );
            } else {
                (ty, indices) = (part(b, ty, *index)?, rest);
            }
        }
        let Some(mut place) = place else { return Ok(()) };
        for &index in indices {
            (place, ty) = self.mover.part(b, place, ty, index)?;
        }
        self.places.extend(b.function().first_result(inst).map(|result| (result, place)));
        b.function_mut().remove(inst);
        Ok(())
    }

    fn call(
        &mut self,
        b: &mut Builder<'_>,
        inst: Inst,
        callee: Func,
        mut args: Vec<Value>,
    ) -> Result<(), Diagnostic> {
        let mut params = Vec::new();
        for index in 0..args.len() {
            let Some(&place) = self.places.get(&args[index]) else { continue };
            args[index] = place.base;
            args.push(self.mover.offset(b, place, place.scale)?);
            let rest = place.fixed.rem_euclid(place.scale.into());
            params.push(InnerParam { index, base: b.ty(place.base), scale: place.scale, rest });
        }
        if !params.is_empty() {
            let clone = self.clones.get(b.module, callee, params);
            b.function_mut().set_op(inst, Op::Call(clone));
            b.function_mut().set_args(inst, &args);
        }
        Ok(())
    }

    /// Stores something that holds erased arrays, without writing their gaps.
    fn store_around(
        &mut self,
        b: &mut Builder<'_>,
        pointer: Value,
        ty: Type,
        value: Value,
    ) -> Result<(), Diagnostic> {
        if self.mover.erasure.is_erased(ty) {
            return self.mover.store(b, self.mover.start_of(pointer), ty, Source::Value(value));
        }
        if !self.mover.erasure.changes(ty) {
            return b.store(pointer, value);
        }
        b.for_each_part(ty, |b, index| {
            let part = b.module.types.part(ty, member_number(b, index)).or_internal("a part")?;
            let (pointer, value) = (b.access(pointer, &[index])?, b.access(value, &[index])?);
            self.store_around(b, pointer, part, value)
        })
    }

    fn construct(
        &mut self,
        b: &mut Builder<'_>,
        ty: Type,
        elements: &[Value],
    ) -> Result<Value, Diagnostic> {
        let whole = b.var(self.mover.erasure.ty(ty), None)?;
        for (index, &element) in (0..).zip(elements) {
            let index = b.u32(index);
            let (place, part) = self.mover.part(b, self.mover.start_of(whole), ty, index)?;
            self.mover.store(b, place, part, Source::Value(element))?;
        }
        b.load(whole)
    }

    fn length(&self, b: &mut Builder<'_>, pointer: Value, ty: Type) -> Result<Value, Diagnostic> {
        let (stride, unit) = (
            b.module.types.as_array(ty).or_internal("an array")?.stride,
            self.mover.erasure.unit.size(),
        );
        let units = b.op(Op::ArrayLength, &[pointer])?;
        let args = if stride.is_multiple_of(unit) {
            [units, b.u32(stride / unit)]
        } else {
            let unit = b.u32(unit);
            [b.op(Op::Mul, &[units, unit])?, b.u32(stride)]
        };
        b.op(Op::Div, &args)
    }
}

fn is_host_visible(b: &Builder<'_>, pointer: Value) -> bool {
    b.module.types.as_pointer(b.ty(pointer)).is_some_and(|pointer| pointer.space.is_host_visible())
}
