//! Three slips that are easy to make in these passes. The verifier catches each, and accepts the
//! real pass on the same input.

use example_own_passes::hoist::{HoistInvariants, hoist_where};
use example_own_passes::run_verified;
use example_own_passes::unroll::{UnrollLoops, constant_turns};
use ir_builder::{Builder, ValueMap};
use ir_core::{Changed, Diagnostic, Func, Inst, Module, Op, Pass, PassContext, Scalar, Target};
use pipeline::Pipeline;

struct Slip(fn(&mut Module));

impl Pass for Slip {
    fn name(&self) -> &'static str {
        "slip"
    }

    fn summary(&self) -> &'static str {
        "is wrong on purpose"
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        self.0(module);
        Ok(Changed::Yes)
    }
}

fn verified(text: &str, pass: impl Pass + 'static) -> Result<String, Diagnostic> {
    let mut module = ir_text::parse(text)?;
    run_verified(&Pipeline::new(Target::Spirv).then(pass), &mut module)?;
    Ok(module.to_string())
}

fn assert_caught(text: &str, slip: fn(&mut Module), cause: &str) {
    let error = verified(text, Slip(slip)).unwrap_err();
    assert_eq!(error.code, "miscompile", "{error}");
    assert!(error.message.starts_with("pass `slip` changes what `main`"), "{error}");
    assert!(error.message.contains(cause), "{error}");
}

fn first_loop(module: &Module) -> (Func, Inst) {
    let (func, function) = module.funcs.iter().next().unwrap();
    (func, function.all_insts().find(|&inst| matches!(function.op(inst), Op::For(_))).unwrap())
}

#[test]
fn unrolling_that_drops_a_return() {
    let text = "
        global @out: u32 storage binding(0, 0)
        func @first() -> u32 {
          for 0u, 2u (%i: u32) {
            return %i
          }
          return 9u
        }
        func @main() compute(1, 1, 1) {
          %first: u32 = call @first()
          store @out, %first
          return
        }";
    let slip = |module: &mut Module| {
        let (func, inst) = first_loop(module);
        let turns = constant_turns(module, &module.funcs[func], inst).unwrap();
        let mut b = Builder::before(module, func, inst);
        let body = b.function().regions(inst)[0];
        for turn in turns {
            let mut map = ValueMap::new();
            map.insert(b.function().region_params(body)[0], b.number(Scalar::U32, turn));
            // The builder stands in the way of this slip, so it takes some insisting.
            assert_eq!(b.copy_body(func, body, &mut map).unwrap_err().code, "jump-in-copy");
            let _dropped_return = b.copy_region(func, body, &mut map).unwrap();
        }
        b.function_mut().remove(inst);
    };
    assert_caught(text, slip, "was 0x00 and is now 0x09");
    assert!(verified(text, UnrollLoops).unwrap().contains("return %i"));
}

#[test]
fn hoisting_an_index_out_of_a_loop_that_may_not_run() {
    // The loop runs only for the invocations whose index is inside the table.
    let text = "
        global @out: array<u32, 4> storage binding(0, 0)
        func @main(%id: u32 builtin(local_invocation_index)) compute(4, 1, 1) {
          for %id, 2u (%i: u32) {
            %square: u32 = mul %id, %id
            %weight: u32 = access array<u32, 2>(3u, 5u), %id
            %sum: u32 = add %square, %weight
            %at: ptr<storage, u32> = access @out, %id
            store %at, %sum
          }
          return
        }";
    let slip = |module: &mut Module| {
        hoist_where(module, |_, function, inst| function.op(inst).effects().is_pure());
    };
    assert_caught(text, slip, "out of bounds");
    let hoisted = verified(text, HoistInvariants).unwrap();
    let [square, header, access] = ["mul", "for", "access"].map(|op| hoisted.find(op).unwrap());
    assert!(square < header && header < access, "{hoisted}");
}

#[test]
fn removing_a_loop_that_held_the_only_use_of_a_buffer() {
    let text = "
        global @out: u32 storage binding(0, 0)
        func @main() compute(1, 1, 1) {
          for 0u, 0u (%i: u32) {
            store @out, %i
          }
          return
        }";
    let slip = |module: &mut Module| {
        let (func, inst) = first_loop(module);
        module.funcs[func].remove(inst);
    };
    assert_caught(text, slip, "its resources were (storage 0:0) and are ()");
    let unrolled = verified(text, UnrollLoops).unwrap();
    assert!(unrolled.contains("keep @out") && !unrolled.contains("for"), "{unrolled}");
}
