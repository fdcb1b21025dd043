//! The surroundings in which each signature is tried.

use std::collections::{HashMap, HashSet};
use std::fmt;

use ir_core::{Op, Scalar, Swizzle, Type};

use super::accuracy::is_approximated;
use super::edges::{self, EDGES, TURNS};
use super::signatures::{Signature, shape};
use crate::rng::Rng;

/// One use of an operation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Case {
    pub signature: Signature,
    pub form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// On operands that are loaded at run time.
    Alone,
    /// With one value for all operands of a type.
    Repeated,
    /// On operands that are themselves operations: see [`negation`].
    Negated,
    /// The operand at this position, or else each, is a constant: its value in this turn.
    Constant { position: Option<usize>, turn: usize },
    /// As the first operand of another operation.
    Left(Op),
    /// As the second.
    Right(Op),
}

/// The prefix operator that values of a type take.
pub fn negation(ty: Type) -> Option<Op> {
    ty.shape().map(|(scalar, _)| if scalar.is_float() { Op::Neg } else { Op::Not })
}

impl Case {
    /// The value of an operand that must be the same constant in all invocations.
    pub fn fixed_operand(&self, position: usize) -> Option<i64> {
        match (self.signature.op, position) {
            (Op::SubgroupGather(_), 1) => Some(3),
            (Op::SubgroupClustered(_), 1) => Some(4),
            _ => None,
        }
    }

    /// The position whose values an operand has.
    pub fn source(&self, position: usize) -> usize {
        let operands = &self.signature.operands;
        let first = operands.iter().position(|&ty| ty == operands[position]);
        first.filter(|_| self.form == Form::Repeated).unwrap_or(position)
    }

    /// The turn whose value an operand always has, if it is a constant.
    pub fn constant_turn(&self, operand: usize) -> Option<usize> {
        match self.form {
            Form::Constant { position, turn } if position.is_none_or(|it| it == operand) => {
                Some(turn)
            }
            _ => None,
        }
    }

    /// The bits of each scalar of an operand, as the operation gets it in a turn.
    pub fn operand(&self, position: usize, turn: usize) -> Vec<u64> {
        let ty = self.signature.operands[position];
        let (scalar, columns, rows) = shape(ty);
        if let Some(fixed) = self.fixed_operand(position) {
            return vec![fixed as u64];
        }
        let flipped = match negation(ty).filter(|_| self.form == Form::Negated) {
            Some(Op::Neg) => 1 << (scalar.bits() - 1),
            Some(_) => scalar.mask(),
            None => 0,
        };
        let (source, turn) = (self.source(position), self.constant_turn(position).unwrap_or(turn));
        let lanes = 0..(columns * rows) as usize;
        lanes.map(|lane| edges::operand(scalar, source, lane, turn) ^ flipped).collect()
    }
}

/// Operators that bind more tightly than most, or that show the type which a language gives to an
/// expression.
fn surroundings(signature: &Signature) -> Vec<Form> {
    use Form::{Left, Right};
    let (scalar, columns, rows) = shape(signature.results[0]);
    let mut forms = match scalar {
        _ if columns > 1 => vec![Left(Op::MatMul), Right(Op::MatMul)],
        Scalar::Bool => vec![Left(Op::Eq), Right(Op::And), Left(Op::Not), Left(Op::Select)],
        _ if scalar.is_int() => {
            vec![Left(Op::Mul), Right(Op::Mul), Left(Op::Not), Left(Op::Shr), Left(Op::Convert)]
        }
        // A quotient would magnify an error.
        _ if is_approximated(signature.op) => vec![Left(Op::Mul), Right(Op::Sub), Left(Op::Neg)],
        _ => vec![Left(Op::Mul), Right(Op::Div), Left(Op::Neg)],
    };
    forms.extend((rows > 1).then_some(Left(Op::Access)));
    let swizzle = Swizzle::new(&[1, 0]).filter(|_| rows > 1 && columns == 1);
    forms.extend(swizzle.map(|lanes| Left(Op::Swizzle(lanes))));
    let operands = &signature.operands;
    let repeats = (1..operands.len()).any(|later| operands[..later].contains(&operands[later]));
    forms.extend(repeats.then_some(Form::Repeated));
    forms.extend((!operands.is_empty()).then_some(Form::Negated));
    forms
}

