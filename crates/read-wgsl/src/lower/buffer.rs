//! `buffer` and its views.
//!
//! A buffer is a struct around an array of words. A pointer into a view is the buffer and an offset,
//! so each load or store through it becomes one for each word.

use ir_core::{ArrayLen, Op, Space, Span, Type, TypeData};

use super::Lowerer;
use super::call::Site;
use super::operand::{Kind, Operand, Path, Reference, View};
use crate::constant::Constant;
use crate::fault::{Result, unsupported};
use crate::limits::{MAX_VIEW_BYTES, exceeded};
use crate::syntax::ast::{BinaryOp, Expr};
use crate::ty::BUFFER;

#[derive(Clone, Copy, PartialEq)]
pub enum BufferFunction {
    Length,
    View,
    ArrayView,
}

/// Where in a buffer a pointer leads.
#[derive(Clone, Copy)]
pub struct Window {
    /// The buffer's array.
    pub words: Reference,
    array: Type,
    /// What the pointer points to.
    ty: Type,
    /// In words. Without an end of its own, it reaches to that of the buffer.
    start: Operand,
    end: Option<Operand>,
}

fn number(value: u32, span: Span) -> Operand {
    Operand::constant(Type::U32, Constant(value.into()), span)
}

impl Lowerer<'_> {
    pub fn buffer_type(&mut self, size: Option<&Expr<'_>>, span: Span) -> Result<Type> {
        let len = match self.array_len(size)? {
            ArrayLen::Fixed(bytes) if bytes % 4 == 0 => ArrayLen::Fixed(bytes / 4),
            ArrayLen::Fixed(bytes) if bytes % 2 == 1 => {
                bail!(span, "a buffer cannot have {bytes} bytes")
            }
            ArrayLen::Runtime => ArrayLen::Runtime,
            _ => {
                return Err(unsupported(
                    span,
                    "a buffer whose size is an override, or no multiple of 4,",
                ));
            }
        };
        let words = self.array(Type::U32, len, span)?;
        self.has_buffers = true;
        self.predeclared_struct(BUFFER, &[("words", words)], span)
    }

    #[inline]
    pub fn is_buffer(&self, ty: Type) -> bool {
        self.has_buffers
            && self.module.types.as_struct(ty).is_some_and(|it| it.name.as_deref() == Some(BUFFER))
    }

    pub fn buffer_function(
        &mut self,
        function: BufferFunction,
        template: &[Expr<'_>],
        site: &Site,
    ) -> Result<Operand> {
        let (count, form) = match function {
            BufferFunction::Length => (1, "it takes a pointer to a buffer"),
            BufferFunction::View => {
                (2, "it takes a type as `<T>`, a pointer to a buffer and an offset")
            }
            BufferFunction::ArrayView => {
                (3, "it takes a type as `<T>`, a pointer to a buffer, an offset and a size")
            }
        };
        let fits = site.args.len() == count
            && template.len() == usize::from(count > 1)
            && site.args[1..].iter().all(|arg| arg.ty.is_int());
        let buffer = site.args.first().and_then(|&arg| self.dereference(arg));
        let buffer = buffer.filter(|it| fits && self.is_buffer(it.ty.ir));
        let Some((buffer, array)) =
            buffer.and_then(|it| Some((it, self.module.types.part(it.ty.ir, 0)?)))
        else {
            return Err(self.no_overload(site, form));
        };
        let span = site.span;
        let Kind::Reference(words) = self.part(buffer, 0, array, span)?.kind else {
            return Err(self.no_overload(site, form));
        };
        self.note_named(words.pointer);
        let mut window = Window { words, array, ty: array, start: number(0, span), end: None };
        let Some(viewed) = template.first() else {
            let count = self.end_of(window, span);
            let bytes = self.binary(BinaryOp::Multiply, count, number(4, span), span)?;
            return Ok(Operand::value(Type::U32, self.force(&bytes)?, span));
        };
        window.ty = self.viewed_type(viewed, function)?;
        self.check_view(window, site)?;
        let offset = self.convert(site.args[1], Type::U32.into(), span)?;
        let aligned = self.binary(
            BinaryOp::And,
            offset,
            number(!(self.align_of(window.ty) - 1), span),
            span,
        )?;
        window.start = self.binary(BinaryOp::ShiftRight, aligned, number(2, span), span)?;
        if let Some(&size) = site.args.get(2) {
            let size = self.convert(size, Type::U32.into(), span)?;
            let count = self.binary(BinaryOp::ShiftRight, size, number(2, span), span)?;
            window.end = Some(self.binary(BinaryOp::Add, window.start, count, span)?);
        }
        let ty = self.pointer_type(window.ty, words.space, words.access).into();
        Ok(Operand { ty, kind: Kind::Value(self.add_window(window)), span })
    }

    fn viewed_type(&mut self, expr: &Expr<'_>, function: BufferFunction) -> Result<Type> {
        let ty = self.ty(expr)?;
        self.check_store_type(ty, Space::Storage, ir_core::Access::Read, expr.span)?;
        let is_open = !self.module.types.is_sized(ty);
        ensure!(
            is_open || function == BufferFunction::View,
            expr.span,
            "`bufferArrayView` takes a type that ends in an array with no length"
        );
        Ok(ty)
    }

    /// The rules for an offset and a size that are constants.
    fn check_view(&self, window: Window, site: &Site) -> Result<()> {
        let types = &self.module.types;
        let last = types.as_struct(window.ty).and_then(|data| data.members.last());
        let (head, tail) = last.map_or((0, window.ty), |last| (last.offset.into(), last.ty));
        let stride = i128::from(types.size(tail));
        let least =
            if types.is_sized(window.ty) { types.size(window.ty).into() } else { head + stride };
        let (offset, align) = (site.args[1].as_int().unwrap_or(0), self.align_of(window.ty));
        let is_aligned = offset >= 0 && offset % i128::from(align) == 0;
        ensure!(
            is_aligned,
            site.args[1].span,
            "the offset must be a multiple of {align}, not {offset}"
        );
        let size = site.args.get(2).and_then(Operand::as_int).unwrap_or(least);
        let is_whole = size >= least && (size - least) % stride == 0;
        ensure!(
            is_whole,
            site.span,
            "{size} bytes are not {least} and some more elements of {stride}"
        );
        let room = types.part_count(window.array).map_or(u32::MAX, |words| words * 4);
        ensure!(
            offset + size <= room.into(),
            site.span,
            "{size} bytes from byte {offset} do not fit in the buffer"
        );
        Ok(())
    }

    fn add_window(&mut self, window: Window) -> Path {
        self.body.windows.push(window);
        Path::Window(self.body.windows.len() as u32 - 1)
    }

    fn end_of(&mut self, window: Window, span: Span) -> Operand {
        window
            .end
            .or(self.module.types.part_count(window.array).map(|count| number(count, span)))
            .unwrap_or_else(|| {
                let words = self.follow(window.words.pointer);
                Operand::value(Type::U32, self.op(Op::ArrayLength, &[words], Type::U32, span), span)
            })
    }

    pub fn window_array_length(&mut self, index: u32, span: Span) -> Result<Operand> {
        let window = self.body.windows[index as usize];
        let (end, stride) = (self.end_of(window, span), self.module.types.size(window.ty) / 4);
        let words = self.binary(BinaryOp::Subtract, end, window.start, span)?;
        let count = self.binary(BinaryOp::Divide, words, number(stride, span), span)?;
        Ok(Operand::value(Type::U32, self.force(&count)?, span))
    }

    /// The path to a lane, column, element or member.
    pub fn window_step(&mut self, index: u32, part: ir_core::Value, span: Span) -> Result<Path> {
        let function = &self.module.funcs[self.cursor.func];
        let part = match function.as_int(&self.module.consts, part) {
            Some(known) => number(known as u32, span),
            None => Operand::value(function.ty(part), part, span),
        };
        let window = self.window_part(self.body.windows[index as usize], part, span)?;
        Ok(self.add_window(window))
    }

    fn window_part(&mut self, whole: Window, index: Operand, span: Span) -> Result<Window> {
        let index = self.convert(index, Type::U32.into(), span)?;
        let (ty, step, factor) = match self.module.types[whole.ty] {
            TypeData::Struct(ref data) => {
                let member = &data.members[index.as_int().unwrap_or(0) as usize];
                (member.ty, member.offset, number(1, span))
            }
            TypeData::Array(array) => (array.element, array.stride, index),
            TypeData::Matrix(matrix) => (matrix.column(), matrix.stride, index),
            TypeData::Vector(scalar, _) => (Type::scalar(scalar), scalar.size(), index),
            _ => bail!(span, "`{}` has no parts", self.show(whole.ty)),
        };
        self.check_words(ty, span)?;
        let distance = self.binary(BinaryOp::Multiply, factor, number(step / 4, span), span)?;
        Ok(Window { ty, start: self.binary(BinaryOp::Add, whole.start, distance, span)?, ..whole })
    }

    /// Half a word cannot be stored without a race with the other half.
    fn check_words(&self, ty: Type, span: Span) -> Result<()> {
        let is_odd = self.align_of(ty) < 4 || ty.as_scalar().is_some_and(|it| it.size() != 4);
        if is_odd {
            return Err(unsupported(span, format_args!("a `{}` in a buffer view", self.show(ty))));
        }
        Ok(())
    }

    fn word(&mut self, window: Window, span: Span) -> Result<Reference> {
        self.check_words(window.ty, span)?;
        let index = self.force(&window.start)?;
        self.step_into(window.words, index, Type::U32, View::Whole, span)
    }

    /// How many parts a load or a store goes through, unless it is of one word.
    fn parts_to_copy(&self, ty: Type, span: Span) -> Result<Option<u32>> {
        if self.module.types.size(ty) > MAX_VIEW_BYTES {
            let message =
                format!("one access through a buffer view is of more than {MAX_VIEW_BYTES} bytes");
            return Err(exceeded(span, message).help("copy it in a loop"));
        }
        Ok(self.module.types.part_count(ty))
    }

    pub fn window_load(&mut self, window: Window, span: Span) -> Result<Operand> {
        let Some(count) = self.parts_to_copy(window.ty, span)? else {
            let kind = Kind::Reference(self.word(window, span)?);
            let word = self.load(Operand { ty: Type::U32.into(), kind, span })?;
            return self.reinterpret(word, window.ty, span);
        };
        let mut parts = Vec::new();
        for index in 0..count {
            let part = self.window_part(window, number(index, span), span)?;
            parts.push(self.deeper(|this| this.window_load(part, span))?);
        }
        self.compose(window.ty.into(), &parts, span)
    }

    pub fn window_store(&mut self, window: Window, value: Operand, span: Span) -> Result<()> {
        let Some(count) = self.parts_to_copy(window.ty, span)? else {
            let (place, word) =
                (self.word(window, span)?, self.reinterpret(value, Type::U32, span)?);
            return self.store(place, word, span);
        };
        for index in 0..count {
            let place = self.window_part(window, number(index, span), span)?;
            let part = self.part(value, index, place.ty, span)?;
            self.deeper(|this| this.window_store(place, part, span))?;
        }
        Ok(())
    }
}
