//! Packs cases into one shader, in which each invocation takes one turn, and judges its results.

use std::collections::HashMap;

use ir_builder::Builder;
use ir_core::{
    Access, ArrayLen, Bounds, Builtin, Const, Diagnostic, EntryPoint, GlobalData, Interpolation,
    Io, LayoutRules, Location, Member, Module, Op, OrInternal, Scalar, Space, Stage, StructType,
    Type, Value,
};
use ir_interp::{Leaf, for_each_leaf};
use reglet::OptLevel;
use reglet::run::{Call, Outcome};

use super::cases::{Case, Form, negation};
use super::edges::{self, TURNS};
use super::signatures::{Memory, Signature, shape};
use super::{Subject, accuracy};
use crate::routes::Buffers;

const WORKGROUP_SIZE: u32 = 16;
/// The position of the operand that an enclosing operation on truth values takes.
const SPARE: usize = 4;

type Built<T> = Result<T, Diagnostic>;

/// The type in which a buffer holds a value. Not every target can store bools and bytes.
fn stored(ty: Type) -> Type {
    match ty.shape() {
        Some((Scalar::I8, lanes)) => Type::vector(Scalar::I32, lanes),
        Some((Scalar::U8 | Scalar::Bool, lanes)) => Type::vector(Scalar::U32, lanes),
        _ => ty,
    }
}

fn result_types(case: &Case) -> Vec<Type> {
    let mut types = case.signature.results.clone();
    let (scalar, columns, rows) = shape(types[0]);
    types[0] = match case.form {
        Form::Left(Op::Convert) => Type::vector(Scalar::F32, rows),
        Form::Left(Op::Select) => Type::vector(Scalar::U32, rows),
        Form::Left(Op::Access) => Type::vector(scalar, if columns > 1 { rows } else { 1 }),
        Form::Left(Op::Swizzle(_)) => Type::vector(scalar, 2),
        _ => types[0],
    };
    types
}

/// The operands that a case loads, by position and type.
fn loaded(case: &Case) -> impl Iterator<Item = (usize, Type)> {
    let operands = case.signature.operands.iter().copied().enumerate();
    let result = case.signature.results[0];
    operands.chain((shape(result).0 == Scalar::Bool).then_some((SPARE, result)))
}

struct Packer<'m> {
    b: Builder<'m>,
    turn: Value,
    index_in_workgroup: Value,
    inputs: HashMap<(usize, Type), Value>,
    cells: HashMap<(Memory, Type), Value>,
}

