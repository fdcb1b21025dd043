//! Expressions.

use ir_core::{Op, Scalar, Swizzle, Type, Value};

use super::world::constant;
use super::{Built, Generator};

const COMPARISONS: &[Op] = &[Op::Eq, Op::Ne, Op::Lt, Op::Le, Op::Gt, Op::Ge];
const EXACT_BINARY: &[Op] = &[Op::Add, Op::Sub, Op::Mul, Op::Min, Op::Max];
const INT_BINARY: &[Op] =
    &[Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Rem, Op::And, Op::Or, Op::Xor, Op::Min, Op::Max];
#[rustfmt::skip]
const WORD_UNARY: &[Op] = &[
    Op::Not, Op::Abs, Op::CountOnes, Op::CountLeadingZeros, Op::CountTrailingZeros,
    Op::FirstLeadingBit, Op::FirstTrailingBit, Op::ReverseBits,
];
const FLOAT_BINARY: &[Op] =
    &[Op::Add, Op::Add, Op::Sub, Op::Mul, Op::Mul, Op::Div, Op::Min, Op::Max, Op::Step];
#[rustfmt::skip]
const FLOAT_UNARY: &[Op] = &[
    Op::Neg, Op::Neg, Op::Abs, Op::Floor, Op::Ceil, Op::Round, Op::Trunc, Op::Fract, Op::Sqrt,
    Op::Sign, Op::Saturate,
];

