//! Entry points: their modes, and the memory that they set up.

use ir_core::{
    Builtin, DepthTest, Dimension, EntryPoint, Fences, Init, Scalar, Space, Stage, Type,
};
use spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op as Spv};

use crate::function::FunctionWriter;
use crate::limits::Limit;
use crate::workgroups::{Sizing, is_settable};
use crate::writer::{Id, Section, Typed, Words, text};

const THREE_WORDS: Type = Type::vector(Scalar::U32, 3);

impl FunctionWriter<'_, '_> {
    /// Declares the entry point, and writes what comes before its body. It has no parameters.
    pub fn begin_entry_point(&mut self, entry: &EntryPoint) -> Vec<(Id, Id)> {
        let f = self.f;
        self.declare_outputs();
        let model = self.declare_modes(entry);
        self.declare_inputs();
        self.dismiss_spare_invocations();
        self.set_up_memory();
        self.w.check_limit(Limit::STRING_BYTES, f.label().len());
        if self.w.minor_version >= 4 {
            let used = ir_analysis::resources::globals_used(self.w.module, self.func);
            self.interface.variables.extend(used.iter().map(|global| self.w.globals[global]));
        }
        let function = [model as u32, self.w.func_id(self.func)];
        self.w.put(
            Section::EntryPoints,
            Spv::EntryPoint,
            &[&function, &text(f.label()), &self.interface.variables],
        );
        Vec::new()
    }

    fn mode(&mut self, mode: ExecutionMode, operands: &[u32]) {
        let id = self.w.func_id(self.func);
        self.w.put(Section::Modes, Spv::ExecutionMode, &[&[id, mode as u32], operands]);
    }

    fn declare_modes(&mut self, entry: &EntryPoint) -> ExecutionModel {
        match entry.stage {
            Stage::Vertex => return ExecutionModel::Vertex,
            Stage::Fragment => self.mode(ExecutionMode::OriginUpperLeft, &[]),
            Stage::Compute => {
                self.declare_workgroup_size(entry.workgroup_size);
                return ExecutionModel::GLCompute;
            }
            other => _ = self.w.refuse(format_args!("a {other} entry point")),
        }
        if self.has_output(Builtin::FragDepth) {
            self.mode(ExecutionMode::DepthReplacing, &[]);
        }
        match entry.early_depth_test {
            Some(DepthTest::Force) => self.mode(ExecutionMode::EarlyFragmentTests, &[]),
            Some(DepthTest::GreaterEqual) => self.mode(ExecutionMode::DepthGreater, &[]),
            Some(DepthTest::LessEqual) => self.mode(ExecutionMode::DepthLess, &[]),
            Some(_) => self.mode(ExecutionMode::DepthUnchanged, &[]),
            None => {}
        }
        ExecutionModel::Fragment
    }

    /// A size that can be specialized is a mode with ids, or a constant that overrules the mode.
    fn declare_workgroup_size(&mut self, size: [Dimension; 3]) {
        let module = self.w.module;
        let defaults = size.map(|axis| match axis {
            Dimension::Fixed(count) => count,
            Dimension::Override(which) => match module.overrides[which].init {
                Some(Init::Const(count)) => module.consts.as_int(count).unwrap_or(1) as u32,
                _ => 1,
            },
        });
        let is_fixed = !size.iter().any(|&axis| is_settable(module, axis));
        if is_fixed || self.w.sizing != Sizing::Own {
            self.mode(ExecutionMode::LocalSize, &defaults);
        }
        if size.iter().all(|axis| matches!(axis, Dimension::Fixed(_))) {
            return;
        }
        self.w.specializing = true;
        let axes = [0, 1, 2].map(|axis| match size[axis] {
            Dimension::Override(which) => match self.w.size_from(which) {
                id if !self.w.is_constant(id) => {
                    self.w.convert(Typed { id, ty: module.overrides[which].ty }, Type::U32)
                }
                _ => self.w.u32(defaults[axis]),
            },
            Dimension::Fixed(count) => self.w.u32(count),
        });
        self.w.specializing = false;
        self.interface.workgroup_size =
            if is_fixed { Some(self.w.composite(THREE_WORDS, &axes)) } else { self.w.shared_size };
        if self.interface.workgroup_size.is_some() {
            return;
        }
        let (ty, id) = (self.w.ty(THREE_WORDS), self.w.fresh());
        self.w.put(Section::Declarations, Spv::SpecConstantComposite, &[&[ty, id], &axes]);
        self.interface.workgroup_size = Some(id);
        if self.w.sizing == Sizing::Own {
            let mode = [self.w.func_id(self.func), ExecutionMode::LocalSizeId as u32];
            self.w.put(Section::Modes, Spv::ExecutionModeId, &[&mode, &axes]);
        } else {
            self.w.decorate(id, Decoration::BuiltIn, &[BuiltIn::WorkgroupSize as u32]);
            self.w.shared_size = Some(id);
        }
    }

    /// Whether this entry point wants one invocation, but is started with another's size.
    pub fn has_spare_invocations(&self) -> bool {
        let entry = self.f.entry.as_ref().filter(|entry| entry.stage == Stage::Compute);
        matches!((self.w.sizing, entry), (Sizing::Shared(size), Some(entry)) if entry.workgroup_size != size)
    }

    fn dismiss_spare_invocations(&mut self) {
        if self.has_spare_invocations() {
            let operands = [self.local_index(), self.w.u32(0)];
            let is_spare = self.w.op(Spv::INotEqual, Type::BOOL, &operands);
            let [leave, stay] = [self.w.fresh(), self.w.fresh()];
            self.end_block(Some(stay), Spv::BranchConditional, &[is_spare, leave, stay]);
            self.begin_block(leave);
            self.end_block(None, Spv::Return, &[]);
            self.begin_block(stay);
        }
    }

    pub fn workgroup_size(&mut self) -> Id {
        let axes = self.f.entry.iter().flat_map(|entry| entry.workgroup_size);
        self.interface.workgroup_size.unwrap_or_else(|| {
            let count = |axis| if let Dimension::Fixed(count) = axis { count } else { 1 };
            let axes: Words = axes.map(|axis| self.w.u32(count(axis))).collect();
            self.w.composite(THREE_WORDS, &axes)
        })
    }

    /// Gives private variables their computed first values, and zeroes the workgroup memory that
    /// `zero-workgroup-memory` has not seen to.
    fn set_up_memory(&mut self) {
        let (module, reached) = (self.w.module, self.w.reached[self.func].clone());
        let mut zeroes = Vec::new();
        for global in reached {
            let (data, variable) = (&module.globals[global], self.w.globals[global]);
            if let Some(Init::Computed(func)) = data.init {
                let callee = self.w.func_id(func);
                let value = self.w.op(Spv::FunctionCall, data.ty, &[callee]);
                self.w.code(Spv::Store, &[variable, value]);
            } else if data.space == Space::Workgroup && !data.uninitialized {
                let ty = self.w.ty_in(data.ty, data.space);
                zeroes.push([variable, self.w.declare(Spv::ConstantNull, Some(ty), &[])]);
            }
        }
        if zeroes.is_empty() {
            return;
        }
        let operands = [self.local_index(), self.w.u32(0)];
        let is_first = self.w.op(Spv::IEqual, Type::BOOL, &operands);
        self.only_if(is_first, |this| {
            zeroes.iter().for_each(|store| this.w.code(Spv::Store, store));
        });
        self.w.barrier(Fences::default().workgroup(true));
    }
}