impl Packer<'_> {
    fn constant(&mut self, ty: Type, bits: &[u64]) -> Built<Const> {
        let Some(count) = self.b.module.types.part_count(ty) else {
            return Ok(self.b.module.consts.scalar(shape(ty).0, bits[0]));
        };
        let part = self.b.module.types.part(ty, 0).or_internal("a part")?;
        let parts = bits.chunks(bits.len() / count as usize).map(|bits| self.constant(part, bits));
        let parts = parts.collect::<Built<Vec<Const>>>()?;
        self.b.module.consts.composite(&self.b.module.types, ty, &parts)
    }

    fn splat(&mut self, scalar: Scalar, lanes: u32, number: i64) -> Value {
        let lane = self.b.module.consts.number(scalar, number);
        let all = self.b.module.consts.splat(lane, lanes);
        self.b.constant(all)
    }

    fn operand(&mut self, case: &Case, position: usize) -> Built<Value> {
        let ty = case.signature.operands[position];
        if case.fixed_operand(position).is_some() || case.constant_turn(position).is_some() {
            let constant = self.constant(ty, &case.operand(position, 0))?;
            return Ok(self.b.constant(constant));
        }
        let value = self.inputs[&(case.source(position), ty)];
        let negation = negation(ty).filter(|_| case.form == Form::Negated);
        negation.map_or(Ok(value), |op| self.b.op(op, &[value]))
    }

    /// A pointer to memory that is this invocation's alone.
    fn cell(&mut self, memory: Memory, ty: Type) -> Built<Value> {
        if let Some(&pointer) = self.cells.get(&(memory, ty)) {
            return Ok(pointer);
        }
        let cell = memory.cell(&mut self.b.module.types, ty).or_internal("a type for memory")?;
        let (count, index) = match memory.space {
            Space::Function => return self.b.var(ty, None),
            Space::Storage => (TURNS as u32, self.turn),
            Space::Workgroup => (WORKGROUP_SIZE, self.index_in_workgroup),
            _ => (1, self.b.u32(0)),
        };
        let cells = self.b.module.types.array(cell, ArrayLen::Fixed(count))?;
        let mut data = GlobalData::new("cells", memory.space, cells);
        data.uninitialized = memory.space == Space::Workgroup;
        if memory.space == Space::Storage {
            data = data.bound(0, self.b.module.globals.len() as u32);
        }
        let global = self.b.module.globals.push(data);
        let all = self.b.global(global);
        let pointer = self.b.access(all, &[index])?;
        Ok(*self.cells.entry((memory, ty)).or_insert(pointer))
    }

    fn apply(&mut self, case: &Case) -> Built<Vec<Value>> {
        let Signature { op, operands, memory, results } = &case.signature;
        let args = (0..operands.len()).map(|position| self.operand(case, position));
        let mut args = args.collect::<Built<Vec<Value>>>()?;
        let Some(memory) = *memory else {
            let inst = self.b.raw(*op, &args, results);
            return Ok(self.b.function().results(inst).to_vec());
        };
        let [store, load] = match memory.is_atomic {
            true => [Op::AtomicStore, Op::AtomicLoad],
            false => [Op::Store, Op::Load],
        };
        let pointer = self.cell(memory, operands[0])?;
        self.b.emit(store, &[pointer, std::mem::replace(&mut args[0], pointer)])?;
        let inst = self.b.emit(*op, &args)?;
        let results = self.b.function().results(inst).to_vec();
        Ok([results, vec![self.b.op(load, &[pointer])?]].concat())
    }

    fn surround(&mut self, case: &Case, inner: Value) -> Built<Value> {
        let (Form::Left(op) | Form::Right(op)) = case.form else { return Ok(inner) };
        let ty = self.b.ty(inner);
        let (scalar, _, rows) = shape(ty);
        let others = match op {
            Op::Convert => return self.b.convert(inner, result_types(case)[0]),
            Op::Neg | Op::Not | Op::Swizzle(_) => vec![],
            Op::Access => vec![self.b.u32(1)],
            Op::Select => [5, 9].map(|number| self.splat(Scalar::U32, rows, number)).to_vec(),
            Op::Shr => vec![self.splat(Scalar::U32, rows, 1)],
            Op::MatMul => vec![self.b.number(scalar, 2)],
            _ if scalar == Scalar::Bool => vec![self.inputs[&(SPARE, ty)]],
            _ => vec![self.splat(scalar, rows, if scalar.is_float() { 2 } else { 7 })],
        };
        match case.form {
            Form::Right(_) => self.b.op(op, &[others[0], inner]),
            _ => self.b.op(op, &[&[inner], &others[..]].concat()),
        }
    }
}

/// A buffer with one struct of these members for each turn.
fn add_buffer(
    module: &mut Module,
    name: &str,
    access: Access,
    members: &[Type],
) -> Built<ir_core::Global> {
    // With a word at its end, it is never empty and no two turns share a word.
    let members = members.iter().chain([&Type::U32]).enumerate();
    let members = members.map(|(index, &ty)| Member::new(&format!("m{index}"), stored(ty)));
    let turn = StructType::new(&name.to_uppercase(), members.collect());
    let turn = LayoutRules::Wgsl.structure(&mut module.types, turn)?;
    let turns = module.types.array(turn, ArrayLen::Fixed(TURNS as u32))?;
    let mut data =
        GlobalData::new(name, Space::Storage, turns).bound(0, module.globals.len() as u32);
    data.access = access;
    Ok(module.globals.push(data))
}

/// Adds the entry point's parameters, and gives the turn and the index in the workgroup.
fn start_entry_point(b: &mut Builder<'_>, is_fragment: bool) -> Built<[Value; 2]> {
    let mut input = |name, ty, io| {
        let value = b.param(name, ty);
        b.function_mut().param_mut(value).io = Some(io);
        value
    };
    if is_fragment {
        let mut location = Location::new(0);
        location.interpolation = Some(Interpolation::Flat);
        let turn = input("turn", Type::U32, Io::Location(location));
        b.function_mut().entry = Some(EntryPoint::new(Stage::Fragment));
        return Ok([turn; 2]);
    }
    let id = input("id", Type::vector(Scalar::U32, 3), Io::Builtin(Builtin::GlobalInvocationId));
    let index = input("index", Type::U32, Io::Builtin(Builtin::LocalInvocationIndex));
    b.function_mut().entry = Some(EntryPoint::compute([WORKGROUP_SIZE, 1, 1]));
    Ok([b.part(id, 0)?, index])
}

