//! What the builder makes, as text.

use ir_builder::{Builder, ValueMap};
use ir_core::{Diagnostic, ForMode, Module, Op, Position, Span, Type};
use pretty_assertions::assert_eq;

/// The sum of the numbers below `n`, with 7 for each below 3.
fn build_sum(module: &mut Module) -> Result<Builder<'_>, Diagnostic> {
    let mut b = Builder::new_function(module, "sum", Some(Type::U32));
    let (n, zero) = (b.param("n", Type::U32), b.u32(0));
    let total = b.for_range(ForMode::default(), [zero, n], &[zero], |b, i, carried| {
        let three = b.u32(3);
        let is_small = b.op(Op::Lt, &[i, three])?;
        let term = b.if_else(is_small, &[Type::U32], |b| Ok(vec![b.u32(7)]), |_| Ok(vec![i]))?;
        Ok(vec![b.op(Op::Add, &[carried[0], term[0]])?])
    })?;
    b.named(total[0], "total");
    b.emit(Op::Return, &total)?;
    Ok(b)
}

const SUM: &str = "(%n: u32) -> u32 {
  %total: u32 = for 0u, %n, 0u (%0: u32, %1: u32) {
    %2: bool = lt %0, 3u
    %3: u32 = if %2 {
      yield 7u
    } else {
      yield %0
    }
    %4: u32 = add %1, %3
    yield %4
  }
  return %total
}
";

#[test]
fn a_copy_into_another_function_keeps_regions_and_names() -> Result<(), Diagnostic> {
    let mut module = Module::new();
    let from = build_sum(&mut module)?.func();
    let (body, n) = (module.funcs[from].body(), module.funcs[from].params()[0]);
    let mut b = Builder::new_function(&mut module, "copy", Some(Type::U32));
    let mut map = ValueMap::new();
    map.insert(n, b.param("n", Type::U32));
    let returned = b.copy_body(from, body, &mut map)?;
    b.emit(Op::Return, &returned)?;
    assert_eq!(module.to_string(), format!("rir 2\n\nfunc @sum{SUM}\nfunc @copy{SUM}"));
    Ok(())
}

#[test]
fn instructions_at_the_start_of_a_region_stay_in_order() -> Result<(), Diagnostic> {
    let mut module = Module::new();
    let mut b = build_sum(&mut module)?;
    let (body, n) = (b.function().body(), b.function().params()[0]);
    b.go_to(Position::Start(body));
    let flipped = b.op(Op::Not, &[n])?;
    b.op(Op::CountOnes, &[flipped])?;
    assert!(
        module.to_string().contains("{\n  %0: u32 = not %n\n  %1: u32 = count_ones %0\n  %total")
    );
    Ok(())
}

#[test]
fn an_ill_typed_instruction_is_an_error_and_adds_nothing() {
    let mut module = Module::new();
    let mut b = Builder::new_function(&mut module, "f", None);
    b.span = Span::new(3, 9);
    let args = [b.u32(1), b.bool(true)];
    let error = b.op(Op::Add, &args).unwrap_err();
    assert_eq!((error.code, error.span), ("operand-types", Span::new(3, 9)));
    assert_eq!(module.inst_count(), 0);
}
