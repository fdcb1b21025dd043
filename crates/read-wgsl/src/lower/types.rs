//! Type specifiers, and which types each address space can hold.

use ir_core::{
    Access, ArrayLen, Dimension, Scalar, Space, Span, TexelFormat, TextureClass, TextureDim,
    TextureType, Type, TypeData,
};

use super::directives::{Extension, unknown};
use super::emit::placed;
use super::predeclared::{LOCAL, Meaning, Predeclared, TypeName};
use super::{Item, Lowerer};
use crate::fault::{Result, invalid, unsupported};
use crate::limits::{browser, exceeded};
use crate::syntax::ast::{Expr, ExprKind};
use crate::syntax::symbols::Symbol;
use crate::ty::{Element, Ty};

const SPACES: [&str; 6] = ["function", "private", "workgroup", "uniform", "storage", "immediate"];

impl Lowerer<'_> {
    pub fn ty(&mut self, expr: &Expr<'_>) -> Result<Type> {
        let ty = self.store_type(expr)?;
        ensure!(!self.is_buffer(ty), expr.span, "only a module-scope `var` can hold a buffer");
        Ok(ty)
    }

    /// A type that may also be a buffer.
    pub fn store_type(&mut self, expr: &Expr<'_>) -> Result<Type> {
        let (symbol, args) = match expr.kind {
            ExprKind::Name(symbol) => (symbol, &[][..]),
            ExprKind::Template(it) => (it.name.symbol, it.args),
            ExprKind::Local(_, symbol) => {
                return Err(self.misused(symbol, expr.span, LOCAL, "a type"));
            }
            _ => bail!(expr.span, "expected a type, found a value"),
        };
        match self.meaning(symbol, expr.span)? {
            Meaning::Declared(Item::Type(ty)) => {
                self.no_template(symbol, args, expr.span).map(|()| ty)
            }
            Meaning::Predeclared(Predeclared::Type(name)) => {
                self.deeper(|this| this.predeclared_type(name, symbol, args, expr.span))
            }
            other => Err(self.misused(symbol, expr.span, other.describe(), "a type")),
        }
    }

    pub fn no_template(&self, symbol: Symbol, args: &[Expr<'_>], span: Span) -> Result<()> {
        ensure!(args.is_empty(), span, "`{}` takes no template list", self.text(symbol));
        Ok(())
    }

    pub fn intern(&mut self, data: TypeData, span: Span) -> Result<Type> {
        self.module.types.intern(data).map_err(placed(span))
    }

    pub fn predeclared_type(
        &mut self,
        name: TypeName,
        symbol: Symbol,
        args: &[Expr<'_>],
        span: Span,
    ) -> Result<Type> {
        use TypeName as N;
        let data = match (name, args) {
            (N::Numeric(ty), []) => {
                if let Some(element) = Ty::from(ty).element(&self.module.types) {
                    self.require_scalar(element.scalar, span)?;
                }
                return Ok(ty);
            }
            (N::Vector(lanes), [lane]) => {
                return Ok(Type::vector(
                    self.scalar_type(lane, "a vector holds scalars", |_| true)?,
                    lanes,
                ));
            }
            (N::Matrix(columns, rows), [cell]) => {
                let scalar = self.scalar_type(cell, "a matrix holds floats", Scalar::is_float)?;
                TypeData::Matrix(ir_core::MatrixType::natural(scalar, columns, rows))
            }
            (N::Array, [element] | [element, _]) => {
                let element = self.ty(element)?;
                let len = self.array_len(args.get(1))?;
                return self.array(element, len, span);
            }
            (N::Buffer, [] | [_]) => return self.buffer_type(args.first(), span),
            (N::Atomic, [inner]) => {
                let fits = |it: Scalar| it.size() >= 4 && it != Scalar::F64;
                let scalar =
                    self.scalar_type(inner, "an atomic holds an `i32` or a `u32`", fits)?;
                if scalar == Scalar::F32 {
                    self.wgpu_only(span, "`atomic<f32>`")?;
                }
                TypeData::Atomic(scalar)
            }
            (N::Pointer, [space, pointee] | [space, pointee, _]) => {
                let (space, access) = self.space_and_access(space, args.get(2))?;
                let pointee_type = self.store_type(pointee)?;
                // A view of a buffer may end in an array with no length, wherever the buffer is.
                let is_view = matches!(space, Space::Uniform | Space::Workgroup)
                    && self.has_runtime_array(pointee_type);
                self.check_store_type(
                    pointee_type,
                    if is_view { Space::Storage } else { space },
                    access,
                    pointee.span,
                )?;
                return Ok(self.pointer_type(pointee_type, space, access));
            }
            (N::Sampler { comparison }, []) => TypeData::Sampler { comparison },
            (
                N::Texture(texture @ TextureType { class: TextureClass::Sampled(_), .. }),
                [channel],
            ) => {
                let fits = |it: Scalar| it.size() == 4;
                let scalar =
                    self.scalar_type(channel, "a texture holds `f32`, `i32` or `u32`", fits)?;
                TypeData::Texture(TextureType { class: TextureClass::Sampled(scalar), ..texture })
            }
            (N::Texture(texture), []) if !matches!(texture.class, TextureClass::Sampled(_)) => {
                TypeData::Texture(texture)
            }
            (N::StorageTexture { dim, arrayed }, [format, access]) => {
                TypeData::Texture(self.storage_texture(dim, arrayed, format, access)?)
            }
            (N::BindingArray, [element] | [element, _]) => {
                self.binding_array(element, args.get(1), span)?
            }
            (N::AccelerationStructure | N::RayQuery, [] | [_]) => {
                let vertex_return = self.vertex_return(symbol, args.first(), span)?;
                match name {
                    N::RayQuery => TypeData::RayQuery { vertex_return },
                    _ => TypeData::AccelerationStructure { vertex_return },
                }
            }
            (N::RayDesc | N::RayIntersection, []) => {
                self.require(Extension::RayQuery, span, self.text(symbol))?;
                return if name == N::RayDesc {
                    self.ray_desc(span)
                } else {
                    self.ray_intersection(span)
                };
            }
            _ => bail!(span, "this type is written `{}{}`", self.text(symbol), template_form(name)),
        };
        self.intern(data, span)
    }

    fn scalar_type(
        &mut self,
        expr: &Expr<'_>,
        rule: &str,
        fits: impl Fn(Scalar) -> bool,
    ) -> Result<Scalar> {
        let ty = self.ty(expr)?;
        let scalar = ty.as_scalar().filter(|&scalar| fits(scalar));
        scalar.ok_or_else(|| invalid(expr.span, format!("{rule}, not `{}`", self.show(ty))))
    }

    fn has_runtime_array(&self, ty: Type) -> bool {
        let types = &self.module.types;
        types.has_layout(ty)
            && !types.is_sized(ty)
            && types.as_array(ty).is_none_or(|it| it.len == ArrayLen::Runtime)
    }

    pub fn array_len(&mut self, count: Option<&Expr<'_>>) -> Result<ArrayLen> {
        let Some(count) = count else { return Ok(ArrayLen::Runtime) };
        Ok(match self.size(count, "the length of an array")?.0 {
            Dimension::Fixed(count) => ArrayLen::Fixed(count),
            Dimension::Override(which) => ArrayLen::Override(which),
        })
    }

    pub fn array(&mut self, element: Type, len: ArrayLen, span: Span) -> Result<Type> {
        let fits = self.module.types.is_sized(element);
        ensure!(
            fits,
            span,
            "the elements of an array need a fixed size, which `{}` lacks",
            self.show(element)
        );
        self.module.types.array(element, len).map_err(placed(span))
    }

    fn binding_array(
        &mut self,
        element: &Expr<'_>,
        count: Option<&Expr<'_>>,
        span: Span,
    ) -> Result<TypeData> {
        self.require(Extension::BindingArray, span, "binding_array")?;
        let ty = self.ty(element)?;
        let fits = self.module.types.as_struct(ty).is_some()
            || self.is_handle(ty) && !matches!(self.module.types[ty], TypeData::BindingArray(..));
        ensure!(
            fits,
            element.span,
            "a binding array holds resources or structs, not `{}`",
            self.show(ty)
        );
        Ok(TypeData::BindingArray(ty, self.array_len(count)?))
    }

    fn vertex_return(
        &mut self,
        symbol: Symbol,
        flag: Option<&Expr<'_>>,
        span: Span,
    ) -> Result<bool> {
        self.require(Extension::RayQuery, span, self.text(symbol))?;
        let Some(flag) = flag else { return Ok(false) };
        self.enumerant(flag, "a flag", ["vertex_return"].into_iter())?;
        self.require(Extension::RayQueryVertexReturn, flag.span, "vertex_return").map(|()| true)
    }

    fn storage_texture(
        &mut self,
        dim: TextureDim,
        arrayed: bool,
        format: &Expr<'_>,
        access: &Expr<'_>,
    ) -> Result<TextureType> {
        let names = TexelFormat::ALL.iter().map(|format| format.name());
        let texel = TexelFormat::ALL[self.enumerant(format, "a texel format", names)?];
        if texel == TexelFormat::R64Uint {
            self.wgpu_only(format.span, "`r64uint`")?;
        }
        let modes = Access::ALL.iter().map(|mode| mode.name()).chain(["atomic"]);
        let class = match Access::ALL.get(self.enumerant(access, "an access mode", modes)?) {
            Some(&mode) => TextureClass::Storage(texel, mode),
            None => self
                .wgpu_only(access.span, "an atomic texture")
                .map(|()| TextureClass::Atomic(texel))?,
        };
        Ok(TextureType { dim, arrayed, multisampled: false, class })
    }

    /// Which of these predeclared words an expression is.
    fn enumerant<'w>(
        &self,
        expr: &Expr<'_>,
        what: &str,
        words: impl Iterator<Item = &'w str> + Clone,
    ) -> Result<usize> {
        match expr.kind {
            ExprKind::Name(symbol) if self.unit.symbols.declaration(symbol).is_none() => {
                let word = self.text(symbol);
                words.clone().position(|it| it == word).ok_or_else(|| match word {
                    "task_payload" => unsupported(expr.span, "a mesh shader"),
                    "ray_payload" | "incoming_ray_payload" => {
                        unsupported(expr.span, "a ray-tracing pipeline")
                    }
                    _ => unknown(what, word, expr.span, words),
                })
            }
            ExprKind::Name(symbol) => {
                Err(self.misused(symbol, expr.span, "a name of this shader", what))
            }
            ExprKind::Local(_, symbol) => Err(self.misused(symbol, expr.span, LOCAL, what)),
            _ => bail!(expr.span, "expected {what}"),
        }
    }

    pub fn space_and_access(
        &self,
        space: &Expr<'_>,
        access: Option<&Expr<'_>>,
    ) -> Result<(Space, Access)> {
        use Space::{Function, Immediate, Private, Storage, Uniform, Workgroup};
        let index = self.enumerant(space, "an address space", SPACES.into_iter())?;
        let space = [Function, Private, Workgroup, Uniform, Storage, Immediate][index];
        let Some(access) = access else {
            return Ok((
                space,
                if space == Storage { Access::Read } else { space.default_access() },
            ));
        };
        ensure!(
            space == Storage,
            access.span,
            "only the `storage` address space takes an access mode"
        );
        let modes = [Access::Read, Access::ReadWrite];
        let index = self.enumerant(
            access,
            "an access mode of `storage`",
            modes.iter().map(|it| it.name()),
        )?;
        Ok((space, modes[index]))
    }

    pub fn is_handle(&self, ty: Type) -> bool {
        match self.module.types[ty] {
            TypeData::Texture(_)
            | TypeData::Sampler { .. }
            | TypeData::AccelerationStructure { .. } => true,
            TypeData::BindingArray(element, _) => self.is_handle(element),
            _ => false,
        }
    }

    /// Checks what a variable holds, or a pointer points to.
    pub fn check_store_type(
        &self,
        whole: Type,
        space: Space,
        access: Access,
        span: Span,
    ) -> Result<()> {
        let types = &self.module.types;
        let ty = match types[whole] {
            TypeData::RayQuery { .. } if space == Space::Function => return Ok(()),
            TypeData::BindingArray(element, _)
                if matches!(space, Space::Storage | Space::Uniform) =>
            {
                element
            }
            _ => whole,
        };
        let has_override_len =
            types.as_array(ty).is_some_and(|it| matches!(it.len, ArrayLen::Override(_)));
        let is_shared =
            matches!((space, access), (Space::Workgroup | Space::Storage, Access::ReadWrite));
        let rule = if self.is_handle(ty) {
            "a texture or sampler is declared with a bare `var` at module scope"
        } else if self.is_buffer(ty)
            && !matches!(space, Space::Storage | Space::Uniform | Space::Workgroup)
        {
            "a buffer must be in `storage`, `uniform` or `workgroup`"
        } else if !types.has_layout(ty) {
            "it is not made of bytes"
        } else if has_override_len && space != Space::Workgroup {
            "an array whose length is an override must be in `workgroup`"
        } else if !has_override_len && !types.is_sized(ty) && space != Space::Storage {
            "an array with no length must be in `storage`"
        } else if types.has_atomic(ty) && !is_shared {
            "an atomic must be in `workgroup`, or in `storage` with `read_write`"
        } else if types.has_bool(ty) && space.is_host_visible() {
            "a `bool` is not host-shareable; use a `u32`"
        } else {
            if space == Space::Immediate && self.longest_array(ty) > 0 {
                self.wgpu_only(span, "an array in `immediate`")?;
            }
            return if space == Space::Storage { Ok(()) } else { self.check_length(ty, span) };
        };
        let message = format!("`{}` cannot be in the `{space}` address space", self.show(whole));
        Err(invalid(span, message).help(rule))
    }

    /// Applies Chrome's limit to a type that is not in a storage buffer.
    pub fn check_length(&self, ty: Type, span: Span) -> Result<()> {
        let most = browser::MAX_ARRAY_ELEMENTS;
        if self.strict && self.longest_array(ty) > most {
            let message =
                format!("outside `storage`, browsers take no array of more than {most} elements");
            return Err(exceeded(span, message));
        }
        Ok(())
    }

    /// The same shape of type around another scalar.
    pub fn with_element(&mut self, ty: Ty, element: Element, span: Span) -> Result<Ty> {
        let ir = match self.module.types[ty.ir] {
            TypeData::Scalar(_) => Type::scalar(element.scalar),
            TypeData::Vector(_, lanes) => Type::vector(element.scalar, lanes),
            TypeData::Matrix(it) => return Ok(element.matrix(it.columns, it.rows).unwrap_or(ty)),
            TypeData::Array(array) => {
                let inner =
                    self.deeper(|this| this.with_element(ty.with(array.element), element, span))?;
                self.array(inner.ir, array.len, span)?
            }
            _ => return self.split_result_like(ty.ir, element, span),
        };
        Ok(Ty { ir, is_abstract: element.is_abstract })
    }
}

fn template_form(name: TypeName) -> &'static str {
    match name {
        TypeName::Vector(_) | TypeName::Matrix(..) | TypeName::Atomic => "<T>",
        TypeName::Texture(TextureType { class: TextureClass::Sampled(_), .. }) => "<T>",
        TypeName::Array | TypeName::BindingArray => "<T, N>",
        TypeName::Pointer => "<space, T>",
        TypeName::StorageTexture { .. } => "<format, access>",
        _ => "",
    }
}
