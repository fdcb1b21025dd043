//! Functions for the operations of GLSL and SPIR-V that WGSL lacks.

use ir_core::Diagnostic;
use naga::{Scalar, Span, TypeInner, VectorSize};

use super::body::Body;
use super::operands::Expr;
use super::text::Text;
use super::unsayable;

impl Body<'_, '_> {
    pub(super) fn inverse(&mut self, matrix: Expr, operands: &[Text]) -> Result<Text, Diagnostic> {
        let span = self.expressions.get_span(matrix);
        let TypeInner::Matrix { columns, .. } = *self.type_of(matrix) else {
            return Err(unsayable("the inverse of anything but a matrix", span));
        };
        let ty = self.writer.spell_type(self.type_of(matrix), span)?;
        let size = columns as usize;
        // Entry (column, row) of the adjugate is the cofactor of entry (row, column).
        let cofactors: Vec<_> =
            (0..size * size).map(|entry| cofactor(size, entry % size, entry / size)).collect();
        let cofactors = cofactors.join(",\n        ");
        let rest = format!(
            "(m: {ty}) -> {ty} {{\n    return {ty}(\n        {cofactors},\n    ) * (1 / determinant(m));\n}}\n"
        );
        Ok(self.polyfill("inverse", &ty, rest, operands))
    }

    /// Tests the bits, as a driver may assume that `x != x` is false.
    pub(super) fn float_class(
        &mut self,
        is_nan: bool,
        value: Expr,
        operands: &[Text],
    ) -> Result<Text, Diagnostic> {
        let (size, scalar) = match self.type_of(value).vector_size_and_scalar() {
            Some((size, scalar)) if scalar.width <= 4 => (size, scalar),
            _ => {
                return Err(unsayable(
                    "a test of f64 for NaN or infinity",
                    self.expressions.get_span(value),
                ));
            }
        };
        let (ty, float) = (self.shape(size, scalar)?, self.shape(size, Scalar::F32)?);
        let (word, boolean) = (self.shape(size, Scalar::U32)?, self.shape(size, Scalar::BOOL)?);
        let (name, comparison) = if is_nan { ("is_nan", ">") } else { ("is_inf", "==") };
        let test = format!(
            "(bitcast<{word}>({float}(x)) & {word}(0x7fffffff)) {comparison} {word}(0x7f800000)"
        );
        Ok(self.polyfill(
            name,
            &ty,
            format!("(x: {ty}) -> {boolean} {{\n    return {test};\n}}\n"),
            operands,
        ))
    }

    fn shape(&mut self, size: Option<VectorSize>, scalar: Scalar) -> Result<String, Diagnostic> {
        let ty = size.map_or(TypeInner::Scalar(scalar), |size| TypeInner::Vector { size, scalar });
        self.writer.spell_type(&ty, Span::UNDEFINED)
    }

    /// Calls the function for `operation` on `ty`, whose text after the name is `rest`.
    fn polyfill(&mut self, operation: &str, ty: &str, rest: String, operands: &[Text]) -> Text {
        let name = self
            .writer
            .names
            .declare_for_good(&format!("{operation}_{}", ty.replace(['<', '>'], "")));
        let call = Text::call(&name, operands).at_runtime();
        self.writer.polyfills.entry(name).or_insert_with_key(|name| format!("fn {name}{rest}"));
        call
    }
}

/// The signed determinant of `m` without one column and one row.
fn cofactor(size: usize, column: usize, row: usize) -> String {
    let others = |skipped: usize| (0..size).filter(move |&index| index != skipped);
    let entries: Vec<_> =
        others(column).flat_map(|c| others(row).map(move |r| format!("m[{c}][{r}]"))).collect();
    let sign = if (column + row) % 2 == 1 { "-" } else { "" };
    match size - 1 {
        1 => format!("{sign}{}", entries[0]),
        minor => format!("{sign}determinant(mat{minor}x{minor}({}))", entries.join(", ")),
    }
}
