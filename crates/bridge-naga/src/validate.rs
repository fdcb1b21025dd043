//! naga's validator, on input that may be more than naga can compile.

use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{AddressSpace, Expression, Function, Handle, Module, Span, Statement, TypeInner};

use crate::error::invalid;
use crate::walk::{all_functions_mut, for_each_statement};
use crate::with_large_stack;

/// Checks a module as naga does with every capability on, but lets through what Reglet's passes
/// make right: storage, uniform and workgroup pointer parameters, and any buffer layout.
pub fn validate(module: &Module) -> Result<(), ir_core::Diagnostic> {
    let flags = ValidationFlags::all() - ValidationFlags::STRUCT_LAYOUTS;
    let mut validator = Validator::new(flags, Capabilities::all());
    let mut params = module.functions.iter().flat_map(|(_, function)| &function.arguments);
    let checked = with_large_stack(|| {
        if params.any(|param| shared_pointee(module, param.ty).is_some()) {
            validator.validate(&with_globals_for_shared_pointers(module))
        } else {
            validator.validate(module)
        }
    });
    checked.map(drop).map_err(|error| invalid("invalid-shader", &error, module))
}

/// What a pointer type points to, and where, if naga refuses it as a parameter.
fn shared_pointee(
    module: &Module,
    ty: Handle<naga::Type>,
) -> Option<(Handle<naga::Type>, AddressSpace)> {
    match module.types.get_handle(ty).ok()?.inner {
        TypeInner::Pointer { space: AddressSpace::Function | AddressSpace::Private, .. } => None,
        TypeInner::Pointer { base, space } => Some((base, space)),
        _ => None,
    }
}

/// A copy in which each such parameter is a `bool`, and its uses go to a global of its own.
/// The importer checks the arguments that this hides.
fn with_globals_for_shared_pointers(original: &Module) -> Module {
    let mut module = original.clone();
    let inner = TypeInner::Scalar(naga::Scalar::BOOL);
    let stand_in = module.types.insert(naga::Type { name: None, inner }, Span::UNDEFINED);
    for (_, function) in module.functions.iter_mut() {
        for (index, param) in (0..).zip(&mut function.arguments) {
            let Some((ty, space)) = shared_pointee(original, param.ty) else { continue };
            let is_bound = matches!(space, AddressSpace::Uniform | AddressSpace::Storage { .. });
            let binding = module.global_variables.len() as u32;
            let global = naga::GlobalVariable {
                name: param.name.clone(),
                space,
                binding: is_bound.then_some(naga::ResourceBinding { group: u32::MAX, binding }),
                ty,
                init: None,
                memory_decorations: naga::MemoryDecorations::empty(),
            };
            let global = module.global_variables.append(global, original.types.get_span(param.ty));
            param.ty = stand_in;
            for (_, expression) in function.expressions.iter_mut() {
                if *expression == Expression::FunctionArgument(index) {
                    *expression = Expression::GlobalVariable(global);
                }
            }
        }
    }
    all_functions_mut(&mut module).for_each(|function| pass_stand_ins(original, function));
    module
}

fn pass_stand_ins(original: &Module, function: &mut Function) {
    let stand_in = Expression::Literal(naga::Literal::Bool(false));
    let stand_in = function.expressions.append(stand_in, Span::UNDEFINED);
    for_each_statement(&mut function.body, &mut |statement| {
        if let Statement::Call { function, arguments, .. } = statement
            && let Ok(callee) = original.functions.try_get(*function)
        {
            for (argument, param) in arguments.iter_mut().zip(&callee.arguments) {
                if shared_pointee(original, param.ty).is_some() {
                    *argument = stand_in;
                }
            }
        }
    });
}
