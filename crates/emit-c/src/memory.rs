//! Variables, pointers, loads and stores.
//!
//! A pointer's text is the object that it points to, so an `access` writes no statement, and no
//! address is formed unless it is used. A runtime-sized array stands as a pointer to its start.

use ir_core::{ArrayLen, ArrayType, Diagnostic, Major, OrInternal, Type, Value, ValueDef};

use crate::function::Writer;
use crate::scalar::{bare, call};
use crate::unsupported;

/// Scratch memory of a known size up to this is a local array, which needs no register for its
/// address and may itself become registers.
const LARGEST_LOCAL_SCRATCH: u64 = 1 << 10;

/// How much of the stack such arrays may take in one kernel.
const ALL_LOCAL_SCRATCH: u64 = 32 << 10;

/// A known number of neighbouring elements of an array.
pub(crate) struct Run {
    pub array: ArrayType,
    pub count: u64,
    pub bytes: u64,
}

impl Writer<'_, '_> {
    /// The pointee of a pointer type, unless that is a runtime-sized array.
    pub fn whole_pointee(&self, ty: Type) -> Option<Type> {
        let types = &self.unit.module.types;
        let is_runtime =
            |ty| types.as_array(ty).is_some_and(|array| array.len == ArrayLen::Runtime);
        types.as_pointer(ty).map(|pointer| pointer.pointee).filter(|&pointee| !is_runtime(pointee))
    }

    pub fn var(&mut self, pointer: Value, first: Option<Value>) -> Result<(), Diagnostic> {
        let ty = self
            .whole_pointee(self.function.ty(pointer))
            .ok_or_else(|| unsupported("this `var`".into()))?;
        let first = match first {
            Some(first) => self.operand(first)?,
            None if ty.as_scalar().is_some() => "0".into(),
            None => self.unit.dialect.zeros().into(),
        };
        let (ty, name) = (self.unit.types.stored(ty)?, self.fresh_name(pointer));
        self.line(format!("{ty} {name} = {};", bare(&first)));
        self.texts[pointer] = name;
        Ok(())
    }

    pub fn access(
        &mut self,
        result: Value,
        base: Value,
        indices: &[Value],
    ) -> Result<(), Diagnostic> {
        let module = self.unit.module;
        let pointer = module.types.as_pointer(self.function.ty(base));
        let mut ty = module.types.content(self.function.ty(base));
        let mut place = self.text(base)?;
        let mut indices = indices.iter();
        while let Some(&index) = indices.next() {
            let (text, mut number) = (self.operand(index)?, 0);
            if let Some(matrix) =
                module.types.as_matrix(ty).filter(|matrix| matrix.major == Major::Row)
            {
                let row = indices.next().map(|&row| self.operand(row)).transpose()?;
                let entry =
                    |row: &str| place.clone() + &self.unit.types.matrix_entry(ty, &text, row);
                let Some(row) = row else {
                    let column = (0..matrix.rows).map(|row| entry(&row.to_string())).collect();
                    return self.define_grid(result, &vec![column]);
                };
                place = entry(&row);
            } else if module.types.as_struct(ty).is_some() {
                number =
                    self.function.as_int(&module.consts, index).or_internal("a constant index")?
                        as u32;
                place += &self.unit.types.member(ty, number as usize)?;
            } else {
                place += &self.unit.types.element(ty, bare(&text));
            }
            ty = module.types.part(ty, number).or_internal("a part")?;
        }
        if pointer.is_none() {
            return self.define_from_memory(result, place);
        }
        self.in_global[result] = self.is_in_global(base);
        self.texts[result] = place;
        Ok(())
    }

    /// Whether a pointer leads into a constant at file level.
    pub fn is_in_global(&self, pointer: Value) -> bool {
        let def = self.function.def(pointer);
        self.in_global[pointer]
            || matches!(def, ValueDef::Global(global) if !self.buffers.contains_key(&global))
    }

    pub fn define_from_memory(&mut self, result: Value, place: String) -> Result<(), Diagnostic> {
        let is_bool = self.function.ty(result) == Type::BOOL;
        self.define(result, if is_bool { format!("({place} != 0)") } else { place })
    }

