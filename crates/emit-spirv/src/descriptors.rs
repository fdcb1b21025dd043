//! Binding arrays. Vulkan must be told wherever an index may differ between invocations.

use ir_core::{
    ArrayLen, Function, Module, Op, Space, TextureClass, TextureDim, Type, TypeData, Value,
    ValueDef,
};
use spirv::{Capability, Decoration, Op as Spv, StorageClass};

use crate::function::FunctionWriter;
use crate::writer::{Id, Section, Writer};

const EXTENSION: &str = "SPV_EXT_descriptor_indexing";

/// How many definitions are followed to show that an index is the same for all invocations.
const MAX_STEPS: u32 = 6;

/// What one binding of this type holds.
pub(crate) fn element(module: &Module, ty: Type) -> Type {
    if let TypeData::BindingArray(element, _) = module.types[ty] { element } else { ty }
}

fn is_uniform(module: &Module, function: &Function, value: Value, steps: u32) -> bool {
    match function.def(value) {
        ValueDef::Const(_) | ValueDef::Override(_) => true,
        ValueDef::Global(global) => {
            matches!(module.globals[global].space, Space::Uniform | Space::Immediate)
        }
        ValueDef::Result(inst) if steps > 0 && function.args(inst).len() <= 4 => {
            let op = function.op(inst);
            (op == Op::Load || op.effects().is_pure())
                && function
                    .args(inst)
                    .iter()
                    .all(|&arg| is_uniform(module, function, arg, steps - 1))
        }
        _ => false,
    }
}

/// Whether a pointer or handle comes from a binding array, at an index that may differ.
fn diverges(module: &Module, function: &Function, mut value: Value) -> bool {
    while let Some(step) = function.def_inst(value).filter(|&inst| function.op(inst) == Op::Access)
    {
        value = function.args(step)[0];
        if let ValueDef::Global(global) = function.def(value) {
            let ty = module.globals[global].ty;
            return element(module, ty) != ty
                && !module.globals[global].uniformly_indexed
                && !is_uniform(module, function, function.args(step)[1], MAX_STEPS);
        }
    }
    false
}

/// Whether some call passes such a texture or sampler.
pub(crate) fn passes_divergent_handles(module: &Module) -> bool {
    module.globals.values().any(|global| element(module, global.ty) != global.ty)
        && module.funcs.values().any(|function| {
            let calls =
                function.all_insts().filter(|&inst| matches!(function.op(inst), Op::Call(_)));
            let mut args = calls.flat_map(|call| function.args(call));
            args.any(|&arg| {
                !module.types.has_layout(function.ty(arg)) && diverges(module, function, arg)
            })
        })
}

impl Writer<'_> {
    /// An array of bindings that each hold a `held`.
    pub fn binding_array(&mut self, held: Id, len: ArrayLen) -> Id {
        if len == ArrayLen::Runtime {
            self.require_with(Capability::RuntimeDescriptorArray, EXTENSION);
        }
        let (length, id) = (self.array_length(len), self.fresh());
        let op = length.map_or(Spv::TypeRuntimeArray, |_| Spv::TypeArray);
        self.put(Section::Declarations, op, &[&[id, held], length.as_slice()]);
        id
    }

    /// The capabilities for indexing an array of such resources: uniformly, and in any way.
    fn indexing_capabilities(&self, resource: Type) -> [Capability; 2] {
        use Capability::*;
        match self.module.types[resource] {
            TypeData::Pointer(to) if to.space == Space::Uniform => {
                [UniformBufferArrayDynamicIndexing, UniformBufferArrayNonUniformIndexing]
            }
            TypeData::Pointer(_) => {
                [StorageBufferArrayDynamicIndexing, StorageBufferArrayNonUniformIndexing]
            }
            TypeData::Texture(texture) if texture.dim == TextureDim::Subpass => {
                [InputAttachmentArrayDynamicIndexing, InputAttachmentArrayNonUniformIndexing]
            }
            TypeData::Texture(texture) if texture.dim == TextureDim::Buffer => {
                match texture.class {
                    TextureClass::Sampled(_) => [
                        UniformTexelBufferArrayDynamicIndexing,
                        UniformTexelBufferArrayNonUniformIndexing,
                    ],
                    _ => [
                        StorageTexelBufferArrayDynamicIndexing,
                        StorageTexelBufferArrayNonUniformIndexing,
                    ],
                }
            }
            TypeData::Texture(texture)
                if matches!(texture.class, TextureClass::Storage(..) | TextureClass::Atomic(_)) =>
            {
                [StorageImageArrayDynamicIndexing, StorageImageArrayNonUniformIndexing]
            }
            TypeData::AccelerationStructure { .. } => [RayQueryKHR; 2],
            _ => [SampledImageArrayDynamicIndexing, SampledImageArrayNonUniformIndexing],
        }
    }
}

impl FunctionWriter<'_, '_> {
    /// Marks `id`, which was made from these pointers or handles, if one of them diverges.
    pub fn mark_if_divergent(&mut self, id: Id, sources: &[Value]) {
        let (module, f) = (self.w.module, self.f);
        let is_passed_in = |source| {
            f.def_inst(source).is_none()
                && f.params().contains(&source)
                && module.types.as_pointer(f.ty(source)).is_none()
        };
        let is_divergent = |&&source: &&Value| {
            diverges(module, f, source) || self.w.passes_divergent_handles && is_passed_in(source)
        };
        if let Some(&source) = sources.iter().find(is_divergent) {
            self.w.require_with(Capability::ShaderNonUniform, EXTENSION);
            self.w.require(self.w.indexing_capabilities(f.ty(source))[1]);
            self.w.decorate(id, Decoration::NonUniform, &[]);
        }
    }

    /// The index of an element of a binding array.
    pub fn binding_index(&mut self, array: Value, index: Value) -> Id {
        // glslang leaves this capability unsaid, so input that vouches for its indices does not gain it.
        let is_vouched = matches!(self.f.def(array), ValueDef::Global(it) if self.w.module.globals[it].uniformly_indexed);
        if self.f.as_const(index).is_none()
            && !is_vouched
            && is_uniform(self.w.module, self.f, index, MAX_STEPS)
        {
            let ty = self.f.ty(array);
            self.w.require(self.w.indexing_capabilities(element(self.w.module, ty))[0]);
        }
        self.word(index)
    }

    /// One texture or sampler of a binding array.
    pub fn pick_handle(&mut self, array: Value, index: Value, handle: Value) -> Id {
        let ValueDef::Global(global) = self.f.def(array) else {
            return self.w.refuse("a binding array as a parameter");
        };
        let (index, held) = (self.binding_index(array, index), self.w.ty(self.f.ty(handle)));
        let pointer = self.w.pointer(StorageClass::UniformConstant, held);
        let pointer = self.w.op_of(Spv::AccessChain, pointer, &[self.w.globals[global], index]);
        self.mark_if_divergent(pointer, &[handle]);
        self.load_handle(handle, pointer);
        self.ids[handle]
    }
}
