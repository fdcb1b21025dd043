//! Sends every use of a buffer through its carrier.

use ir_analysis::resources::LostUses;
use ir_builder::Builder;
use ir_core::{
    Case, Diagnostic, Func, Global, Inst, Module, Op, OrInternal, Type, Value, ValueDef,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::carrier::{Carrier, Form};
use super::words;

/// Nested structs can double the code of a whole load at each level.
const MAX_INSTS: usize = 1 << 22;

type Indices = SmallVec<[Value; 6]>;

/// A pointer of the old module: a way from a carrier, and the old indices still to be followed.
#[derive(Clone)]
struct CarrierPointer<'a> {
    root: Value,
    /// Indices into the carrier.
    path: Indices,
    /// How the old type `ty` lies at the end of `path`.
    form: &'a Form,
    ty: Type,
    rest: Indices,
}

pub fn use_carriers(module: &mut Module, carriers: &[(Global, Carrier)]) -> Result<(), Diagnostic> {
    let mut buffers = FxHashMap::default();
    for (global, carrier) in carriers {
        let old = std::mem::replace(&mut module.globals[*global].ty, carrier.ty);
        buffers.insert(*global, (old, &carrier.form));
    }
    let mut lost = LostUses::new();
    for func in module.funcs.keys() {
        let mut places = FxHashMap::default();
        for value in module.funcs[func].values() {
            if let ValueDef::Global(global) = module.funcs[func].def(value)
                && let Some(&(ty, form)) = buffers.get(&global)
            {
                let root = module.global_value(func, global);
                places.insert(
                    root,
                    CarrierPointer { root, path: Indices::new(), form, ty, rest: Indices::new() },
                );
            }
        }
        if !places.is_empty() {
            rewrite_function(module, func, places, &mut lost)?;
        }
    }
    lost.restore(module);
    Ok(())
}

fn rewrite_function(
    module: &mut Module,
    func: Func,
    mut places: FxHashMap<Value, CarrierPointer<'_>>,
    lost: &mut LostUses,
) -> Result<(), Diagnostic> {
    for inst in module.funcs[func].all_insts().collect::<Vec<Inst>>() {
        let function = &mut module.funcs[func];
        function.resolve_args(inst);
        if let Op::CallExternal(callee, _) = function.op(inst)
            && function.args(inst).iter().any(|arg| places.contains_key(arg))
        {
            let name = &module.externals[callee].name;
            let message = format!(
                "the external function `{name}` cannot take a pointer into a buffer whose layout is lowered"
            );
            return Err(Diagnostic::error("unsupported", message).at(function.inst_span(inst)));
        }
        let Some(place) = function.args(inst).first().and_then(|base| places.get(base)) else {
            continue;
        };
        match function.op(inst) {
            Op::Keep => {}
            Op::Access => {
                let mut place = place.clone();
                place.rest.extend_from_slice(&function.args(inst)[1..]);
                places.insert(function.results(inst)[0], place);
                // A pointer that is never followed may have been a buffer's only use.
                lost.remove(module, func, inst);
            }
            _ => {
                let b = &mut Builder::before(module, func, inst);
                let results = place.clone().replace(b, inst).map_err(|error| error.at(b.span))?;
                b.function_mut().replace_inst(inst, &results);
            }
        }
    }
    module.funcs[func].resolve_aliases();
    Ok(())
}

/// The number of a constant index. One that is out of bounds may as well be the last.
pub fn known_index(b: &Builder<'_>, ty: Type, index: Value) -> Option<u32> {
    let known = b.function().as_int(&b.module.consts, index)?;
    let last = b.module.types.part_count(ty).map_or(u32::MAX, |count| count - 1);
    Some(u32::try_from(known).map_or(last, |known| known.min(last)))
}

pub fn check_size(b: &Builder<'_>) -> Result<(), Diagnostic> {
    if b.function().inst_capacity() <= MAX_INSTS {
        return Ok(());
    }
    let message = format!("lowering this layout takes more than {MAX_INSTS} instructions");
    Err(Diagnostic::error("too-large", message))
}

type Values = Result<Vec<Value>, Diagnostic>;
type Action<'v, 'a> = dyn FnMut(&mut Builder<'_>, CarrierPointer<'a>) -> Values + 'v;

impl<'a> CarrierPointer<'a> {
    /// Does what `inst` does to this place, and gives the results.
    fn replace(self, b: &mut Builder<'_>, inst: Inst) -> Values {
        let (op, mut args) = (b.function().op(inst), b.function().args(inst).to_vec());
        let results: Vec<Type> = b.function().results(inst).iter().map(|&r| b.ty(r)).collect();
        match op {
            Op::Load => self.load(b, results[0]).map(|value| vec![value]),
            Op::Store => self.store(b, args[1]).map(|()| Vec::new()),
            // An atomic, or a runtime-sized array: these are never taken apart.
            _ => self.visit(b, &results, &mut |b, place| {
                if let Form::Words = place.form {
                    let words = b.access(place.root, &place.path)?;
                    return words::apply(b, words, place.ty, &place.rest, op, &args[1..]);
                }
                args[0] = place.pointer(b)?;
                let copy = b.emit(op, &args)?;
                Ok(b.function().results(copy).to_vec())
            }),
        }
    }

