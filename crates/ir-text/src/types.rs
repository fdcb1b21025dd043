//! Parsing types.

use ir_core::{
    Access, ArrayLen, ArrayType, Axes, Diagnostic, FieldType, MAX_TYPE_DEPTH, Major, MatrixType,
    PointerType, Scalar, Space, TexelFormat, TextureClass, TextureDim, TextureType, Type, TypeData,
};

use crate::lexer::{Kind, syntax};
use crate::parser::{Item, Parsed, Parser};

impl Parser<'_> {
    pub fn ty(&mut self) -> Parsed<Type> {
        self.nested_type(0)
    }

    fn nested_type(&mut self, depth: u32) -> Parsed<Type> {
        let first = self.peek();
        if let Some(scalar) = self.eat_keyword(Scalar::from_name) {
            return Ok(Type::scalar(scalar));
        }
        if first.kind != Kind::Word {
            return self
                .item("a type", |item| if let Item::Struct(ty) = item { Some(ty) } else { None });
        }
        // One more than the limit, for a pointer around the deepest type.
        if depth > MAX_TYPE_DEPTH + 1 {
            let message = format!("types nest more than {MAX_TYPE_DEPTH} deep");
            return Err(Diagnostic::error("too-deep", message).at(first.span()));
        }
        let data = match self.advance().text {
            "sampler" => TypeData::Sampler { comparison: self.type_flag("comparison")? },
            "ray_query" => TypeData::RayQuery { vertex_return: self.type_flag("vertex_return")? },
            "acceleration_structure" => {
                TypeData::AccelerationStructure { vertex_return: self.type_flag("vertex_return")? }
            }
            word => {
                let unknown = || syntax(format!("`{word}` is not a type"), first.span());
                let data = if self.eat("<") { self.type_arguments(word, depth + 1)? } else { None };
                data.ok_or_else(unknown).and_then(|data| self.expect(">").map(|()| data))?
            }
        };
        self.module.types.intern(data).map_err(|error| error.at(self.span_from(first)))
    }

    fn type_flag(&mut self, flag: &str) -> Parsed<bool> {
        if !self.eat("<") {
            return Ok(false);
        }
        self.expect(flag)?;
        self.expect(">").map(|()| true)
    }

    /// `, word`, if it comes next.
    pub fn option(&mut self, word: &str) -> bool {
        self.optional(|text| (text == word).then_some(())).is_some()
    }

    /// `, keyword`, if it comes next.
    pub fn optional<T>(&mut self, known: impl Fn(&str) -> Option<T>) -> Option<T> {
        let found = known(self.peek_at(1).text).filter(|_| self.eat(","))?;
        self.advance();
        Some(found)
    }

    fn scalar(&mut self) -> Parsed<Scalar> {
        self.keyword("a scalar type", Scalar::from_name)
    }

    fn type_arguments(&mut self, word: &str, depth: u32) -> Parsed<Option<TypeData>> {
        let digit = |byte: u8| u32::from(byte - b'0');
        Ok(Some(match word.as_bytes() {
            &[b'v', b'e', b'c', lanes @ b'2'..=b'4'] => {
                TypeData::Vector(self.scalar()?, digit(lanes))
            }
            &[b'm', b'a', b't', columns @ b'2'..=b'4', b'x', rows @ b'2'..=b'4'] => {
                TypeData::Matrix(self.matrix(digit(columns), digit(rows))?)
            }
            b"atomic" => TypeData::Atomic(self.scalar()?),
            b"array" => {
                let (element, len) = (self.nested_type(depth)?, self.length()?);
                let natural = self.module.types.natural_stride(element);
                let stride = if self.option("stride") { self.number()? } else { natural };
                TypeData::Array(ArrayType { element, len, stride })
            }
            b"binding_array" => TypeData::BindingArray(self.nested_type(depth)?, self.length()?),
            b"ptr" => {
                let space = self.keyword("an address space", Space::from_name)?;
                self.expect(",")?;
                let pointee = self.nested_type(depth)?;
                let access = self.optional(Access::from_name).unwrap_or(space.default_access());
                TypeData::Pointer(PointerType { pointee, space, access })
            }
            b"field" => TypeData::Field(self.field()?),
            b"texture" => TypeData::Texture(self.texture()?),
            _ => return Ok(None),
        }))
    }

    fn length(&mut self) -> Parsed<ArrayLen> {
        if self.peek_at(1).text == "stride" || !self.eat(",") {
            return Ok(ArrayLen::Runtime);
        }
        self.count(ArrayLen::Fixed, ArrayLen::Override)
    }

    fn matrix(&mut self, columns: u32, rows: u32) -> Parsed<MatrixType> {
        let scalar = self.scalar()?;
        let stride = if self.option("stride") { Some(self.number()?) } else { None };
        let major = self.optional(Major::from_name).unwrap_or(Major::Column);
        let contiguous = if major == Major::Row { columns } else { rows };
        let stride = stride.unwrap_or(MatrixType::natural(scalar, columns, contiguous).stride);
        Ok(MatrixType { scalar, columns, rows, stride, major })
    }

    fn field(&mut self) -> Parsed<FieldType> {
        let element = self.scalar()?;
        self.expect(",")?;
        let axes = self.keyword("axes, such as `ijk` or `none`", Axes::from_name)?;
        let data = std::iter::from_fn(|| self.optional(|text| text.parse().ok())).collect();
        let access = self.optional(Access::from_name).unwrap_or(Access::ReadWrite);
        Ok(FieldType { element, axes, data, access })
    }

    fn texture(&mut self) -> Parsed<TextureType> {
        let dim =
            self.keyword("`d1`, `d2`, `d3`, `cube`, `buffer` or `subpass`", TextureDim::from_name)?;
        self.expect(",")?;
        let class = match self.eat_keyword(TexelFormat::from_name) {
            Some(format) if self.option("atomic") => TextureClass::Atomic(format),
            Some(format) => {
                self.expect(",")?;
                TextureClass::Storage(format, self.keyword("an access mode", Access::from_name)?)
            }
            None if self.eat("depth") => TextureClass::Depth,
            None if self.eat("compared") => TextureClass::Compared,
            None if self.eat("external") => TextureClass::External,
            None => TextureClass::Sampled(self.scalar()?),
        };
        let arrayed = self.option("arrayed");
        Ok(TextureType { dim, class, arrayed, multisampled: self.option("multisampled") })
    }
}
