//! Changing the shape of types throughout a module while no byte of a buffer moves.
//!
//! A pass says which arrays get their elements wrapped and where struct members go. Everything
//! that holds or names those types follows: other types, accesses, constructors and constants.

mod interface;

use ir_builder::Builder;
use ir_core::{
    ArrayType, Const, ConstData, Consts, Diagnostic, Func, Init, Inst, LayoutRules, Module, Op,
    OrInternal, PointerType, Stage, Type, TypeData, Types, Value, ValueDef,
};
use rustc_hash::FxHashMap;

/// Where the parts of an old type are in the new one.
pub(crate) enum Parts {
    /// At the same indices.
    Same,
    /// At the same indices, but a matrix is now an array of its columns. The pass converts values.
    Regrouped,
    /// Each element is member 0 of this struct.
    Wrapped(Type),
    /// Member `i` is at `indices[i]`, and new fillers of these types take the other places.
    Moved { indices: Vec<u32>, fillers: Vec<Type> },
}

/// A part that a new type has and the old one had not.
enum NewPart<T> {
    Wrapper(Type, T),
    Filler(Type),
}

#[derive(Default)]
pub(crate) struct Reshape {
    changes: FxHashMap<Type, (Type, Parts)>,
    constants: FxHashMap<Const, Const>,
}

