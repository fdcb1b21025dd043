//! The text of an expression, with what its users must know to embed it.

use naga::{BinaryOperator, Literal};

/// The outermost operator of an expression. WGSL's precedence is a partial order, so this is no number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    /// A name, a literal, a call or an access.
    Primary,
    Unary,
    /// An operator, and the length of its left operand's text.
    Binary(BinaryOperator, usize),
    /// `!` on such an expression, in parentheses.
    Not(BinaryOperator, usize),
}

/// When WGSL evaluates an expression.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    Constant,
    Override,
    Runtime,
}

/// An expression as written. A pointer is held as the reference that it points to.
#[derive(Clone)]
pub(super) struct Text {
    pub code: String,
    pub form: Form,
    pub phase: Phase,
    /// How many operations are nested in it.
    pub depth: u32,
    /// It holds a call, an atomic or a derivative, which must be neither skipped, merged nor reordered.
    pub must_run: bool,
    /// Its operands are scalars other than floats. So a comparison's opposite is a comparison too,
    /// which NaN rules out, and adding one can be `++`, which vectors lack.
    pub of_integers: bool,
}

impl Text {
    pub fn leaf(code: impl Into<String>, phase: Phase) -> Self {
        Self {
            code: code.into(),
            form: Form::Primary,
            phase,
            depth: 0,
            must_run: false,
            of_integers: false,
        }
    }

    /// An expression made of `parts`.
    pub fn over(code: String, form: Form, parts: &[Text]) -> Self {
        Self {
            code,
            form,
            phase: parts.iter().map(|part| part.phase).max().unwrap_or(Phase::Constant),
            depth: parts.iter().map(|part| part.depth).max().unwrap_or(0) + 1,
            must_run: parts.iter().any(|part| part.must_run),
            of_integers: false,
        }
    }

    pub fn at_runtime(self) -> Self {
        Self { phase: Phase::Runtime, ..self }
    }

    pub fn call(function: &str, arguments: &[Text]) -> Self {
        // `f(a < b, c > d)` would be read as holding the template list `a<b, c>`.
        let last_closer = arguments.iter().rposition(|argument| argument.code.contains(" >"));
        let mut code = format!("{function}(");
        for (index, argument) in arguments.iter().enumerate() {
            if index > 0 {
                code.push_str(", ");
            }
            let opens_template = last_closer.is_some_and(|closer| index < closer)
                && matches!(argument.form, Form::Binary(..))
                && argument.code.contains(" < ");
            argument.append_to(&mut code, opens_template);
        }
        code.push(')');
        Self::over(code, Form::Primary, arguments)
    }

    /// `self` followed by a member name, a swizzle or a fixed index.
    pub fn select(mut self, selector: &str) -> Self {
        if self.form != Form::Primary {
            self.code = format!("({})", self.code);
        }
        self.code.push_str(selector);
        Self { form: Form::Primary, ..self }
    }

    pub fn index(self, index: Text) -> Self {
        let mut text = self.select(&format!("[{}]", index.code));
        text.phase = text.phase.max(index.phase);
        text.depth = text.depth.max(index.depth + 1);
        text.must_run |= index.must_run;
        text
    }

    pub fn unary(operator: char, operand: Text) -> Self {
        let mut code = String::from(operator);
        let doubles_the_sign = operator == '-' && operand.code.starts_with('-');
        operand.append_to(&mut code, matches!(operand.form, Form::Binary(..)) || doubles_the_sign);
        let form = match operand.form {
            Form::Binary(op, left) if operator == '!' => Form::Not(op, left),
            _ => Form::Unary,
        };
        Self::over(code, form, &[operand])
    }

    pub fn binary(op: BinaryOperator, left: Text, right: Text) -> Self {
        let mut code = String::with_capacity(left.code.len() + right.code.len() + 8);
        left.append_to(&mut code, needs_parentheses(op, left.form, true));
        let form = Form::Binary(op, code.len());
        code.extend([" ", symbol(op), " "]);
        right.append_to(&mut code, needs_parentheses(op, right.form, false));
        Self::over(code, form, &[left, right])
    }

    /// A large `u32` literal in hexadecimal, as suits a bitwise operator; anything else as it is.
    pub fn into_mask(self) -> Self {
        match self.code.strip_suffix('u').and_then(|digits| digits.parse::<u32>().ok()) {
            Some(mask @ 255..) => Self { code: format!("{mask:#x}u"), ..self },
            _ => self,
        }
    }

    /// The pointer to this reference.
    pub fn address(self) -> Self {
        match self.code.strip_prefix('*') {
            Some(pointer) => Self::leaf(pointer, Phase::Runtime),
            None => Self::unary('&', self),
        }
    }

    /// The opposite of a scalar condition.
    pub fn negated(self) -> Self {
        match self.form {
            Form::Not(op, left) => {
                let code = without_parentheses(&self.code[1..]).to_owned();
                Self { code, form: Form::Binary(op, left), ..self }
            }
            Form::Unary if let Some(operand) = self.code.strip_prefix('!') => {
                let form =
                    if operand.starts_with(['!', '*']) { Form::Unary } else { Form::Primary };
                Self { code: operand.to_owned(), form, ..self }
            }
            Form::Binary(op, left) if let Some(opposite) = opposite(op, self.of_integers) => {
                let mut code = self.code;
                code.replace_range(left + 1..=left + symbol(op).len(), symbol(opposite));
                Self { code, form: Form::Binary(opposite, left), ..self }
            }
            _ => Self::unary('!', self),
        }
    }

