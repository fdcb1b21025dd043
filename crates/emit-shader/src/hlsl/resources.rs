//! Declares globals at their registers, and tells the host of them.

use std::collections::BTreeSet;

use ir_analysis::resources::resources_used;
use ir_core::{
    Binding, Diagnostic, Func, Global, GlobalData, Module, Space, TextureClass, Type, TypeData,
};
use ir_reflect::{EntryInterface, HostInput, Place, Slot, Table};
use ir_source::text::Text;
use ir_source::tree::{Expr, Kind};

use super::HlslWriter;
use crate::common::{call, held};
use crate::{Options, Result};

/// Spaces are numbered in a byte by wgpu, and three are kept for what is added.
const MAX_GROUP: u32 = 251;
/// The most samplers that a heap of Direct3D 12 holds.
const HEAP_SIZE: u32 = 2048;

/// Where things go that have no binding of their own.
pub struct Registers {
    /// The space after the last group.
    spare: u32,
    immediates: Slot,
    pub host_values: Slot,
    /// With a binding array of samplers, all samplers are reached through heaps.
    has_heaps: bool,
}

fn slot(table: Table, space: u32, index: u32) -> Slot {
    Slot { table, group: Some(space), index }
}

pub fn register(at: Slot) -> String {
    match at.group.filter(|&space| space > 0 || at.table == Table::S) {
        Some(space) => format!("register({}{}, space{space})", at.table, at.index),
        None => format!("register({}{})", at.table, at.index),
    }
}

fn as_sampler(module: &Module, data: &GlobalData) -> Option<bool> {
    if let TypeData::Sampler { comparison } = module.types[held(module, data.ty)] {
        Some(comparison)
    } else {
        None
    }
}

pub fn is_external(module: &Module, ty: Type) -> bool {
    matches!(module.types[ty], TypeData::Texture(it) if it.class == TextureClass::External)
}

fn heap_name(comparison: bool) -> &'static str {
    if comparison { "rg_comparison_heap" } else { "rg_sampler_heap" }
}

impl Registers {
    pub fn of(module: &Module, options: &Options) -> Result<Self> {
        let groups = module.globals.values().filter_map(|global| Some(global.binding?.group));
        let spare = groups.max().map_or(0, |last| last.saturating_add(1));
        let mut chosen = [options.immediates, options.builtin_values].into_iter().flatten();
        if spare > MAX_GROUP + 1 || chosen.any(|place| place.group > Some(MAX_GROUP)) {
            let message = format!("hlsl output cannot have a group above {MAX_GROUP}");
            return Err(Diagnostic::error("unsupported", message));
        }
        let at = |place: Option<Place>, usual| {
            slot(
                Table::B,
                place.and_then(|it| it.group).unwrap_or(spare),
                place.map_or(usual, |it| it.index),
            )
        };
        let is_array_of_samplers =
            |it: &GlobalData| as_sampler(module, it).is_some() && held(module, it.ty) != it.ty;
        Ok(Self {
            spare,
            immediates: at(options.immediates, 0),
            host_values: at(options.builtin_values, 1),
            has_heaps: module.globals.values().any(is_array_of_samplers),
        })
    }

    fn heap(&self, comparison: bool) -> Slot {
        slot(Table::S, self.spare + u32::from(comparison), 0)
    }

    fn sampler_indices(&self, group: u32) -> Slot {
        slot(Table::T, self.spare, group)
    }
}

