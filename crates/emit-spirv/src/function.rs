//! The state of one function's translation, and its operands.

use ir_analysis::termination::finite_loops;
use ir_core::{
    EntitySet, Func, Function, Global, Guard, Hint, Hints, Inst, Op, SecondaryMap, Space, TypeData,
    Value, ValueDef,
};
use rustc_hash::FxHashMap;
use spirv::StorageClass;

use crate::control::Construct;
use crate::interface::Interface;
use crate::overrides::Overridden;
use crate::ray::{Query, is_ray_op};
use crate::writer::{Id, Typed, Words, Writer};

pub(crate) struct FunctionWriter<'a, 'm> {
    pub w: &'a mut Writer<'m>,
    pub func: Func,
    pub f: &'m Function,
    pub ids: SecondaryMap<Value, Id>,
    /// The values that some instruction needs whole. A pointer that is only stepped through, or a
    /// struct of inputs or outputs that is only taken apart, is never made.
    pub whole: EntitySet<Value>,
    /// For a texture or sampler, the pointer that it was loaded from.
    pub handle_pointers: SecondaryMap<Value, Id>,
    pub queries: FxHashMap<Value, Query>,
    pub finite_loops: EntitySet<Inst>,
    pub interface: Interface,
    /// Those of the `if` or `switch` whose header is about to end.
    pub hints: Hints,
    /// The label of the open block; none where control cannot come.
    pub block: Option<Id>,
    /// Whether that block is where a construct ends.
    pub is_merge_block: bool,
    /// The loops and switches around the cursor.
    pub constructs: Vec<Construct>,
    /// Whether the open block is a loop's header, which must declare the loop as it ends.
    pub in_header: bool,
    pub in_continuing: bool,
}

impl<'a, 'm> FunctionWriter<'a, 'm> {
    pub fn new(w: &'a mut Writer<'m>, func: Func) -> Self {
        let f = &w.module.funcs[func];
        Self {
            finite_loops: if w.module.guards(Guard::Loops) {
                finite_loops(w.module, f)
            } else {
                EntitySet::new()
            },
            hints: Hints::default(),
            w,
            func,
            f,
            ids: SecondaryMap::with_capacity(f.values().len()),
            whole: EntitySet::with_capacity(f.values().len()),
            handle_pointers: SecondaryMap::new(),
            queries: FxHashMap::default(),
            interface: Interface::default(),
            block: None,
            is_merge_block: false,
            constructs: Vec::new(),
            in_header: false,
            in_continuing: false,
        }
    }

    pub fn write(mut self) {
        let (f, id, entry) = (self.f, self.w.func_id(self.func), self.w.fresh());
        self.w.span = f.span;
        self.w.name(&[id], f.name.as_ref());
        self.block = Some(entry);
        let operands = self.survey();
        let params = match &f.entry {
            Some(entry) => self.begin_entry_point(entry),
            None => f.params().iter().map(|&param| self.parameter(param)).collect(),
        };
        operands.into_iter().for_each(|operand| self.prepare(operand));
        if let Some(end) = self.region(f.body()) {
            self.jump(end);
        }
        let result = match f.result {
            Some(ty) if f.entry.is_none() => self.w.ty(ty),
            _ => self.w.void(),
        };
        self.w.end_function(id, result, &params, entry);
    }

    /// The result of an expression of overrides, as a specialization constant.
    pub fn specialize(mut self) -> Id {
        self.w.specializing = true;
        self.block = Some(0);
        let end = self.region(self.f.body());
        self.w.specializing = false;
        end.and_then(|end| self.f.args(end).first()).map_or(0, |&result| self.id(result))
    }

    /// Finds what is needed whole and which globals are reached. Gives the globals and overrides
    /// that are operands.
    fn survey(&mut self) -> Vec<Value> {
        let (f, mut operands, mut seen) = (self.f, Vec::new(), EntitySet::new());
        let mut reached = EntitySet::<Global>::new();
        for inst in f.all_insts() {
            if let Op::Call(callee) = f.op(inst) {
                reached.extend(self.w.reached[callee].iter().copied());
            }
            for (index, &arg) in f.args(inst).iter().enumerate().filter(|_| f.op(inst) != Op::Keep)
            {
                let def = f.def(arg);
                if matches!(def, ValueDef::Global(_) | ValueDef::Override(_)) && seen.insert(arg) {
                    operands.push(arg);
                }
                if let ValueDef::Global(global) = def {
                    reached.insert(global);
                }
                if index > 0 || !self.takes_apart(inst, arg) {
                    self.whole.insert(arg);
                }
            }
        }
        let globals = &self.w.module.globals;
        let needs_setting = |&global: &Global| {
            globals[global].space == Space::Workgroup || globals[global].init.is_some()
        };
        self.w.reached[self.func] = reached.iter().filter(needs_setting).collect();
        operands
    }

    /// Whether an instruction needs only the parts of its first operand.
    fn takes_apart(&self, inst: Inst, first: Value) -> bool {
        let (f, types) = (self.f, &self.w.module.types);
        let is_interface = || f.entry.is_some() && types.as_struct(f.ty(first)).is_some();
        match f.op(inst) {
            Op::ArrayLength => true,
            Op::Access if types.as_pointer(f.ty(first)).is_some() => true,
            Op::Access => is_interface() && f.def(first) == ValueDef::Param(f.body()),
            Op::Return => {
                is_interface() && f.def_inst(first).is_some_and(|made| f.op(made) == Op::Construct)
            }
            _ => false,
        }
    }