/// For each operand and for all at once, one form for each edge value.
fn constants(signature: &Signature, rng: &mut Rng) -> Vec<Vec<Form>> {
    let count = signature.operands.len();
    let positions = (0..count).map(Some).filter(|_| count > 1).chain((count > 0).then_some(None));
    let mut forms = |position| {
        let shift = rng.below(EDGES);
        let turn = |edge| (edge + (edge + shift) * EDGES) % TURNS;
        (0..EDGES).map(|edge| Form::Constant { position, turn: turn(edge) }).collect()
    };
    positions.map(&mut forms).collect()
}

/// Every signature in every form.
pub fn all(signatures: &[Signature], rng: &mut Rng) -> Vec<Case> {
    let mut cases = Vec::new();
    for signature in signatures {
        let forms =
            [vec![Form::Alone], surroundings(signature), constants(signature, rng).concat()];
        let case = |form| Case { signature: signature.clone(), form };
        cases.extend(forms.concat().into_iter().map(case));
    }
    cases
}

/// Each operation alone on each scalar type, and on one vector and one matrix of each. The other
/// forms are shared out among those.
pub fn sample(signatures: &[Signature], rng: &mut Rng) -> Vec<Case> {
    let (mut families, mut places) = (Vec::<Vec<&Signature>>::new(), HashMap::new());
    for signature in signatures {
        let place = *places.entry((signature.op, signature.kinds())).or_insert(families.len());
        families.resize(families.len().max(place + 1), Vec::new());
        families[place].push(signature);
    }
    let chosen: Vec<&Signature> = families.iter().map(|family| *rng.pick(family)).collect();
    let mut cases = Vec::new();
    for of_op in chosen.chunk_by(|a, b| a.op.name() == b.op.name()) {
        let mut tried = Vec::new();
        for &signature in of_op {
            let mut forms = [vec![Form::Alone], surroundings(signature)].concat();
            forms.extend(constants(signature, rng).iter().map(|forms| *rng.pick(forms)));
            tried.extend(forms.into_iter().map(|form| Case { signature: signature.clone(), form }));
        }
        let mut order: Vec<usize> = (0..tried.len()).collect();
        rng.shuffle(&mut order);
        let mut seen = HashSet::new();
        order.retain(|&index| {
            let news = aspects(&tried[index]).into_iter().filter(|it| seen.insert(it.clone()));
            news.count() > 0
        });
        order.sort_unstable();
        cases.extend(order.into_iter().map(|index| tried[index].clone()));
    }
    cases
}

/// What a case adds to the sample of its operation, unless an earlier one has.
fn aspects(Case { signature, form }: &Case) -> Vec<String> {
    let (scalars, is_common) = (signature.scalars(), signature.rare_scalars().is_empty());
    let (scalar, _, rows) = shape(signature.results[0]);
    match *form {
        Form::Alone => {
            let setting = if is_common { format!("{scalars:?}") } else { String::new() };
            vec![format!("{} {setting}", signature.op), format!("{:?}", signature.kinds())]
        }
        Form::Constant { position, .. } if is_common => vec![format!("{position:?} {scalar}")],
        _ if is_common => vec![format!("{form:?} {}", rows > 1)],
        // Literals and promotions differ from one width to the next.
        _ => {
            vec![format!("{}", scalars.iter().map(|it| it.size()).fold(0, |all, size| all | size))]
        }
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.signature)?;
        match self.form {
            Form::Alone => Ok(()),
            Form::Repeated => write!(f, ", with one operand repeated"),
            Form::Negated => write!(f, ", of negations"),
            Form::Constant { position: None, turn } => {
                write!(f, ", of the constants of turn {turn}")
            }
            Form::Constant { position: Some(position), turn } => {
                write!(f, ", with the constant of turn {turn} as operand {position}")
            }
            Form::Left(outer) => write!(f, ", as the first operand of {outer}"),
            Form::Right(outer) => write!(f, ", as the second operand of {outer}"),
        }
    }
}