    pub fn store(&mut self, pointer: Value, value: Value) -> Result<(), Diagnostic> {
        if self.is_in_global(pointer) {
            return Err(changed_global());
        }
        let (place, value) = (self.text(pointer)?, self.operand(value)?);
        self.line(format!("{} = {};", bare(&place), bare(&value)));
        Ok(())
    }

    /// The name and C type of the helper for a `load_at` or `store_at` of this type.
    fn byte_helper(&mut self, verb: &str, ty: Type) -> Result<(String, String), Diagnostic> {
        let name = match ty.shape().or_internal("a scalar or vector")? {
            (scalar, 1) => format!("rg_{verb}_{scalar}"),
            (scalar, lanes) => format!("rg_{verb}_vec{lanes}_{scalar}"),
        };
        Ok((name, self.unit.types.value(if ty == Type::BOOL { Type::U8 } else { ty })?))
    }

    pub fn load_at(
        &mut self,
        result: Value,
        bytes: Value,
        offset: Value,
    ) -> Result<(), Diagnostic> {
        let (name, ty) = self.byte_helper("load", self.function.ty(result))?;
        self.unit.scalars.define(&name, || {
            format!("RG_INLINE {ty} {name}(const uint8_t *at) {{ {ty} v; __builtin_memcpy(&v, at, sizeof v); return v; }}\n")
        });
        let address = self.byte_address(bytes, offset)?;
        self.define_from_memory(result, call(&name, &[address]))
    }

    pub fn store_at(
        &mut self,
        bytes: Value,
        offset: Value,
        value: Value,
    ) -> Result<(), Diagnostic> {
        if self.is_in_global(bytes) {
            return Err(changed_global());
        }
        let (name, ty) = self.byte_helper("store", self.function.ty(value))?;
        self.unit.scalars.define(&name, || {
            format!("RG_INLINE void {name}(uint8_t *at, {ty} v) {{ __builtin_memcpy(at, &v, sizeof v); }}\n")
        });
        let args = [self.byte_address(bytes, offset)?, self.operand(value)?];
        self.line(call(&name, &args) + ";");
        Ok(())
    }

    fn byte_address(&mut self, bytes: Value, offset: Value) -> Result<String, Diagnostic> {
        let is_fixed = self.whole_pointee(self.function.ty(bytes)).is_some();
        Ok(format!(
            "{}{} + {}",
            self.text(bytes)?,
            if is_fixed { ".e" } else { "" },
            self.operand(offset)?
        ))
    }

    /// `count` elements of what `pointer` points to, if that is a positive constant.
    pub fn known_run(&self, pointer: Value, count: Value) -> Option<Run> {
        let module = self.unit.module;
        let pointee = module.types.as_pointer(self.function.ty(pointer))?.pointee;
        let array = module.types.as_array(pointee)?;
        let count = u64::try_from(self.function.as_int(&module.consts, count)?).ok()?;
        let bytes = count.checked_mul(array.stride.into()).filter(|&bytes| bytes > 0)?;
        Some(Run { array, count, bytes })
    }

    pub fn scratch(&mut self, pointer: Value, count: Value) -> Result<(), Diagnostic> {
        if self.function.entry.is_none() {
            return Err(unsupported("`scratch` outside a kernel".into()));
        }
        let name = self.fresh_name(pointer);
        self.texts[pointer] = name.clone();
        let room = LARGEST_LOCAL_SCRATCH.min(ALL_LOCAL_SCRATCH - self.local_scratch_bytes);
        if let Some(run) = self.known_run(pointer, count).filter(|run| run.bytes <= room) {
            self.local_scratch_bytes += run.bytes.next_multiple_of(64);
            let element = self.unit.types.cell(run.array.element, run.array.stride)?;
            self.line(format!("{element} {name}[{}] __attribute__((aligned(64)));", run.count));
            return Ok(());
        }
        let ty = self.unit.types.value(self.function.ty(pointer))?;
        let (slot, count) = (self.scratch_slots, self.operand(count)?);
        self.scratch_slots += 1;
        self.unit.uses_scratch = true;
        self.line(format!("{ty}{name} = rg_scratch({slot}, {}, sizeof *{name});", bare(&count)));
        self.leave_without_memory(&format!("!{name}"));
        Ok(())
    }
}

pub(crate) fn changed_global() -> Diagnostic {
    unsupported("a global variable that may change".into())
        .with_help("use a `var` in the kernel, and pass a pointer to it")
}