    /// A parameter's type and id. Textures and samplers are passed by pointer.
    fn parameter(&mut self, param: Value) -> (Id, Id) {
        let (ty, id) = (self.w.ty(self.f.ty(param)), self.w.fresh());
        self.w.name(&[id], self.f.value_name(param));
        let types = &self.w.module.types;
        if types.has_layout(self.f.ty(param)) || types.as_pointer(self.f.ty(param)).is_some() {
            self.ids[param] = id;
            return (ty, id);
        }
        self.load_handle(param, id);
        (self.w.pointer(StorageClass::UniformConstant, ty), id)
    }

    pub fn load_handle(&mut self, handle: Value, pointer: Id) {
        self.handle_pointers[handle] = pointer;
        self.ids[handle] = self.w.op(spirv::Op::Load, self.f.ty(handle), &[pointer]);
        self.mark_if_divergent(self.ids[handle], &[handle]);
    }

    /// Does for a global or override, in the first block, what all its uses share.
    fn prepare(&mut self, operand: Value) {
        let module = self.w.module;
        match self.f.def(operand) {
            _ if matches!(module.types[self.f.ty(operand)], TypeData::BindingArray(..)) => {}
            ValueDef::Global(global) if module.globals[global].space == Space::Handle => {
                self.load_handle(operand, self.w.globals[global]);
            }
            ValueDef::Global(_) if self.whole.contains(operand) => {
                self.ids[operand] = self.chain(operand)
            }
            ValueDef::Override(which) => {
                if let Overridden::Called(func) = self.w.overrides[which] {
                    let callee = self.w.func_id(func);
                    self.ids[operand] =
                        self.w.op(spirv::Op::FunctionCall, self.f.ty(operand), &[callee]);
                }
            }
            _ => {}
        }
    }

    pub fn id(&mut self, value: Value) -> Id {
        if self.ids[value] == 0 {
            if let Some(made) = self.stored_constant(value) {
                return made;
            }
            self.ids[value] = match self.f.def(value) {
                ValueDef::Const(constant) => self.w.constant(constant),
                ValueDef::Override(which)
                    if let Overridden::Constant(id) = self.w.overrides[which] =>
                {
                    id
                }
                _ => self.w.refuse("a value that is not defined"),
            };
        }
        self.ids[value]
    }

    pub fn typed(&mut self, value: Value) -> Typed {
        Typed { id: self.id(value), ty: self.f.ty(value) }
    }

    pub fn ids_of(&mut self, values: &[Value]) -> Words {
        values.iter().map(|&value| self.id(value)).collect()
    }

    pub fn bind(&mut self, values: &[Value], ids: &[Id]) {
        values.iter().zip(ids).for_each(|(&value, &id)| self.ids[value] = id);
    }

    /// An instruction that neither owns nor ends a region.
    pub fn plain_inst(&mut self, inst: Inst) {
        let (op, args, results) = (self.f.op(inst), self.f.args(inst), self.f.results(inst));
        let first_new = self.w.next_id();
        let id = match (op, results) {
            (Op::Keep, _) => return,
            (Op::DeviceLoad(alignment) | Op::DeviceStore(alignment), _) => {
                self.device_access(inst, alignment)
            }
            (Op::DebugPrintf(format), _) => {
                let (module, args) = (self.w.module, self.ids_of(args));
                return self.w.debug_printf(&module.formats[format], &args);
            }
            (Op::Store, _) => return self.store(args[0], args[1]),
            (Op::Call(callee), _) => self.call(callee, args, results.first().copied()),
            (Op::Var, &[result]) => self.var(inst, result),
            (Op::Load, &[result]) => self.load(args[0], self.f.ty(result)),
            (Op::Access, &[result]) => self.access(args, result),
            (Op::ArrayLength, _) => self.array_length(args[0]),
            (Op::Construct, &[result]) => self.construct(args, result),
            (Op::Modf | Op::Frexp, _) => return self.split_float(op, args[0], results),
            (
                Op::TextureSize | Op::TextureLevels | Op::TextureLayers | Op::TextureSamples,
                &[result],
            ) => self.texture_query(op, args, self.f.ty(result)),
            _ if is_ray_op(op) => {
                self.ray(op, args, results.first().map(|&result| self.f.ty(result)))
            }
            (_, &[result]) if op.effects().is_pure() => {
                self.arithmetic(op, args, self.f.ty(result))
            }
            _ => self.intrinsic(inst),
        };
        if self.f.hints(inst).contains(Hint::Relaxed)
            && id >= first_new
            && !self.w.is_constant(id)
            && !self.w.specializing
        {
            self.w.decorate(id, spirv::Decoration::RelaxedPrecision, &[]);
        }
        self.bind(results, &[id]);
    }

    fn call(&mut self, callee: Func, args: &[Value], result: Option<Value>) -> Id {
        let mut operands = Words::from_slice(&[self.w.func_id(callee)]);
        for &arg in args {
            let pointer = self.handle_pointers[arg];
            let is_part = self.f.def_inst(arg).is_some_and(|made| self.f.op(made) == Op::Access);
            if is_part && self.w.module.types.as_pointer(self.f.ty(arg)).is_some() {
                self.w
                    .refuse("a pointer to a part as an argument: run `specialize-pointer-params`");
            }
            operands.push(if pointer == 0 { self.id(arg) } else { pointer });
        }
        let ty = match result {
            Some(result) => self.w.ty(self.f.ty(result)),
            None => self.w.void(),
        };
        self.w.op_of(spirv::Op::FunctionCall, ty, &operands)
    }
}
