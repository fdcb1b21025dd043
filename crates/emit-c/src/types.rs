//! C types with the IR's exact layouts.
//!
//! Every aggregate is a struct whose gaps are explicit members. Vectors, matrices and arrays hold
//! their parts in an array `e`. Where a stride leaves a gap, each part is the `v` of a padded cell.

use ir_core::{
    Access, ArrayLen, Diagnostic, Major, MatrixType, Module, Scalar, StructType, Type, TypeData,
    Types,
};
use rustc_hash::FxHashMap;

use crate::names::{Namer, word};
use crate::{Dialect, unsupported};

/// The C type of a scalar in a variable.
pub(crate) fn scalar_name(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::Bool => "bool",
        Scalar::I8 => "int8_t",
        Scalar::I16 => "int16_t",
        Scalar::I32 => "int32_t",
        Scalar::I64 => "int64_t",
        Scalar::U8 => "uint8_t",
        Scalar::U16 => "uint16_t",
        Scalar::U32 => "uint32_t",
        Scalar::U64 => "uint64_t",
        Scalar::F16 => "_Float16",
        Scalar::F32 => "float",
        _ => "double",
    }
}

/// The C types of one file, declared as they are first needed.
pub(crate) struct CTypes<'m> {
    types: &'m Types,
    dialect: Dialect,
    /// Whether some scalar may lie off its alignment. Then none in memory is taken to be aligned,
    /// as a function's pointer parameter could be to any of them.
    unaligned: bool,
    stored: FxHashMap<Type, String>,
    cells: FxHashMap<(Type, u32), String>,
    members: FxHashMap<Type, Vec<String>>,
    namer: Namer,
    pub declarations: String,
}

impl<'m> CTypes<'m> {
    pub fn new(module: &'m Module, dialect: Dialect) -> Self {
        Self {
            types: &module.types,
            dialect,
            unaligned: has_unaligned_scalars(module),
            stored: FxHashMap::default(),
            cells: FxHashMap::default(),
            members: FxHashMap::default(),
            namer: Namer::default(),
            declarations: String::new(),
        }
    }

    /// The type of a variable. A pointer's ends in `*`.
    pub fn value(&mut self, ty: Type) -> Result<String, Diagnostic> {
        if let Some(scalar) = ty.as_scalar() {
            return Ok(scalar_name(scalar).into());
        }
        let Some(pointer) = self.types.as_pointer(ty) else { return self.stored(ty) };
        self.pointer_to(pointer.pointee, pointer.access)
    }

    pub fn pointer_to(&mut self, pointee: Type, access: Access) -> Result<String, Diagnostic> {
        let pointee = match self.types.as_array(pointee) {
            Some(array) if array.len == ArrayLen::Runtime => self.cell(array.element, array.stride),
            _ => self.stored(pointee),
        }?;
        Ok(format!("{}{pointee} *", if access.can_write() { "" } else { "const " }))
    }

    /// The type in memory.
    pub fn stored(&mut self, ty: Type) -> Result<String, Diagnostic> {
        if let Some(name) = self.stored.get(&ty) {
            return Ok(name.clone());
        }
        let name = match self.types[ty] {
            // Any byte is a valid `uint8_t`, and GCC does not vectorise loads of `bool`.
            TypeData::Scalar(Scalar::Bool) => "uint8_t".into(),
            TypeData::Scalar(_) if self.unaligned && self.dialect == Dialect::Cuda => {
                return Err(unsupported("a type that puts a scalar off its alignment".into())
                    .with_help("make it an anonymous `record`"));
            }
            TypeData::Scalar(scalar) if self.unaligned && scalar.size() > 1 => {
                let name = self.namer.unique(format!("RgUnaligned_{scalar}"));
                let plain = scalar_name(scalar);
                self.declarations +=
                    &format!("typedef {plain} {name} __attribute__((aligned(1)));\n");
                name
            }
            TypeData::Scalar(scalar) => scalar_name(scalar).into(),
            TypeData::Vector(scalar, lanes) => {
                let name = format!("RgVec{lanes}_{scalar}");
                self.sequence(name, Type::scalar(scalar), scalar.size(), lanes)?
            }
            TypeData::Matrix(matrix) => {
                let (count, lanes) = matrix.stored_vectors();
                let name = format!("RgMat{}x{}_{}", matrix.columns, matrix.rows, matrix.scalar);
                self.sequence(name, Type::vector(matrix.scalar, lanes), matrix.stride, count)?
            }
            TypeData::Array(array) => {
                let ArrayLen::Fixed(count) = array.len else { return Err(self.refusal(ty)) };
                self.sequence(format!("RgArray{count}"), array.element, array.stride, count)?
            }
            TypeData::Struct(ref structure) => self.structure(ty, structure)?,
            _ => return Err(self.refusal(ty)),
        };
        self.stored.insert(ty, name.clone());
        Ok(name)
    }