    fn pointer(&self, b: &mut Builder<'_>) -> Result<Value, Diagnostic> {
        b.access(self.root, &[&self.path[..], &self.rest].concat())
    }

    fn part(&self, index: Value) -> Self {
        let mut part = self.clone();
        part.rest.push(index);
        part
    }

    /// Follows the indices, and runs `act` where they end or where the form has no more to say.
    fn visit(mut self, b: &mut Builder<'_>, results: &[Type], act: &mut Action<'_, 'a>) -> Values {
        check_size(b)?;
        loop {
            match (self.form, &self.rest[..]) {
                (Form::Member(member, inner), _) => {
                    self.path.push(b.u32(*member));
                    self.form = inner;
                }
                (Form::Elements(inner), &[index, ..]) => {
                    self.path.push(index);
                    self = self.enter(b, 0, inner)?;
                }
                (Form::Spread(parts), &[index, ..]) => match known_index(b, self.ty, index) {
                    Some(known) => self = self.enter(b, known, &parts[known as usize])?,
                    None => return self.visit_each(b, parts, results, act),
                },
                (Form::Transposed(inner), [_, _]) => {
                    self.rest.reverse();
                    self = self.transposed(b, inner)?;
                }
                _ => return act(b, self),
            }
        }
    }

    /// Takes the next index, which leads to this part.
    fn enter(mut self, b: &Builder<'_>, part: u32, form: &'a Form) -> Result<Self, Diagnostic> {
        self.rest.remove(0);
        Ok(Self { form, ty: b.module.types.part(self.ty, part).or_internal("a part")?, ..self })
    }

    fn transposed(self, b: &Builder<'_>, form: &'a Form) -> Result<Self, Diagnostic> {
        let matrix = b.module.types.as_matrix(self.ty);
        let ty = matrix.and_then(|matrix| Type::matrix(matrix.scalar, matrix.rows, matrix.columns));
        Ok(Self { form, ty: ty.or_internal("a matrix")?, ..self })
    }

    /// A run-time index into parts that are now members chooses among them with a `switch`.
    fn visit_each(
        self,
        b: &mut Builder<'_>,
        parts: &'a [Form],
        results: &[Type],
        act: &mut Action<'_, 'a>,
    ) -> Values {
        let selector = b.convert(self.rest[0], Type::U32)?;
        let switch = b.raw(Op::Switch, &[selector], results);
        for (index, form) in parts.iter().enumerate() {
            let region = b.region(switch, &[], |b, _| {
                self.clone().enter(b, 0, form)?.visit(b, results, act)
            })?;
            let case =
                if index + 1 == parts.len() { Case::Default } else { Case::Value(index as i64) };
            b.function_mut().set_cases(region, vec![case]);
        }
        Ok(b.function().results(switch).to_vec())
    }

    fn load(self, b: &mut Builder<'_>, ty: Type) -> Result<Value, Diagnostic> {
        let loaded = self.visit(b, &[ty], &mut |b, place| {
            let value = match (place.form, place.rest.is_empty()) {
                (Form::Same, _) => place.pointer(b).and_then(|pointer| b.load(pointer)),
                (Form::Words, _) => {
                    let words = b.access(place.root, &place.path)?;
                    words::load(b, words, place.ty, &place.rest)
                }
                (Form::Transposed(inner), true) => {
                    let stored = place.transposed(b, inner)?;
                    let stored = stored.clone().load(b, stored.ty)?;
                    b.op(Op::Transpose, &[stored]).and_then(|matrix| b.convert(matrix, ty))
                }
                _ => b.construct_with(ty, |b, index| {
                    let part = b.module.types.part(ty, known_index(b, ty, index).unwrap_or(0));
                    place.part(index).load(b, part.or_internal("a part")?)
                }),
            };
            Ok(vec![value?])
        })?;
        Ok(loaded[0])
    }

    fn store(self, b: &mut Builder<'_>, value: Value) -> Result<(), Diagnostic> {
        let ty = b.ty(value);
        let stored = self.visit(b, &[], &mut |b, place| {
            match (place.form, place.rest.is_empty()) {
                (Form::Same, _) => place.pointer(b).and_then(|pointer| b.store(pointer, value)),
                (Form::Words, _) => {
                    let words = b.access(place.root, &place.path)?;
                    words::store(b, words, place.ty, &place.rest, value)
                }
                (Form::Transposed(inner), true) => {
                    let matrix = b.module.types.as_matrix(ty);
                    let natural = matrix.and_then(|m| Type::matrix(m.scalar, m.columns, m.rows));
                    let matrix = b.convert(value, natural.or_internal("a matrix")?)?;
                    let turned = b.op(Op::Transpose, &[matrix])?;
                    place.transposed(b, inner)?.store(b, turned)
                }
                _ => b.for_each_part(ty, |b, index| {
                    let member = known_index(b, ty, index).zip(b.module.types.as_struct(ty));
                    if member.is_some_and(|(index, data)| data.members[index as usize].filler) {
                        return Ok(());
                    }
                    let part = b.access(value, &[index])?;
                    place.part(index).store(b, part)
                }),
            }
            .map(|()| Vec::new())
        });
        stored.map(drop)
    }
}
