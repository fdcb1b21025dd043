//! Writes the module's bounds policy out as code, so that every target has it.
//!
//! Each index that may be out of bounds is lowered to the last one. Under `zero`, whatever uses the
//! access also runs only if no index had to be lowered. The module is `unchecked` afterwards.
//!
//! ```text
//! bounds zero
//! %at: ptr<private, f32> = access @taps, %i
//! store %at, %x
//! ```
//! becomes
//! ```text
//! %0: bool = lt %i, 4u
//! %1: u32 = min %i, 3u
//! %at: ptr<private, f32> = access @taps, %1
//! if %0 {
//!   store %at, %x
//! }
//! ```

mod textures;

use ir_analysis::aliasing::root_of;
use ir_builder::Builder;
use ir_core::{
    ArrayLen, Bounds, Changed, Diagnostic, Global, Inst, Module, Op, OrInternal, Pass, PassContext,
    Position, Scalar, Target, Type, TypeData, Value, ValueDef,
};
use rustc_hash::FxHashMap;

use crate::SpecializePointerParams;

/// Leaves no index that is out of bounds under the policies `restrict` and `zero`.
pub struct ApplyBounds;

impl Pass for ApplyBounds {
    fn name(&self) -> &'static str {
        "apply-bounds"
    }

    fn summary(&self) -> &'static str {
        "the bounds policy is written out as clamps and conditions"
    }

    fn check_guarantee(&self, module: &Module, _: Target) -> Result<(), Diagnostic> {
        crate::guarantees::no_bounds_policy(module)
    }

    fn run(&self, module: &mut Module, context: &mut PassContext) -> Result<Changed, Diagnostic> {
        let zeroes = match module.bounds {
            Bounds::Unchecked => return Ok(Changed::No),
            policy => policy == Bounds::Zero,
        };
        if zeroes {
            // A callee must know whether its pointer is in bounds, so it gets the indices.
            SpecializePointerParams.run(module, context)?;
        }
        let initializers: Vec<_> = module.initializers().collect();
        for func in module.funcs.keys() {
            // A first value is worked out on the host, where there is no control flow.
            let zeroes = zeroes && !initializers.contains(&func);
            let insts: Vec<Inst> = module.funcs[func].all_insts().collect();
            let (mut in_bounds, mut lengths) = (FxHashMap::default(), FxHashMap::default());
            for inst in insts {
                module.funcs[func].resolve_args(inst);
                let b = Builder::before(module, func, inst);
                let lengths = &mut lengths;
                Guard { b, inst, zeroes, condition: None, lengths }.apply(&mut in_bounds)?;
            }
            module.funcs[func].resolve_aliases();
        }
        module.bounds = Bounds::Unchecked;
        Ok(Changed::Yes)
    }
}

/// The checks of one instruction.
struct Guard<'m> {
    b: Builder<'m>,
    inst: Inst,
    zeroes: bool,
    /// Under `zero`, whether every index so far was in bounds, if that is not certain.
    condition: Option<Value>,
    /// The limits of the runtime-sized buffers that the function has indexed so far.
    lengths: &'m mut FxHashMap<Global, Limit>,
}

/// How many elements there are, and the index of the last.
#[derive(Clone, Copy)]
struct Limit {
    len: Value,
    last: Value,
}

