//! Pipelines keep the calls of external functions, and the verifier sees a pass that does not.

use ir_core::{Changed, Diagnostic, Function, Inst, Module, Op, Pass, PassContext, Target};
use ir_verify::{Externals, Options, Verifier};
use pipeline::{OptLevel, Pipeline};

const KERNEL: &str = "
    extern @log(i32) writes
    extern @scale(i32) -> i32 pure
    func @main(%out: ptr<storage, i32>, %x: i32) kernel {
      call @log(1i)
      %y: i32 = call @scale(%x)
      store %out, %y
      call @log(%y)
      return
    }";

/// Edits the kernel, given its instructions in order.
struct Edit(fn(&mut Function, &[Inst]));

impl Pass for Edit {
    fn name(&self) -> &'static str {
        "edit"
    }

    fn summary(&self) -> &'static str {
        "the test's edit is made"
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        for function in module.funcs.values_mut() {
            let insts: Vec<Inst> = function.all_insts().collect();
            self.0(function, &insts);
            function.resolve_aliases();
        }
        Ok(Changed::Yes)
    }
}

fn verify(pipeline: &Pipeline, externals: Externals) -> Result<(), Diagnostic> {
    let mut options = Options::default();
    options.externals = externals;
    let mut verifier = Verifier::new(options);
    pipeline.run_observed(&mut ir_text::parse(KERNEL)?, &mut [&mut verifier])?;
    assert!(verifier.report().all(|entry| entry.is_checked()));
    Ok(())
}

fn edited(edit: fn(&mut Function, &[Inst])) -> Pipeline {
    Pipeline::new(Target::C).then(Edit(edit))
}

#[test]
fn the_standard_pipeline_is_checked_with_no_callback() -> Result<(), Diagnostic> {
    verify(&Pipeline::standard(Target::C, OptLevel::O2), Externals::new())
}

#[test]
fn a_dropped_call_is_a_miscompile_though_no_byte_differs() {
    let error = verify(&edited(|f, insts| f.remove(insts[0])), Externals::new()).unwrap_err();
    assert!(error.message.contains("external call 0 was `log(0x1)` and is now `log("), "{error}");
}

#[test]
fn a_callback_says_what_a_pass_may_assume() {
    let skips_scale = edited(|f, insts| f.replace_inst(insts[1], &[f.args(insts[1])[0]]));
    let by = |factor: i32| {
        Externals::new()
            .with("scale", move |call| call.set_result(call.arg::<i32>(0)?.wrapping_mul(factor)))
    };
    assert_eq!(verify(&skips_scale, by(1)), Ok(()));
    assert_eq!(verify(&skips_scale, by(2)).unwrap_err().code, "miscompile");
    assert_eq!(verify(&skips_scale, Externals::new()).unwrap_err().code, "miscompile");
}

#[test]
fn each_instruction_that_a_pass_broke_is_shown() {
    let pipeline =
        edited(|f, insts| [0, 3].into_iter().for_each(|at| f.set_op(insts[at], Op::Load)));
    let error = verify(&pipeline, Externals::new()).unwrap_err();
    let lines: Vec<_> =
        error.all().map(|each| each.excerpt().unwrap().lines().nth_back(1).unwrap()).collect();
    assert_eq!(lines, ["7 |   load 1i", "10 |   load %y"]);
    assert!(error.all().all(|each| each.message.starts_with("pass `edit` broke the IR")));
}