    fn refusal(&self, ty: Type) -> Diagnostic {
        unsupported(format!("the type {}", self.types.display(ty)))
    }

    fn sequence(
        &mut self,
        name: String,
        part: Type,
        stride: u32,
        count: u32,
    ) -> Result<String, Diagnostic> {
        let (cell, name) = (self.cell(part, stride)?, self.namer.unique(name));
        self.declarations += &format!("typedef struct {{ {cell} e[{count}]; }} {name};\n");
        Ok(name)
    }

    pub fn cell(&mut self, part: Type, stride: u32) -> Result<String, Diagnostic> {
        let (stored, gap) = (self.stored(part)?, stride - self.types.size(part));
        if gap == 0 {
            return Ok(stored);
        }
        let name = self.cells.entry((part, stride)).or_insert_with(|| {
            let name = self.namer.unique(format!("RgStride{stride}"));
            self.declarations +=
                &format!("typedef struct {{ {stored} v; uint8_t gap[{gap}]; }} {name};\n");
            name
        });
        Ok(name.clone())
    }

    fn structure(&mut self, ty: Type, structure: &StructType) -> Result<String, Diagnostic> {
        let (mut namer, mut names, mut body, mut end) =
            (Namer::new(self.dialect), vec![], String::new(), 0);
        let gap = |from: u32, to: u32| match to - from {
            0 => String::new(),
            bytes => format!("    uint8_t rg_gap_{from}[{bytes}];\n"),
        };
        for member in &structure.members {
            let name = namer.local(member.name.as_deref());
            if member.offset < end {
                return Err(unsupported(format!(
                    "member `{name}`, which starts in another's padding,"
                )));
            }
            body += &gap(end, member.offset);
            body += &match self.types.as_array(member.ty).filter(|a| a.len == ArrayLen::Runtime) {
                // A flexible array member could not stand alone; GNU C's empty array can. CUDA has
                // neither, and takes a last array to go on.
                Some(array) => {
                    let count = u8::from(self.dialect == Dialect::Cuda);
                    format!("    {} {name}[{count}];\n", self.cell(array.element, array.stride)?)
                }
                None => format!("    {} {name};\n", self.stored(member.ty)?),
            };
            end = member.offset + self.types.size(member.ty);
            names.push(name);
        }
        let label = structure.name.as_deref().map_or("Struct".into(), word);
        let (name, size) = (self.namer.unique(format!("Rg{label}")), structure.size);
        if self.types.is_sized(ty) {
            let tail = gap(end.min(size), size);
            self.declarations += &format!("typedef struct {{\n{body}{tail}}} {name};\n");
            self.declarations +=
                &format!("_Static_assert(sizeof({name}) == {size}, \"layout\");\n");
        } else {
            self.declarations += &format!("typedef struct {{\n{body}}} {name};\n");
        }
        self.members.insert(ty, names);
        Ok(name)
    }

