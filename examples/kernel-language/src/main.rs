//! A kernel language of one line: a formula in postfix form that gives each particle a new mass.
//!
//! It shows the three things that a front end does: declare types with their layout, build
//! instructions, and run the passes that it wants. Neither naga nor a C compiler is involved.

use ir_builder::Builder;
use ir_core::{
    ArrayLen, Builtin, Diagnostic, EntryPoint, GlobalData, Io, LayoutRules, Member, Module, Op,
    Pass, PassContext, Scalar, Space, Span, StructType, Target, Type, Value,
};

const FORMULA: &str = "mass 2 3 add mul at length sub";

fn main() -> Result<(), Diagnostic> {
    let mut module = compile(FORMULA)?;
    let passes: [&dyn Pass; 2] = [&passes_scalar::Fold, &passes_memory::PreservePadding];
    for pass in passes {
        ir_validate::validate(&module)?;
        pass.run(&mut module, &mut PassContext::new(Target::Spirv))?;
    }
    ir_validate::validate(&module)?;

    let text = module.to_string();
    println!("{text}");
    assert!(text.contains("mul %mass, 5.0f"), "2 + 3 is folded");
    assert!(text.contains("call @store_Particle"), "the padding after `mass` is left alone");
    Ok(())
}

fn compile(formula: &str) -> Result<Module, Diagnostic> {
    let mut module = Module::new();
    let members =
        vec![Member::new("mass", Type::F32), Member::new("at", Type::vector(Scalar::F32, 3))];
    let particle =
        LayoutRules::Std430.structure(&mut module.types, StructType::new("Particle", members))?;
    let array = LayoutRules::Std430.array(&mut module.types, particle, ArrayLen::Runtime)?;
    let particles =
        module.globals.push(GlobalData::new("particles", Space::Storage, array).bound(0, 0));

    let mut b = Builder::new_function(&mut module, "main", None);
    b.function_mut().entry = Some(EntryPoint::compute([64, 1, 1]));
    let id = b.param("id", Type::vector(Scalar::U32, 3));
    b.function_mut().param_mut(id).io = Some(Io::Builtin(Builtin::GlobalInvocationId));

    let (all, index) = (b.global(particles), b.part(id, 0)?);
    let place = b.access(all, &[index])?;
    let old = b.load(place)?;
    let (mass, at) = (b.part(old, 0)?, b.part(old, 1)?);
    let names = [("mass", b.named(mass, "mass")), ("at", b.named(at, "at"))];
    let mass = evaluate(&mut b, formula, &names)?;
    let new = b.typed(Op::Construct, &[mass, at], particle)?;
    b.store(place, new)?;
    b.emit(Op::Return, &[])?;
    Ok(module)
}

/// The builder checks types, and its errors carry the span that it was last given.
fn evaluate(
    b: &mut Builder<'_>,
    formula: &str,
    names: &[(&str, Value)],
) -> Result<Value, Diagnostic> {
    let (mut stack, mut start) = (Vec::new(), 0);
    for word in formula.split(' ') {
        b.span = Span::new(start, start + word.len());
        start += word.len() + 1;
        let value = if let Some(&(_, value)) = names.iter().find(|(name, _)| *name == word) {
            value
        } else if let Ok(number) = word.parse() {
            b.float(Scalar::F32, number)
        } else {
            let unknown =
                Diagnostic::error("unknown-word", format!("`{word}` means nothing")).at(b.span);
            let op = Op::from_mnemonic(word).ok_or(unknown)?;
            let count = if matches!(op, Op::Length | Op::Sqrt) { 1 } else { 2 };
            let operands = stack.split_off(stack.len().saturating_sub(count));
            b.op(op, &operands)?
        };
        stack.push(value);
    }
    stack.pop().ok_or_else(|| Diagnostic::error("empty", "the formula gives no value"))
}
