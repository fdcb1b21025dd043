//! The checks can fail: the fuzzer must find each of these passes out.

use ir_core::{
    Bounds, Changed, Diagnostic, Function, Inst, Invariant, Module, Op, Pass, PassContext,
    Position, Space, Target,
};
use reglet_tests::fuzz::{Campaign, FAMILIES, Finding};

struct Broken {
    /// The pass whose promises it makes.
    promises_of: Option<&'static dyn Pass>,
    edit: fn(&mut Module),
}

impl Pass for Broken {
    fn name(&self) -> &'static str {
        "broken"
    }

    fn summary(&self) -> &'static str {
        "is wrong on purpose"
    }

    fn is_idempotent(&self) -> bool {
        false
    }

    fn check_guarantee(&self, module: &Module, target: Target) -> Result<(), Diagnostic> {
        self.promises_of.map_or(Ok(()), |pass| pass.check_guarantee(module, target))
    }

    fn establishes(&self) -> &'static [Invariant] {
        self.promises_of.map_or(&[], |pass| pass.establishes())
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        (self.edit)(module);
        module.funcs.values_mut().for_each(Function::resolve_aliases);
        Ok(Changed::Yes)
    }
}

/// The fuzzer's first finding. It gets 2,000 modules, which is well under a minute's worth.
fn find(promises_of: Option<&'static dyn Pass>, edit: fn(&mut Module)) -> Finding {
    let campaign = Campaign {
        modules: 2000,
        findings: 1,
        families: vec![&FAMILIES[0]],
        passes: vec![Box::leak(Box::new(Broken { promises_of, edit }))],
        beyond_passes: false,
        ..Campaign::default()
    };
    let mut found = None;
    let statistics = campaign.run(|finding| _ = found.get_or_insert(finding));
    let finding = found.expect("the fuzzer found nothing");
    println!("found in {} modules:\n{}", statistics.modules, finding.file_test());
    assert_eq!(finding.failure.culprit, "broken");
    assert!(finding.module.inst_count() <= 30, "the reducer left too much");
    finding
}

fn assert_miscompiles(edit: fn(&mut Module), message: &str) {
    let failure = find(None, edit).failure;
    assert_eq!(failure.kind, "miscompile");
    assert!(failure.message.contains(message), "{}", failure.message);
}

fn for_each_inst(module: &mut Module, wanted: fn(Op) -> bool, edit: impl Fn(&mut Function, Inst)) {
    for function in module.funcs.values_mut() {
        let insts: Vec<Inst> = function.all_insts().filter(|&i| wanted(function.op(i))).collect();
        insts.into_iter().for_each(|inst| edit(function, inst));
    }
}

/// The instructions after this one in its region.
fn following(function: &Function, inst: Inst) -> impl Iterator<Item = Inst> {
    std::iter::successors(function.next(inst), |&inst| function.next(inst))
}

fn preserve_padding(module: &mut Module) {
    passes_memory::PreservePadding.run(module, &mut PassContext::default()).unwrap();
}

#[test]
fn a_skipped_member() {
    let edit = |module: &mut Module| {
        let old = module.funcs.len();
        preserve_padding(module);
        for helper in module.funcs.values_mut().skip(old) {
            let last = helper.all_insts().filter(|&inst| helper.op(inst) == Op::Store).last();
            last.into_iter().for_each(|store| helper.remove(store));
        }
    };
    assert_miscompiles(edit, "of buffer `storage");
}

#[test]
fn a_wrong_stride() {
    let edit = |module: &mut Module| {
        let narrowed = ir_text::parse(&module.to_string().replace(", stride 32>", ">"));
        if let Some(narrowed) = narrowed.ok().filter(|it| ir_validate::validate(it).is_ok()) {
            *module = narrowed;
        }
    };
    assert_miscompiles(edit, "byte");
}

#[test]
fn a_copy_on_the_wrong_side_of_a_store() {
    fn sink(function: &mut Function, load: Inst) {
        let value = function.results(load)[0];
        let ignores = |&inst: &Inst| {
            !function.op(inst).has_regions() && !function.args(inst).contains(&value)
        };
        let before_use = following(function, load).take_while(ignores);
        let store = before_use.filter(|&inst| function.op(inst) == Op::Store).last();
        store.into_iter().for_each(|store| function.insert(load, Position::After(store)));
    }
    assert_miscompiles(|module| for_each_inst(module, |op| op == Op::Load, sink), "byte");
}

