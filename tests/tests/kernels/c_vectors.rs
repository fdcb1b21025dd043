//! Loops in vector lanes, with each compiler and each width of vector: every operation at the edges
//! of every type, and lanes that part ways.

use ir_core::{Op, Scalar, Target, Type};
use reglet::{OptLevel, Pipeline, Strides};
use reglet_tests::rng::Rng;
use reglet_tests::stencils::{CLANG, Case, Given, Inputs, check_c};
use reglet_tests::tools::require_tool;

use crate::c_operations::{EDGES, edges};

/// The builds to try. The narrower vectors run on any x86 machine that has wider ones.
fn builds() -> Vec<&'static [&'static str]> {
    let mut builds: Vec<&[&str]> = Vec::new();
    if require_tool("gcc") {
        builds.push(&[]);
        builds.extend(
            [&["-mno-avx512f", "-O1"][..], &["-mno-avx", "-O0"]]
                .into_iter()
                .filter(|_| cfg!(target_arch = "x86_64")),
        );
    }
    builds.extend(require_tool(CLANG).then_some(&[CLANG, "-O1"][..]));
    builds
}

/// The operations that have a vector form of their own, and a few of those that go lane by lane.
const OPERATIONS: &str = "add sub mul div neg abs min max clamp sqrt floor eq ne lt le gt ge is_nan \
    and or xor not select convert bitcast";

/// A loop that stores what each operation gives for numbers of one type. Results of 8 bytes are in
/// a loop of their own, as they change its width.
fn every_operation(scalar: Scalar, is_wide: bool) -> Case {
    let fits = |to: &Scalar| *to != Scalar::F16 && (is_wide || to.size() < 8);
    let outputs = Scalar::ALL.iter().copied().filter(fits);
    let params: String =
        outputs.clone().map(|to| format!(", %{to}s: ptr<storage, array<{to}>> noalias")).collect();
    let (count, mut module) = (EDGES * EDGES, ir_core::Module::new());
    let mut b = ir_builder::Builder::new_function(&mut module, "typing", None);
    let (number, truth) = (b.zero(Type::scalar(scalar)), b.bool(true));
    let signatures = [
        ("%x", vec![number]),
        ("%x, %y", vec![number; 2]),
        ("%x, %y, %y", vec![number; 3]),
        ("%c, %x, %y", vec![truth, number, number]),
    ];
    let (mut body, mut rows) = (String::new(), 0);
    for op in OPERATIONS.split(' ').map(|name| Op::from_mnemonic(name).unwrap()) {
        let declared: Vec<_> = match op.needs_result_type() {
            true => outputs.clone().map(|to| Some(Type::scalar(to))).collect(),
            false => vec![None],
        };
        for ((operands, args), to) in
            signatures.iter().flat_map(|it| declared.iter().map(move |&to| (it, to)))
        {
            let result = match to {
                Some(to) => b.typed(op, args, to),
                None => b.op(op, args),
            };
            let Ok(result) = result else { continue };
            let to = b.ty(result).as_scalar().unwrap();
            body += &format!(
                "%r{rows}: {to} = {op} {operands}
                 %n{rows}: i64 = add %i, {}
                 %p{rows}: ptr<storage, {to}> = access %{to}s, %n{rows}
                 store %p{rows}, %r{rows}\n",
                rows * count
            );
            rows += 1;
        }
    }
    let text = format!(
        "func @{scalar}_{is_wide}(%count: i64, %xs: ptr<storage, array<{scalar}>, read>, %ys: ptr<storage, array<{scalar}>, read>{params}) kernel {{
           for.simd 0, %count (%i: i64) {{
             %0: ptr<storage, {scalar}, read> = access %xs, %i
             %1: ptr<storage, {scalar}, read> = access %ys, %i
             %x: {scalar} = load %0
             %y: {scalar} = load %1
             %c: bool = ne %x, %y
             {body}
           }}
           return
         }}\n"
    );
    let mut case = Case::without_calls(&text).unwrap();
    let size = scalar.size() as usize;
    let operand = |pick: fn(usize) -> usize| {
        let turns = (0..count).map(|turn| edges(scalar)[pick(turn) % EDGES]);
        turns.flat_map(|bits| bits.to_le_bytes().into_iter().take(size)).collect::<Vec<u8>>()
    };
    let mut buffers = vec![operand(|turn| turn), operand(|turn| turn / EDGES)];
    buffers.extend(outputs.clone().map(|to| vec![0; rows * count * to.size() as usize]));
    let pointers = (0..buffers.len()).map(Given::Pointer);
    let args = [Given::Scalar(count as u64)].into_iter().chain(pointers).collect();
    let elements = [scalar; 2].into_iter().chain(outputs).map(Some).collect();
    case.add(Inputs { domain: [1; 3], args, buffers, elements }).unwrap();
    case
}

