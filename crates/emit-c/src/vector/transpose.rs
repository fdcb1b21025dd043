//! `copy_transposed`, in square blocks that are turned within vectors.

use ir_core::{Diagnostic, OrInternal, Scalar, Value};

use super::operations::Operations;
use crate::function::Writer;
use crate::scalar::bare;

impl Writer<'_, '_> {
    pub fn copy_transposed(&mut self, args: &[Value]) -> Result<(), Diagnostic> {
        let types = &self.unit.module.types;
        let array = types.as_array(types.content(self.function.ty(args[0])));
        let (bits, width) = match array.or_internal("an array is copied")?.stride {
            8 => (Scalar::U64, 'w'),
            _ => (Scalar::U32, 'n'),
        };
        let texts = args.iter().map(|&arg| self.operand(arg)).collect::<Result<Vec<_>, _>>()?;
        let [to, from] =
            [0, 3].map(|at| format!("rg_place({}, {})", texts[at], bare(&texts[at + 1])));
        let unit = &mut *self.unit;
        let call = Operations { helpers: &mut unit.vectors, scalars: &mut unit.scalars, width }
            .call("transpose", bits, &[&to, &texts[2], &from, &texts[5], &texts[6], &texts[7]]);
        self.line(call + ";");
        Ok(())
    }
}