fn is_derivative(op: Op) -> bool {
    matches!(op, Op::Dpdx(_) | Op::Dpdy(_) | Op::Fwidth(_))
}

fn inputs_of(cases: &[Case]) -> Vec<(usize, Type)> {
    let mut inputs: Vec<(usize, Type)> = cases.iter().flat_map(loaded).collect();
    inputs.sort();
    inputs.dedup();
    inputs
}

fn pack(cases: &[Case]) -> Built<Module> {
    let mut module = Module::new();
    // So that any operand can be an index.
    if cases.iter().any(|case| case.signature.op == Op::Access) {
        module.bounds = Bounds::Restrict;
    }
    let inputs = inputs_of(cases);
    let input_types: Vec<Type> = inputs.iter().map(|input| input.1).collect();
    let output_types: Vec<Type> = cases.iter().flat_map(result_types).collect();
    let input = add_buffer(&mut module, "operands", Access::Read, &input_types)?;
    let output = add_buffer(&mut module, "results", Access::ReadWrite, &output_types)?;
    let mut b = Builder::new_function(&mut module, "main", None);
    let [turn, index_in_workgroup] =
        start_entry_point(&mut b, is_derivative(cases[0].signature.op))?;
    let [input, output] = [input, output].map(|global| b.global(global));
    let (input, output) = (b.access(input, &[turn])?, b.access(output, &[turn])?);
    let (loads, cells) = Default::default();
    let mut packer = Packer { b, turn, index_in_workgroup, inputs: loads, cells };
    for (member, (position, ty)) in (0..).zip(inputs) {
        let pointer = packer.b.part(input, member)?;
        let value = packer.b.load(pointer)?;
        packer.inputs.insert((position, ty), packer.b.convert(value, ty)?);
    }
    let mut member = 0;
    for case in cases {
        let mut results = packer.apply(case)?;
        results[0] = packer.surround(case, results[0])?;
        for result in results {
            let value = packer.b.convert(result, stored(packer.b.ty(result)))?;
            let pointer = packer.b.part(output, member)?;
            packer.b.store(pointer, value)?;
            member += 1;
        }
    }
    packer.b.emit(Op::Return, &[])?;
    Ok(module)
}

/// The scalars of each member in the first turn of a buffer, and the bytes from turn to turn.
fn members(module: &Module, turns: Type) -> (Vec<Vec<Leaf>>, usize) {
    let array = module.types.as_array(turns).expect("a buffer is an array");
    let turn = module.types.as_struct(array.element).expect("a turn is a struct");
    let leaves = |member: &Member| {
        let mut leaves = Vec::new();
        for_each_leaf(&module.types, member.ty, 0, |mut leaf| {
            leaf.offset += member.offset as usize;
            leaves.push(leaf);
        });
        leaves
    };
    (turn.members.iter().map(leaves).collect(), array.stride as usize)
}

fn call_of(module: &Module, cases: &[Case]) -> Built<Call> {
    let mut call = Call::new(module, "main", [TURNS as u32 / WORKGROUP_SIZE, 1, 1], &[])?;
    let results = call.find_memory("results").or_internal("results")?;
    // A store that is lost must show.
    call.memories[results].bytes.fill(0x5a);
    let Some(operands) = call.find_memory("operands") else { return Ok(call) };
    let memory = &mut call.memories[operands];
    let (members, stride) = members(module, memory.ty);
    for ((position, ty), leaves) in inputs_of(cases).into_iter().zip(members) {
        let scalar = shape(ty).0;
        for (lane, leaf) in leaves.into_iter().enumerate() {
            for turn in 0..TURNS {
                let bits = scalar.int_value(edges::operand(scalar, position, lane, turn)) as u64;
                let (at, size) = (turn * stride + leaf.offset, leaf.scalar.size() as usize);
                memory.bytes[at..at + size].copy_from_slice(&bits.to_le_bytes()[..size]);
            }
        }
    }
    Ok(call)
}

