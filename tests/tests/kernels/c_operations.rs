//! Every pure operation, on every type that it takes, at the edges, under the sanitizers.

use ir_builder::Builder;
use ir_core::{
    Access, ArrayLen, Diagnostic, EntryPoint, ForMode, Func, Module, Op, Scalar, Space, Stage,
    Target, Type, Value,
};
use ir_interp::{Argument, Machine};
use reglet::OptLevel;
use reglet_tests::rng::Rng;
use reglet_tests::stencils::{Cuda, Given, Inputs, NativeCall, Program, SANITIZE};
use reglet_tests::tools::require_tool;

/// Each scalar type has this many edge values, and the first two operands meet in every pair.
pub const EDGES: usize = 14;
const TURNS: usize = EDGES * EDGES;
/// Each turn has 8-byte slots for four operands of sixteen scalars, of every type.
const TURN_BYTES: usize = Scalar::ALL.len() * 64 * 8;

pub fn edges(scalar: Scalar) -> [u64; EDGES] {
    let (top, bits) = (1 << (scalar.bits() - 1), u64::from(scalar.bits()));
    let integers = [0, 1, 2, 3, 7, 100, bits - 1, bits, bits + 1, top - 1, top, top + 1, !0, !6];
    let floats = [
        0.0,
        -0.0,
        1.0,
        -1.0,
        0.5,
        2.5,
        -3.5,
        0.3,
        300.7,
        3e9,
        -1e19,
        1e-7,
        f64::INFINITY,
        f64::NAN,
    ];
    if scalar.is_float() {
        floats.map(|x| scalar.float_bits(x))
    } else {
        integers.map(|x| x & scalar.mask())
    }
}

fn operand_bytes() -> Vec<u8> {
    let (mut rng, mut bytes) = (Rng::new(1), Vec::new());
    for turn in 0..TURNS {
        for (edges, slot) in
            Scalar::ALL.iter().flat_map(|&scalar| (0..64).map(move |slot| (edges(scalar), slot)))
        {
            let index = match slot {
                0 => turn % EDGES,
                16 => turn / EDGES,
                // Mostly finite, so that sums of many are too.
                _ => rng.below(if turn % 2 == 0 { 9 } else { EDGES }),
            };
            bytes.extend(edges[index].to_le_bytes());
        }
    }
    bytes
}

/// Operand types to try. The typing rules pick those that an operation takes.
fn signatures() -> Vec<Vec<Type>> {
    let vectors = [
        (Scalar::F32, 2),
        (Scalar::F32, 4),
        (Scalar::F64, 3),
        (Scalar::I32, 4),
        (Scalar::U32, 4),
        (Scalar::Bool, 3),
    ];
    let [square, wide] =
        [(3, 3), (2, 3)].map(|(columns, rows)| Type::matrix(Scalar::F64, columns, rows).unwrap());
    let (column, mut all) = (Type::vector(Scalar::F64, 3), Vec::new());
    let shapes = Scalar::ALL.iter().map(|&scalar| (scalar, 1)).chain(vectors);
    for (scalar, lanes) in shapes {
        let [ty, truth, count] =
            [scalar, Scalar::Bool, Scalar::I8].map(|scalar| Type::vector(scalar, lanes));
        all.extend([vec![ty], vec![ty; 2], vec![ty; 3], vec![truth, ty, ty], vec![ty, count]]);
        all.extend([vec![ty, Type::U32, Type::U32], vec![ty, ty, Type::U32, Type::U32]]);
    }
    all.extend([
        vec![square],
        vec![wide],
        vec![square; 2],
        vec![square, wide],
        vec![square, column],
        vec![column, wide],
    ]);
    all.extend([vec![Type::F64, wide], vec![column, Type::F64], vec![column, column, Type::F64]]);
    all
}

struct Writer<'m> {
    b: Builder<'m>,
    /// The buffers, and where this turn's part of each starts.
    input: [Value; 2],
    output: [Value; 2],
    slots: Slots,
}

