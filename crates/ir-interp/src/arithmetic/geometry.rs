//! Vectors and matrices of floats. Every product and sum is rounded to the operands' type.

use ir_core::{Op, Scalar};

use super::{Bits, Operand, float};

#[derive(Clone, Copy)]
struct Rounding(Scalar);

pub fn apply(op: Op, operands: &[Operand]) -> Option<Bits> {
    let scalar = operands.first().map(|first| first.scalar).filter(|scalar| scalar.is_float())?;
    let [a, b, c] = [0, 1, 2].map(|index| {
        let bits = operands.get(index).map_or(&[][..], |operand| &operand.bits);
        bits.iter().map(|&bits| scalar.float_value(bits)).collect::<Vec<_>>()
    });
    let rounding = Rounding(scalar);
    let values = match (op, operands[0].rows) {
        (Op::MatMul, rows) => rounding.product((&a, rows), (&b, operands[1].rows))?,
        (Op::Outer, _) => b.iter().flat_map(|&factor| rounding.scale(&a, factor)).collect(),
        (Op::Transpose, Some(rows)) => transpose(&a, rows),
        (Op::Determinant, Some(order)) => vec![rounding.determinant(&a, order)],
        (Op::Inverse, Some(order)) => rounding.inverse(&a, order),
        _ => rounding.of_vectors(op, &a, &b, &c)?,
    };
    Some(values.into_iter().map(|value| scalar.float_bits(value)).collect())
}

fn transpose(matrix: &[f64], rows: usize) -> Vec<f64> {
    (0..rows).flat_map(|row| matrix[row..].iter().step_by(rows).copied()).collect()
}

impl Rounding {
    fn round(self, value: f64) -> f64 {
        float::round(self.0, value)
    }

    fn dot(self, a: &[f64], b: &[f64]) -> f64 {
        let products = a.iter().zip(b).map(|(a, b)| self.round(a * b));
        products.reduce(|sum, product| self.round(sum + product)).unwrap_or(0.0)
    }

    fn scale(self, values: &[f64], factor: f64) -> Vec<f64> {
        values.iter().map(|value| self.round(value * factor)).collect()
    }

    fn subtract(self, a: &[f64], b: &[f64]) -> Vec<f64> {
        a.iter().zip(b).map(|(a, b)| self.round(a - b)).collect()
    }

    fn length(self, a: &[f64]) -> f64 {
        if let [only] = a { only.abs() } else { self.round(self.dot(a, a).sqrt()) }
    }

    fn of_vectors(self, op: Op, a: &[f64], b: &[f64], c: &[f64]) -> Option<Vec<f64>> {
        Some(match op {
            Op::Dot => vec![self.dot(a, b)],
            Op::Length => vec![self.length(a)],
            Op::Distance => vec![self.length(&self.subtract(a, b))],
            Op::Normalize => a.iter().map(|lane| lane / self.length(a)).collect(),
            Op::Cross => [(1, 2), (2, 0), (0, 1)]
                .map(|(i, j)| self.round(a[i] * b[j]) - self.round(a[j] * b[i]))
                .to_vec(),
            Op::FaceForward => self.scale(a, if self.dot(b, c) < 0.0 { 1.0 } else { -1.0 }),
            Op::Reflect => self.subtract(a, &self.scale(b, self.round(2.0 * self.dot(b, a)))),
            Op::Refract => self.refract(a, b, c[0]),
            _ => return None,
        })
    }

    fn refract(self, incident: &[f64], normal: &[f64], ratio: f64) -> Vec<f64> {
        let r = |value| self.round(value);
        let cosine = self.dot(normal, incident);
        let k = r(1.0 - r(r(ratio * ratio) * r(1.0 - r(cosine * cosine))));
        if k < 0.0 {
            return vec![0.0; incident.len()];
        }
        let bend = r(r(ratio * cosine) + r(k.sqrt()));
        self.subtract(&self.scale(incident, ratio), &self.scale(normal, bend))
    }

    /// Each factor comes with its number of rows, if it is a matrix.
    fn product(self, a: (&[f64], Option<usize>), b: (&[f64], Option<usize>)) -> Option<Vec<f64>> {
        Some(match (a, b) {
            ((&[factor], _), (matrix, _)) | ((matrix, _), (&[factor], _)) => {
                self.scale(matrix, factor)
            }
            ((row, None), (matrix, rows)) => {
                matrix.chunks(rows?).map(|column| self.dot(row, column)).collect()
            }
            ((matrix, Some(rows)), (columns, _)) => {
                let (by_row, inner) = (transpose(matrix, rows), matrix.len() / rows);
                let times = |column| by_row.chunks(inner).map(move |row| self.dot(row, column));
                columns.chunks(inner).flat_map(times).collect()
            }
        })
    }

    fn determinant(self, matrix: &[f64], order: usize) -> f64 {
        if order == 1 {
            return matrix[0];
        }
        let cofactors: Vec<f64> = (0..order).map(|row| self.cofactor(matrix, order, row)).collect();
        self.dot(&matrix[..order], &cofactors)
    }

    /// The cofactor of the element at this index.
    fn cofactor(self, matrix: &[f64], order: usize, index: usize) -> f64 {
        let (column, row) = (index / order, index % order);
        let kept = (0..matrix.len()).filter(|at| at / order != column && at % order != row);
        let minor = self.determinant(&kept.map(|at| matrix[at]).collect::<Vec<_>>(), order - 1);
        if (column + row) % 2 == 0 { minor } else { -minor }
    }

    fn inverse(self, matrix: &[f64], order: usize) -> Vec<f64> {
        let determinant = self.determinant(matrix, order);
        let scaled =
            (0..matrix.len()).map(|index| self.cofactor(matrix, order, index) / determinant);
        transpose(&scaled.collect::<Vec<_>>(), order)
    }
}