impl Guard<'_> {
    /// `in_bounds` holds the condition of each pointer or handle that has one.
    fn apply(mut self, in_bounds: &mut FxHashMap<Value, Value>) -> Result<(), Diagnostic> {
        let mut args = self.b.function().args(self.inst).to_vec();
        let op = self.b.function().op(self.inst);
        self.condition = args.first().and_then(|base| in_bounds.get(base)).copied();
        match op {
            Op::Access => self.clamp_path(&mut args)?,
            Op::TextureLoad => self.clamp_texel(&mut args)?,
            Op::CallExternal(callee, _) if args.iter().any(|arg| in_bounds.contains_key(arg)) => {
                let message = format!(
                    "the external function `{}` may get a pointer out of bounds, and cannot be made to read zero there",
                    self.b.module.externals[callee].name
                );
                return Err(Diagnostic::error("unsupported", message).at(self.b.span).with_help(
                    "pass a pointer to a copy in a variable, or use the policy `restrict`",
                ));
            }
            Op::LoadAt | Op::StoreAt => {
                let message = format!("`{op}` has no elements for a bounds policy to keep to");
                return Err(Diagnostic::error("unsupported", message)
                    .at(self.b.span)
                    .with_help("run `apply-bounds` before `erase-structs`"));
            }
            _ => {}
        }
        self.b.function_mut().args_mut(self.inst).copy_from_slice(&args);
        let Some(condition) = self.condition else { return Ok(()) };
        match self.b.function().first_result(self.inst) {
            Some(result) if !self.b.module.types.has_layout(self.b.ty(result)) => {
                in_bounds.insert(result, condition);
                Ok(())
            }
            _ if matches!(op, Op::Call(_) | Op::ArrayLength) => Ok(()),
            _ => self.run_only_if(condition),
        }
    }

    fn clamp_path(&mut self, args: &mut [Value]) -> Result<(), Diagnostic> {
        let mut ty = self.b.module.types.content(self.b.ty(args[0]));
        for at in 1..args.len() {
            let known = self.b.function().as_int(&self.b.module.consts, args[at]);
            let known = known.and_then(|index| u32::try_from(index).ok());
            let types = &self.b.module.types;
            let len = match types[ty] {
                TypeData::Array(array) => Some(array.len),
                // Only the host knows how many resources it has bound.
                TypeData::BindingArray(_, ArrayLen::Runtime) => None,
                TypeData::BindingArray(_, len) => Some(len),
                _ => types.part_count(ty).map(ArrayLen::Fixed),
            };
            ty = types.part(ty, known.unwrap_or(0)).or_internal("a part")?;
            let len = match len {
                None => continue,
                Some(ArrayLen::Fixed(len)) if known.is_some_and(|index| index < len) => continue,
                Some(ArrayLen::Fixed(len)) => self.b.u32(len),
                Some(ArrayLen::Override(which)) => {
                    self.b.module.override_value(self.b.func(), which)
                }
                Some(ArrayLen::Runtime) => match self.limit_of_buffer(args[0], args[at])? {
                    Some(limit) => {
                        args[at] = self.clamp_to(args[at], limit)?;
                        continue;
                    }
                    None => {
                        let array = self.b.access(args[0], &args[1..at])?;
                        self.b.op(Op::ArrayLength, &[array])?
                    }
                },
            };
            args[at] = self.clamp(args[at], len)?;
        }
        Ok(())
    }

    /// The limit of the runtime-sized array that a buffer ends in, worked out once, as the function
    /// starts. An element of a binding array may be unbound, and is asked only where it is used.
    fn limit_of_buffer(&mut self, base: Value, index: Value) -> Result<Option<Limit>, Diagnostic> {
        let b = &mut self.b;
        let root = root_of(b.function(), base);
        let ValueDef::Global(global) = b.function().def(root) else { return Ok(None) };
        let mut ty = b.module.globals[global].ty;
        if !b.module.types.has_layout(ty) || b.module.types.size(b.ty(index)) > 4 {
            return Ok(None);
        }
        if let Some(&limit) = self.lengths.get(&global) {
            return Ok(Some(limit));
        }
        let mut path = Vec::new();
        while let Some((index, last)) = b.module.types.as_struct(ty).and_then(|data| {
            data.members.iter().enumerate().next_back().map(|(index, last)| (index, last.ty))
        }) {
            ty = last;
            path.push(b.u32(index as u32));
        }
        let limit = b.at(Position::Start(b.function().body()), |b| {
            let array = b.access(root, &path)?;
            let (len, one) = (b.op(Op::ArrayLength, &[array])?, b.u32(1));
            Ok::<_, Diagnostic>(Limit { len, last: b.op(Op::Sub, &[len, one])? })
        })?;
        self.lengths.insert(global, limit);
        Ok(Some(limit))
    }

    /// An index, or a vector of them, read as unsigned and lowered to below `len`.
    fn clamp(&mut self, index: Value, len: Value) -> Result<Value, Diagnostic> {
        let b = &mut self.b;
        let (scalar, lanes) = b.ty(index).shape().or_internal("an integer index")?;
        let wide = if scalar.size() > 4 { Scalar::U64 } else { Scalar::U32 };
        let limit = match b.function().as_int(&b.module.consts, len) {
            Some(len) => Limit { len: b.number(wide, len), last: b.number(wide, len - 1) },
            None => {
                let len = b.convert(len, Type::vector(wide, lanes))?;
                let one = b.module.consts.number(wide, 1);
                let ones = b.module.consts.splat(one, lanes);
                let ones = b.constant(ones);
                Limit { len, last: b.op(Op::Sub, &[len, ones])? }
            }
        };
        self.clamp_to(index, limit)
    }

    fn clamp_to(&mut self, index: Value, Limit { len, last }: Limit) -> Result<Value, Diagnostic> {
        let b = &mut self.b;
        let (scalar, lanes) = b.ty(index).shape().or_internal("an integer index")?;
        let unsigned = Scalar::int(scalar.size(), false).or_internal("an integer index")?;
        let index = b.convert(index, Type::vector(unsigned, lanes))?;
        let index = b.convert(index, b.ty(last))?;
        if self.zeroes {
            let below = b.op(Op::Lt, &[index, len])?;
            let below = if lanes > 1 { b.op(Op::All, &[below])? } else { below };
            self.condition =
                Some(self.condition.map_or(Ok(below), |so_far| b.op(Op::And, &[so_far, below]))?);
        }
        b.op(Op::Min, &[index, last])
    }

    /// Makes the instruction give zeros, and do nothing else, unless the condition holds.
    fn run_only_if(mut self, condition: Value) -> Result<(), Diagnostic> {
        let (b, inst) = (&mut self.b, self.inst);
        let (op, args) = (b.function().op(inst), b.function().args(inst).to_vec());
        let types: Vec<Type> =
            b.function().results(inst).iter().map(|&result| b.ty(result)).collect();
        // What the whole workgroup must reach together stays outside: its indices are safe.
        let outside =
            op.effects().intersects(ir_core::Effects::CONVERGENT).then(|| b.raw(op, &args, &types));
        let inside = |b: &mut Builder<'_>| {
            let copy = outside.unwrap_or_else(|| b.raw(op, &args, &types));
            Ok(b.function().results(copy).to_vec())
        };
        let results = b.if_else(condition, &types, inside, |b| {
            Ok(types.iter().map(|&ty| b.zero(ty)).collect())
        })?;
        b.function_mut().replace_inst(inst, &results);
        Ok(())
    }
}