    /// What follows a struct to name one of its members.
    pub fn member(&mut self, ty: Type, index: usize) -> Result<String, Diagnostic> {
        self.stored(ty)?;
        let name = self.members.get(&ty).and_then(|names| names.get(index));
        name.map(|name| format!(".{name}")).ok_or_else(|| self.refusal(ty))
    }

    /// What follows a vector, array or matrix to name one of the parts that it stores.
    pub fn element(&self, ty: Type, index: &str) -> String {
        let is_runtime =
            self.types.as_array(ty).is_some_and(|array| array.len == ArrayLen::Runtime);
        let (before, after) =
            (if is_runtime { "" } else { ".e" }, if self.has_cells(ty) { ".v" } else { "" });
        format!("{before}[{index}]{after}")
    }

    /// What follows a matrix to name one of its scalars.
    pub fn matrix_entry(&self, ty: Type, column: &str, row: &str) -> String {
        let by_rows = self.types.as_matrix(ty).is_some_and(|matrix| matrix.major == Major::Row);
        let (outer, inner) = if by_rows { (row, column) } else { (column, row) };
        format!("{}.e[{inner}]", self.element(ty, outer))
    }

    fn has_cells(&self, ty: Type) -> bool {
        match self.types[ty] {
            TypeData::Array(array) => array.stride > self.types.size(array.element),
            TypeData::Matrix(_) => self.types.has_padding(ty),
            _ => false,
        }
    }

    /// The braces that make an aggregate of the parts that it stores.
    pub fn initializer(&mut self, ty: Type, parts: &[String]) -> Result<String, Diagnostic> {
        let is_struct = self.types.as_struct(ty).is_some();
        let mut entries = Vec::with_capacity(parts.len());
        for (index, part) in parts.iter().enumerate() {
            entries.push(match (is_struct, self.has_cells(ty)) {
                (true, _) => format!("{} = {part}", self.member(ty, index)?),
                (_, true) => format!("{{.v = {part}}}"),
                _ => part.clone(),
            });
        }
        let entries = entries.join(", ");
        Ok(if is_struct { format!("{{{entries}}}") } else { format!("{{{{{entries}}}}}") })
    }

    /// The braces that make a matrix of its scalars, by column and row.
    pub fn matrix_initializer(
        &mut self,
        ty: Type,
        matrix: MatrixType,
        mut entry: impl FnMut(usize, usize) -> String,
    ) -> Result<String, Diagnostic> {
        let (count, lanes) = matrix.stored_vectors();
        let vectors = (0..count as usize).map(|outer| {
            let scalars = (0..lanes as usize).map(|inner| match matrix.major {
                Major::Column => entry(outer, inner),
                Major::Row => entry(inner, outer),
            });
            format!("{{{{{}}}}}", scalars.collect::<Vec<_>>().join(", "))
        });
        self.initializer(ty, &vectors.collect::<Vec<_>>())
    }
}

/// Whether C's own alignment would move a part of some type, or promise more than the IR does.
fn has_unaligned_scalars(module: &Module) -> bool {
    let types = &module.types;
    let mut aligns = FxHashMap::<Type, u32>::default();
    for ty in module.used_types() {
        let of = |part| aligns.get(&part).copied().unwrap_or(1);
        let (align, fits) = match &types[ty] {
            TypeData::Scalar(scalar) | TypeData::Vector(scalar, _) => (scalar.size(), true),
            TypeData::Matrix(matrix) => {
                (matrix.scalar.size(), matrix.stride % matrix.scalar.size() == 0)
            }
            TypeData::Array(array) => (of(array.element), array.stride % of(array.element) == 0),
            TypeData::Struct(data) => {
                let align = data.members.iter().map(|member| of(member.ty)).max().unwrap_or(1);
                let placed = data.members.iter().all(|member| member.offset % of(member.ty) == 0);
                (align, placed && data.size % align == 0 && data.align >= align)
            }
            _ => (1, true),
        };
        if !fits {
            return true;
        }
        aligns.insert(ty, align);
    }
    false
}
