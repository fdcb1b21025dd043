//! Finds a vertex or instance index that is only used less its base.
//!
//! That is how HLSL's own index reaches SPIR-V. A target that counts from the start of the draw has
//! it at hand, and needs no base from the host.

use std::borrow::Cow;

use ir_analysis::uses::{Users, remove_unused};
use ir_builder::Builder;
use ir_core::{Builtin, Func, Function, Inst, Io, Module, Op, Value};

use crate::Result;

/// If all that an entry point does with `index` is to subtract `base`, drops the subtractions and
/// gives true. The parameter then stands for the difference.
pub fn take_own_index(
    module: &mut Cow<'_, Module>,
    func: Func,
    [index, base]: [Builtin; 2],
) -> Result<bool> {
    let function = &module.funcs[func];
    let find = |builtin| {
        let mut params = function.params().iter().copied();
        params.find(|&param| function.param(param).io == Some(Io::Builtin(builtin)))
    };
    let Some((index, base)) = find(index).zip(find(base)) else { return Ok(false) };
    let Some(differences) = differences(function, index, base) else { return Ok(false) };
    let module = module.to_mut();
    for inst in differences {
        let b = &mut Builder::before(module, func, inst);
        let own = b.convert(index, b.ty(b.function().results(inst)[0]))?;
        b.function_mut().replace_inst(inst, &[own]);
    }
    module.funcs[func].resolve_aliases();
    remove_unused(&mut module.funcs[func], changes_sign);
    Ok(true)
}

fn changes_sign(function: &Function, inst: Inst) -> bool {
    let is_word = |value: &Value| {
        function.ty(*value).as_scalar().is_some_and(|it| it.is_int() && it.size() == 4)
    };
    matches!(function.op(inst), Op::Bitcast | Op::Convert)
        && function.args(inst).iter().chain(function.results(inst)).all(is_word)
}

fn without_sign_changes(function: &Function, mut value: Value) -> Value {
    while let Some(inst) = function.def_inst(value).filter(|&it| changes_sign(function, it)) {
        value = function.args(inst)[0];
    }
    value
}

/// The instructions that subtract `base` from `index`, if `index` has no other use.
fn differences(function: &Function, index: Value, base: Value) -> Option<Vec<Inst>> {
    let (users, mut waiting, mut found) = (Users::of(function), vec![index], Vec::new());
    while let Some(value) = waiting.pop() {
        for &user in users.of_value(value) {
            match (function.op(user), function.args(user)) {
                (Op::Sub, &[_, right]) if without_sign_changes(function, right) == base => {
                    found.push(user);
                }
                _ if changes_sign(function, user) => waiting.push(function.results(user)[0]),
                _ => return None,
            }
        }
    }
    Some(found)
}
