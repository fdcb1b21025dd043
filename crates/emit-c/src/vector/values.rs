//! The instructions of a vector loop that own no region.

use ir_core::{Diagnostic, Inst, Op, OrInternal, Scalar, Value};

use super::shapes::Shape;
use super::{Lanes, Live};
use crate::function::LONGEST_INLINE;
use crate::scalar::{bare, is_transcendental};
use crate::unsupported;

/// Some processors prefetch nothing for a masked access, so the loop asks this far ahead itself.
const BYTES_AHEAD: u32 = 1024;
/// A longer condition goes through a vector, so that no text grows without bound.
const LONGEST_MASK: usize = 8 * LONGEST_INLINE;

impl Lanes<'_, '_, '_> {
    pub(super) fn plain(&mut self, inst: Inst, live: &Live) -> Result<(), Diagnostic> {
        let function = self.writer.function;
        let (op, args) = (function.op(inst), function.args(inst));
        if op == Op::Prefetch {
            let (array, index) = (self.writer.operand(args[0])?, self.writer.operand(args[1])?);
            self.prefetch(&array, &index, 0);
            return Ok(());
        }
        let Some(result) = function.first_result(inst) else {
            let values = self.vector(args[1])?;
            for (part, value) in values.iter().enumerate() {
                let store = self.access(args[0], part, Some(value), live)?;
                self.writer.line(store + ";");
            }
            return Ok(());
        };
        match (op, self.shapes.as_defined(result)) {
            (_, Shape::Uniform) => self.writer.inst(inst),
            // Its loads and stores look at its operands.
            (Op::Access, _) => Ok(()),
            (_, Shape::Linear) => self.linear(inst, result),
            (Op::Load, _) => {
                let parts = (0..self.parts).map(|part| self.access(args[0], part, None, live));
                let parts = parts.collect::<Result<_, _>>()?;
                self.define(result, parts)
            }
            _ => self.compute(inst, result, live),
        }
    }

    fn linear(&mut self, inst: Inst, result: Value) -> Result<(), Diagnostic> {
        let (op, args) = (self.writer.function.op(inst), self.writer.function.args(inst));
        let steps = [0, 1].map(|side| self.steps.get(&args[side]).cloned());
        let mut operands = Vec::new();
        for (step, &arg) in steps.iter().zip(args) {
            operands.push(match (step, op) {
                (Some(step), _) => step.clone(),
                (None, Op::Mul) => self.writer.operand(arg)?,
                (None, _) => "0".into(),
            });
        }
        let step = match (op, &*operands[0], &*operands[1]) {
            (Op::Add | Op::Sub, step, "0") | (Op::Add, "0", step) => step.into(),
            (Op::Mul, step, "1") | (Op::Mul, "1", step) => step.into(),
            _ => {
                let step = self.writer.unit.scalars.apply(op, Scalar::I64, &operands);
                let name = self.writer.namer.unique("step".into());
                self.writer.line(format!("int64_t {name} = {};", step.or_internal("a step")?));
                name
            }
        };
        self.steps.insert(result, step);
        self.writer.inst(inst)
    }

    fn compute(&mut self, inst: Inst, result: Value, live: &Live) -> Result<(), Diagnostic> {
        let (op, args) = (self.writer.function.op(inst), self.writer.function.args(inst));
        let from = args.iter().map(|&arg| self.scalar(arg)).collect::<Result<Vec<_>, _>>()?;
        let to = self.scalar(result)?;
        let operands = args.iter().map(|&arg| self.vector(arg)).collect::<Result<Vec<_>, _>>()?;
        let exponent = match args.get(1) {
            Some(&second) if self.shapes.get(second) == Shape::Uniform => {
                Some(self.writer.operand(second)?)
            }
            _ => None,
        };
        let mut parts = Vec::new();
        for part in 0..self.parts {
            let mut own: Vec<String> = operands.iter().map(|each| each[part].clone()).collect();
            let inline: Vec<&str> = [&*own[0]].into_iter().chain(exponent.as_deref()).collect();
            if let Some(call) = self.operations().inline_function(op, to, &inline) {
                parts.push(call);
                continue;
            }
            // Outside a function's domain, a vector library falls back to slow scalar code.
            if is_transcendental(op) && matches!(live, Live::Bits(_)) {
                let tame = if op == Op::Acosh { "2" } else { "0.5" };
                let tame = self.operations().call("splat", to, &[tame]);
                for operand in &mut own {
                    *operand = self.where_live(live, part, to, [operand, &tame]);
                }
            }
            let own: Vec<&str> = own.iter().map(String::as_str).collect();
            let text = self.operations().apply(op, &from, to, &own);
            parts.push(text.ok_or_else(|| unsupported(format!("`{op}`")))?);
        }
        if to == Scalar::Bool && self.writer.inlined[result] {
            let bits = self.direct_bits(op, args)?.filter(|bits| bits.len() <= LONGEST_MASK);
            self.masks.extend(bits.map(|bits| (result, bits)));
        }
        self.define(result, parts)
    }

    /// The first vector in the live lanes of a part, and the second in the others.
    pub(super) fn where_live(
        &mut self,
        live: &Live,
        part: usize,
        scalar: Scalar,
        [inside, outside]: [&str; 2],
    ) -> String {
        let bits = self.bits_of(live, part);
        self.operations().call("blend", scalar, &[&bits, inside, outside])
    }

    /// The expression that loads one part through a pointer, or that stores it.
    fn access(
        &mut self,
        pointer: Value,
        part: usize,
        stored: Option<&str>,
        live: &Live,
    ) -> Result<String, Diagnostic> {
        let (function, types) = (self.writer.function, &self.writer.unit.module.types);
        let access = function.def_inst(pointer).or_internal("an access gives the pointer")?;
        let &[base, index] = function.args(access) else {
            return Err(Diagnostic::internal("an access in lanes has one index"));
        };
        if stored.is_some() && self.writer.is_in_global(base) {
            return Err(crate::memory::changed_global());
        }
        let own = types.content(function.ty(pointer)).as_scalar().or_internal("a scalar")?;
        let scalar = if own == Scalar::Bool { Scalar::U8 } else { own };
        let is_fixed = self.writer.whole_pointee(function.ty(base)).is_some();
        let array = self.writer.text(base)? + if is_fixed { ".e" } else { "" };
        let stored = stored.and_then(|value| self.operations().convert(own, scalar, value));

        let (names, mut args) = match self.steps.get(&index).cloned() {
            Some(step) => {
                let first = self.first_lane(index, part)?;
                let place = format!("rg_place({array}, {})", bare(&first));
                if step == "1" && matches!(live, Live::Bits(_)) && self.is_new_stream(base, index) {
                    self.prefetch(&array, &first, BYTES_AHEAD);
                }
                match &*step {
                    "1" => (["get", "put"], vec![place]),
                    _ => (["get_apart", "put_apart"], vec![place, step]),
                }
            }
            None => {
                let (from, indices) = (self.scalar(index)?, self.vector(index)?);
                let wide = self.operations().convert(from, Scalar::I64, &indices[part]);
                (
                    ["gather", "scatter"],
                    vec![array, format!("(rg_index){}", wide.or_internal("an index")?)],
                )
            }
        };
        let text = if matches!((live, names[0]), (Live::All, "get")) {
            let whole = format!("(*({}_anywhere *){})", self.operations().ty(scalar), args[0]);
            stored
                .as_ref()
                .map_or(whole.clone(), |value| format!("{} = {}", bare(&whole), bare(value)))
        } else {
            args.extend(stored.iter().cloned().chain([self.bits_of(live, part)]));
            self.operations().call(names[usize::from(stored.is_some())], scalar, &args)
        };
        match stored {
            Some(_) => Ok(text),
            None => self.operations().convert(scalar, own, &text).or_internal("a conversion"),
        }
    }

    /// Whether nothing in the loop prefetches this row of the caller's array yet. From now on it does.
    fn is_new_stream(&mut self, array: Value, index: Value) -> bool {
        let function = self.writer.function;
        let sum = function.def_inst(index).filter(|&inst| function.op(inst) == Op::Add);
        let mut terms = sum.into_iter().flat_map(|inst| function.args(inst));
        let row = terms.find(|&&term| self.shapes.get(term) == Shape::Uniform).unwrap_or(&index);
        function.params().contains(&array)
            && !self.prefetched.contains(&(array, None))
            && self.prefetched.insert((array, Some(*row)))
    }

    fn prefetch(&mut self, array: &str, index: &str, bytes_on: u32) {
        self.writer.unit.uses_streams = true;
        for part in 0..self.parts {
            let further =
                if part == 0 { String::new() } else { format!(" + {part} * RG_VECTOR_BYTES") };
            self.writer
                .line(format!("rg_prefetch({array}, {}, {bytes_on}{further});", bare(index)));
        }
    }

    /// What a linear value is in the first lane of a part.
    fn first_lane(&mut self, value: Value, part: usize) -> Result<String, Diagnostic> {
        let first = self.writer.operand(value)?;
        Ok(match part {
            0 => first,
            _ => format!(
                "({first} + (uint64_t){} * {})",
                self.steps[&value],
                self.lanes_before(part)
            ),
        })
    }

    pub(super) fn scalar(&self, value: Value) -> Result<Scalar, Diagnostic> {
        self.writer.function.ty(value).as_scalar().or_internal("a vector holds scalars")
    }

    /// Each part of a value of any shape, as a vector.
    pub(super) fn vector(&mut self, value: Value) -> Result<Vec<String>, Diagnostic> {
        match self.shapes.get(value) {
            Shape::Varying => self.vectors.get(&value).cloned().or_internal("a vector is defined"),
            Shape::Uniform => {
                let (scalar, text) = (self.scalar(value)?, self.writer.operand(value)?);
                Ok(vec![self.operations().call("splat", scalar, &[text]); self.parts])
            }
            Shape::Linear => (0..self.parts)
                .map(|part| {
                    let (first, step) = (self.first_lane(value, part)?, &self.steps[&value]);
                    let all = format!("((uint64_t){first} + (uint64_t){step} * RG_COUNTING)");
                    Ok(self.operations().reinterpret(Scalar::I64, &all))
                })
                .collect(),
        }
    }

    fn define(&mut self, result: Value, parts: Vec<String>) -> Result<(), Diagnostic> {
        let is_short = parts.iter().all(|text| text.len() <= LONGEST_INLINE);
        if self.writer.inlined[result] && is_short && !self.shapes.keys.contains(&result) {
            self.vectors.insert(result, parts);
            return Ok(());
        }
        self.declare(result, Some(&parts))
    }

    /// Gives a varying value variables of its own, which are zero unless they get first values.
    pub(super) fn declare(
        &mut self,
        value: Value,
        first: Option<&[String]>,
    ) -> Result<(), Diagnostic> {
        let names = self.variables(value, first)?;
        self.vectors.insert(value, names);
        Ok(())
    }

    /// New variables with the type and the name of a value.
    pub(super) fn variables(
        &mut self,
        like: Value,
        first: Option<&[String]>,
    ) -> Result<Vec<String>, Diagnostic> {
        let scalar = self.scalar(like)?;
        let ty = self.operations().ty(scalar);
        let declare = |part: usize| {
            let name = self.writer.fresh_name(like);
            let text = first.map_or("{0}", |parts| bare(&parts[part]));
            self.writer.line(format!("{ty} {name} = {text};"));
            name
        };
        Ok((0..self.parts).map(declare).collect())
    }
}