fn show(scalar: Scalar, bits: u64) -> String {
    match scalar.is_float() {
        true => format!("{:?}", scalar.float_value(bits)),
        false => scalar.int_value(bits).to_string(),
    }
}

fn describe(
    case: &Case,
    turn: usize,
    lane: usize,
    scalar: Scalar,
    [want, have]: [u64; 2],
) -> String {
    let operand = |(position, &ty)| {
        let lanes = case.operand(position, turn).into_iter().map(|bits| show(shape(ty).0, bits));
        format!("[{}]", lanes.collect::<Vec<_>>().join(", "))
    };
    let operands: Vec<String> = case.signature.operands.iter().enumerate().map(operand).collect();
    let [want, have] = [want, have].map(|bits| show(scalar, bits));
    format!("gives {have} and not {want} in lane {lane}, for {}", operands.join(", "))
}

impl Subject for Case {
    fn name(&self) -> &'static str {
        self.signature.op.name()
    }

    fn batch_key(&self) -> String {
        let op = self.signature.op;
        let mut scalars = self.signature.rare_scalars();
        // Bytes are lowered to words, so every target has them.
        scalars.retain(|scalar| scalar.size() > 1);
        // Of two, the one that is declared later is at least as rare.
        let rarest = scalars.pop().map(|scalar| (scalar.is_float(), scalar.size()));
        let is_shared = op.effects().intersects(ir_core::Effects::CONVERGENT);
        format!("{} {is_shared} {rarest:?} {:?}", is_derivative(op), self.level())
    }

    /// Optimising would take the other forms apart.
    fn level(&self) -> OptLevel {
        if self.form == Form::Alone { OptLevel::O2 } else { OptLevel::O0 }
    }

    fn prerequisites(&self) -> Vec<Self> {
        let copy = |scalar| {
            let (ty, op) = (Type::scalar(scalar), Op::Select);
            Signature { op, operands: vec![Type::BOOL, ty, ty], memory: None, results: vec![ty] }
        };
        let copies = self.signature.rare_scalars().into_iter().map(copy);
        copies.map(|signature| Self { signature, form: Form::Alone }).collect()
    }

    fn is_common(&self) -> bool {
        let is_float_atomic = self.signature.memory.is_some_and(|memory| memory.is_atomic)
            && self.signature.scalars().contains(&Scalar::F32);
        self.signature.rare_scalars().is_empty() && !is_float_atomic
    }

    fn pack(cases: &[Self]) -> Module {
        pack(cases).unwrap_or_else(|error| panic!("{}: {error}", cases[0]))
    }

    fn call(cases: &[Self], module: &Module) -> Option<Call> {
        let call =
            || call_of(module, cases).unwrap_or_else(|error| panic!("{}: {error}", cases[0]));
        (!is_derivative(cases[0].signature.op)).then(call)
    }

    fn differences(
        cases: &[Self],
        module: &Module,
        (call, expected): &(Call, Outcome),
        actual: &Buffers,
    ) -> Vec<Vec<String>> {
        let results = call.find_memory("results").expect("there are results");
        let (expected, actual) = (&expected.buffers[results], &actual[results]);
        let (members, stride) = members(module, call.memories[results].ty);
        let differences = |case: &Case, lane: usize, leaf: &Leaf| {
            let in_turn = |turn: usize| {
                let (at, size) = (turn * stride + leaf.offset, leaf.scalar.size() as usize);
                if expected.bytes()[at..at + size] == actual[at..at + size] {
                    return None;
                }
                let want = expected.read(at, leaf.scalar)?;
                let have =
                    actual[at..at + size].iter().rfold(0, |bits, &it| bits << 8 | u64::from(it));
                let is_wrong = !accuracy::is_near(case, leaf.scalar, want, have)
                    && accuracy::is_defined(case, turn, lane);
                is_wrong.then(|| describe(case, turn, lane, leaf.scalar, [want, have]))
            };
            (0..TURNS).filter_map(in_turn).collect::<Vec<_>>()
        };
        let mut members = members.iter();
        let of_case = |case: &Case| {
            let own: Vec<_> = members.by_ref().take(case.signature.results.len()).collect();
            let lanes = own.into_iter().flat_map(|leaves| leaves.iter().enumerate());
            lanes.flat_map(|(lane, leaf)| differences(case, lane, leaf)).collect()
        };
        cases.iter().map(of_case).collect()
    }
}
