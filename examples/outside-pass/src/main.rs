//! A pass of one's own, run before Reglet's passes and checked by its interpreter.

use ir_builder::Builder;
use reglet::ir::{Changed, Func, Inst, Op, PassContext, Scalar};
use reglet::verify::{self, Verifier};
use reglet::{Diagnostic, Language, Module, OptLevel, Options, Pass, Pipeline, Source, Target};

/// Turns `x / 4.0` into `x * 0.25`. For a power of two that gives the same bits.
struct MultiplyByReciprocal;

impl Pass for MultiplyByReciprocal {
    fn name(&self) -> &'static str {
        "multiply-by-reciprocal"
    }

    fn summary(&self) -> &'static str {
        "no f32 is divided by a power of two"
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        let divisions = find_divisions(module);
        for &(func, inst, reciprocal) in &divisions {
            let mut b = Builder::before(module, func, inst);
            let factors = [b.function().args(inst)[0], b.float(Scalar::F32, reciprocal.into())];
            let product = b.op(Op::Mul, &factors)?;
            b.function_mut().replace_inst(inst, &[product]);
        }
        module.funcs.values_mut().for_each(|function| function.resolve_aliases());
        Ok(Changed::from(!divisions.is_empty()))
    }
}

fn find_divisions(module: &Module) -> Vec<(Func, Inst, f32)> {
    let mut found = Vec::new();
    for (func, function) in module.funcs.iter() {
        for inst in function.all_insts().filter(|&inst| function.op(inst) == Op::Div) {
            let divisor = function.as_const(function.args(inst)[1]);
            if let Some((Scalar::F32, bits)) = divisor.and_then(|c| module.consts.as_scalar(c)) {
                let reciprocal = f32::from_bits(bits as u32).recip();
                let has_no_fraction = bits.trailing_zeros() >= 23;
                found.extend(
                    (has_no_fraction && reciprocal.is_normal()).then_some((func, inst, reciprocal)),
                );
            }
        }
    }
    found
}

const SHADER: &str = "
    @group(0) @binding(0) var<storage, read_write> data: vec2f;
    @compute @workgroup_size(1) fn main() { data = vec2(data.x / 4, data.y / 3); }";

fn main() -> Result<(), Diagnostic> {
    let source = Source::new("quarter.wgsl", Language::Wgsl, SHADER.as_bytes())?;
    let pipeline =
        Pipeline::standard(Target::Wgsl, OptLevel::O0).starting_with(MultiplyByReciprocal);
    let mut verifier = Verifier::new(verify::Options::default());
    let output =
        reglet::compile_with(&source, &pipeline, &Options::default(), &mut [&mut verifier])?;

    let wgsl = String::from_utf8_lossy(&output.bytes);
    println!("{wgsl}");
    for entry in verifier.report() {
        println!("{entry}");
        assert!(entry.is_checked());
    }
    assert!(wgsl.contains("* 0.25") && wgsl.contains("/ 3"));
    Ok(())
}
