//! Module-level variables and resources.

use ir_core::{Access, ConstData, GlobalData, Init, Space, TextureClass, TypeData};
use spirv::{Capability, Decoration, Op};

use crate::descriptors::element;
use crate::types::parts_of_globals;
use crate::writer::{Id, Section, Writer};

pub(crate) const NARROW_STORAGE: [Capability; 2] =
    [Capability::StorageBuffer8BitAccess, Capability::StorageBuffer16BitAccess];

impl Writer<'_> {
    /// Whether a buffer's contents are the one member of a block, and not the block itself.
    pub fn is_wrapped(&self, global: &GlobalData) -> bool {
        global.space.is_host_visible()
            && !self.types.block_structs.contains(element(self.module, global.ty))
    }

    pub fn declare_globals(&mut self) {
        let (module, spare) = (self.module, crate::blocks::spare_views(self.module));
        for (global, data) in module.globals.iter().filter(|&(it, _)| !spare.contains(it)) {
            self.span = data.span;
            self.globals[global] = self.declare_global(data);
        }
        for (space, capabilities) in [
            (Space::Storage, NARROW_STORAGE),
            (
                Space::Uniform,
                [
                    Capability::UniformAndStorageBuffer8BitAccess,
                    Capability::UniformAndStorageBuffer16BitAccess,
                ],
            ),
            (
                Space::Immediate,
                [Capability::StoragePushConstant8, Capability::StoragePushConstant16],
            ),
        ] {
            let lane = |ty: ir_core::Type| {
                ty.shape().map(|s| s.0).or(module.types.as_matrix(ty).map(|m| m.scalar))
            };
            let parts = parts_of_globals(module, |other| other == space);
            parts
                .iter()
                .filter_map(lane)
                .for_each(|scalar| self.require_storage(scalar, capabilities));
            let is_tight = |&ty: &_| module.types.as_matrix(ty).is_some_and(|m| m.stride % 16 != 0);
            if let Some(ty) = parts.iter().find(is_tight).filter(|_| space == Space::Uniform) {
                let matrix = module.types.display(ty);
                self.refuse(format_args!("{matrix} in a uniform buffer: run `lower-layouts`"));
            }
        }
    }

    fn declare_global(&mut self, data: &GlobalData) -> Id {
        let held = element(self.module, data.ty);
        let mut pointee = self.ty_in(held, data.space);
        let is_buffer_block = data.space == Space::Storage && self.has_buffer_blocks();
        let kind = if is_buffer_block { Decoration::BufferBlock } else { Decoration::Block };
        if self.is_wrapped(data) {
            let block = self.fresh();
            self.put(Section::Declarations, Op::TypeStruct, &[&[block, pointee]]);
            self.decorate(block, kind, &[]);
            self.place_member(block, 0, held, 0);
            pointee = block;
        } else if data.space.is_host_visible() && self.types.blocks.insert(held) {
            self.decorate(pointee, kind, &[]);
        }
        if let TypeData::BindingArray(_, len) = self.module.types[data.ty] {
            pointee = self.binding_array(pointee, len);
        }
        let first = match data.init {
            Some(Init::Const(constant)) if self.module.consts[constant] == ConstData::Undef => None,
            Some(Init::Const(constant)) => Some(self.constant(constant)),
            _ => (data.space == Space::Private).then(|| self.zero(data.ty)),
        };
        let class = self.storage_class(data.space);
        let (ty, id) = (self.pointer(class, pointee), self.fresh());
        self.put(Section::Declarations, Op::Variable, &[&[ty, id, class as u32], first.as_slice()]);
        self.name(&[id], data.name.as_ref());
        self.decorate_global(id, data);
        id
    }

    fn decorate_global(&mut self, id: Id, data: &GlobalData) {
        if let Some(at) = data.binding {
            self.decorate(id, Decoration::DescriptorSet, &[at.group]);
            self.decorate(id, Decoration::Binding, &[at.binding]);
        }
        if let Some(index) = data.attachment {
            self.decorate(id, Decoration::InputAttachmentIndex, &[index]);
        }
        let access = match self.module.types[element(self.module, data.ty)] {
            TypeData::Texture(ir_core::TextureType {
                class: TextureClass::Storage(_, access),
                ..
            }) => access,
            _ if data.space == Space::Storage => data.access,
            _ => Access::ReadWrite,
        };
        for (applies, decoration) in [
            (!access.can_read(), Decoration::NonReadable),
            (!access.can_write(), Decoration::NonWritable),
            (data.coherent, Decoration::Coherent),
            (data.volatile, Decoration::Volatile),
            (data.aliased && !data.restrict, Decoration::Aliased),
            (data.restrict, Decoration::Restrict),
            (data.relaxed, Decoration::RelaxedPrecision),
        ] {
            if applies {
                self.decorate(id, decoration, &[]);
            }
        }
    }
}
