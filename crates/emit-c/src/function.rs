//! One function: its values' names, and a statement per instruction.

use ir_analysis::uses::UseCounts;
use ir_core::{
    Consts, Diagnostic, Event, Function, Global, Inst, Op, SecondaryMap, Type, Value, ValueDef,
    Walk,
};
use rustc_hash::FxHashMap;

use crate::control::Directive;
use crate::memory::changed_global;
use crate::names::Namer;
use crate::scalar::{bare, call};
use crate::unit::Unit;
use crate::{Dialect, unsupported};

/// The longest expression that is written where it is used, and not given a variable.
pub(crate) const LONGEST_INLINE: usize = 60;

/// Indentation stops growing here, so that the text stays linear in the module.
const DEEPEST_INDENT: usize = 24;

pub(crate) struct Writer<'u, 'm> {
    pub unit: &'u mut Unit<'m>,
    pub function: &'m Function,
    pub namer: Namer,
    /// What stands for each value. For a pointer, that is what it points to.
    pub texts: SecondaryMap<Value, String>,
    /// Whether a pointer that an `access` made leads into a global.
    pub in_global: SecondaryMap<Value, bool>,
    /// What stands for each buffer that a CUDA kernel takes.
    pub buffers: FxHashMap<Global, String>,
    pub labels: FxHashMap<(Inst, &'static str), String>,
    pub directives: Vec<Directive>,
    pub scratch_slots: usize,
    pub local_scratch_bytes: u64,
    pub depth: usize,
    pub inlined: SecondaryMap<Value, bool>,
    out: String,
}

impl<'u, 'm> Writer<'u, 'm> {
    pub fn new(unit: &'u mut Unit<'m>, function: &'m Function) -> Self {
        let inlined = find_inlined(&unit.module.consts, function);
        Self {
            namer: Namer::new(unit.dialect),
            unit,
            function,
            buffers: FxHashMap::default(),
            texts: SecondaryMap::new(),
            in_global: SecondaryMap::new(),
            labels: FxHashMap::default(),
            directives: Vec::new(),
            scratch_slots: 0,
            local_scratch_bytes: 0,
            depth: 1,
            inlined,
            out: String::new(),
        }
    }

    pub fn is_cuda(&self) -> bool {
        self.unit.dialect == Dialect::Cuda
    }

    /// Declares the function's parameters.
    pub fn params(&mut self) -> Result<Vec<String>, Diagnostic> {
        let function = self.function;
        let declare = |&param: &Value| {
            let ty = self.variable_type(param)?;
            let keyword = if self.is_cuda() { "__restrict__ " } else { "restrict " };
            let restrict =
                if function.param(param).noalias && ty.ends_with('*') { keyword } else { "" };
            Ok(format!("{ty}{restrict}{}", self.bind(param)))
        };
        function.params().iter().map(declare).collect()
    }

    /// The statements of the function's body.
    pub fn body(mut self) -> Result<String, Diagnostic> {
        let function = self.function;
        let mut walk = Walk::new(function.body());
        while let Some(event) = walk.next(function) {
            match event {
                Event::Inst(inst) if self.vector_loop(inst)? => walk.skip_regions(function, inst),
                Event::Inst(inst) => {
                    self.inst(inst).map_err(|error| error.at(function.inst_span(inst)))?
                }
                Event::Enter(region) => {
                    function.owner(region).map_or(Ok(()), |owner| self.enter(region, owner))?
                }
                Event::Leave(region) => {
                    function.owner(region).map_or((), |owner| self.leave(owner))
                }
                Event::Done(inst) => self.close(inst),
            }
        }
        Ok(self.out)
    }

