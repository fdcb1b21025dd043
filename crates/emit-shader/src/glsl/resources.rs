//! Declares globals at their bindings, and tells the host of them.

use ir_core::{Binding, Global, GlobalData, Space, Stage, TextureClass, Type, TypeData};
use ir_reflect::{HostInput, Numbering, Slot, Table};
use ir_source::text::Text;
use ir_source::tree::{Expr, Kind};

use super::GlslWriter;
use super::versions::{DESKTOP, ES_3_1};
use crate::common::held;
use crate::{Options, Result};

const MAX_SLOTS: u32 = 256;

impl GlslWriter<'_> {
    /// OpenGL takes uniforms of one name in two stages for the same, so each stage has its own.
    pub(super) fn name_resources(&mut self) {
        let stage = match self.language.entry.stage {
            Stage::Vertex if !self.is_vulkan() => "vs",
            Stage::Fragment if !self.is_vulkan() => "fs",
            _ => return,
        };
        for global in self.used.clone().iter() {
            if ir_analysis::resources::is_resource(self.module, global) {
                let wanted = format!("{}_{stage}", self.globals[global]);
                self.globals[global] = self.declare(Some(&wanted), "");
            }
        }
    }

    /// Whether a buffer's struct is the block itself. Otherwise the block has one member.
    fn is_block(&self, ty: Type) -> bool {
        self.module.types.as_struct(ty).is_some() && !self.module.types.is_sized(ty)
    }

    /// An element of a binding array.
    pub(super) fn resource(&mut self, expr: &Expr) -> Result<Option<Text>> {
        let is_array = |it: &&Expr| matches!(self.module.types[it.ty], TypeData::BindingArray(..));
        let array = expr.operands.first().filter(is_array).and_then(|it| self.root(it));
        let Some(global) = array.filter(|_| expr.kind != Kind::AddressOf) else { return Ok(None) };
        let data = &self.module.globals[global];
        let index = match expr.kind {
            Kind::Part(index) => index.to_string(),
            _ => {
                self.extend("GL_EXT_nonuniform_qualifier");
                let index = self.index(&expr.operands[1])?.code;
                if data.uniformly_indexed { index } else { format!("nonuniformEXT({index})") }
            }
        };
        let member =
            if data.space == Space::Handle || self.is_block(expr.ty) { "" } else { ".rg_value" };
        Ok(Some(Text::leaf(format!("{}[{index}]{member}", self.globals[global]))))
    }

    /// For OpenGL, one sequence for all kinds and for the whole module, so that stages agree.
    fn number_slots(&self, options: &Options) -> Result<Numbering> {
        let mut numbering = Numbering::default();
        for (global, data) in self.module.globals.iter().filter(|_| !self.is_vulkan()) {
            let count = match self.module.types[data.ty] {
                TypeData::BindingArray(_, ir_core::ArrayLen::Fixed(count)) => count,
                _ => 1,
            };
            let is_sampler =
                matches!(self.module.types[held(self.module, data.ty)], TypeData::Sampler { .. });
            if let Some(at) = data.binding.filter(|_| !is_sampler) {
                numbering.add(at, count, options.slots.get(&global).copied());
            }
        }
        numbering.assign("binding", MAX_SLOTS, 0)?;
        Ok(numbering)
    }

    /// The declarations, and a comment that lists the slots.
    pub(super) fn declare_globals(&mut self, options: &Options) -> Result<(String, String)> {
        let (module, numbering) = (self.module, self.number_slots(options)?);
        let (mut text, mut listing) = (String::new(), String::new());
        for global in self.used.clone().iter() {
            let (data, name) = (&module.globals[global], self.globals[global].clone());
            let slot = data.binding.and_then(|at| numbering.slot(at));
            let place = match (data.binding, slot) {
                (Some(Binding { group, binding }), _) if self.is_vulkan() => {
                    Some(format!("set = {group}, binding = {binding}"))
                }
                (_, slot) => {
                    slot.filter(|_| self.has(ES_3_1)).map(|slot| format!("binding = {slot}"))
                }
            };
            self.span = data.span;
            let (declaration, known_as) = match data.space {
                Space::Private => (self.private_variable(global)?, None),
                Space::Workgroup => {
                    (format!("shared {};\n", self.declarator(data.ty, &name)?), None)
                }
                Space::Immediate if !self.is_vulkan() => {
                    self.describe_immediates(name.clone(), data.ty, 0)?;
                    (format!("uniform {};\n", self.declarator(data.ty, &name)?), None)
                }
                Space::Handle => (self.declare_handle(global, place)?, Some(name)),
                _ => self
                    .declare_block(data, &name, place)
                    .map(|(text, block)| (text, Some(block)))?,
            };
            text += &declaration;
            if let Some((index, name)) = slot.zip(known_as).filter(|_| !declaration.is_empty()) {
                self.describe(global, index, name);
            }
        }
        numbering.list("binding", &mut listing);
        Ok((text, listing))
    }

    fn memory_qualifiers(data: &GlobalData) -> String {
        let words = [
            (data.coherent, "coherent "),
            (data.volatile, "volatile "),
            (data.restrict, "restrict "),
        ];
        words.into_iter().filter_map(|(is_set, word)| is_set.then_some(word)).collect()
    }

    /// Gives the block's name too.
    fn declare_block(
        &mut self,
        data: &GlobalData,
        name: &str,
        place: Option<String>,
    ) -> Result<(String, String)> {
        let (rules, storage) = match data.space {
            Space::Uniform => ("std140", "uniform".into()),
            Space::Immediate => ("std430, push_constant", "uniform".into()),
            _ if data.access.can_write() => ("std430", Self::memory_qualifiers(data) + "buffer"),
            _ => ("std430", Self::memory_qualifiers(data) + "readonly buffer"),
        };
        let layout = [rules.into()].into_iter().chain(place).collect::<Vec<_>>().join(", ");
        let (block, element) =
            (self.declare(Some(&format!("{name}_block")), ""), held(self.module, data.ty));
        let count = match self.module.types[data.ty] {
            TypeData::BindingArray(_, len) => format!("[{}]", self.length(len)?),
            _ => String::new(),
        };
        let rest = match (self.is_block(element), element == data.ty) {
            (true, _) => format!("{{\n{}}} {name}{count}", self.members(element)?),
            (false, true) => format!("{{ {}; }}", self.declarator(element, name)?),
            (false, false) => {
                format!("{{ {}; }} {name}{count}", self.declarator(element, "rg_value")?)
            }
        };
        Ok((format!("layout({layout}) {storage} {block} {rest};\n"), block))
    }

    fn declare_handle(&mut self, global: Global, place: Option<String>) -> Result<String> {
        let (data, name) = (&self.module.globals[global], self.globals[global].clone());
        let (mut layout, mut qualifiers) = (Vec::from_iter(place), String::new());
        let declarator = match self.module.types[held(self.module, data.ty)] {
            TypeData::Sampler { .. } if !self.is_vulkan() => return Ok(String::new()),
            TypeData::Texture(texture) => {
                layout.extend(
                    data.attachment.map(|index| format!("input_attachment_index = {index}")),
                );
                if let Some((format, access)) = self.image_qualifiers(texture)? {
                    layout.extend(format);
                    qualifiers = Self::memory_qualifiers(data) + access;
                }
                let compares =
                    self.language.texture_uses.get(&global).is_some_and(|it| it.compares);
                match self.is_vulkan() {
                    true => self.declarator(data.ty, &name)?,
                    false => format!("{} {name}", self.texture_type(texture, Some(compares))?),
                }
            }
            _ => self.declarator(data.ty, &name)?,
        };
        let layout = if layout.is_empty() {
            String::new()
        } else {
            format!("layout({}) ", layout.join(", "))
        };
        let precision = if self.has(DESKTOP) { "" } else { "highp " };
        Ok(format!("{layout}{qualifiers}uniform {precision}{declarator};\n"))
    }

    fn describe(&mut self, global: Global, index: u32, name: String) {
        let data = &self.module.globals[global];
        let table = match (data.space, &self.module.types[data.ty]) {
            (Space::Uniform, _) => Table::UniformBuffer,
            (Space::Storage, _) => Table::StorageBuffer,
            (_, TypeData::Texture(it))
                if matches!(it.class, TextureClass::Storage(..) | TextureClass::Atomic(_)) =>
            {
                Table::Image
            }
            _ => Table::Texture,
        };
        let (slot, described) = (Slot { table, group: None, index }, &mut self.language.described);
        described.slots.insert(global, vec![slot]);
        described.names.insert(global, name);
        if let Some(sampler) = self.language.texture_uses.get(&global).and_then(|it| it.sampler) {
            described
                .slots
                .entry(sampler)
                .or_default()
                .push(Slot { table: Table::Sampler, ..slot });
        }
    }

    /// OpenGL sets each scalar, vector and matrix by its own name.
    fn describe_immediates(&mut self, name: String, ty: Type, offset: u32) -> Result<()> {
        let types = &self.module.types;
        match &types[ty] {
            TypeData::Struct(data) => {
                for (index, member) in data.members.iter().enumerate().filter(|(_, it)| !it.filler)
                {
                    let path = format!("{name}.{}", self.member_name(ty, index)?);
                    self.describe_immediates(path, member.ty, offset + member.offset)?;
                }
            }
            TypeData::Array(array) => {
                for index in 0..types.part_count(ty).unwrap_or(0) {
                    self.describe_immediates(
                        format!("{name}[{index}]"),
                        array.element,
                        offset + index * array.stride,
                    )?;
                }
            }
            _ => self.language.described.host_inputs.push(HostInput::ImmediateUniform {
                name,
                offset,
                size: types.size(ty),
            }),
        }
        Ok(())
    }
}
