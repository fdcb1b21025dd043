//! Calls on values that the user gives.

use ir_analysis::resources::resources_used;
use ir_core::{
    Diagnostic, FieldType, Func, GlobalData, Module, Space, Stage, Type, TypeData, Types,
};
use ir_interp::{FieldAxis, for_each_leaf};

use super::literal::bad_value;
use super::{
    Call, Input, Literal, Memory, buffer_size, check_size, global_name, param_name, put_scalar,
};

/// The given values, and whether each has found its place.
struct Given<'a>(Vec<(&'a str, &'a Literal, bool)>);

impl<'a> Given<'a> {
    fn take(&mut self, names: &[String]) -> Option<&'a Literal> {
        let is_meant =
            |entry: &&mut (&str, _, bool)| !entry.2 && names.iter().any(|n| n == entry.0);
        let entry = self.0.iter_mut().find(is_meant)?;
        entry.2 = true;
        Some(entry.1)
    }

    fn take_global(&mut self, data: &GlobalData) -> Option<&'a Literal> {
        let binding = data.binding.map(super::binding_name);
        self.take(&[global_name(data), binding.unwrap_or_default()])
    }
}

fn about(name: &str) -> impl Fn(Diagnostic) -> Diagnostic {
    move |mut error| {
        error.message = format!("for `{name}`: {}", error.message);
        error
    }
}

impl Call {
    /// A call of the function of this name. `values` names parameters (also by number), buffers
    /// (also as `group:binding`) and overrides, and device addresses such as `0x1000`, which take
    /// words. Parameters and buffers that it leaves out are zero.
    pub fn new(
        module: &Module,
        name: &str,
        size: [u32; 3],
        values: &[(&str, &Literal)],
    ) -> Result<Self, Diagnostic> {
        let func = module.find_func(name).ok_or_else(|| {
            Diagnostic::error("unknown-entry", format!("there is no function named `{name}`"))
        })?;
        let mut call = Self::empty(module, func, size);
        let mut given = Given(values.iter().map(|&(name, value)| (name, value, false)).collect());
        if call.stage != Some(Stage::Compute) {
            call.give_arguments(module, func, &mut given)?;
        }
        call.give_buffers(module, func, &mut given)?;
        call.give_device_memory(&module.types, &mut given)?;
        for (which, data) in module.overrides.iter() {
            let name = data.name.as_deref().unwrap_or_default();
            let id = data.id.map(|id| id.to_string()).unwrap_or_default();
            if let Some(value) = given.take(&[name.into(), id]) {
                let bits = zero_filled(value, &module.types, data.ty).map_err(about(name))?;
                call.overrides.extend(bits.first().map(|&bits| (which, bits)));
            }
        }
        match given.0.iter().find(|entry| !entry.2) {
            Some((unknown, ..)) => Err(bad_value(format!(
                "`{unknown}` is given twice, or is no parameter, buffer or override of `{name}`"
            ))),
            None => Ok(call),
        }
    }

    fn give_arguments(
        &mut self,
        module: &Module,
        func: Func,
        given: &mut Given<'_>,
    ) -> Result<(), Diagnostic> {
        let function = &module.funcs[func];
        for (index, &param) in function.params().iter().enumerate() {
            let name = param_name(module, func, index);
            let value = given.take(&[name.clone(), index.to_string()]).unwrap_or(&Literal::Any);
            let input = self.give_argument(&module.types, &name, function.ty(param), value);
            self.inputs.push(input.map_err(about(&name))?);
        }
        Ok(())
    }

    fn give_argument(
        &mut self,
        types: &Types,
        name: &str,
        ty: Type,
        value: &Literal,
    ) -> Result<Input, Diagnostic> {
        let memory = self.memories.len();
        let (input, ty, space, bytes) = match &types[ty] {
            TypeData::Pointer(to) => {
                (Input::Pointer(memory), to.pointee, to.space, encode(types, to.pointee, value)?)
            }
            TypeData::Field(field) => {
                let (origin, axes, bytes) = encode_field(types, ty, field, value)?;
                (Input::Field { memory, origin, axes }, ty, Space::Storage, bytes)
            }
            _ => return zero_filled(value, types, ty).map(Input::Value),
        };
        self.memories.push(Memory::new(name.into(), ty, space, bytes));
        Ok(input)
    }

    fn give_device_memory(
        &mut self,
        types: &Types,
        given: &mut Given<'_>,
    ) -> Result<(), Diagnostic> {
        for (name, value, is_taken) in given.0.iter_mut().filter(|entry| !entry.2) {
            let Some(address) = super::address_named(name) else { continue };
            let fresh =
                Memory::at_address(address, encode_words(types, value).map_err(about(name))?);
            let holds = |a: &Memory, b: &Memory| {
                a.address
                    .zip(b.address)
                    .is_some_and(|(start, at)| at.wrapping_sub(start) < a.bytes.len() as u64)
            };
            if let Some(other) =
                self.memories.iter().find(|it| holds(it, &fresh) || holds(&fresh, it))
            {
                return Err(bad_value(format!(
                    "the memory at `{name}` overlaps that at `{}`",
                    other.name
                )));
            }
            self.memories.push(fresh);
            *is_taken = true;
        }
        Ok(())
    }