impl Generator<'_> {
    pub(super) fn compute(&mut self) -> Built {
        let ty = self.world.any_type(self.rng);
        let value = self.computed(ty)?;
        self.values.push(value);
        Ok(())
    }

    /// Does again what an earlier instruction did, be it pure or not.
    pub(super) fn repeat(&mut self) -> Built {
        let function = self.b.function();
        let insts = self.values.iter().filter_map(|&value| function.def_inst(value));
        let insts: Vec<_> = insts.filter(|&inst| !function.op(inst).has_regions()).collect();
        if insts.is_empty() {
            return self.compute();
        }
        let inst = *self.rng.pick(&insts);
        let (op, args) = (function.op(inst), function.args(inst).to_vec());
        // Another invocation may have written there since the barrier.
        if op == Op::Load && self.world.invocations > 1 {
            return self.compute();
        }
        let again = self.b.typed(op, &args, function.ty(function.results(inst)[0]))?;
        self.values.push(again);
        Ok(())
    }

    fn known(&mut self, ty: Type) -> Option<Value> {
        let fitting: Vec<Value> =
            self.values.iter().copied().filter(|&v| self.b.ty(v) == ty).collect();
        // Recent values are favoured, so that chains form.
        let index = self.rng.below(fitting.len()).max(self.rng.below(fitting.len()));
        fitting.get(index).copied()
    }

    fn constant(&mut self, ty: Type) -> Built<Value> {
        let constant = constant(self.b.module, self.rng, ty, self.world.exact)?;
        Ok(self.b.constant(constant))
    }

    /// Any value of a type.
    pub(super) fn value(&mut self, ty: Type) -> Built<Value> {
        let found = match self.rng.weighted(&[9, 3, 2, 5]) {
            0 => self.known(ty),
            1 => self.load_of(ty)?,
            2 => Some(self.computed(ty)?),
            _ => None,
        };
        found.map_or_else(|| self.constant(ty), Ok)
    }

    /// A scalar that folding is unlikely to know.
    pub(super) fn run_time_value(&mut self, ty: Type) -> Built<Value> {
        if !self.world.overrides.is_empty() && self.rng.chance(15) {
            let which = *self.rng.pick(&self.world.overrides);
            let value = self.b.module.override_value(self.b.func(), which);
            return self.b.convert(value, ty);
        }
        if let Some(known) = self.known(ty).filter(|_| self.rng.chance(75)) {
            return Ok(known);
        }
        let out = self.root(self.world.out)?;
        let path =
            [0, self.rng.below(super::world::OUTPUTS as usize) as u32].map(|i| self.b.u32(i));
        let slot = self.b.access(out, &path)?;
        let word = self.b.load(slot)?;
        self.values.push(word);
        self.b.convert(word, ty)
    }

    pub(super) fn condition(&mut self) -> Built<Value> {
        if self.rng.chance(25) {
            return self.value(Type::BOOL);
        }
        let scalar = *self.rng.pick(&[Scalar::U32, Scalar::U32, Scalar::I32]);
        let left = self.run_time_value(Type::scalar(scalar))?;
        let right = self.b.number(scalar, self.rng.range(0..=3));
        let condition = self.b.op(*self.rng.pick(COMPARISONS), &[left, right])?;
        self.values.push(condition);
        Ok(condition)
    }

    /// An operation on one type, at times with one operand twice.
    fn apply(&mut self, ops: &[Op], ty: Type, count: usize) -> Built<Value> {
        let mut args = vec![self.value(ty)?];
        while args.len() < count {
            args.push(if self.rng.chance(10) { args[0] } else { self.value(ty)? });
        }
        self.b.op(*self.rng.pick(ops), &args)
    }

    fn computed(&mut self, ty: Type) -> Built<Value> {
        let Some((scalar, lanes)) = ty.shape() else { return self.aggregate(ty) };
        match self.rng.below(10) {
            0 => {
                let args = [self.condition()?, self.value(ty)?, self.value(ty)?];
                self.b.op(Op::Select, &args)
            }
            1..=3 if lanes > 1 => self.vector(scalar, lanes),
            _ if scalar == Scalar::Bool => self.truth(lanes),
            _ if scalar.is_int() => self.integer(ty, scalar, lanes),
            _ if self.world.exact => self.exact_float(ty, lanes),
            _ => self.float(ty, scalar, lanes),
        }
    }

    fn aggregate(&mut self, ty: Type) -> Built<Value> {
        let types = &self.b.module.types;
        if let Some(matrix) = types.as_matrix(ty).filter(|_| self.rng.chance(40)) {
            let (columns, rows) = (matrix.columns, matrix.rows);
            let flipped = Type::matrix(matrix.scalar, rows, columns).expect("it is a matrix");
            let natural = self.apply(&[Op::Transpose], flipped, 1)?;
            return self.b.convert(natural, ty);
        }
        let parts =
            (0..types.part_count(ty).unwrap_or(0)).filter_map(|index| types.part(ty, index));
        let parts: Vec<Type> = parts.collect();
        let parts = parts.into_iter().map(|part| self.value(part)).collect::<Built<Vec<_>>>()?;
        self.b.typed(Op::Construct, &parts, ty)
    }

    fn vector(&mut self, scalar: Scalar, lanes: u32) -> Built<Value> {
        let (ty, lane) = (Type::vector(scalar, lanes), Type::scalar(scalar));
        let parts = match self.rng.below(4) {
            0 => vec![self.value(lane)?],
            1 => vec![self.value(Type::vector(scalar, lanes - 1))?, self.value(lane)?],
            2 => return self.aggregate(ty),
            _ => {
                let width = 2 + self.rng.below(3);
                let from = self.value(Type::vector(scalar, width as u32))?;
                let picked: Vec<u8> = (0..lanes).map(|_| self.rng.below(width) as u8).collect();
                return self
                    .b
                    .op(Op::Swizzle(Swizzle::new(&picked).expect("they are lanes")), &[from]);
            }
        };
        self.b.typed(Op::Construct, &parts, ty)
    }

    /// A number type on which operations give the same everywhere, if that is wanted.
    fn operand_type(&mut self, lanes: u32) -> Type {
        let scalar = *self.rng.pick(&self.world.scalars);
        Type::vector(
            if scalar.is_float() && self.world.exact { Scalar::I32 } else { scalar },
            lanes,
        )
    }

    fn truth(&mut self, lanes: u32) -> Built<Value> {
        let (ty, compared) = (Type::vector(Scalar::Bool, lanes), self.operand_type(lanes));
        match self.rng.below(6) {
            0 => self.apply(&[Op::Not], ty, 1),
            1 => self.apply(&[Op::And, Op::Or, Op::Ne, Op::Eq], ty, 2),
            2 if lanes == 1 => self.apply(&[Op::All, Op::Any], Type::vector(Scalar::Bool, 3), 1),
            3 => {
                let test = self.apply(COMPARISONS, compared, 2)?;
                self.b.op(Op::Not, &[test])
            }
            _ => self.apply(COMPARISONS, compared, 2),
        }
    }

    fn integer(&mut self, ty: Type, scalar: Scalar, lanes: u32) -> Built<Value> {
        let is_word = scalar.size() == 4;
        match self.rng.below(14) {
            0 | 1 => {
                let args = [self.value(ty)?, self.value(Type::vector(Scalar::U32, lanes))?];
                self.b.op(*self.rng.pick(&[Op::Shl, Op::Shr]), &args)
            }
            2 if is_word => self.apply(WORD_UNARY, ty, 1),
            3 if scalar.is_signed() => self.apply(&[Op::Neg, Op::Abs], ty, 1),
            4 => self.apply(&[Op::Clamp], ty, 3),
            5 | 6 => self.converted(ty, lanes),
            7 if is_word => {
                let args = [self.value(ty)?, self.value(Type::U32)?, self.value(Type::U32)?];
                self.b.op(Op::ExtractBits, &args)
            }
            8 if lanes == 1 && is_word => self.apply(&[Op::Dot], Type::vector(scalar, 2), 2),
            9 => {
                let twin =
                    Scalar::int(scalar.size(), !scalar.is_signed()).expect("it is an integer");
                let bits = self.value(Type::vector(twin, lanes))?;
                self.b.typed(Op::Bitcast, &[bits], ty)
            }
            10 if scalar.size() <= 4 => self.apply(&[Op::MulHigh], ty, 2),
            _ => self.apply(INT_BINARY, ty, 2),
        }
    }

    fn converted(&mut self, ty: Type, lanes: u32) -> Built<Value> {
        let from = if self.rng.chance(15) {
            Type::vector(Scalar::Bool, lanes)
        } else {
            self.operand_type(lanes)
        };
        let value = self.value(from)?;
        self.b.convert(value, ty)
    }

    /// Arithmetic on small positive whole numbers, which no float type rounds.
    fn exact_float(&mut self, ty: Type, lanes: u32) -> Built<Value> {
        let words = Type::vector(Scalar::U32, lanes);
        let mask = self.b.module.consts.number(Scalar::U32, 15);
        let mask = self.b.module.consts.splat(mask, lanes);
        let mut args = Vec::new();
        for _ in 0..2 {
            let bits = [self.value(words)?, self.b.constant(mask)];
            let small = self.b.op(Op::And, &bits)?;
            args.push(self.b.convert(small, ty)?);
        }
        self.b.op(*self.rng.pick(EXACT_BINARY), &args)
    }

    fn float(&mut self, ty: Type, scalar: Scalar, lanes: u32) -> Built<Value> {
        match self.rng.below(12) {
            0 | 1 => self.apply(FLOAT_UNARY, ty, 1),
            2 => self.apply(&[Op::Fma, Op::Mix, Op::Clamp], ty, 3),
            3 | 4 => self.converted(ty, lanes),
            5 if scalar != Scalar::F64 => self.apply(&[Op::Sin, Op::Exp, Op::Log2], ty, 1),
            6 if lanes == 1 => self.apply(&[Op::Dot, Op::Distance], Type::vector(scalar, 3), 2),
            6 => {
                let matrix = Type::matrix(scalar, 2, lanes).expect("it is a matrix");
                let args = [self.value(matrix)?, self.value(Type::vector(scalar, 2))?];
                self.b.op(Op::MatMul, &args)
            }
            7 => {
                let args = [self.value(ty)?, self.value(Type::scalar(scalar))?];
                self.b.op(Op::Mul, &args)
            }
            _ => self.apply(FLOAT_BINARY, ty, 2),
        }
    }
}
