//! Writes one expression from the texts of its operands.

use ir_core::Diagnostic;
use naga::{
    BinaryOperator, Expression, Handle, Literal, ScalarKind, Type, TypeInner, UnaryOperator,
};

use super::body::Body;
use super::operands::{self, Expr};
use super::text::{self, Form, Phase, Text};
use super::unsayable;

const COMPONENTS: [char; 4] = ['x', 'y', 'z', 'w'];

impl Body<'_, '_> {
    pub(super) fn expression(&mut self, value: Expr) -> Result<Text, Diagnostic> {
        use Expression as E;
        let expression = &self.expressions[value];
        Ok(match *expression {
            E::Literal(literal) => {
                self.writer.scalar_name(literal.scalar());
                text::literal(literal)
            }
            E::Constant(constant) => match &self.writer.constants[constant.index()] {
                Some(name) => Text::leaf(name, Phase::Constant),
                None => {
                    self.writer.global_expression(self.writer.module.constants[constant].init)?
                }
            },
            E::Override(item) => self.writer.override_use(item)?,
            E::ZeroValue(ty) => self.zero(ty)?,
            E::GlobalVariable(global) => {
                Text::leaf(&self.writer.globals[global.index()], Phase::Runtime)
            }
            E::LocalVariable(local) => Text::leaf(&self.variables[local.index()], Phase::Runtime),
            E::FunctionArgument(index) => {
                let name = Text::leaf(&self.arguments[index as usize], Phase::Runtime);
                if self.type_of(value).pointer_space().is_some() {
                    Text::unary('*', name)
                } else {
                    name
                }
            }
            E::Load { pointer } if self.is_atomic(pointer) => {
                Text { must_run: true, ..Text::call("atomicLoad", &[self.argument(pointer)?]) }
            }
            E::Load { pointer } => match self.take_condition(pointer) {
                Some(condition) => condition,
                None => self.operand(pointer)?,
            },
            E::AccessIndex { base, index } => {
                self.operand(base)?.select(&self.selector(base, index))
            }
            E::Access { base, index } => {
                let (base, position) = (self.operand(base)?, self.operand(index)?);
                // An override that is out of bounds would fail the pipeline, not follow the bounds policy.
                let is_early = position.phase == Phase::Override && !self.in_constant;
                base.index(if is_early { self.bind(None, position) } else { position })
            }
            E::Swizzle { size, vector, pattern } => {
                let letters = pattern[..size as usize]
                    .iter()
                    .map(|&component| COMPONENTS[component as usize]);
                self.operand(vector)?
                    .select(&std::iter::once('.').chain(letters).collect::<String>())
            }
            _ => {
                let operands = operands::of_expression(expression);
                let mut texts = self.arguments_of(&operands)?;
                self.defer_what_could_fail(value, &operands, &mut texts);
                self.operation(value, texts)?
            }
        })
    }

    fn zero(&mut self, ty: Handle<Type>) -> Result<Text, Diagnostic> {
        let name = self.writer.type_name(ty)?;
        let shape = self.writer.module.types[ty].inner.vector_size_and_scalar();
        Ok(match shape.and_then(|(size, scalar)| Some((size, Literal::zero(scalar)?))) {
            Some((None, zero)) => text::literal(zero),
            // naga miscounts the components of `vec2f()` inside a larger constant vector.
            Some((Some(_), zero)) => Text::call(&name, &[text::literal(zero)]),
            None => Text::call(&name, &[]),
        })
    }

    fn operation(&mut self, value: Expr, mut operands: Vec<Text>) -> Result<Text, Diagnostic> {
        use Expression as E;
        let span = self.expressions.get_span(value);
        Ok(match self.expressions[value] {
            E::Compose { ty, .. } => Text::call(&self.writer.type_name(ty)?, &operands),
            E::Splat { .. } | E::As { .. } => {
                Text::call(&self.writer.spell_type(self.type_of(value), span)?, &operands)
            }
            E::Bitcast { ty, .. } => {
                Text::call(&format!("bitcast<{}>", self.writer.type_name(ty)?), &operands)
            }
            E::Select { .. } => self.select(value, operands),
            E::ArrayLength(_) => Text::call("arrayLength", &operands),
            E::Unary { op, .. } => match (op, operands.remove(0)) {
                (UnaryOperator::Negate, operand) => Text::unary('-', operand),
                (UnaryOperator::BitwiseNot, operand) => Text::unary('~', operand),
                (UnaryOperator::LogicalNot, operand) => Text::unary('!', operand),
            },
            E::Binary { op, left: first, right: second } => {
                let (mut right, mut left) = (operands.remove(1), operands.remove(0));
                if let Some(scalar) = self.implied_splat(op, second, first, &left) {
                    right = scalar;
                } else if let Some(scalar) = self.implied_splat(op, first, second, &right) {
                    left = scalar;
                }
                let of_integers = matches!(self.type_of(first), TypeInner::Scalar(scalar) if scalar.kind != ScalarKind::Float);
                Text { of_integers, ..self.binary(op, value, left, right) }
            }
            E::Math { fun, arg, .. } => self.math(fun, arg, value, &operands)?,
            E::Relational { fun, argument } => self.relational(fun, argument, &operands)?,
            E::Derivative { axis, ctrl, .. } => self.derivative(axis, ctrl, &operands),
            E::ImageSample { .. } => self.sample(value, operands)?,
            E::ImageLoad { .. } => Text::call("textureLoad", &operands),
            E::ImageQuery { query, .. } => {
                Text::call(super::builtins::query_name(query), &operands)
            }
            E::RayQueryGetIntersection { committed, .. } => {
                Text::call(&format!("rayQueryGet{}Intersection", hit_kind(committed)), &operands)
            }
            E::RayQueryVertexPositions { committed, .. } => {
                Text::call(&format!("get{}HitVertexPositions", hit_kind(committed)), &operands)
            }
            _ => return Err(unsayable("cooperative matrices or hit objects", span)),
        })
    }

