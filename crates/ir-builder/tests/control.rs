//! The helpers for loops, switches and stencils, and copies of regions that jump.

use ir_builder::{Builder, RegionEnd, ValueMap};
use ir_core::{Access, Anchor, Axes, Case, Diagnostic, FieldType, Module, Op, Order, Scalar, Type};
use pretty_assertions::assert_eq;

/// The text of a valid module, without the line that gives its version.
fn text(module: &Module) -> String {
    ir_validate::validate(module).unwrap();
    module.to_string().split_once("\n\n").unwrap().1.into()
}

#[test]
fn a_while_loop_around_a_switch() -> Result<(), Diagnostic> {
    let mut module = Module::new();
    let mut b = Builder::new_function(&mut module, "f", Some(Type::U32));
    let (start, one) = (b.param("n", Type::U32), b.u32(1));
    let last = b.while_loop(
        &[start],
        |b, n| b.op(Op::Gt, &[n[0], one]),
        |b, n| {
            let labels: [&[Case]; 2] = [&[Case::Value(2), Case::Value(4)], &[Case::Default]];
            b.switch_on(n[0], &[Type::U32], &labels, |b, arm| {
                Ok(vec![b.op([Op::Shr, Op::Sub][arm], &[n[0], one])?])
            })
        },
    )?;
    b.emit(Op::Return, &last)?;
    let wanted = "func @f(%n: u32) -> u32 {
  %0: u32 = loop %n (%1: u32) {
    %2: bool = gt %1, 1u
    if %2 {
    } else {
      break %1
    }
    %3: u32 = switch %1 case 2, 4 {
      %4: u32 = shr %1, 1u
      yield %4
    } case default {
      %5: u32 = sub %1, 1u
      yield %5
    }
    continue %3
  } continuing (%6: u32) {
    yield %6
  }
  return %0
}
";
    assert_eq!(text(&module), wanted);
    Ok(())
}

#[test]
fn a_loop_that_breaks_with_a_result_of_its_own() -> Result<(), Diagnostic> {
    let mut module = Module::new();
    let mut b = Builder::new_function(&mut module, "f", Some(Type::U32));
    let (done, seven) = (b.param("done", Type::BOOL), b.u32(7));
    let body = |b: &mut Builder<'_>, carried: &[_]| {
        b.break_when(carried[0], &[seven]).map(|()| carried.to_vec())
    };
    let result =
        b.loop_with(&[done], &[Type::U32], body, |b, old| Ok(vec![b.op(Op::Not, old)?]))?;
    b.emit(Op::Return, &result)?;
    let wanted = "    if %1 {
      break 7u
    }
    continue %1
  } continuing (%2: bool) {
    %3: bool = not %2
    yield %3
";
    assert!(text(&module).contains(wanted), "{module}");
    Ok(())
}

#[test]
fn a_stencil_kernel() -> Result<(), Diagnostic> {
    let mut module = Module::new();
    let mut b = Builder::new_kernel(&mut module, "shift");
    let field = |access| FieldType { element: Scalar::F64, axes: Axes::IJK, data: vec![], access };
    let a = b.field_param("a", field(Access::Read))?;
    let (a, copy) = (b.noalias(a), b.temporary("copy", field(Access::ReadWrite))?);
    b.computation(Order::Forward, |b| {
        b.interval((Anchor::Start, 1), (Anchor::End, 0), |b| {
            b.stage([[-1, 1], [0, 2]], |b| {
                let below = b.field_load(a, &[0, 0, -1])?;
                b.field_store(copy, &[0; 3], below)
            })
        })
    })?;
    b.emit(Op::Return, &[])?;
    let wanted = "func @shift(%a: field<f64, ijk, read> noalias) kernel {
  %copy: field<f64, ijk> = temporary
  computation.forward {
    interval.start.end 1, 0 {
      stage -1, 1, 0, 2 {
        %0: f64 = field_load %a, 0, 0, -1
        field_store %copy, 0, 0, 0, %0
      }
    }
  }
  return
}
";
    assert_eq!(text(&module), wanted);
    Ok(())
}

/// Gives `copy` a builder before the first instruction of `@f`, and that one's first region.
/// The result comes with the number of instructions that were added.
fn copying<T>(body: &str, copy: impl FnOnce(&mut Builder<'_>, ir_core::Region) -> T) -> (T, usize) {
    let text = format!("func @f(%c: bool) -> u32 {{; {body}; return 9u; }}");
    let mut module = ir_text::parse(&text.replace(';', "\n")).unwrap();
    let (func, before) = (module.find_func("f").unwrap(), module.inst_count());
    let owner = module.funcs[func].all_insts().next().unwrap();
    let region = module.funcs[func].regions(owner)[0];
    let outcome = copy(&mut Builder::before(&mut module, func, owner), region);
    (outcome, module.inst_count() - before)
}

fn copy_body(body: &str) -> (Result<usize, &'static str>, usize) {
    copying(body, |b, region| {
        b.copy_body(b.func(), region, &mut ValueMap::new())
            .map(|values| values.len())
            .map_err(|error| error.code)
    })
}

const RETURNS: &str = "for 0u, 2u (%i: u32) {; %j: u32 = not 3u; return 5u; }";

#[test]
fn a_copy_never_loses_a_jump() {
    assert_eq!(copy_body(RETURNS), (Err("jump-in-copy"), 0));
    assert_eq!(copy_body("loop {; if %c {; break; }; continue; }"), (Err("jump-in-copy"), 0));
    let ((end, five), added) = copying(RETURNS, |b, region| {
        (b.copy_region(b.func(), region, &mut ValueMap::new()), b.u32(5))
    });
    assert_eq!((end, added), (Ok(RegionEnd::Jump(Op::Return, vec![five])), 1));
}

#[test]
fn a_nested_jump_is_copied_only_if_it_keeps_its_meaning() {
    let early_return = "for 0u, 2u (%i: u32) {; if %c {; return 5u; }; }";
    assert_eq!(copy_body(early_return), (Ok(0), 3));
    assert_eq!(copy_body("if %c {; loop {; break; }; }"), (Ok(0), 3));
    let (stray_break, _) = copying("loop {; if %c {; break; }; continue; }", |b, region| {
        b.copy_region(b.func(), region, &mut ValueMap::new())
    });
    let (foreign_return, _) = copying(early_return, |b, region| {
        let from = b.func();
        Builder::new_function(b.module, "g", Some(Type::U32)).copy_region(
            from,
            region,
            &mut ValueMap::new(),
        )
    });
    assert_eq!([stray_break, foreign_return].map(|end| end.unwrap_err().code), ["jump-in-copy"; 2]);
}
