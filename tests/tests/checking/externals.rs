//! Every pass on generated modules in which external functions do some of the work.

use ir_core::{Diagnostic, ExternalData, ExternalEffects, Module, Op, Scalar, Space, Target, Type};
use reglet::run::{ExternalCall, Externals, Fault};
use reglet::verify::{Options, Verifier};
use reglet::{OptLevel, Pipeline};
use reglet_tests::shaders;
use reglet_tests::stencils::{Profile, stencil};

fn load(call: &mut ExternalCall<'_, '_>) -> Result<(), Fault> {
    let bits = call.load_bits(0, 0)?;
    call.set_result_bits(bits)
}

/// The pointer comes second, where a pass that takes the call for a `store` would miss it.
fn store(call: &mut ExternalCall<'_, '_>) -> Result<(), Fault> {
    call.store_bits(1, 0, call.arg_bits(0)?)
}

/// Hands every other scalar `mul`, and load or store of a variable, to an external function.
/// Loads and stores get callbacks; products are left to the verifier's stand-ins.
fn outsource(module: &mut Module) -> Externals {
    let (mut externals, mut is_taken) = (Externals::new(), false);
    let initializers: Vec<_> = module.initializers().collect();
    for func in module.funcs.keys().filter(|func| !initializers.contains(func)) {
        let is_stencil = module.funcs[func].may_contain(|op| op == Op::Stage);
        for inst in module.funcs[func].all_insts().collect::<Vec<_>>() {
            let function = &module.funcs[func];
            let (op, mut args) = (function.op(inst), function.args(inst).to_vec());
            let is_scalar = |ty: Type| ty.as_scalar().is_some_and(|it| it != Scalar::Bool);
            let first = args.first().map(|&arg| function.ty(arg));
            let is_variable = first.and_then(|ty| module.types.as_pointer(ty)).is_some_and(|to| {
                !is_stencil && to.space == Space::Function && is_scalar(to.pointee)
            });
            let effects = match op {
                Op::Mul if args.iter().all(|&arg| is_scalar(function.ty(arg))) => {
                    ExternalEffects::Pure
                }
                Op::Load if is_variable => ExternalEffects::Reads,
                Op::Store if is_variable => ExternalEffects::Writes,
                _ => continue,
            };
            is_taken = !is_taken;
            if !is_taken {
                continue;
            }
            args.reverse();
            let params: Vec<Type> = args.iter().map(|&arg| function.ty(arg)).collect();
            let result = function.first_result(inst).map(|result| function.ty(result));
            let name = format!("{op} {}", module.types.display(params[0]));
            let callee = module.find_external(&name).unwrap_or_else(|| {
                module.externals.push(ExternalData::new(&name, &params, result, effects))
            });
            externals = match op {
                Op::Load => externals.with(&name, load),
                Op::Store => externals.with(&name, store),
                _ => externals,
            };
            module.funcs[func].set_op(inst, Op::CallExternal(callee, effects));
            module.funcs[func].set_args(inst, &args);
        }
    }
    externals
}

/// Whether the pipeline took the module, and some entry point that makes such calls was compared.
fn is_checked(mut module: Module, pipeline: &Pipeline, seed: u64) -> bool {
    let mut options = Options::default();
    (options.externals, options.trials, options.fuel) = (outsource(&mut module), 2, 200_000);
    reglet_tests::filetest::check_round_trip(&module).unwrap();
    let mut verifier = Verifier::new(options);
    match pipeline.run_observed(&mut module, &mut [&mut verifier]) {
        Ok(_) => !module.externals.is_empty() && verifier.report().any(|entry| entry.is_checked()),
        Err(Diagnostic { code: "unsupported" | "cannot-erase", .. }) => false,
        Err(error) => panic!("seed {seed}: {error}"),
    }
}

const SEEDS: u64 = 20;

#[test]
fn shader_passes_keep_what_external_functions_do() {
    let pipeline = Pipeline::standard(Target::Spirv, OptLevel::O2);
    let checked = (0..SEEDS).filter(|&seed| is_checked(shaders::generate(seed), &pipeline, seed));
    assert!(checked.count() as u64 > SEEDS / 3);
}

#[test]
fn stencil_passes_keep_what_external_functions_do() {
    let pipeline = Pipeline::standard(Target::C, OptLevel::O2);
    let kernel = |seed| ir_text::parse(&stencil(seed, Profile::Cpu)).unwrap();
    let checked = (0..SEEDS).filter(|&seed| is_checked(kernel(seed), &pipeline, seed));
    assert!(checked.count() as u64 > SEEDS / 3);
}
