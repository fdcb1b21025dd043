//! Turns a private variable that only one entry point touches into a variable of that function.
//!
//! Translators from GLSL and SPIR-V pass every input and output through such a variable. Once it
//! is local, it can be split and promoted. One that is indexed at run time stays, since as a
//! local it would only have to be filled on every run.
//!
//! ```text
//! global @sum: f32 private                   func @main() compute(1, 1, 1) {
//! func @main() compute(1, 1, 1) {      =>      %sum: ptr<function, f32> = var
//!   store @sum, 1.0f                           store %sum, 1.0f
//! ```

use ir_analysis::aliasing::{root_of, space_of};
use ir_core::{
    Access, Changed, Diagnostic, EntitySet, Func, Function, Global, Init, Inst, Module, Op,
    OrInternal, Pass, PassContext, Position, SecondaryMap, Space, Value, ValueDef,
};

/// Leaves no private variable that one entry point alone loads and stores at constant indices.
#[derive(Clone, Copy, Debug, Default)]
pub struct LocalizePrivates;

impl Pass for LocalizePrivates {
    fn name(&self) -> &'static str {
        "localize-privates"
    }

    fn summary(&self) -> &'static str {
        "a private variable that only one entry point touches is a variable of that function"
    }

    fn run(&self, module: &mut Module, _: &mut PassContext) -> Result<Changed, Diagnostic> {
        if module.globals.values().all(|global| global.space != Space::Private) {
            return Ok(Changed::No);
        }
        let users = find_users(module);
        let mut localized = EntitySet::new();
        for (global, users) in users.iter() {
            if let Users::One(func, accesses) = users {
                localize(module, global, *func, accesses)?;
                localized.insert(global);
            }
        }
        if !localized.is_empty() {
            module.funcs.values_mut().for_each(Function::resolve_aliases);
            module.retain_globals(|global| !localized.contains(global));
        }
        Ok(Changed::from(!localized.is_empty()))
    }
}

#[derive(Clone, Default)]
enum Users {
    #[default]
    None,
    /// An entry point, which nothing calls, and the pointers into the variable that it makes.
    One(Func, Vec<Value>),
    Unsuitable,
}

fn find_users(module: &Module) -> SecondaryMap<Global, Users> {
    let mut users = SecondaryMap::<Global, Users>::new();
    for (func, function) in module.funcs.iter() {
        for inst in function.all_insts() {
            for &arg in
                function.args(inst).iter().filter(|&&arg| function.ty(arg).shape().is_none())
            {
                if space_of(module, function, arg) == Some(Space::Private)
                    && let ValueDef::Global(global) = function.def(root_of(function, arg))
                {
                    users[global].add(func, function, inst);
                }
            }
        }
    }
    for (global, users) in users.iter_mut() {
        let data = &module.globals[global];
        if matches!(data.init, Some(Init::Computed(_))) || !module.types.is_constructible(data.ty) {
            *users = Users::Unsuitable;
        }
    }
    users
}

impl Users {
    fn add(&mut self, func: Func, function: &Function, inst: Inst) {
        let is_constant = |&index: &Value| function.as_const(index).is_some();
        let (suits, pointer) = match function.op(inst) {
            Op::Access => {
                (function.args(inst)[1..].iter().all(is_constant), function.first_result(inst))
            }
            op => (matches!(op, Op::Load | Op::Store), None),
        };
        match self {
            _ if !suits || function.entry.is_none() => *self = Self::Unsuitable,
            Self::None => *self = Self::One(func, pointer.into_iter().collect()),
            Self::One(only, pointers) if *only == func => pointers.extend(pointer),
            _ => *self = Self::Unsuitable,
        }
    }
}

fn localize(
    module: &mut Module,
    global: Global,
    func: Func,
    pointers: &[Value],
) -> Result<(), Diagnostic> {
    let (data, old) = (module.globals[global].clone(), module.global_value(func, global));
    let first = match data.init {
        Some(Init::Const(first)) => Some(module.const_value(func, first)),
        _ => None,
    };
    let (types, function) = (&mut module.types, &mut module.funcs[func]);
    for &pointer in pointers {
        let pointee = types.as_pointer(function.ty(pointer)).or_internal("a pointer")?.pointee;
        function.set_type(pointer, types.pointer(pointee, Space::Function, Access::ReadWrite));
    }
    let var = function.create_inst(Op::Var, first.as_slice(), &[], data.span);
    function.insert(var, Position::Start(function.body()));
    let local =
        function.add_result(var, types.pointer(data.ty, Space::Function, Access::ReadWrite));
    function.set_value_name(local, data.name);
    function.replace_value(old, local);
    Ok(())
}