    /// The statement, without its semicolon, that stores `self` to `target`.
    pub fn assignment_to(&self, target: &str) -> String {
        if let Form::Binary(op, left) = self.form
            && !matches!(family(op), Family::Comparison | Family::Logic)
            && !self.must_run
            && self.code[..left] == *target
        {
            let symbol = symbol(op);
            let right = &self.code[left + symbol.len() + 2..];
            let counts =
                self.of_integers && family(op) == Family::Sum && matches!(right, "1u" | "1i");
            return if counts && !target.starts_with('*') {
                format!("{target}{symbol}{symbol}")
            } else {
                format!("{target} {symbol}= {}", without_parentheses(right))
            };
        }
        format!("{target} = {}", self.code)
    }

    fn append_to(&self, code: &mut String, parenthesised: bool) {
        if parenthesised {
            code.extend(["(", &self.code, ")"]);
        } else {
            code.push_str(&self.code);
        }
    }
}

/// Drops a pair of parentheses that encloses all of `code`.
pub(super) fn without_parentheses(code: &str) -> &str {
    let Some(inner) = code.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) else {
        return code;
    };
    let stays_open = inner.bytes().try_fold(0_u32, |open, byte| match byte {
        b'(' => Some(open + 1),
        b')' => open.checked_sub(1),
        _ => Some(open),
    });
    if stays_open.is_some() { inner } else { code }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    Product,
    Sum,
    Shift,
    Comparison,
    Bitwise,
    Logic,
}

fn family(op: BinaryOperator) -> Family {
    use BinaryOperator as B;
    match op {
        B::Multiply | B::Divide | B::Modulo => Family::Product,
        B::Add | B::Subtract => Family::Sum,
        B::ShiftLeft | B::ShiftRight => Family::Shift,
        B::Equal | B::NotEqual | B::Less | B::LessEqual | B::Greater | B::GreaterEqual => {
            Family::Comparison
        }
        B::And | B::InclusiveOr | B::ExclusiveOr => Family::Bitwise,
        B::LogicalAnd | B::LogicalOr => Family::Logic,
    }
}

fn needs_parentheses(outer: BinaryOperator, operand: Form, is_left: bool) -> bool {
    use Family as F;
    let Form::Binary(inner, _) = operand else { return false };
    let binds_tighter = match (family(outer), family(inner)) {
        (F::Product, F::Product) | (F::Sum, F::Sum) => is_left,
        (F::Bitwise, F::Bitwise) | (F::Logic, F::Logic) => is_left && inner == outer,
        (F::Sum, F::Product) | (F::Logic, F::Comparison) => true,
        // The grammar allows a shift here too, but `a < b >> c` starts with a template list.
        (F::Comparison, F::Product | F::Sum) => true,
        _ => false,
    };
    !binds_tighter
}

fn opposite(op: BinaryOperator, of_integers: bool) -> Option<BinaryOperator> {
    use BinaryOperator as B;
    match op {
        B::Equal => Some(B::NotEqual),
        B::NotEqual => Some(B::Equal),
        B::Less if of_integers => Some(B::GreaterEqual),
        B::LessEqual if of_integers => Some(B::Greater),
        B::Greater if of_integers => Some(B::LessEqual),
        B::GreaterEqual if of_integers => Some(B::Less),
        _ => None,
    }
}

fn symbol(op: BinaryOperator) -> &'static str {
    use BinaryOperator as B;
    match op {
        B::Add => "+",
        B::Subtract => "-",
        B::Multiply => "*",
        B::Divide => "/",
        B::Modulo => "%",
        B::Equal => "==",
        B::NotEqual => "!=",
        B::Less => "<",
        B::LessEqual => "<=",
        B::Greater => ">",
        B::GreaterEqual => ">=",
        B::And => "&",
        B::ExclusiveOr => "^",
        B::InclusiveOr => "|",
        B::LogicalAnd => "&&",
        B::LogicalOr => "||",
        B::ShiftLeft => "<<",
        B::ShiftRight => ">>",
    }
}

/// A literal with its type spelled out, so that no use can give it another.
pub(super) fn literal(literal: Literal) -> Text {
    let code = match literal {
        Literal::Bool(value) => value.to_string(),
        // The digits of a minimum do not fit the type before they are negated.
        Literal::I32(i32::MIN) => format!("i32({})", i32::MIN),
        Literal::I64(i64::MIN) => format!("i64({} - 1)", i64::MIN + 1),
        Literal::I16(value) => format!("i16({value})"),
        Literal::U16(value) => format!("u16({value})"),
        Literal::I32(value) => format!("{value}i"),
        Literal::U32(value) => format!("{value}u"),
        Literal::I64(value) => format!("{value}li"),
        Literal::U64(value) => format!("{value}lu"),
        // Readers may round an inexact f16 either way, so every digit is written.
        Literal::F16(value) => format!("{:?}h", value.to_f64()),
        Literal::F32(value) => format!("{}f", f32_digits(value)),
        Literal::F64(value) => format!("{value:?}lf"),
        Literal::AbstractInt(value) => value.to_string(),
        Literal::AbstractFloat(value) => format!("{value:?}"),
    };
    let form = if code.starts_with('-') { Form::Unary } else { Form::Primary };
    Text { form, ..Text::leaf(code, Phase::Constant) }
}

/// The shortest digits that give `value`, even to a reader that goes through `f64`.
fn f32_digits(value: f32) -> String {
    let short = format!("{value:?}");
    let survives = |wide: f64| wide as f32 == value && wide.abs() <= f64::from(f32::MAX);
    if short.parse().is_ok_and(survives) { short } else { format!("{:?}", f64::from(value)) }
}
