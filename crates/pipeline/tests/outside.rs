//! Passes and back ends from outside are treated as Reglet's own are.

use ir_core::{
    Capabilities, Changed, Diagnostic, Module, Op, Pass, PassContext, Target, guarantee,
};
use ir_verify::{Options, Verifier};
use pipeline::{OptLevel, Pipeline};

const SHADER: &str = "
    global @table: array<u32, 4, stride 16> uniform binding(0, 0)
    global @out: u32 storage binding(0, 1)
    func @main(%i: u32 builtin(local_invocation_index)) compute(1, 1, 1) {
      %same: u32 = add %i, 0u
      %prime: u32 = access array<u32, 4>(2u, 3u, 5u, 7u), %same
      %at: ptr<uniform, u32> = access @table, %i
      %factor: u32 = load %at
      %product: u32 = mul %prime, %factor
      store @out, %product
      return
    }";

/// Takes every `add` for one of zero, and does as much of its job as it is told to.
struct DropAdditions {
    name: &'static str,
    replaces: bool,
    resolves: bool,
}

impl Pass for DropAdditions {
    fn name(&self) -> &'static str {
        self.name
    }

    fn summary(&self) -> &'static str {
        "nothing is added"
    }

    fn check_guarantee(&self, module: &Module, _: Target) -> Result<(), Diagnostic> {
        guarantee::no_inst(module, "still adds", |function, inst| function.op(inst) == Op::Add)
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        for function in module.funcs.values_mut().filter(|_| self.replaces) {
            let add = function.all_insts().find(|&inst| function.op(inst) == Op::Add).unwrap();
            function.replace_inst(add, &[function.args(add)[0]]);
            if self.resolves {
                function.resolve_aliases();
            }
        }
        Ok(Changed::from(self.replaces))
    }
}

const WHOLE: DropAdditions = DropAdditions { name: "mine", replaces: true, resolves: true };

fn verified(pipeline: &Pipeline) -> Result<Module, Diagnostic> {
    let (mut module, mut verifier) = (ir_text::parse(SHADER)?, Verifier::new(Options::default()));
    pipeline.run_observed(&mut module, &mut [&mut verifier])?;
    assert!(verifier.report().all(|entry| entry.is_checked()));
    Ok(module)
}

#[test]
fn an_outside_pass_is_held_to_its_own_guarantee() {
    let idle = DropAdditions { replaces: false, ..WHOLE };
    let error = verified(&Pipeline::new(Target::Rir).then(idle)).unwrap_err();
    assert_eq!(
        (error.code, &*error.message),
        ("guarantee", "after pass `mine`, `main` still adds")
    );
}

#[test]
fn a_name_brings_no_guarantee_with_it() {
    // The pass of this name would have removed the stride of `@table`.
    let namesake = DropAdditions { name: "pad-array-elements", ..WHOLE };
    verified(&Pipeline::new(Target::Rir).then(namesake)).unwrap();
}

#[test]
fn aliases_that_are_left_are_a_fault_in_a_pipeline_and_outside_one() {
    let forgetful = DropAdditions { resolves: false, ..WHOLE };
    let mut module = ir_text::parse(SHADER).unwrap();
    forgetful.run(&mut module, &mut PassContext::default()).unwrap();
    assert_eq!(ir_validate::validate(&module).unwrap_err().code, "unresolved-alias");

    let error = verified(&Pipeline::new(Target::Rir).then(forgetful)).unwrap_err();
    assert!(error.message.starts_with("pass `mine` broke the IR"), "{error}");
    assert!(error.message.contains("unresolved-alias"), "{error}");
}

#[test]
fn a_back_end_gets_the_passes_that_its_capabilities_call_for() {
    static MINE: Capabilities = {
        let mut can = Capabilities::SPIRV;
        can.name = "mine";
        can.has_array_strides = false;
        can.indexes_values = true;
        can
    };
    let mine = Target::Custom(&MINE);
    let [for_spirv, for_mine] = [Target::Spirv, mine]
        .map(|target| verified(&Pipeline::standard(target, OptLevel::O2)).unwrap());
    let indexes_a_value = |module: &Module| module.to_string().contains("access array<u32, 4>(");
    assert!(indexes_a_value(&for_mine) && !indexes_a_value(&for_spirv));

    ir_validate::validate_for_target(&for_mine, mine).unwrap();
    let refusal = ir_validate::validate_for_target(&for_spirv, mine).unwrap_err();
    assert!(refusal.message.starts_with("mine output cannot say the stride"), "{refusal}");
}

#[test]
fn a_copy_of_a_preset_gets_the_passes_of_that_preset() {
    let names = |target| {
        Pipeline::standard(target, OptLevel::O2).passes().map(Pass::name).collect::<Vec<_>>()
    };
    for &preset in Target::ALL {
        assert_eq!(names(Target::Custom(preset.capabilities())), names(preset), "{preset}");
    }
}