    pub fn inst(&mut self, inst: Inst) -> Result<(), Diagnostic> {
        let function = self.function;
        match (function.op(inst), function.results(inst), function.args(inst)) {
            (Op::If | Op::Switch | Op::Loop | Op::For(_), ..) => self.open(inst),
            (Op::Yield | Op::Break | Op::BreakIf | Op::Continue, ..) => self.jump(inst),
            (Op::Return, _, value) => self.give_back(value.first().copied()),
            (Op::Unreachable, ..) => {
                self.line("__builtin_trap();".into());
                Ok(())
            }
            (Op::Keep, ..) => Ok(()),
            (Op::Barrier(fences), ..) if self.is_cuda() && !fences.subgroup => {
                self.line("__syncthreads();".into());
                Ok(())
            }
            (Op::Call(callee), results, args) => {
                if self.unit.module.funcs[callee].entry.is_some() {
                    return Err(unsupported("a call of an entry point".into()));
                }
                self.call(&self.unit.function_names[callee].clone(), results, args)
            }
            (
                op @ (Op::CallExternal(..)
                | Op::Scratch
                | Op::Prefetch
                | Op::Stream
                | Op::CopyTransposed
                | Op::ToCacheLine
                | Op::MemoryBarrier(_)),
                ..,
            ) if self.is_cuda() => Err(unsupported(format!("`{op}`"))),
            (Op::CallExternal(callee, _), results, args) => {
                self.call_external(callee, results, args)
            }
            (Op::Var, &[pointer], first) => self.var(pointer, first.first().copied()),
            (Op::Access, &[result], &[base, ref indices @ ..]) => {
                self.access(result, base, indices)
            }
            (Op::Load, &[result], &[pointer]) => {
                self.text(pointer).and_then(|place| self.define_from_memory(result, place))
            }
            (Op::Store, _, &[pointer, value]) => self.store(pointer, value),
            (Op::LoadAt, &[result], &[bytes, offset]) => self.load_at(result, bytes, offset),
            (Op::StoreAt, _, &[bytes, offset, value]) => self.store_at(bytes, offset, value),
            (Op::Scratch, &[pointer], &[count]) => self.scratch(pointer, count),
            (op @ (Op::Prefetch | Op::Stream | Op::MemoryBarrier(_)), _, args) => {
                self.cache_hint(op, args)
            }
            (Op::CopyTransposed, _, args) => self.copy_transposed(args),
            (Op::ToCacheLine, &[result], &[array, index]) => {
                self.count_to_cache_line(result, array, index)
            }
            (Op::Construct, &[result], args) => self.construct(result, args),
            (op @ (Op::Computation(_) | Op::Temporary | Op::DomainSize(_)), ..) => {
                Err(not_lowered(&format!("`{op}`")))
            }
            (Op::ArrayLength, ..) => Err(unsupported("`array_length`".into())
                .with_help("a C pointer has no length: pass it as a parameter")),
            _ => self.compute(inst),
        }
    }

    pub fn call(
        &mut self,
        name: &str,
        results: &[Value],
        args: &[Value],
    ) -> Result<(), Diagnostic> {
        let args = args.iter().map(|&arg| self.operand(arg)).collect::<Result<Vec<_>, _>>()?;
        let text = call(name, &args);
        match results {
            &[result] => return self.define(result, text),
            _ => self.line(text + ";"),
        }
        Ok(())
    }

    pub fn line(&mut self, text: String) {
        self.out.extend(std::iter::repeat_n("    ", self.depth.min(DEEPEST_INDENT)));
        self.out += &text;
        self.out.push('\n');
    }

    pub fn indent(&mut self, text: String) {
        self.line(text);
        self.depth += 1;
    }

    pub fn outdent(&mut self, text: &str) {
        self.depth -= 1;
        self.line(text.into());
    }

    /// What stands for a value. For a pointer, that is what it points to.
    pub fn text(&mut self, value: Value) -> Result<String, Diagnostic> {
        match self.function.def(value) {
            ValueDef::Const(constant) => self.unit.constant(constant),
            ValueDef::Global(global) => {
                self.buffers.get(&global).cloned().map_or_else(|| self.unit.global(global), Ok)
            }
            ValueDef::Override(which) => self.unit.override_value(which),
            _ => Ok(self.texts[value].clone()),
        }
    }

