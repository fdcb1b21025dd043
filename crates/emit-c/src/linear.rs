//! Geometry, matrix arithmetic and packing, spelled out scalar by scalar.

use ir_core::{Op, Scalar};

use crate::Dialect;
use crate::constants::float;
use crate::scalar::{Scalars, cast};

/// A scalar, vector or matrix as an expression for each of its scalars, by column and row.
/// A vector is one column.
pub(crate) type Grid = Vec<Vec<String>>;

/// Arithmetic on one scalar type.
pub(crate) struct Algebra<'a> {
    pub scalars: &'a mut Scalars,
    pub scalar: Scalar,
}

fn transpose(grid: &Grid) -> Grid {
    (0..grid[0].len()).map(|row| grid.iter().map(|column| column[row].clone()).collect()).collect()
}

fn minor(grid: &Grid, column: usize, row: usize) -> Grid {
    let mut rest = grid.clone();
    rest.remove(column);
    rest.iter_mut().for_each(|each| drop(each.remove(row)));
    rest
}

impl Algebra<'_> {
    /// The result of an operation that is not lanewise, or `None` if it is not one of these.
    pub fn apply(&mut self, op: Op, args: &[Grid]) -> Option<Grid> {
        match (op, args) {
            (Op::Transpose, [a]) => Some(transpose(a)),
            (Op::Determinant, [a]) => Some(vec![vec![self.determinant(a)?]]),
            (Op::Inverse, [a]) => self.inverse(a),
            (Op::MatMul, [a, b]) => self.product(a, b),
            (Op::Outer, [a, b]) => b[0].iter().map(|factor| self.scale(&a[0], factor)).collect(),
            _ => {
                let vectors: Vec<&[String]> = args.iter().map(|grid| grid[0].as_slice()).collect();
                self.geometry(op, &vectors)
                    .or_else(|| self.packing(op, &vectors))
                    .map(|lanes| vec![lanes])
            }
        }
    }

    fn one(&mut self, op: Op, args: &[&str]) -> Option<String> {
        self.scalars.apply(op, self.scalar, args)
    }

    fn zip(&mut self, op: Op, a: &[String], b: &[String]) -> Option<Vec<String>> {
        a.iter().zip(b).map(|(a, b)| self.one(op, &[a, b])).collect()
    }

    fn scale(&mut self, a: &[String], factor: &str) -> Option<Vec<String>> {
        a.iter().map(|a| self.one(Op::Mul, &[a, factor])).collect()
    }

    fn fold(&mut self, op: Op, terms: &[String]) -> Option<String> {
        let (first, rest) = terms.split_first()?;
        rest.iter().try_fold(first.clone(), |total, term| self.one(op, &[&total, term]))
    }

    fn dot(&mut self, a: &[String], b: &[String]) -> Option<String> {
        let terms = self.zip(Op::Mul, a, b)?;
        self.fold(Op::Add, &terms)
    }

    fn length(&mut self, a: &[String]) -> Option<String> {
        if let [only] = a {
            return self.one(Op::Abs, &[only]);
        }
        let square = self.dot(a, a)?;
        self.one(Op::Sqrt, &[&square])
    }

    fn geometry(&mut self, op: Op, args: &[&[String]]) -> Option<Vec<String>> {
        match (op, args) {
            (Op::All, [a]) => Some(vec![self.fold(Op::And, a)?]),
            (Op::Any, [a]) => Some(vec![self.fold(Op::Or, a)?]),
            (Op::Swizzle(picked), [a]) => {
                picked.lanes().iter().map(|&lane| a.get(usize::from(lane)).cloned()).collect()
            }
            (Op::Dot, [a, b]) => Some(vec![self.dot(a, b)?]),
            (Op::Length, [a]) => Some(vec![self.length(a)?]),
            (Op::Distance, [a, b]) => {
                self.zip(Op::Sub, a, b).and_then(|between| Some(vec![self.length(&between)?]))
            }
            (Op::Normalize, [a]) => {
                let length = self.length(a)?;
                a.iter().map(|a| self.one(Op::Div, &[a, &length])).collect()
            }
            (Op::Cross, [a, b]) => {
                let turned = |v: &[String], by| [&v[by..], &v[..by]].concat();
                let plus = self.zip(Op::Mul, &turned(a, 1), &turned(b, 2))?;
                let minus = self.zip(Op::Mul, &turned(a, 2), &turned(b, 1))?;
                self.zip(Op::Sub, &plus, &minus)
            }
            (Op::FaceForward, [normal, incident, reference]) => {
                let facing = self.dot(incident, reference)?;
                let mut turn = |lane: &String| {
                    Some(format!("({facing} < 0 ? {lane} : {})", self.one(Op::Neg, &[lane])?))
                };
                normal.iter().map(&mut turn).collect()
            }
            (Op::Reflect, [incident, normal]) => {
                let along = self.dot(normal, incident)?;
                let twice = self.one(Op::Mul, &[&float(self.scalar, 2.0), &along])?;
                let back = self.scale(normal, &twice)?;
                self.zip(Op::Sub, incident, &back)
            }
            (Op::Refract, [incident, normal, [ratio]]) => self.refract(incident, normal, ratio),
            _ => None,
        }
    }

    fn refract(
        &mut self,
        incident: &[String],
        normal: &[String],
        ratio: &str,
    ) -> Option<Vec<String>> {
        let (one, cosine) = (float(self.scalar, 1.0), self.dot(normal, incident)?);
        let squares =
            [self.one(Op::Mul, &[&cosine, &cosine])?, self.one(Op::Mul, &[ratio, ratio])?];
        let sine_squared = self.one(Op::Sub, &[&one, &squares[0]])?;
        let bent = self.one(Op::Mul, &[&squares[1], &sine_squared])?;
        let k = self.one(Op::Sub, &[&one, &bent])?;
        let terms = [self.one(Op::Mul, &[ratio, &cosine])?, self.one(Op::Sqrt, &[&k])?];
        let along = self.fold(Op::Add, &terms)?;
        let (through, back) = (self.scale(incident, ratio)?, self.scale(normal, &along)?);
        let lanes = self.zip(Op::Sub, &through, &back)?;
        let zero = float(self.scalar, 0.0);
        Some(lanes.iter().map(|lane| format!("({k} < 0 ? {zero} : {lane})")).collect())
    }

    fn product(&mut self, a: &Grid, b: &Grid) -> Option<Grid> {
        match (&a[..], &b[..]) {
            ([factor], matrix) | (matrix, [factor]) if factor.len() == 1 => {
                matrix.iter().map(|column| self.scale(column, &factor[0])).collect()
            }
            ([row], _) => {
                Some(vec![b.iter().map(|column| self.dot(row, column)).collect::<Option<_>>()?])
            }
            _ => {
                let rows = transpose(a);
                b.iter()
                    .map(|column| rows.iter().map(|row| self.dot(row, column)).collect())
                    .collect()
            }
        }
    }

    fn cofactor(&mut self, a: &Grid, column: usize, row: usize) -> Option<String> {
        let size = self.determinant(&minor(a, column, row))?;
        if (column + row).is_multiple_of(2) { Some(size) } else { self.one(Op::Neg, &[&size]) }
    }

    fn determinant(&mut self, a: &Grid) -> Option<String> {
        if let [only] = &a[..] {
            return only.first().cloned();
        }
        let cofactors: Option<Vec<_>> = (0..a.len()).map(|row| self.cofactor(a, 0, row)).collect();
        self.dot(&a[0], &cofactors?)
    }

    fn inverse(&mut self, a: &Grid) -> Option<Grid> {
        let determinant = self.determinant(a)?;
        let mut entry = |column, row| {
            let cofactor = self.cofactor(a, row, column)?;
            self.one(Op::Div, &[&cofactor, &determinant])
        };
        (0..a.len()).map(|column| (0..a.len()).map(|row| entry(column, row)).collect()).collect()
    }

    fn packing(&mut self, op: Op, args: &[&[String]]) -> Option<Vec<String>> {
        let field = match op {
            Op::Pack4x8Snorm | Op::Unpack4x8Snorm | Op::Dot4I8Packed => Scalar::I8,
            Op::Pack4xI8 | Op::Pack4xI8Clamp | Op::Unpack4xI8 => Scalar::I8,
            Op::Pack4x8Unorm | Op::Unpack4x8Unorm | Op::Dot4U8Packed => Scalar::U8,
            Op::Pack4xU8 | Op::Pack4xU8Clamp | Op::Unpack4xU8 => Scalar::U8,
            Op::Pack2x16Snorm | Op::Unpack2x16Snorm => Scalar::I16,
            Op::Pack2x16Unorm | Op::Unpack2x16Unorm | Op::Pack2x16Float | Op::Unpack2x16Float => {
                Scalar::U16
            }
            _ => return None,
        };
        let shifts = (0..32).step_by(field.bits() as usize);
        let fields = |word: &str| {
            shifts
                .clone()
                .map(|shift| cast(field, &format!("({word} >> {shift})")))
                .collect::<Vec<_>>()
        };
        match args {
            [[a], [b]] => Some(vec![self.dot(&fields(a), &fields(b))?]),
            [[word]] => fields(word).iter().map(|bits| self.unpack(op, field, bits)).collect(),
            [lanes] => {
                let placed = lanes.iter().zip(shifts.clone()).map(|(lane, shift)| {
                    Some(format!(
                        "({} & {}) << {shift}",
                        cast(Scalar::U32, &self.pack(op, field, lane)?),
                        field.mask()
                    ))
                });
                Some(vec![format!("({})", placed.collect::<Option<Vec<_>>>()?.join(" | "))])
            }
            _ => None,
        }
    }

    fn pack(&mut self, op: Op, field: Scalar, lane: &str) -> Option<String> {
        let (signed, most) = (field.is_signed(), field.mask() >> u32::from(field.is_signed()));
        match op {
            Op::Pack4xI8 | Op::Pack4xU8 => Some(lane.into()),
            Op::Pack4xI8Clamp | Op::Pack4xU8Clamp => {
                self.one(Op::Clamp, &[lane, if signed { "-128" } else { "0" }, &most.to_string()])
            }
            Op::Pack2x16Float => Some(reinterpret(
                self.scalars.dialect,
                "_Float16",
                "uint16_t",
                &cast(Scalar::F16, lane),
            )),
            _ => {
                let unit = self.one(Op::Clamp, &[lane, if signed { "-1" } else { "0" }, "1"])?;
                let steps = format!("__builtin_floor(0.5 + {most} * {unit})");
                Some(self.scalars.convert(Scalar::F64, Scalar::I32, &steps))
            }
        }
    }

    fn unpack(&mut self, op: Op, field: Scalar, bits: &str) -> Option<String> {
        let most = field.mask() >> u32::from(field.is_signed());
        match op {
            Op::Unpack4xI8 | Op::Unpack4xU8 => Some(bits.into()),
            Op::Unpack2x16Float => {
                Some(reinterpret(self.scalars.dialect, "uint16_t", "_Float16", bits))
            }
            _ => {
                self.scalars.apply(Op::Max, Scalar::F32, &[&format!("({bits} / {most}.0f)"), "-1"])
            }
        }
    }
}

/// The bytes of a value of one C type as another.
pub(crate) fn reinterpret(dialect: Dialect, from: &str, to: &str, operand: &str) -> String {
    match dialect {
        Dialect::C => format!("((union {{ {from} from; {to} to; }}){{.from = {operand}}}.to)"),
        Dialect::Cuda => format!("__builtin_bit_cast({to}, ({from}){operand})"),
    }
}