    /// The literal that `operand` repeats, where arithmetic with a vector would repeat it anyway.
    fn implied_splat(
        &self,
        op: BinaryOperator,
        operand: Expr,
        other: Expr,
        other_text: &Text,
    ) -> Option<Text> {
        use BinaryOperator as B;
        let Expression::Splat { value, .. } = self.expressions[operand] else { return None };
        let Expression::Literal(literal) = self.expressions[value] else { return None };
        // A zero divisor has been put in a `let`, and must stay there.
        let is_harmless =
            Literal::zero(literal.scalar()) != Some(literal) && other_text.phase == Phase::Runtime;
        let repeats = matches!(op, B::Add | B::Subtract | B::Multiply | B::Divide | B::Modulo)
            && matches!(self.type_of(other), TypeInner::Vector { .. });
        (is_harmless && repeats).then(|| text::literal(literal))
    }

    /// On booleans `&&` reads better than `&`, but it takes no vectors and may skip its right side.
    fn binary(&self, op: BinaryOperator, result: Expr, left: Text, right: Text) -> Text {
        use BinaryOperator as B;
        let ty = self.type_of(result);
        // naga reads `&&` as a branch, which is not worth it where `&` needs no parentheses.
        let is_plain = [&left, &right].iter().all(|side| !matches!(side.form, Form::Binary(..)));
        let may_skip =
            matches!(ty, TypeInner::Scalar(_)) && !right.must_run && !self.in_constant && !is_plain;
        let op = match op {
            B::And | B::InclusiveOr | B::ExclusiveOr
                if ty.scalar_kind() != Some(ScalarKind::Bool) =>
            {
                return Text::binary(op, left.into_mask(), right.into_mask());
            }
            B::And | B::LogicalAnd if may_skip => B::LogicalAnd,
            B::InclusiveOr | B::LogicalOr if may_skip => B::LogicalOr,
            B::LogicalAnd => B::And,
            B::LogicalOr => B::InclusiveOr,
            B::ExclusiveOr => B::NotEqual,
            other => other,
        };
        Text::binary(op, left, right)
    }

    /// A choice between a boolean and `true` or `false` is a logical operator.
    fn select(&self, result: Expr, operands: Vec<Text>) -> Text {
        use BinaryOperator::{LogicalAnd, LogicalOr};
        let [reject, accept, condition] = &operands[..] else {
            return Text::call("select", &operands);
        };
        let (op, condition, other) = match (reject.code.as_str(), accept.code.as_str()) {
            ("false", _) => (LogicalAnd, condition.clone(), accept),
            ("true", _) => (LogicalOr, condition.clone().negated(), accept),
            (_, "true") => (LogicalOr, condition.clone(), reject),
            (_, "false") => (LogicalAnd, condition.clone().negated(), reject),
            _ => return Text::call("select", &operands),
        };
        self.binary(op, result, condition, other.clone())
    }

    /// What follows `base` to reach its part `index`.
    fn selector(&self, base: Expr, index: u32) -> String {
        let types = &self.writer.module.types;
        let resolution =
            self.function.map_or_else(|| &self.writer.info[base], |(_, info)| &info[base].ty);
        let (handle, inner) = match *resolution.inner_with(types) {
            TypeInner::Pointer { base, .. } => (Some(base), &types[base].inner),
            ref inner => (resolution.handle(), inner),
        };
        match (handle.and_then(|ty| self.writer.members.get(&ty)), inner) {
            (Some(members), _) => format!(".{}", members[index as usize]),
            (_, TypeInner::Vector { .. } | TypeInner::ValuePointer { .. }) => {
                format!(".{}", COMPONENTS[index as usize])
            }
            _ => format!("[{index}]"),
        }
    }

    pub(super) fn is_atomic(&self, pointer: Expr) -> bool {
        self.type_of(pointer).is_atomic_pointer(&self.writer.module.types)
    }
}

fn hit_kind(committed: bool) -> &'static str {
    if committed { "Committed" } else { "Candidate" }
}