    /// A value as a C expression that can stand anywhere.
    pub fn operand(&mut self, value: Value) -> Result<String, Diagnostic> {
        let text = self.text(value)?;
        if self.whole_pointee(self.function.ty(value)).is_none()
            || self.function.as_const(value).is_some()
        {
            return Ok(text);
        }
        if self.is_in_global(value) {
            return Err(changed_global());
        }
        let variable = text.strip_prefix("(*").and_then(|rest| rest.strip_suffix(')'));
        Ok(variable.map_or_else(|| format!("(&{text})"), String::from))
    }

    pub fn fresh_name(&mut self, value: Value) -> String {
        self.namer.local(self.function.value_name(value).map(|name| &**name))
    }

    /// Gives a value a variable of its own, and returns that one's name.
    fn bind(&mut self, value: Value) -> String {
        let name = self.fresh_name(value);
        let is_pointer = self.whole_pointee(self.function.ty(value)).is_some();
        self.texts[value] = if is_pointer { format!("(*{name})") } else { name.clone() };
        name
    }

    /// The type of a value's variable, ready for the name to follow.
    pub fn variable_type(&mut self, value: Value) -> Result<String, Diagnostic> {
        let ty = self.function.ty(value);
        if self.unit.module.types.as_field(ty).is_some() {
            return Err(not_lowered("a field"));
        }
        // GCC vectorises no select whose condition is a `bool` from outside the loop.
        let name = if ty == Type::BOOL && !self.in_simd_loop() && !self.is_cuda() {
            "int".into()
        } else {
            self.unit.types.value(ty)?
        };
        Ok(if name.ends_with('*') { name } else { name + " " })
    }

    pub fn declare(&mut self, value: Value, first: Option<&str>) -> Result<(), Diagnostic> {
        let (ty, name) = (self.variable_type(value)?, self.bind(value));
        self.line(match first {
            Some(first) => format!("{ty}{name} = {};", bare(first)),
            None => format!("{ty}{name};"),
        });
        Ok(())
    }

    /// Lets a result be an expression, or for an aggregate an initializer.
    pub fn define(&mut self, result: Value, text: String) -> Result<(), Diagnostic> {
        if self.inlined[result] && text.len() <= LONGEST_INLINE {
            self.texts[result] = text;
            return Ok(());
        }
        self.declare(result, Some(&text))
    }
}

fn not_lowered(what: &str) -> Diagnostic {
    unsupported(what.into()).with_help("run `lower-stencils` first")
}

/// The pure scalars without a name that have one use, in their own region.
fn find_inlined(consts: &Consts, function: &Function) -> SecondaryMap<Value, bool> {
    let (uses, mut inlined) = (UseCounts::of(function), SecondaryMap::new());
    for user in function.all_insts() {
        // GCC 12 reads `0.0 - (double)n` as a negation, whose zero has the wrong sign.
        let meets_zero = matches!(function.op(user), Op::Add | Op::Sub)
            && function.args(user).iter().any(|&arg| {
                let constant = function.as_const(arg).and_then(|known| consts.as_scalar(known));
                constant.is_some_and(|(scalar, bits)| scalar.is_float() && bits == 0)
            });
        // C computes only the chosen arm of a select, which would make it a branch.
        let takes_inline =
            !matches!(function.op(user), Op::Select | Op::For(_) | Op::Construct) && !meets_zero;
        for &arg in function.args(user) {
            let is_simple = function.def_inst(arg).is_some_and(|def| {
                function.op(def).effects().is_pure()
                    && function.parent(def) == function.parent(user)
            });
            let is_plain =
                function.ty(arg).as_scalar().is_some() && function.value_name(arg).is_none();
            inlined[arg] = takes_inline && is_simple && is_plain && uses.count(arg) == 1;
        }
    }
    inlined
}
