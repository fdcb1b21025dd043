//! Copies `out` and `inout` arguments in and out where they may overlap. naga passes pointers.

use naga::{Arena, Block, Expression, Function, Handle, LocalVariable, Module, Range, Span};
use naga::{Statement, Type, TypeInner};

use crate::walk::{all_functions_mut, blocks_of};

/// For each function, what each of its parameters points to.
type Pointees = Vec<Vec<Option<Handle<Type>>>>;

pub(super) fn mend(module: &mut Module) {
    let pointee = |param: &naga::FunctionArgument| match module.types[param.ty].inner {
        TypeInner::Pointer { base, .. } => Some(base),
        _ => None,
    };
    let functions = module.functions.iter().map(|(_, function)| function);
    let pointees = functions.map(|function| function.arguments.iter().map(pointee).collect());
    let pointees: Pointees = pointees.collect();
    for Function { body, expressions, local_variables, .. } in all_functions_mut(module) {
        Copier { pointees: &pointees, expressions, locals: local_variables }.visit(body);
    }
}

/// The variable or parameter that a pointer points into.
pub(super) fn root(
    expressions: &Arena<Expression>,
    mut pointer: Handle<Expression>,
) -> &Expression {
    while let Expression::Access { base, .. } | Expression::AccessIndex { base, .. } =
        expressions[pointer]
    {
        pointer = base;
    }
    &expressions[pointer]
}

struct Copier<'f> {
    pointees: &'f Pointees,
    expressions: &'f mut Arena<Expression>,
    locals: &'f mut Arena<LocalVariable>,
}

impl Copier<'_> {
    fn visit(&mut self, block: &mut Block) {
        for (mut statement, span) in std::mem::take(block).span_into_iter() {
            blocks_of(&mut statement).for_each(|inner| self.visit(inner));
            let mut copies = Vec::new();
            if let Statement::Call { function, arguments, .. } = &mut statement {
                copies = self.separate(*function, arguments, span);
            }
            copies.iter().for_each(|&(original, copy)| self.copy(original, copy, block, span));
            block.push(statement, span);
            copies.iter().for_each(|&(original, copy)| self.copy(copy, original, block, span));
        }
    }

    /// Gives a variable of its own to each argument that shares one. Returns both pointers of each.
    fn separate(
        &mut self,
        callee: Handle<Function>,
        arguments: &mut [Handle<Expression>],
        span: Span,
    ) -> Vec<(Handle<Expression>, Handle<Expression>)> {
        let params = arguments.iter_mut().zip(&self.pointees[callee.index()]);
        let pointers: Vec<_> = params.filter_map(|(argument, &ty)| Some((argument, ty?))).collect();
        let roots = pointers.iter().map(|(pointer, _)| root(self.expressions, **pointer).clone());
        let roots: Vec<_> = roots.collect();
        let mut copies = Vec::new();
        for ((pointer, ty), own) in pointers.into_iter().zip(&roots) {
            if roots.iter().filter(|&other| other == own).nth(1).is_some() {
                let local = self.locals.append(LocalVariable { name: None, ty, init: None }, span);
                let copy = self.expressions.append(Expression::LocalVariable(local), span);
                copies.push((std::mem::replace(pointer, copy), copy));
            }
        }
        copies
    }

    fn copy(
        &mut self,
        from: Handle<Expression>,
        to: Handle<Expression>,
        block: &mut Block,
        span: Span,
    ) {
        let value = self.expressions.append(Expression::Load { pointer: from }, span);
        block.push(Statement::Emit(Range::new_from_bounds(value, value)), span);
        block.push(Statement::Store { pointer: to, value }, span);
    }
}
