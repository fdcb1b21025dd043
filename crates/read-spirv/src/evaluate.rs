//! Works out `OpSpecConstantOp` on known integers and booleans, for the lengths of arrays.

use ir_core::{Const, Module, Type};
use spirv::Op;

use crate::binary::Id;
use crate::declarations::{Declarations, Declared};

impl Declarations<'_> {
    /// Gives none where an operand is not known, or SPIR-V leaves the result undefined.
    pub fn evaluate(&self, module: &mut Module, op: Op, ty: Type, ids: &[Id]) -> Option<Const> {
        let Module { types, consts, .. } = module;
        let known = |&id: &Id| match self.find(id)? {
            Declared::Const(constant) => Some(*constant),
            _ => None,
        };
        if op == Op::CompositeExtract {
            let (whole, path) = ids.split_first()?;
            let part = path.iter().try_fold(known(whole)?, |at, &i| consts.part(types, at, i));
            return part.filter(|&part| consts.ty(part) == ty);
        }
        let numbers = ids.iter().map(|id| {
            let (scalar, bits) = consts.as_scalar(known(id)?)?;
            let unused = 64 - scalar.size() * 8;
            Some((i128::from(bits), i128::from((bits << unused) as i64 >> unused)))
        });
        let (unsigned, signed): (Vec<_>, Vec<_>) = numbers.collect::<Option<_>>()?;
        let scalar = ty.as_scalar().filter(|scalar| !scalar.is_float())?;
        let result = apply(op, &unsigned, &signed, (scalar.size() * 8).into())?;
        Some(consts.scalar(scalar, result as u64 & scalar.mask()))
    }
}

/// The opcode, not the type, says which reading of the operands counts.
fn apply(op: Op, unsigned: &[i128], signed: &[i128], width: i128) -> Option<i128> {
    Some(match (op, unsigned, signed) {
        (Op::UConvert, &[a], _) | (Op::SConvert, _, &[a]) => a,
        (Op::SNegate, &[a], _) => -a,
        (Op::Not, &[a], _) => !a,
        (Op::LogicalNot, &[a], _) => (a == 0).into(),
        (Op::IAdd, &[a, b], _) => a + b,
        (Op::ISub, &[a, b], _) => a - b,
        (Op::IMul, &[a, b], _) => a.wrapping_mul(b),
        (Op::UDiv, &[a, b], _) | (Op::SDiv, _, &[a, b]) => a.checked_div(b)?,
        (Op::UMod, &[a, b], _) | (Op::SRem, _, &[a, b]) => a.checked_rem(b)?,
        (Op::SMod, _, &[a, b]) => (a.checked_rem(b)? + b) % b,
        (Op::ShiftLeftLogical, &[a, by], _) if by < width => a << by,
        (Op::ShiftRightLogical, &[a, by], _) if by < width => a >> by,
        (Op::ShiftRightArithmetic, &[_, by], &[a, _]) if by < width => a >> by,
        (Op::BitwiseAnd | Op::LogicalAnd, &[a, b], _) => a & b,
        (Op::BitwiseOr | Op::LogicalOr, &[a, b], _) => a | b,
        (Op::BitwiseXor, &[a, b], _) => a ^ b,
        (Op::IEqual | Op::LogicalEqual, &[a, b], _) => (a == b).into(),
        (Op::INotEqual | Op::LogicalNotEqual, &[a, b], _) => (a != b).into(),
        (Op::ULessThan, &[a, b], _) | (Op::SLessThan, _, &[a, b]) => (a < b).into(),
        (Op::UGreaterThan, &[a, b], _) | (Op::SGreaterThan, _, &[a, b]) => (a > b).into(),
        (Op::ULessThanEqual, &[a, b], _) | (Op::SLessThanEqual, _, &[a, b]) => (a <= b).into(),
        (Op::UGreaterThanEqual, &[a, b], _) | (Op::SGreaterThanEqual, _, &[a, b]) => {
            (a >= b).into()
        }
        (Op::Select, &[0, _, chosen] | &[1, chosen, _], _) => chosen,
        _ => return None,
    })
}