#[test]
fn a_load_shared_across_a_store() {
    fn share(function: &mut Function, load: Inst) {
        let same = |&inst: &Inst| {
            function.op(inst) == Op::Load && function.args(inst) == function.args(load)
        };
        let later = following(function, load).find(same);
        later
            .into_iter()
            .for_each(|later| function.replace_inst(later, &[function.results(load)[0]]));
    }
    assert_miscompiles(|module| for_each_inst(module, |op| op == Op::Load, share), "byte");
}

#[test]
fn a_store_dropped_although_it_is_read() {
    fn drop_if_overwritten(function: &mut Function, store: Inst) {
        let covers = |inst| {
            function.op(inst) == Op::Store && function.args(inst)[0] == function.args(store)[0]
        };
        if following(function, store).any(covers) {
            function.remove(store);
        }
    }
    assert_miscompiles(
        |module| for_each_inst(module, |op| op == Op::Store, drop_if_overwritten),
        "byte",
    );
}

#[test]
fn a_variable_zeroed_only_once() {
    fn hoist(function: &mut Function, var: Inst) {
        if function.args(var).is_empty() {
            function.insert(var, Position::Start(function.body()));
        }
    }
    assert_miscompiles(|module| for_each_inst(module, |op| op == Op::Var, hoist), "byte");
}

#[test]
fn results_in_each_others_places() {
    fn swap(function: &mut Function, jump: Inst) {
        if matches!(function.args(jump), &[a, b] if function.ty(a) == function.ty(b))
            && function.jump_target(jump).is_some_and(|owner| function.op(owner) != Op::Loop)
        {
            function.args_mut(jump).swap(0, 1);
        }
    }
    assert_miscompiles(|module| for_each_inst(module, |op| op == Op::Yield, swap), "byte");
}

#[test]
fn a_comparison_off_by_one() {
    assert_miscompiles(|m| for_each_inst(m, |op| op == Op::Le, |f, i| f.set_op(i, Op::Lt)), "byte");
}

#[test]
fn a_loop_run_the_wrong_way() {
    fn forwards(function: &mut Function, inst: Inst) {
        function.set_op(inst, Op::For(Default::default()));
    }
    assert_miscompiles(|m| for_each_inst(m, |op| matches!(op, Op::For(_)), forwards), "byte");
}

#[test]
fn a_dropped_barrier() {
    assert_miscompiles(
        |m| for_each_inst(m, |op| matches!(op, Op::Barrier(_)), Function::remove),
        "byte",
    );
}

#[test]
fn a_dropped_resource() {
    assert_miscompiles(
        |m| for_each_inst(m, |op| op == Op::Keep, Function::remove),
        "its resources",
    );
}

#[test]
fn a_forgotten_bounds_policy() {
    assert_miscompiles(|module| module.bounds = Bounds::Unchecked, "out of bounds");
}

#[test]
fn a_loop_that_never_ends() {
    fn never_leave(function: &mut Function, jump: Inst) {
        let body = function.regions(function.jump_target(jump).unwrap())[0];
        let next = function.args(jump)[1..=function.region_params(body).len()].to_vec();
        function.set_op(jump, Op::Yield);
        function.set_args(jump, &next);
    }
    assert_miscompiles(|m| for_each_inst(m, |op| op == Op::BreakIf, never_leave), "`main`");
}

#[test]
fn a_value_written_back_where_it_was_read() {
    let edit = |module: &mut Module| {
        let types = module.types.clone();
        for_each_inst(
            module,
            |op| op == Op::Load,
            |function, load| {
                let (pointer, value) = (function.args(load)[0], function.results(load)[0]);
                let to = types.as_pointer(function.ty(pointer)).unwrap();
                if to.space == Space::Storage
                    && to.access.can_write()
                    && !types.has_padding(to.pointee)
                {
                    let store =
                        function.create_inst(Op::Store, &[pointer, value], &[], Default::default());
                    function.insert(store, Position::After(load));
                }
            },
        );
    };
    assert_miscompiles(edit, "was left alone and is now written");
}

#[test]
fn passes_that_do_nothing() {
    for name in [
        "preserve-padding",
        "pad-array-elements",
        "specialize-pointer-params",
        "var-for-dynamic-index",
    ] {
        assert_eq!(find(reglet::find_pass(name).ok(), |_| {}).failure.kind, "guarantee");
    }
}

#[test]
fn invalid_output_and_a_panic() {
    let invalid = find(None, |m| for_each_inst(m, |op| op == Op::Var, Function::remove));
    assert_eq!(invalid.failure.kind, "invalid");
    let panicked = find(None, |module| assert_eq!(module.bounds, Bounds::Unchecked));
    assert_eq!(panicked.failure.kind, "panic");
}
