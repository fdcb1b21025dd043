//! Instructions that compute a value from scalars, vectors and matrices.

use ir_core::{Diagnostic, Inst, Op, Scalar, Type, Value};

use crate::function::Writer;
use crate::linear::{Algebra, Grid, reinterpret};
use crate::scalar::bare;
use crate::unsupported;

impl Writer<'_, '_> {
    /// Writes an instruction without effects, or refuses it by name.
    pub fn compute(&mut self, inst: Inst) -> Result<(), Diagnostic> {
        let (op, args) = (self.function.op(inst), self.function.args(inst));
        let refusal = || unsupported(format!("`{op}`"));
        let (&[result, ..], &[first, ..]) = (self.function.results(inst), args) else {
            return Err(refusal());
        };
        if !op.effects().is_pure() {
            return Err(refusal());
        }
        let ty = self.function.ty(result);
        if op == Op::Bitcast {
            let (from, to) =
                (self.unit.types.value(self.function.ty(first))?, self.unit.types.value(ty)?);
            let operand = self.operand(first)?;
            return self.define(result, reinterpret(self.unit.dialect, &from, &to, &operand));
        }
        // Only a select's first operand is of another kind than what it computes with.
        let leading = self.function.ty(if op == Op::Select { result } else { first });
        let (Some(scalar), Some(to)) = (self.scalar_of(leading), self.scalar_of(ty)) else {
            return Err(refusal());
        };
        let grids = args.iter().map(|&arg| self.grid(arg)).collect::<Result<Vec<_>, _>>()?;
        let scalars = &mut self.unit.scalars;
        let grid = match op {
            Op::Modf | Op::Frexp => return self.split_float(inst, scalar, &grids[0][0]),
            Op::Convert | Op::RoundToF16 => {
                lanewise(&grids, |lane| Some(scalars.convert(scalar, to, lane[0])))
            }
            _ if op.is_lanewise() => lanewise(&grids, |lane| scalars.apply(op, scalar, lane)),
            _ => Algebra { scalars, scalar }.apply(op, &grids),
        };
        self.define_grid(result, &grid.ok_or_else(refusal)?)
    }

    fn split_float(
        &mut self,
        inst: Inst,
        scalar: Scalar,
        lanes: &[String],
    ) -> Result<(), Diagnostic> {
        let wide = "double a";
        let parts = match self.function.op(inst) {
            Op::Modf => [
                ("modf_fraction", scalar, "return ($T)__builtin_modf(a, &a);"),
                ("modf_whole", scalar, "return ($T)__builtin_trunc(a);"),
            ],
            _ => [
                ("frexp_fraction", scalar, "int n; return ($T)__builtin_frexp(a, &n);"),
                (
                    "frexp_exponent",
                    Scalar::I32,
                    "int n = 0; if (a - a == 0) (void)__builtin_frexp(a, &n); return n;",
                ),
            ],
        };
        for (&result, (name, scalar, body)) in self.function.results(inst).iter().zip(parts) {
            let lanes = lanes
                .iter()
                .map(|lane| self.unit.scalars.helper(name, scalar, wide, body, &[lane]));
            let grid = vec![lanes.collect()];
            self.define_grid(result, &grid)?;
        }
        Ok(())
    }

    pub fn construct(&mut self, result: Value, args: &[Value]) -> Result<(), Diagnostic> {
        let ty = self.function.ty(result);
        if self.scalar_of(ty).is_none() {
            let parts = args.iter().map(|&arg| self.operand(arg)).collect::<Result<Vec<_>, _>>()?;
            let braces = self.unit.types.initializer(ty, &parts)?;
            return self.define(result, braces);
        }
        let mut grid =
            args.iter().map(|&arg| self.grid(arg)).collect::<Result<Vec<_>, _>>()?.concat();
        if let Some((_, lanes)) = ty.shape() {
            grid = vec![grid.concat().into_iter().cycle().take(lanes as usize).collect()];
        }
        self.define_grid(result, &grid)
    }

    /// What a scalar, vector or matrix is made of.
    fn scalar_of(&self, ty: Type) -> Option<Scalar> {
        let of_matrix = || self.unit.module.types.as_matrix(ty).map(|matrix| matrix.scalar);
        ty.shape().map(|(scalar, _)| scalar).or_else(of_matrix)
    }

    fn grid(&mut self, value: Value) -> Result<Grid, Diagnostic> {
        let (whole, ty) = (self.operand(value)?, self.function.ty(value));
        if let Some(matrix) = self.unit.module.types.as_matrix(ty) {
            let entry = |column: u32, row: u32| {
                whole.clone()
                    + &self.unit.types.matrix_entry(ty, &column.to_string(), &row.to_string())
            };
            return Ok((0..matrix.columns)
                .map(|c| (0..matrix.rows).map(|r| entry(c, r)).collect())
                .collect());
        }
        Ok(vec![match ty.shape() {
            Some((Scalar::Bool, lanes @ 2..)) => {
                (0..lanes).map(|lane| format!("({whole}.e[{lane}] != 0)")).collect()
            }
            Some((_, lanes @ 2..)) => (0..lanes).map(|lane| format!("{whole}.e[{lane}]")).collect(),
            _ => vec![whole],
        }])
    }

    pub fn define_grid(&mut self, result: Value, grid: &Grid) -> Result<(), Diagnostic> {
        let ty = self.function.ty(result);
        let text = match self.unit.module.types.as_matrix(ty) {
            Some(matrix) => {
                self.unit.types.matrix_initializer(ty, matrix, |c, r| bare(&grid[c][r]).into())?
            }
            None if ty.as_scalar().is_some() => grid[0][0].clone(),
            None => {
                let lanes: Vec<String> = grid[0].iter().map(|lane| bare(lane).into()).collect();
                self.unit.types.initializer(ty, &lanes)?
            }
        };
        self.define(result, text)
    }
}

/// Applies `each` to matching scalars of the operands. A lone scalar matches all.
fn lanewise(args: &[Grid], mut each: impl FnMut(&[&str]) -> Option<String>) -> Option<Grid> {
    let (columns, rows) = args.iter().map(|grid| (grid.len(), grid[0].len())).max()?;
    let mut entry = |column: usize, row: usize| {
        let operands =
            args.iter().map(|grid| grid[column % grid.len()][row % grid[0].len()].as_str());
        each(&operands.collect::<Vec<_>>())
    };
    (0..columns).map(|column| (0..rows).map(|row| entry(column, row)).collect()).collect()
}
