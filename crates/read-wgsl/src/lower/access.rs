//! Indexing, members and swizzles, of values and through references.

use ir_core::{Op, Scalar, Span, Swizzle, Type, TypeData, Value};
use smallvec::SmallVec;

use super::Lowerer;
use super::operand::{Kind, Operand, Path, Reference, Step, View};
use crate::constant::Constant;
use crate::fault::{Result, closest, invalid};
use crate::syntax::ast::Expr;
use crate::syntax::symbols::Symbol;

type Lanes = SmallVec<[u8; 4]>;

impl Lowerer<'_> {
    /// What a pointer refers to.
    pub fn dereference(&self, operand: Operand) -> Option<Operand> {
        let Kind::Value(pointer) = operand.kind else { return None };
        let to = self.module.types.as_pointer(operand.ty.ir)?;
        let reference =
            Reference { pointer, space: to.space, access: to.access, view: View::Whole };
        Some(Operand { ty: to.pointee.into(), kind: Kind::Reference(reference), ..operand })
    }

    #[inline]
    fn base(&mut self, expr: &Expr<'_>) -> Result<Operand> {
        let operand = self.expression(expr)?;
        Ok(self.dereference(operand).unwrap_or(operand))
    }

    pub fn index(&mut self, base: &Expr<'_>, index: &Expr<'_>, span: Span) -> Result<Operand> {
        let base = self.base(base)?;
        let index = self.value(index)?;
        let types = &self.module.types;
        let is_list = types.as_struct(base.ty.ir).is_none();
        let Some(part) = types.part(base.ty.ir, 0).filter(|_| is_list) else {
            bail!(base.span, "`{}` cannot be indexed", self.show(base.ty));
        };
        ensure!(
            index.ty.is_int(),
            index.span,
            "an index is an `i32` or a `u32`, not `{}`",
            self.show(index.ty)
        );
        let count = types.part_count(base.ty.ir);
        let index = self.concrete(index)?;
        let Some(number) = index.as_int() else {
            let (base, index) = (self.concrete(base)?, self.force(&index)?);
            return self.dynamic_part(base, index, span);
        };
        match u32::try_from(number).ok().filter(|&number| count.is_none_or(|count| number < count))
        {
            Some(number) => self.part(base, number, part, span),
            None if self.is_skipped => self.part(base, 0, part, span),
            None => {
                bail!(index.span, "index {number} is out of bounds for `{}`", self.show(base.ty))
            }
        }
    }

    /// A lane, column, element or member that is known to exist.
    pub fn part(&mut self, base: Operand, index: u32, ty: Type, span: Span) -> Result<Operand> {
        let index = match base.kind {
            Kind::Const(whole) => {
                return Ok(Operand::constant(base.ty.with(ty), self.pool.part(whole, index), span));
            }
            Kind::Pair(first, second) => {
                return Ok(Operand::value(ty, if index == 0 { first } else { second }, span));
            }
            Kind::Reference(Reference { view: View::Swizzle(picked, _), .. }) => {
                picked.lanes()[index as usize].into()
            }
            _ => index,
        };
        let index = self.u32(index);
        self.step(base, index, ty, span)
    }

    fn dynamic_part(&mut self, base: Operand, mut index: Value, span: Span) -> Result<Operand> {
        if let Kind::Reference(Reference { view: View::Swizzle(picked, _), .. }) = base.kind {
            let lanes: SmallVec<[u64; 4]> =
                picked.lanes().iter().map(|&lane| lane.into()).collect();
            let table = self.pool.vector(&lanes);
            let table =
                self.constant(Type::vector(Scalar::U32, lanes.len() as u32), table, span)?;
            index = self.op(Op::Access, &[table, index], Type::U32, span);
        }
        let Some(part) = self.module.types.part(base.ty.ir, 0) else {
            bail!(base.span, "`{}` cannot be indexed", self.show(base.ty));
        };
        self.step(base, index, part, span)
    }

    fn step(&mut self, base: Operand, index: Value, part: Type, span: Span) -> Result<Operand> {
        let path = match base.kind {
            Kind::Reference(reference) => {
                let view = if base.ty.shape().is_some() { View::Component } else { View::Whole };
                let kind = Kind::Reference(self.step_into(reference, index, part, view, span)?);
                return Ok(Operand { ty: part.into(), kind, span });
            }
            Kind::Value(path) => path,
            _ => Path::Root(self.force(&base)?),
        };
        let step = Step { base: path, index, part, memory: None, name: None, made: None, span };
        let path = self.add_step(step);
        Ok(match part.shape() {
            Some(_) => Operand::value(part, self.follow(path), span),
            None => Operand { ty: part.into(), kind: Kind::Value(path), span },
        })
    }

    pub fn step_into(
        &mut self,
        whole: Reference,
        index: Value,
        part: Type,
        view: View,
        span: Span,
    ) -> Result<Reference> {
        if let Path::Window(window) = whole.pointer {
            return Ok(Reference {
                pointer: self.window_step(window, index, span)?,
                view,
                ..whole
            });
        }
        let memory = Some((whole.space, whole.access));
        let step = Step { base: whole.pointer, index, part, memory, name: None, made: None, span };
        Ok(Reference { pointer: self.add_step(step), view, ..whole })
    }

    fn add_step(&mut self, step: Step) -> Path {
        self.body.steps.push(step);
        Path::Step(self.body.steps.len() as u32 - 1)
    }

    pub fn member(&mut self, base: &Expr<'_>, name: Symbol, span: Span) -> Result<Operand> {
        let base = self.base(base)?;
        let text = self.text(name);
        match &self.module.types[base.ty.ir] {
            TypeData::Struct(data) if !self.is_buffer(base.ty.ir) => {
                let names =
                    || data.members.iter().map(|member| member.name.as_deref().unwrap_or_default());
                let index = self.members.get(&(base.ty.ir, name)).map(|&index| index as usize);
                let Some(index) = index.or_else(|| names().position(|it| it == text)) else {
                    let fault =
                        invalid(span, format!("`{}` has no member `{text}`", self.show(base.ty)));
                    return Err(match closest(text, names()) {
                        Some(near) => fault.help(format!("did you mean `{near}`?")),
                        None => fault,
                    });
                };
                self.part(base, index as u32, data.members[index].ty, span)
            }
            &TypeData::Vector(scalar, count) => {
                let Some(lanes) = swizzle_lanes(text, count) else {
                    let [xyzw, rgba] = ["xyzw", "rgba"].map(|letters| &letters[..count as usize]);
                    return Err(invalid(
                        span,
                        format!("`{}` has no component `{text}`", self.show(base.ty)),
                    )
                    .help(format!(
                        "a swizzle is one to four letters, all of `{xyzw}` or all of `{rgba}`"
                    )));
                };
                match Swizzle::new(&lanes) {
                    Some(picked) => self.swizzle(base, picked, scalar, count, span),
                    None => self.part(base, lanes[0].into(), Type::scalar(scalar), span),
                }
            }
            _ => bail!(span, "`{}` has no member `{text}`", self.show(base.ty)),
        }
    }

    fn swizzle(
        &mut self,
        base: Operand,
        picked: Swizzle,
        scalar: Scalar,
        count: u32,
        span: Span,
    ) -> Result<Operand> {
        let Kind::Reference(reference) = base.kind else {
            return self.swizzle_value(base, picked, span);
        };
        let view = match reference.view {
            View::Swizzle(outer, count) => {
                let lanes: Lanes =
                    picked.lanes().iter().map(|&it| outer.lanes()[usize::from(it)]).collect();
                View::Swizzle(Swizzle::new(&lanes).unwrap_or(picked), count)
            }
            _ => View::Swizzle(picked, count as u8),
        };
        let ty = Type::vector(scalar, picked.lanes().len() as u32).into();
        Ok(Operand { ty, kind: Kind::Reference(Reference { view, ..reference }), span })
    }

    pub fn swizzle_value(&mut self, base: Operand, picked: Swizzle, span: Span) -> Result<Operand> {
        let Some((element, _)) = base.ty.shape() else {
            bail!(span, "only a vector has a swizzle")
        };
        let ty = element.vector(picked.lanes().len() as u32);
        if let Some(whole) = base.as_const() {
            let lanes: SmallVec<[Constant; 4]> =
                picked.lanes().iter().map(|&lane| self.pool.part(whole, lane.into())).collect();
            return Ok(Operand::constant(ty, self.pool.composite(lanes), span));
        }
        let vector = self.force(&base)?;
        Ok(Operand::value(ty.ir, self.op(Op::Swizzle(picked), &[vector], ty.ir, span), span))
    }
}

fn swizzle_lanes(text: &str, count: u32) -> Option<Lanes> {
    let lanes_in = |letters: &[u8; 4]| {
        let lane = |letter| letters[..count as usize].iter().position(|&it| it == letter);
        text.bytes().map(|letter| lane(letter).map(|lane| lane as u8)).collect()
    };
    if text.len() > 4 {
        None
    } else {
        lanes_in(if text.as_bytes()[0] >= b'w' { b"xyzw" } else { b"rgba" })
    }
}
