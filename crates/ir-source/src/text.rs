//! The text of an expression, with parentheses only where they are needed.
//!
//! Precedence is a partial order, as in WGSL: `a & b | c` and `a << b + c` get parentheses. Any
//! language in the family of C reads the result alike.

use ir_core::Op;

/// A binary operator, as it is written.
pub type Operator = &'static str;

/// The operator for an operation, if the family of C has one.
pub fn operator(op: Op) -> Option<Operator> {
    Some(match op {
        Op::Add => "+",
        Op::Sub => "-",
        Op::Mul | Op::MatMul => "*",
        Op::Div => "/",
        Op::Rem => "%",
        Op::And => "&",
        Op::Or => "|",
        Op::Xor => "^",
        Op::Shl => "<<",
        Op::Shr => ">>",
        Op::Eq => "==",
        Op::Ne => "!=",
        Op::Lt => "<",
        Op::Le => "<=",
        Op::Gt => ">",
        Op::Ge => ">=",
        _ => return None,
    })
}

/// The outermost operator of an expression.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// A name, a literal, a call or an access.
    Primary,
    /// A sign, a negation or a cast.
    Unary,
    /// An operator between two operands.
    Binary(Operator),
}

/// The text of an expression.
#[derive(Clone)]
pub struct Text {
    /// Its characters.
    pub code: String,
    /// What decides whether it needs parentheses as an operand.
    pub form: Form,
}

impl Text {
    /// A name, a literal or anything else that needs no parentheses but for its sign.
    pub fn leaf(code: impl Into<String>) -> Self {
        let code = code.into();
        Self { form: if code.starts_with('-') { Form::Unary } else { Form::Primary }, code }
    }

    /// `function(arguments)`
    pub fn call<'a>(function: &str, arguments: impl Iterator<Item = &'a Text> + Clone) -> Self {
        // `f(a < b, c > d)` would be read as holding the template list `a<b, c>`.
        let closers = arguments.clone().enumerate().filter(|(_, it)| it.code.contains(" >"));
        let last_closer = closers.last().map_or(0, |(index, _)| index);
        let mut code = format!("{function}(");
        for (index, argument) in arguments.enumerate() {
            if index > 0 {
                code.push_str(", ");
            }
            let opens_template = index < last_closer
                && matches!(argument.form, Form::Binary(_))
                && argument.code.contains(" < ");
            argument.append_to(&mut code, opens_template);
        }
        code.push(')');
        Self { code, form: Form::Primary }
    }

    /// `self` followed by a member name, a swizzle or an index.
    pub fn followed_by(mut self, selector: &str) -> Self {
        if self.form != Form::Primary {
            self.code = format!("({})", self.code);
        }
        self.code.push_str(selector);
        Self { form: Form::Primary, ..self }
    }

    /// An operator before its operand.
    pub fn unary(operator: char, operand: &Text) -> Self {
        let mut code = String::from(operator);
        let doubles_the_sign = operator == '-' && operand.code.starts_with('-');
        operand.append_to(&mut code, matches!(operand.form, Form::Binary(_)) || doubles_the_sign);
        Self { code, form: Form::Unary }
    }

    /// An operator between its operands.
    pub fn binary(left: &Text, operator: Operator, right: &Text) -> Self {
        let mut code = String::with_capacity(left.code.len() + right.code.len() + 8);
        left.append_to(&mut code, needs_parentheses(operator, left.form, true));
        code.extend([" ", operator, " "]);
        right.append_to(&mut code, needs_parentheses(operator, right.form, false));
        Self { code, form: Form::Binary(operator) }
    }

    fn append_to(&self, code: &mut String, parenthesised: bool) {
        if parenthesised {
            code.extend(["(", &self.code, ")"]);
        } else {
            code.push_str(&self.code);
        }
    }
}

enum Family {
    Product,
    Sum,
    Shift,
    Comparison,
    Bitwise,
    Logic,
}

fn family(operator: Operator) -> Family {
    match operator {
        "*" | "/" | "%" => Family::Product,
        "+" | "-" => Family::Sum,
        "<<" | ">>" => Family::Shift,
        "&" | "|" | "^" => Family::Bitwise,
        "&&" | "||" => Family::Logic,
        _ => Family::Comparison,
    }
}

fn needs_parentheses(outer: Operator, operand: Form, is_left: bool) -> bool {
    use Family::{Bitwise, Comparison, Logic, Product, Sum};
    let Form::Binary(inner) = operand else { return false };
    let binds_tighter = match (family(outer), family(inner)) {
        (Product, Product) | (Sum, Sum) => is_left,
        (Bitwise, Bitwise) | (Logic, Logic) => is_left && inner == outer,
        // A shift binds tighter than a comparison too, but `a < b >> c` starts a template list.
        (Sum, Product) | (Logic, Comparison) | (Comparison, Product | Sum) => true,
        _ => false,
    };
    !binds_tighter
}
