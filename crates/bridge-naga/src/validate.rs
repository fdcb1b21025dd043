//! naga's validator, on input that may be more than naga can compile.

use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{AddressSpace, Expression, Function, Handle, Module, Span, Statement, TypeInner};

use crate::error::invalid;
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
    checked.map(drop).map_err(|error| invalid("invalid-shader", &error))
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
    let entry_points = module.entry_points.iter_mut().map(|entry| &mut entry.function);
    for function in module.functions.iter_mut().map(|(_, function)| function).chain(entry_points) {
        pass_stand_ins(original, function);
    }
    module
}

fn pass_stand_ins(original: &Module, function: &mut Function) {
    let stand_in = Expression::Literal(naga::Literal::Bool(false));
    let stand_in = function.expressions.append(stand_in, Span::UNDEFINED);
    let mut blocks = vec![&mut function.body];
    while let Some(block) = blocks.pop() {
        for statement in block.iter_mut() {
            match statement {
                Statement::Block(inner) => blocks.push(inner),
                Statement::If { accept, reject, .. } => blocks.extend([accept, reject]),
                Statement::Loop { body, continuing, .. } => blocks.extend([body, continuing]),
                Statement::Switch { cases, .. } => {
                    blocks.extend(cases.iter_mut().map(|case| &mut case.body));
                }
                Statement::Call { function, arguments, .. } => {
                    let Ok(callee) = original.functions.try_get(*function) else { continue };
                    for (argument, param) in arguments.iter_mut().zip(&callee.arguments) {
                        if shared_pointee(original, param.ty).is_some() {
                            *argument = stand_in;
                        }
                    }
                }
                _ => {}
            }
        }
    }
}