impl Writer<'_> {
    fn load(&mut self, ty: Type, slot: usize) -> Result<Value, Diagnostic> {
        if let Some(scalar) = ty.as_scalar() {
            let offset = self.b.i64((scalar as usize * 64 + slot) as i64 * 8);
            let offset = self.b.op(Op::Add, &[self.input[1], offset])?;
            return self.b.typed(Op::LoadAt, &[self.input[0], offset], ty);
        }
        let types = &self.b.module.types;
        let (part, count) = (types.part(ty, 0).unwrap(), types.part_count(ty).unwrap() as usize);
        let step = if part.as_scalar().is_some() { 1 } else { 4 };
        let parts: Result<Vec<_>, _> =
            (0..count).map(|index| self.load(part, slot + index * step)).collect();
        self.b.typed(Op::Construct, &parts?, ty)
    }

    fn store(&mut self, value: Value, label: &str) -> Result<(), Diagnostic> {
        let ty = self.b.ty(value);
        let Some(scalar) = ty.as_scalar() else {
            let count = self.b.module.types.part_count(ty).unwrap();
            return (0..count).try_for_each(|index| {
                self.b.part(value, index).and_then(|part| self.store(part, label))
            });
        };
        let offset = self.b.i64(self.slots.len() as i64 * 8);
        let offset = self.b.op(Op::Add, &[self.output[1], offset])?;
        self.slots.push((scalar, label.into()));
        self.b.emit(Op::StoreAt, &[self.output[0], offset, value]).map(drop)
    }

    fn try_all(&mut self, op: Op) -> Result<(), Diagnostic> {
        for signature in signatures() {
            let targets: Vec<_> = match signature[0].as_scalar().filter(|_| op.needs_result_type())
            {
                Some(_) => Scalar::ALL.iter().map(|&scalar| Some(Type::scalar(scalar))).collect(),
                None => vec![None],
            };
            let stand_ins: Vec<Value> = signature.iter().map(|&ty| self.b.zero(ty)).collect();
            for target in targets {
                if ir_core::typing::infer(self.b.module, self.b.function(), op, &stand_ins, target)
                    .is_err()
                {
                    continue;
                }
                let args: Result<Vec<_>, _> = signature
                    .iter()
                    .enumerate()
                    .map(|(index, &ty)| self.load(ty, 16 * index))
                    .collect();
                let results = match target {
                    Some(ty) => vec![self.b.typed(op, &args?, ty)?],
                    None => self
                        .b
                        .emit(op, &args?)
                        .map(|inst| self.b.function().results(inst).to_vec())?,
                };
                let label = format!("{op} of {}", self.b.module.types.display(signature[0]));
                results.into_iter().try_for_each(|result| self.store(result, &label))?;
            }
        }
        Ok(())
    }
}

/// What each 8-byte slot of a turn's output holds.
type Slots = Vec<(Scalar, String)>;

/// The most bytes of output in a turn.
const OUTPUT_BYTES: usize = 2048;

fn kernel(module: &mut Module, op: Op) -> Result<(Func, Slots), Diagnostic> {
    let bytes = module.types.array(Type::U8, ArrayLen::Runtime)?;
    let pointer = module.types.pointer(bytes, Space::Storage, Access::ReadWrite);
    let mut b = Builder::new_function(module, op.name(), None);
    b.function_mut().entry = Some(EntryPoint::new(Stage::Kernel));
    let (input, output, range, mut slots) =
        (b.param("in", pointer), b.param("out", pointer), [b.i64(0), b.i64(TURNS as i64)], vec![]);
    b.for_range(ForMode::default(), range, &[], |b, turn, _| {
        let [from, to] = [TURN_BYTES, OUTPUT_BYTES].map(|size| b.i64(size as i64));
        let (input, output) =
            ([input, b.op(Op::Mul, &[turn, from])?], [output, b.op(Op::Mul, &[turn, to])?]);
        let (func, position) = (b.func(), b.position());
        let mut writer =
            Writer { b: Builder::new(b.module, func, position), input, output, slots: vec![] };
        writer.try_all(op)?;
        slots = writer.slots;
        Ok(vec![])
    })?;
    b.emit(Op::Return, &[])?;
    Ok((b.func(), slots))
}

fn agree(op: Op, scalar: Scalar, want: u64, have: u64) -> bool {
    const ROUNDED: &str = "sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh exp exp2 log log2 log10 pow cbrt erf erfc gamma";
    let slack = if ROUNDED.split(' ').any(|name| name == op.name()) { 8 } else { 0 };
    let is_nan = |bits| scalar.is_float() && scalar.float_value(bits).is_nan();
    want.abs_diff(have) <= slack || is_nan(want) && is_nan(have)
}

