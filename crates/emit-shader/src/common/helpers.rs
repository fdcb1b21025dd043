//! Functions that stand in for what a language lacks. Each is written once, when first needed.

use ir_core::{Scalar, Type};
use ir_source::text::Text;

use super::{BitFunction, LANES, Language, Operand, Writer, call};
use crate::Result;

const PARAMS: [&str; 4] = ["a", "b", "c", "d"];

impl<L: Language> Writer<'_, L> {
    /// Declares something that may mention the user's names, and so has no local without `rg_`.
    pub fn late_helper(
        &mut self,
        name: String,
        write: impl FnOnce(&mut Self, &str) -> Result<String>,
    ) -> Result<String> {
        if self.helper_names.insert(name.clone()) {
            let text = write(self, &name)?;
            self.late_helpers.push(text);
        }
        Ok(name)
    }

    pub fn early_helper(
        &mut self,
        name: String,
        write: impl FnOnce(&mut Self, &str) -> Result<String>,
    ) -> Result<String> {
        if self.helper_names.insert(name.clone()) {
            let text = write(self, &name)?;
            self.early_helpers.push(text);
        }
        Ok(name)
    }

    /// Calls a helper for these types, whose parameters are `a` to `d`. `body` gives its lines.
    pub fn helper_with(
        &mut self,
        purpose: &str,
        result: Type,
        operands: &[Operand],
        body: impl FnOnce(&mut Self, Vec<Operand>) -> Result<String>,
    ) -> Result<Text> {
        let mut types: Vec<Type> = operands.iter().map(|it| it.ty).chain([result]).collect();
        types.dedup();
        let labels = types.into_iter().map(|ty| self.label(ty)).collect::<Result<Vec<_>>>()?;
        let name = self.early_helper(format!("rg_{purpose}_{}", labels.join("_")), |w, name| {
            let params: Vec<Operand> = operands
                .iter()
                .zip(PARAMS)
                .map(|(it, name)| Operand::new(Text::leaf(name), it.ty))
                .collect();
            let list = params.iter().map(|it| w.declarator(it.ty, &it.text.code));
            let list = list.collect::<Result<Vec<_>>>()?.join(", ");
            let lines: String = body(w, params)?
                .lines()
                .map(|line| format!("    {}\n", line.trim_start()))
                .collect();
            Ok(format!("{} {name}({list}) {{\n{lines}}}\n", w.type_name(result)?))
        })?;
        Ok(Text::call(&name, operands.iter().map(|it| &it.text)))
    }

    /// As [`Self::helper_with`], from a template for [`Self::fill`] with the first operand's type.
    pub fn helper(
        &mut self,
        purpose: &str,
        result: Type,
        operands: &[Operand],
        template: &str,
    ) -> Result<Text> {
        self.helper_with(purpose, result, operands, |w, params| w.fill(template, params[0].ty))
    }

    /// As [`Self::helper`], with a template for one lane. A scalar operand goes to every lane.
    pub fn lanewise(
        &mut self,
        purpose: &str,
        result: Type,
        operands: &[Operand],
        template: &str,
    ) -> Result<Text> {
        self.by_lanes(purpose, result, operands, &|w, lanes, result| {
            w.helper(purpose, result, lanes, template)
        })
    }

    /// Applies something that takes only scalars to each lane.
    pub fn by_lanes(
        &mut self,
        purpose: &str,
        result: Type,
        operands: &[Operand],
        of_lane: &impl Fn(&mut Self, &[Operand], Type) -> Result<Text>,
    ) -> Result<Text> {
        let (scalar, count) = self.shape(result)?;
        if count == 1 {
            return of_lane(self, operands, result);
        }
        self.helper_with(purpose, result, operands, |w, params| {
            let mut parts = Vec::new();
            for lane in 0..count as usize {
                let lanes: Vec<Operand> = params.iter().map(|it| it.lane(lane)).collect();
                parts.push(of_lane(w, &lanes, Type::scalar(scalar))?);
            }
            Ok(format!("return {};", call(&w.type_name(result)?, &parts).code))
        })
    }

    /// Spells a template. `$T` is this type, `$U` the unsigned one of its width, `$W` that width,
    /// and `$vec4`, `$ivec2` and the like are GLSL's vectors. `$count`, `$highest`, `$lowest` and
    /// `$reverse` are the [`BitFunction`]s.
    pub fn fill(&mut self, template: &str, ty: Type) -> Result<String> {
        let mut pieces = template.split('$');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let end = piece.find(|it: char| !it.is_ascii_alphanumeric()).unwrap_or(piece.len());
            let (word, rest) = piece.split_at(end);
            let lanes = word.chars().last().and_then(|it| it.to_digit(10)).unwrap_or(1);
            text += &match word.trim_end_matches(|it: char| it.is_ascii_digit()) {
                "T" => self.type_name(ty)?,
                "U" => self.type_name(self.unsigned(ty)?)?,
                "W" => format!("{}u", self.shape(ty)?.0.bits()),
                "vec" => L::number_type(self, Scalar::F32, lanes)?,
                "ivec" => L::number_type(self, Scalar::I32, lanes)?,
                "uvec" => L::number_type(self, Scalar::U32, lanes)?,
                "count" => L::bit_function(self, BitFunction::Count)?.into(),
                "highest" => L::bit_function(self, BitFunction::Highest)?.into(),
                "lowest" => L::bit_function(self, BitFunction::Lowest)?.into(),
                _ => L::bit_function(self, BitFunction::Reverse)?.into(),
            };
            text += rest;
        }
        Ok(text)
    }

    /// The unsigned type with the lanes and the width of this one.
    pub fn unsigned(&self, ty: Type) -> Result<Type> {
        let (scalar, lanes) = self.shape(ty)?;
        Ok(Type::vector(Scalar::int(scalar.size(), false).unwrap_or(Scalar::U32), lanes))
    }
}

impl Operand {
    /// One lane of a vector, or a scalar itself.
    pub fn lane(&self, lane: usize) -> Self {
        match self.ty.shape() {
            Some((scalar, 2..)) => Self::new(
                self.text.clone().followed_by(&format!(".{}", LANES[lane])),
                Type::scalar(scalar),
            ),
            _ => self.clone(),
        }
    }
}
