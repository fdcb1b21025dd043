//! Device addresses, in given runs and in the verifier.

use ir_core::{Changed, Diagnostic, Module, Pass, PassContext, Target};
use ir_verify::run::{self, Call, Literal};
use ir_verify::{Options, Verifier};

const SHADER: &str = "
    global @at: u64 storage read binding(0, 0)
    global @out: array<u32, 16> storage binding(0, 1)
    func @main() compute(1, 1, 1) {
      %at: u64 = load @at
      %first: ptr<storage, u32> = access @out, 0u
      %before: u32 = load %first
      %pair: vec2<u16> = device_load.align2 %at
      %low: u16 = access %pair, 0u
      %word: u32 = convert %low
      %sum: u32 = add %word, 7u
      %next: u64 = add %at, 2u64
      %half: u16 = convert %sum
      device_store.align2 %next, %half
      %after: u32 = load %first
      %last: ptr<storage, u32> = access @out, 15u
      store %last, %after
      return
    }";

fn run_at(address: &str) -> Result<String, Diagnostic> {
    let module = ir_text::parse(SHADER)?;
    let (at, words): (Literal, Literal) = (address.parse()?, "[9, 5]".parse()?);
    let call = Call::new(&module, "main", [1; 3], &[("at", &at), ("0x100001000", &words)])?;
    Ok(call.show(&module, &call.run(&module, run::Options::default())?))
}

#[test]
fn an_address_leads_into_the_memory_that_is_given() {
    let shown = run_at("0x100001004").unwrap();
    assert!(shown.ends_with(&format!("0x100001000 = [9, {}]\n", 12 << 16 | 5)), "{shown}");
    for (address, cause) in [
        ("0x1000", "is in no buffer"),
        ("0x100001001", "not aligned to 2 bytes"),
        ("0x100001006", "crosses the end"),
        ("0x100000ffe", "crosses the end"),
    ] {
        assert!(run_at(address).unwrap_err().message.contains(cause), "{address}");
    }
}

/// Each case makes this pass's result by hand.
struct ByHand;

impl Pass for ByHand {
    fn name(&self) -> &'static str {
        "by-hand"
    }

    fn summary(&self) -> &'static str {
        "nothing"
    }

    fn run(&self, _: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        Ok(Changed::No)
    }
}

#[test]
fn the_verifier_sees_what_is_stored_and_what_an_address_may_reach() {
    let verdict = |from: &str, to: &str| {
        let mut options = Options::default();
        options.trials = 16;
        let mut verifier = Verifier::new(options);
        verifier.set_baseline(&ir_text::parse(SHADER).unwrap());
        let edited = ir_text::parse(&SHADER.replace(from, to)).unwrap();
        verifier.check(&ByHand, Target::Spirv, &edited).map_err(|error| error.message)
    };
    verdict("add %word, 7u", "add 7u, %word").unwrap();
    for (from, to, how) in [
        ("add %word, 7u", "add %word, 8u", "at device address"),
        ("access %pair, 0u", "access %pair, 1u", "at device address"),
        ("add %at, 2u64", "add %at, 4u64", "is no longer written"),
        ("store %last, %after", "store %last, %before", "`out[15]`"),
    ] {
        let message = verdict(from, to).unwrap_err();
        assert!(message.contains(how), "{message}");
    }
}