impl HlslWriter<'_> {
    fn slots(&self, global: Global) -> Vec<Slot> {
        let (module, registers) = (self.module, &self.language.registers);
        let data = &module.globals[global];
        let Some(Binding { group, binding }) = data.binding else {
            return vec![registers.immediates];
        };
        let table = match (data.space, &module.types[held(module, data.ty)]) {
            (Space::Uniform, _) => Table::B,
            (Space::Storage, _) if data.access.can_write() => Table::U,
            (_, TypeData::Sampler { .. }) if registers.has_heaps => Table::SamplerIndex,
            (_, TypeData::Sampler { .. }) => Table::S,
            (_, TypeData::Texture(texture)) => match texture.class {
                TextureClass::Storage(..) | TextureClass::Atomic(_) => Table::U,
                TextureClass::External => {
                    let earlier = module
                        .globals
                        .iter()
                        .filter(|&(other, it)| other < global && is_external(module, it.ty));
                    let first = 2 * earlier.count() as u32;
                    let plane = |index| slot(Table::T, registers.spare + 2, index);
                    let own = |table| slot(table, group, binding);
                    return vec![own(Table::T), plane(first), plane(first + 1), own(Table::B)];
                }
                _ => Table::T,
            },
            _ => Table::T,
        };
        vec![slot(table, group, binding)]
    }

    pub(super) fn declare_globals(&mut self) -> Result<String> {
        let (module, mut text, mut heaps) = (self.module, String::new(), BTreeSet::new());
        for global in self.used.clone().iter() {
            let (data, name) = (&module.globals[global], self.globals[global].clone());
            let (slots, element) = (self.slots(global), held(module, data.ty));
            let (at, coherent) = (
                register(slots[0]),
                if data.coherent && slots[0].table == Table::U { "globallycoherent " } else { "" },
            );
            self.span = data.span;
            text += &match data.space {
                Space::Private => format!("static {}", self.private_variable(global)?),
                Space::Workgroup => format!("groupshared {};\n", self.declarator(data.ty, &name)?),
                Space::Storage => {
                    let kind = if data.access.can_write() { "RW" } else { "" };
                    let count = match module.types[data.ty] {
                        TypeData::BindingArray(_, len) => format!("[{}]", self.length(len)?),
                        _ => String::new(),
                    };
                    format!("{coherent}{kind}ByteAddressBuffer {name}{count} : {at};\n")
                }
                Space::Uniform if element != data.ty => {
                    if module.types.as_struct(element).is_none() {
                        return Err(self
                            .unsayable("a binding array of uniform buffers that are no structs"));
                    }
                    let (element, count) = self.type_parts(data.ty)?;
                    format!("ConstantBuffer<{element}> {name}{count} : {at};\n")
                }
                Space::Uniform | Space::Immediate => {
                    let (order, declarator) =
                        (self.matrix_order(data.ty), self.declarator(data.ty, &name)?);
                    format!("cbuffer {name} : {at} {{ {order}{declarator}; }}\n")
                }
                _ if is_external(module, data.ty) => self.declare_external(global, &slots)?,
                _ if let (Some(comparison), Table::SamplerIndex) =
                    (as_sampler(module, data), slots[0].table) =>
                {
                    let (registers, group) =
                        (&self.language.registers, slots[0].group.unwrap_or(0));
                    let (heap, indices) = (
                        register(registers.heap(comparison)),
                        register(registers.sampler_indices(group)),
                    );
                    let kind = self.type_name(element)?;
                    heaps.insert(format!(
                        "{kind} {}[{HEAP_SIZE}] : {heap};\n",
                        heap_name(comparison)
                    ));
                    heaps.insert(format!(
                        "StructuredBuffer<uint> rg_sampler_indices{group} : {indices};\n"
                    ));
                    continue;
                }
                _ => format!("{coherent}{} : {at};\n", self.declarator(data.ty, &name)?),
            };
        }
        Ok(heaps.into_iter().chain([text]).collect())
    }

    /// The statement for a store outside buffers, unless a plain assignment will do.
    ///
    /// DXC takes a static variable that just one whole copy sets for another name of its source.
    /// It then loses the first value, or never ends. So such a copy is made twice.
    pub(super) fn store_to_variable(
        &mut self,
        target: &Expr,
        value: &Expr,
    ) -> Result<Option<String>> {
        if value.is_spelled_as(target) {
            return Ok(Some(String::new()));
        }
        let is_static =
            self.root(target).is_some_and(|it| self.module.globals[it].space == Space::Private);
        if !is_static || !self.is_aggregate(value.ty) || self.has_index(target) {
            return Ok(None);
        }
        let value = self.operand(value)?;
        let value = self.repeatable(value)?;
        let copy = format!("{} = {}", self.code(target)?, value.text.code);
        self.run_first(format!("{copy};"));
        Ok(Some(copy))
    }

    /// Whether a place lies in an array.
    fn has_index(&self, place: &Expr) -> bool {
        place.operands.first().is_some_and(|whole| {
            self.module.types.as_array(self.as_declared(whole.ty)).is_some()
                || self.has_index(whole)
        })
    }

    /// The index of an element of a binding array, and whether all invocations have the same.
    pub(super) fn binding_index(&mut self, element: &Expr, array: Global) -> Result<(Text, bool)> {
        Ok(match element.kind {
            Kind::Part(index) => (Text::leaf(format!("{index}u")), true),
            _ => {
                let index = self.index(&element.operands[1])?;
                (call("uint", &[index]), self.module.globals[array].uniformly_indexed)
            }
        })
    }

    /// An expression that reads a storage buffer, or that is a resource with no plain name.
    pub(super) fn resource(&mut self, expr: &Expr) -> Result<Option<Text>> {
        let Some(global) =
            self.root(expr).filter(|_| !matches!(expr.kind, Kind::AddressOf | Kind::Local(_)))
        else {
            return Ok(None);
        };
        let (module, data) = (self.module, &self.module.globals[global]);
        if let Some(address) = self.address(expr)? {
            return self.load_at(&address, expr.ty).map(Some);
        }
        let is_element = expr
            .operands
            .first()
            .is_some_and(|it| matches!(module.types[it.ty], TypeData::BindingArray(..)));
        let index = is_element.then(|| self.binding_index(expr, global)).transpose()?;
        let subscript = |(index, is_uniform): (Text, bool)| match is_uniform {
            true => format!("[{}]", index.code),
            false => format!("[NonUniformResourceIndex({})]", index.code),
        };
        Ok(
            match (
                as_sampler(module, data).filter(|_| self.language.registers.has_heaps),
                data.binding,
            ) {
                (Some(comparison), Some(Binding { group, binding })) => {
                    let first = Text::leaf(format!("rg_sampler_indices{group}[{binding}]"));
                    let place = index.map_or((first.clone(), true), |(index, is_uniform)| {
                        (Text::binary(&first, "+", &index), is_uniform)
                    });
                    Some(Text::leaf(heap_name(comparison).to_owned() + &subscript(place)))
                }
                _ if is_external(module, data.ty) => Some(self.external_parts(global)),
                _ => {
                    index.map(|index| Text::leaf(self.globals[global].clone() + &subscript(index)))
                }
            },
        )
    }

    pub(super) fn describe(&self, entry: Func) -> EntryInterface {
        let mut described =
            EntryInterface { name: self.funcs[entry].clone(), ..Default::default() };
        let registers = &self.language.registers;
        for global in resources_used(self.module, entry) {
            let slots = self.slots(global);
            if let Some(comparison) = as_sampler(self.module, &self.module.globals[global])
                .filter(|_| registers.has_heaps)
            {
                let group = slots[0].group.unwrap_or(0);
                for needed in [
                    HostInput::SamplerHeap { slot: registers.heap(comparison), comparison },
                    HostInput::SamplerIndices { slot: registers.sampler_indices(group), group },
                ] {
                    if !described.host_inputs.contains(&needed) {
                        described.host_inputs.push(needed);
                    }
                }
            }
            described.slots.insert(global, slots);
        }
        described.host_inputs.extend(self.described_host_values(entry));
        described
    }
}
