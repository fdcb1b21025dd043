//! Callbacks for external functions, and how they are held to their declarations.

use ir_core::Module;
use ir_interp::{ExternalCall, Externals, Fault, FaultKind, Machine, Options};

fn parse(text: &str) -> Module {
    ir_text::parse(&text.replace(';', "\n")).unwrap()
}

/// The result of `@f`, and the inputs of each call that the outside world saw.
fn run(module: &Module, externals: &Externals) -> Result<(Option<u64>, Vec<Vec<u64>>), Fault> {
    let mut machine = Machine::new(module, Options::default());
    machine.set_externals(externals);
    let result = machine.call(module.find_func("f").unwrap(), &[])?;
    Ok((result[0], machine.external_events().iter().map(|event| event.inputs.clone()).collect()))
}

fn on_array(effects: &str, first: &str) -> Module {
    parse(&format!(
        "extern @g(u32, ptr<function, array<u32, 3>>) -> u32 {effects}
         func @f() -> u32 {{
           %a: ptr<function, array<u32, 3>> = var array<u32, 3>({first}, 20u, 30u)
           %x: u32 = call @g(2u, %a)
           %at: ptr<function, u32> = access %a, 2u
           %y: u32 = load %at
           %sum: u32 = add %x, %y
           return %sum
         }}"
    ))
}

/// Copies element 0 to the element that argument 0 names, and returns 5.
fn copy_first(call: &mut ExternalCall<'_, '_>) -> Result<(), Fault> {
    let (to, first): (u32, u32) = (call.arg(0)?, call.load(1, 0)?);
    call.store(1, to as usize, first)?;
    call.set_result(5u32)
}

#[test]
fn a_callback_reads_and_writes_through_its_pointers() {
    let externals = Externals::new().with("g", copy_first);
    assert_eq!(run(&on_array("writes", "10u"), &externals), Ok((Some(15), vec![vec![2, 10]])));
}

#[test]
fn a_callback_is_held_to_its_declaration() {
    let fault = |effects, first, callback: fn(&mut ExternalCall<'_, '_>) -> Result<(), Fault>| {
        run(&on_array(effects, first), &Externals::new().with("g", callback)).unwrap_err().kind()
    };
    assert_eq!(fault("reads", "10u", copy_first), FaultKind::BadCall);
    assert_eq!(fault("writes", "u32(?)", copy_first), FaultKind::UndefinedRead);
    assert_eq!(fault("writes", "10u", |_| Ok(())), FaultKind::BadCall);
    assert_eq!(fault("writes", "10u", |call| call.set_result(5i32)), FaultKind::BadCall);
    assert_eq!(fault("writes", "10u", |call| call.store(1, 3, 0u32)), FaultKind::OutOfBounds);
    assert_eq!(fault("writes", "10u", |call| call.arg::<u32>(1).map(drop)), FaultKind::BadCall);
    let missing = run(&on_array("writes", "10u"), &Externals::new()).unwrap_err();
    assert_eq!(missing.diagnostic().message, "the external function `g` has no callback");
}

#[test]
fn each_machine_starts_a_callback_afresh() {
    let module = parse(
        "extern @next() -> u32 writes
         func @f() -> u32 {; %a: u32 = call @next(); %b: u32 = call @next(); return %b; }",
    );
    let mut count = 0u32;
    let externals = Externals::new().with("next", move |call| {
        count += 1;
        call.set_result(count)
    });
    assert_eq!([0, 1].map(|_| run(&module, &externals).unwrap().0), [Some(2); 2]);
}

#[test]
fn a_stand_in_depends_on_what_it_may_read() {
    let result =
        |first| run(&on_array("reads", first), &Externals::new().with_stand_ins()).unwrap();
    assert_eq!(result("10u"), result("10u"));
    assert_ne!(result("10u"), result("11u"));
}