impl Reshape {
    /// Plans for every type, parts first. `change` gets the old type, and its description with the
    /// new types of its parts; where it has nothing to say, the type only follows its parts.
    pub fn plan(
        types: &mut Types,
        mut change: impl FnMut(&mut Types, Type, &TypeData) -> Result<Option<(Type, Parts)>, Diagnostic>,
    ) -> Result<Self, Diagnostic> {
        let mut plan = Self::default();
        for old in types.iter() {
            let Some(data) = plan.with_new_parts(&types[old]) else { continue };
            let (new, parts) = match change(types, old, &data)? {
                Some(changed) => changed,
                None if data == types[old] => continue,
                None => (follow(types, data)?, Parts::Same),
            };
            plan.changes.insert(old, (new, parts));
        }
        Ok(plan)
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    fn ty(&self, old: Type) -> Type {
        self.changes.get(&old).map_or(old, |&(new, _)| new)
    }

    fn parts(&self, old: Type) -> &Parts {
        self.changes.get(&old).map_or(&Parts::Same, |(_, parts)| parts)
    }

    fn with_new_parts(&self, data: &TypeData) -> Option<TypeData> {
        Some(match data {
            TypeData::Array(array) => {
                TypeData::Array(ArrayType { element: self.ty(array.element), ..*array })
            }
            TypeData::Pointer(to) => {
                TypeData::Pointer(PointerType { pointee: self.ty(to.pointee), ..*to })
            }
            TypeData::BindingArray(element, len) => TypeData::BindingArray(self.ty(*element), *len),
            TypeData::Matrix(matrix) if !matrix.is_natural() => data.clone(),
            TypeData::Struct(data) => {
                let mut data = data.clone();
                data.members.iter_mut().for_each(|member| member.ty = self.ty(member.ty));
                TypeData::Struct(data)
            }
            _ => return None,
        })
    }

    /// Rewrites the module to the new types.
    pub fn apply(mut self, module: &mut Module) -> Result<(), Diagnostic> {
        for global in module.globals.keys() {
            module.globals[global].ty = self.ty(module.globals[global].ty);
            if let Some(Init::Const(first)) = module.globals[global].init {
                module.globals[global].init = Some(Init::Const(self.constant(module, first)?));
            }
        }
        module.funcs.keys().try_for_each(|func| self.rewrite_function(module, func))
    }

    fn constant(&mut self, module: &mut Module, old: Const) -> Result<Const, Diagnostic> {
        let old_type = module.consts.ty(old);
        let ty = self.ty(old_type);
        if let Some(&known) = self.constants.get(&old).or((ty == old_type).then_some(&old)) {
            return Ok(known);
        }
        let new = match module.consts[old].clone() {
            ConstData::Composite(parts) => {
                let mut parts: Vec<Const> = parts
                    .iter()
                    .map(|&part| self.constant(module, part))
                    .collect::<Result<_, _>>()?;
                let Module { types, consts, .. } = module;
                if let Parts::Regrouped = self.parts(old_type) {
                    for (index, part) in (0..).zip(&mut parts) {
                        let held = types.part(ty, index).or_internal("a part of a constant")?;
                        *part = regrouped(types, consts, *part, held)?;
                    }
                }
                let parts = self.arrange(old_type, parts, |new_part| match new_part {
                    NewPart::Wrapper(wrapper, inside) => {
                        consts.composite(types, wrapper, &[inside])
                    }
                    NewPart::Filler(filler) => Ok(consts.zero(filler)),
                })?;
                module.consts.composite(&module.types, ty, &parts)?
            }
            ConstData::Undef => module.consts.undef(ty),
            _ => module.consts.zero(ty),
        };
        if let Some(name) = module.consts.name(old).cloned() {
            module.consts.set_name(new, name);
        }
        self.constants.insert(old, new);
        Ok(new)
    }

    /// The parts of a value of the new type, from the parts that the old one had.
    fn arrange<T>(
        &self,
        old: Type,
        parts: Vec<T>,
        mut make: impl FnMut(NewPart<T>) -> Result<T, Diagnostic>,
    ) -> Result<Vec<T>, Diagnostic> {
        match self.parts(old) {
            Parts::Same | Parts::Regrouped => Ok(parts),
            &Parts::Wrapped(wrapper) => {
                parts.into_iter().map(|part| make(NewPart::Wrapper(wrapper, part))).collect()
            }
            Parts::Moved { indices, fillers } => {
                let mut fillers = fillers.iter().map(|&filler| make(NewPart::Filler(filler)));
                let mut arranged = Vec::new();
                for (&index, part) in indices.iter().zip(parts) {
                    let missing = index as usize - arranged.len();
                    arranged.extend(fillers.by_ref().take(missing).chain([Ok(part)]));
                }
                arranged.into_iter().chain(fillers).collect()
            }
        }
    }

    fn arrange_values(
        &self,
        b: &mut Builder<'_>,
        old: Type,
        parts: Vec<Value>,
    ) -> Result<Vec<Value>, Diagnostic> {
        self.arrange(old, parts, |new_part| match new_part {
            // Unchecked, since the operand may not have its new type yet.
            NewPart::Wrapper(wrapper, inside) => {
                let inst = b.raw(Op::Construct, &[inside], &[wrapper]);
                Ok(b.function().results(inst)[0])
            }
            NewPart::Filler(filler) => Ok(b.zero(filler)),
        })
    }

    /// The indices that lead where these did in a value of the old type.
    fn path(
        &self,
        b: &mut Builder<'_>,
        mut old: Type,
        indices: &[Value],
    ) -> Result<Vec<Value>, Diagnostic> {
        let mut path = Vec::with_capacity(indices.len() + 1);
        for &index in indices {
            let number = b.function().as_int(&b.module.consts, index).unwrap_or(0) as u32;
            match self.parts(old) {
                Parts::Same | Parts::Regrouped => path.push(index),
                Parts::Wrapped(_) => path.extend([index, b.u32(0)]),
                Parts::Moved { indices, .. } => path.push(b.u32(indices[number as usize])),
            }
            old = b.module.types.part(old, number).or_internal("a part")?;
        }
        Ok(path)
    }

    fn rewrite_inst(&self, b: &mut Builder<'_>, inst: Inst) -> Result<(), Diagnostic> {
        let args = b.function().args(inst).to_vec();
        let args = if b.function().op(inst) == Op::Construct {
            let old = b.ty(b.function().results(inst)[0]);
            self.arrange_values(b, old, args)?
        } else {
            let old = b.module.types.content(b.ty(args[0]));
            [vec![args[0]], self.path(b, old, &args[1..])?].concat()
        };
        b.function_mut().set_args(inst, &args);
        Ok(())
    }

    fn rewrite_function(&mut self, module: &mut Module, func: Func) -> Result<(), Diagnostic> {
        let function = &module.funcs[func];
        let changed: Vec<Value> =
            function.values().filter(|&v| self.changes.contains_key(&function.ty(v))).collect();
        let old_params: Vec<Type> =
            function.params().iter().map(|&param| function.ty(param)).collect();
        let old_result = function.result;
        let affected = |&inst: &Inst| match function.op(inst) {
            Op::Access => self.changes.contains_key(&function.ty(function.args(inst)[0])),
            Op::Construct => self.changes.contains_key(&function.ty(function.results(inst)[0])),
            _ => false,
        };
        for inst in function.all_insts().filter(affected).collect::<Vec<_>>() {
            self.rewrite_inst(&mut Builder::before(module, func, inst), inst)?;
        }
        for &value in &changed {
            let function = &mut module.funcs[func];
            match function.def(value) {
                ValueDef::Const(old) => _ = self.constant(module, old)?,
                _ => function.set_type(value, self.ty(function.ty(value))),
            }
        }
        let function = &mut module.funcs[func];
        function.rebind_inline_values(|def, ty| match def {
            ValueDef::Const(old) if self.constants.contains_key(&old) => {
                Some((ValueDef::Const(self.constants[&old]), self.ty(ty)))
            }
            _ => Some((def, ty)),
        });
        function.result = old_result.map(|ty| self.ty(ty));
        if function.entry.as_ref().is_some_and(|entry| entry.stage != Stage::Kernel) {
            self.restore_inputs(module, func, &old_params)?;
            old_result.map_or(Ok(()), |old| self.restore_output(module, func, old))?;
        }
        module.funcs[func].resolve_aliases();
        Ok(())
    }
}

/// A constant's own parts, as a type that has the same ones.
fn regrouped(
    types: &Types,
    consts: &mut Consts,
    old: Const,
    ty: Type,
) -> Result<Const, Diagnostic> {
    match consts[old].clone() {
        _ if consts.ty(old) == ty => Ok(old),
        ConstData::Composite(parts) => consts.composite(types, ty, &parts),
        ConstData::Undef => Ok(consts.undef(ty)),
        _ => Ok(consts.zero(ty)),
    }
}

/// The type with new parts. A part may have grown only where the host cannot see the whole,
/// which is then simply laid out again.
fn follow(types: &mut Types, data: TypeData) -> Result<Type, Diagnostic> {
    types.intern(data.clone()).or_else(|error| match data {
        TypeData::Array(array) => types.array(array.element, array.len),
        TypeData::Struct(data) => LayoutRules::Wgsl.structure(types, data),
        _ => Err(error),
    })
}
