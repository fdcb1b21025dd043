//! What a call does, as its caller sees it, and which instructions must run even if unused.

use ir_core::{
    Effects, ExternalEffects, Func, Function, Inst, Module, Op, SecondaryMap, Space, Value,
    ValueDef,
};

use crate::aliasing::{is_volatile, root_of, space_of};

/// What a function and all that it calls may do beside giving a result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CallEffects {
    written_spaces: u8,
    synchronizes: bool,
    must_run: bool,
    samples: bool,
}

impl CallEffects {
    /// Whether it may write memory of this space that is not its own.
    pub fn writes(self, space: Space) -> bool {
        self.written_spaces & 1 << space as u8 != 0
    }

    /// Whether it may make the writes of other invocations visible.
    pub fn synchronizes(self) -> bool {
        self.synchronizes
    }

    /// Whether it samples a texture. That decides the type which wgpu derives for the binding,
    /// even if the sample is never run.
    pub fn samples(self) -> bool {
        self.samples
    }

    /// Whether a call whose result is unused may go: it writes nothing, and surely returns.
    pub fn is_removable(self) -> bool {
        self == Self::default()
    }

    fn include(&mut self, other: Self) {
        self.written_spaces |= other.written_spaces;
        self.synchronizes |= other.synchronizes;
        self.must_run |= other.must_run;
        self.samples |= other.samples;
    }

    fn include_inst(&mut self, module: &Module, function: &Function, inst: Inst) {
        let (op, args) = (function.op(inst), function.args(inst));
        let effects = op.effects();
        self.synchronizes |= effects.intersects(Effects::SYNCHRONIZES);
        match op {
            Op::Loop | Op::Keep | Op::Discard | Op::DebugPrintf(_) => self.must_run = true,
            Op::TextureSample(_) => self.samples = true,
            Op::CallExternal(..) => {
                self.must_run |= external_must_run(module, function, inst);
                let written = args.iter().filter(|_| effects.intersects(Effects::WRITES));
                written.for_each(|&arg| _ = self.include_write(module, function, arg));
            }
            Op::Load | Op::LoadAt => self.must_run |= is_volatile(module, function, args[0]),
            _ if effects.intersects(Effects::WRITES) => {
                self.must_run |= !self.include_write(module, function, args[0]);
            }
            _ => {}
        }
    }

    /// Adds a write through an operand. Gives whether that is a pointer or a field at all.
    fn include_write(&mut self, module: &Module, function: &Function, target: Value) -> bool {
        let Some(space) = space_of(module, function, target) else { return false };
        if !matches!(function.def(root_of(function, target)), ValueDef::Result(_)) {
            self.written_spaces |= 1 << space as u8;
        }
        true
    }
}

fn external_must_run(module: &Module, function: &Function, call: Inst) -> bool {
    matches!(function.op(call), Op::CallExternal(_, ExternalEffects::Writes))
        || function.args(call).iter().any(|&arg| is_volatile(module, function, arg))
}

/// The effects of a module's functions, each worked out when it is first asked for.
///
/// An answer stays safe while passes only remove and move instructions.
#[derive(Clone, Debug, Default)]
pub struct CallSummaries {
    known: SecondaryMap<Func, Option<CallEffects>>,
}

impl CallSummaries {
    /// No answers yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether an instruction is needed whatever becomes of its results. One that owns regions is
    /// also needed if any instruction in them is; a `loop` always is, as it may never end.
    #[inline]
    pub fn must_run(&mut self, module: &Module, function: &Function, inst: Inst) -> bool {
        match function.op(inst) {
            Op::Call(callee) => !self.of(module, callee).is_removable(),
            Op::CallExternal(..) => external_must_run(module, function, inst),
            Op::Load | Op::LoadAt => is_volatile(module, function, function.args(inst)[0]),
            // Sampling decides the type that wgpu derives for the texture's binding.
            Op::Loop | Op::TextureSample(_) => true,
            Op::Yield | Op::Unreachable => false,
            op => !op.effects().is_removable() && !op.has_regions(),
        }
    }

    /// What a call of this function may do.
    pub fn of(&mut self, module: &Module, func: Func) -> CallEffects {
        if let Some(effects) = self.known[func] {
            return effects;
        }
        // Chains of calls can be thousands long, so the search keeps its own stack.
        let begin = |func: Func| (func, module.funcs[func].all_insts());
        let mut open = vec![begin(func)];
        self.known[func] = Some(CallEffects::default());
        while let Some((current, insts)) = open.last_mut() {
            let (current, function) = (*current, &module.funcs[*current]);
            let mut effects = self.known[current].unwrap_or_default();
            let unknown_callee = insts.find_map(|inst| {
                match function.op(inst) {
                    Op::Call(callee) => match self.known[callee] {
                        Some(inner) => effects.include(inner),
                        None => return Some(callee),
                    },
                    _ => effects.include_inst(module, function, inst),
                }
                None
            });
            self.known[current] = Some(effects);
            if let Some(callee) = unknown_callee {
                self.known[callee] = Some(CallEffects::default());
                open.push(begin(callee));
                continue;
            }
            open.pop();
            if let Some(caller) = open.last().and_then(|(caller, _)| self.known[*caller].as_mut()) {
                caller.include(effects);
            }
        }
        self.known[func].unwrap_or_default()
    }
}