/// A module with a kernel for each operation, and what each slot of a kernel's output holds.
struct Operations {
    module: Module,
    kernels: Vec<(Op, (Func, Slots))>,
    inputs: Inputs,
}

fn operations() -> Operations {
    let last = Op::NAMES.iter().position(|&name| name == "construct").unwrap();
    let ops = Op::NAMES[1..last]
        .iter()
        .copied()
        .chain(["swizzle.yxy"])
        .map(|name| Op::from_mnemonic(name).unwrap());
    let mut module = Module::new();
    let kernels = ops.map(|op| (op, kernel(&mut module, op).unwrap())).collect();
    let inputs = Inputs {
        domain: [1; 3],
        args: vec![Given::Pointer(0), Given::Pointer(1)],
        buffers: vec![operand_bytes(), vec![0; TURNS * OUTPUT_BYTES]],
        elements: vec![None; 2],
    };
    Operations { module, kernels, inputs }
}

fn flags() -> Vec<&'static str> {
    let off = "-fno-sanitize=address,pointer-overflow,null,alignment,object-size,nonnull-attribute";
    [SANITIZE, &["-O0", off]].concat()
}

#[test]
fn c_computes_what_the_interpreter_does() {
    if !require_tool("gcc") {
        return;
    }
    let all = operations();
    let program = Program::build(&all.module, &emit_c::Options::default(), &flags()).unwrap();
    let (args, buffers) = (&all.inputs.args, &all.inputs.buffers);
    let call = |kernel| NativeCall { kernel, threads: 1, args: args.clone(), buffers };
    compare(&all, (0..all.kernels.len()).flat_map(|kernel| program.run(&[call(kernel)])));
}

#[test]
fn cuda_computes_what_the_interpreter_does() {
    if !require_tool("g++") {
        return;
    }
    let all = operations();
    let cuda = Cuda::of(all.module.clone(), Target::Cuda, OptLevel::O0).unwrap();
    let calls: Vec<_> = (0..all.kernels.len()).map(|kernel| (kernel, &all.inputs)).collect();
    compare(&all, cuda.run_on_host(&flags(), &calls).unwrap().into_iter());
}

#[test]
#[ignore = "it needs PYTHON to name one with `reglet[cuda]`"]
fn nvrtc_compiles_every_operation() {
    let python = std::env::var_os("PYTHON").expect("PYTHON names one with `reglet[cuda]`");
    let cuda = Cuda::of(operations().module, Target::Cuda, OptLevel::O0).unwrap();
    cuda.check_with_nvrtc(python.as_ref()).unwrap_or_else(|error| panic!("{error}"));
}

fn compare(all: &Operations, mut outcomes: impl Iterator<Item = Result<Vec<Vec<u8>>, String>>) {
    let mut differences = Vec::new();
    for &(op, (func, ref slots)) in &all.kernels {
        assert!(
            !slots.is_empty() && slots.len() * 8 <= OUTPUT_BYTES,
            "`{op}` has {} results",
            slots.len()
        );
        let mut machine = Machine::new(&all.module, ir_interp::Options::default());
        let ids = [0, 1].map(|index| machine.add_buffer(all.inputs.buffers[index].clone()));
        machine.run_kernel(func, [1; 3], &ids.map(|id| Argument::Pointer(id, 0))).unwrap();
        let actual = outcomes.next().unwrap().unwrap_or_else(|error| panic!("`{op}`: {error}"));
        let difference = |(turn, slot): (usize, usize)| {
            let (at, (scalar, label)) = (turn * OUTPUT_BYTES + slot * 8, &slots[slot]);
            let have = u64::from_le_bytes(actual[1][at..at + 8].try_into().unwrap());
            let want = machine.buffer(ids[1]).read(at, *scalar).unwrap();
            (!agree(op, *scalar, want, have))
                .then(|| format!("{label} gives {scalar} {have:#x}, not {want:#x}, in turn {turn}"))
        };
        differences.extend(
            (0..TURNS)
                .flat_map(|turn| (0..slots.len()).map(move |slot| (turn, slot)))
                .find_map(difference),
        );
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