#[test]
fn each_lane_computes_what_the_interpreter_does() {
    let scalars = Scalar::ALL.iter().copied().filter(|&scalar| scalar != Scalar::F16);
    let widths = scalars.flat_map(|scalar| [(scalar, true), (scalar, false)]);
    let cases: Vec<Case> = widths
        .filter(|&(scalar, is_wide)| is_wide || scalar.size() < 8)
        .map(|(scalar, is_wide)| every_operation(scalar, is_wide))
        .collect();
    for case in &cases {
        assert!(
            emit_c::emit(&case.module, &Default::default())
                .unwrap()
                .source
                .contains("done += RG_LANES")
        );
    }
    for flags in builds() {
        assert_eq!(
            check_c(&Vec::from_iter(&cases), &Pipeline::new(Target::C), flags),
            [],
            "{flags:?}"
        );
    }
}

/// Lanes leave a loop by all three ways, and go on by two. The level that they end at is a key.
const WALK: &str = "
func @walk(%a: field<f64, ijk, read> noalias, %start: field<i32, ij> noalias, %out: field<f64, ijk> noalias) kernel {
  computation.forward { interval.start.end 0, 0 { stage 0, 0, 0, 0 {
    %0: i32 = field_load %start, 0, 0
    %1: i32 = and %0, 3i
    %first: i64 = convert %1
    %found: i64, %sum: f64 = loop %first, 0.0 (%level: i64, %total: f64) {
      %x: f64 = field_load.at_k %a, 0, 0, %level
      %low: bool = lt %x, -1.0
      if %low {
        %very: bool = lt %x, -3.0
        if %very {
          break %level, %x
        }
        %2: i64 = add %level, 2
        continue %2, %total
      }
      field_store %out, 0, 0, 0, %x
      %3: i64 = add %level, 1
      %4: f64 = add %total, %x
      continue %3, %4
    } continuing (%next: i64, %so_far: f64) {
      %done: bool = gt %next, 3
      break_if %done, %next, %so_far, %first, %so_far
    }
    %y: f64 = field_load.at_k %a, 1, 0, %found
    %5: f64 = add %y, %sum
    %old: f64 = field_load %out, 0, 0, 0
    %6: f64 = add %5, %old
    field_store %out, 0, 0, 0, %6
    %7: i32 = convert %found
    field_store %start, 0, 0, %7
  } } }
  return
}";

#[test]
fn lanes_that_part_ways_meet_again() {
    let mut case = Case::new(WALK, 1).unwrap();
    let kernel = case.module.entry_points().next().unwrap();
    case.add(Inputs::on_domain(&case.module, kernel, &mut Rng::new(2), [67, 3, 5], true)).unwrap();
    let mut lowered = case.module.clone();
    Pipeline::for_strides(OptLevel::O2, Strides::Unit).run(&mut lowered).unwrap();
    let source = emit_c::emit(&lowered, &Default::default()).unwrap().source;
    assert!(source.contains("do {") && !source.contains("= rg_gather"), "{source}");
    for flags in builds() {
        assert_eq!(
            check_c(&[&case], &Pipeline::standard(Target::C, OptLevel::O2), flags),
            [],
            "{flags:?}"
        );
    }
}