    fn give_buffers(
        &mut self,
        module: &Module,
        func: Func,
        given: &mut Given<'_>,
    ) -> Result<(), Diagnostic> {
        let used = resources_used(module, func);
        let buffers = module.globals.iter().filter(|(_, data)| data.space.is_host_visible());
        let (mut named, mut others) = (Vec::new(), Vec::new());
        for (global, data) in buffers {
            match given.take_global(data) {
                Some(value) => named.push((data, value)),
                None if used.contains(&global) => others.push((data, &Literal::Any)),
                None => {}
            }
        }
        for (data, value) in named.into_iter().chain(others) {
            if !self.memories.iter().any(|memory| memory.serves(data)) {
                let bytes =
                    encode(&module.types, data.ty, value).map_err(about(&global_name(data)));
                self.memories.push(Memory::for_global(data, bytes.map_err(|e| e.at(data.span))?));
            }
        }
        Ok(())
    }
}

fn zero_filled(value: &Literal, types: &Types, ty: Type) -> Result<Vec<u64>, Diagnostic> {
    Ok(value.scalars(types, ty)?.into_iter().map(|bits| bits.unwrap_or(0)).collect())
}

fn encode_words(types: &Types, value: &Literal) -> Result<Vec<u8>, Diagnostic> {
    match value {
        Literal::Bytes(bytes) => check_size(bytes.len()).map(|_| bytes.clone()),
        Literal::List(words) => {
            let words = words.iter().map(|word| encode(types, Type::U32, word));
            Ok(words.collect::<Result<Vec<_>, _>>()?.concat())
        }
        word => encode(types, Type::U32, word),
    }
}

/// A buffer that holds the value, with zeros for padding.
fn encode(types: &Types, ty: Type, value: &Literal) -> Result<Vec<u8>, Diagnostic> {
    if let Literal::Bytes(bytes) = value {
        let (given, needed) = (check_size(bytes.len())?, buffer_size(types, ty, 0)?);
        let too_few = || bad_value(format!("{given} bytes are given, and {needed} are needed"));
        return (given >= needed).then(|| bytes.clone()).ok_or_else(too_few);
    }
    if *value == Literal::Any && !types.is_sized(ty) {
        let error = bad_value("the length of its array is not known");
        return Err(error.with_help("give it a value, such as `[0; 64]`"));
    }
    let mut scalars = zero_filled(value, types, ty)?.into_iter();
    let list = match (value, types.as_struct(ty)) {
        (Literal::List(members), Some(_)) => members.last().unwrap_or(value),
        _ => value,
    };
    let elements = if let Literal::List(items) = list { items.len() } else { 0 };
    let mut bytes = vec![0; buffer_size(types, ty, elements)?];
    for_each_leaf(types, ty, bytes.len(), |leaf| {
        if !leaf.filler {
            put_scalar(&mut bytes, leaf.offset, leaf.scalar, scalars.next().unwrap_or(0));
        }
    });
    Ok(bytes)
}

/// The origin, axes and bytes of a field that is given as nested lists.
fn encode_field(
    types: &Types,
    ty: Type,
    field: &FieldType,
    value: &Literal,
) -> Result<(i64, Vec<FieldAxis>, Vec<u8>), Diagnostic> {
    let (value, origin) = match value {
        Literal::WithOrigin(inner, origin) => (&**inner, &origin[..]),
        _ => (value, &[][..]),
    };
    let mut shape = Vec::new();
    let mut level = value;
    while let Literal::List(items) = level {
        shape.push(items.len() as i64);
        level = items.first().unwrap_or(&Literal::Any);
    }
    let rank = field.axes.count() + field.data.len();
    if shape.len() > rank || origin.len() > field.axes.count() || !is_even(value, &shape) {
        return Err(bad_value(format!("these lists do not make a {}", types.display(ty))));
    }
    shape.resize(rank, 1);
    let (mut axes, mut stride, mut offset) = (Vec::new(), 1, 0);
    for (dimension, &size) in shape.iter().enumerate().rev() {
        let start = origin.get(dimension).copied().unwrap_or(0);
        if !(0..=size).contains(&start) {
            return Err(bad_value(format!("origin {start} is outside a list of {size}")));
        }
        axes.insert(0, FieldAxis { range: -start..size - start, stride });
        offset += start * stride;
        stride *= size;
    }
    let size = field.element.size() as usize;
    let scalars = zero_filled(value, types, ty)?.into_iter();
    Ok((offset, axes, scalars.flat_map(|bits| bits.to_le_bytes().into_iter().take(size)).collect()))
}

fn is_even(value: &Literal, shape: &[i64]) -> bool {
    match (value, shape.split_first()) {
        (Literal::List(items), Some((&size, inner))) => {
            items.len() as i64 == size && items.iter().all(|item| is_even(item, inner))
        }
        (Literal::List(_), None) | (_, Some(_)) => false,
        _ => true,
    }
}
