//! Pipelines with passes from outside.

use reglet::ir::{Changed, Op, PassContext};
use reglet::{Diagnostic, Language, Module, OptLevel, Options, Pass, Pipeline, Source, Target};

/// Removes every load, although their results are used.
struct DropLoads;

impl Pass for DropLoads {
    fn name(&self) -> &'static str {
        "drop-loads"
    }

    fn summary(&self) -> &'static str {
        "breaks the module"
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        for function in module.funcs.values_mut() {
            let loads: Vec<_> =
                function.all_insts().filter(|&inst| function.op(inst) == Op::Load).collect();
            loads.into_iter().for_each(|load| function.remove(load));
        }
        Ok(Changed::Yes)
    }
}

#[test]
fn the_pass_that_breaks_the_ir_is_named() {
    let text = "@group(0) @binding(0) var<storage, read_write> n: u32;\n@compute @workgroup_size(1) fn main() { n += 1; }";
    let source = Source::new("count.wgsl", Language::Wgsl, text.as_bytes()).unwrap();
    let pipeline = Pipeline::standard(Target::Spirv, OptLevel::O2).starting_with(DropLoads);
    let error = reglet::compile_with(&source, &pipeline, &Options::default(), &mut []).unwrap_err();
    let shown = source.render(&error);
    assert!(shown.starts_with("error[pass-broke-ir]: pass `drop-loads` broke the IR"), "{shown}");
    assert!(shown.contains("count.wgsl:2:") && shown.contains("add %<removed>, 1u"), "{shown}");
}

#[test]
fn pass_names_are_unique() {
    for (index, pass) in reglet::passes().iter().enumerate() {
        assert_eq!(
            reglet::passes().iter().position(|other| other.name() == pass.name()),
            Some(index)
        );
    }
}
