//! Entry points: their modes, and their inputs and outputs as parameters and a result.

use std::collections::BTreeSet;
use std::iter::Peekable;
use std::vec::IntoIter;

use ir_core::{
    Builtin, DepthTest, Dimension, EntryPoint, Io, LayoutRules, Member, Op, OrInternal, Scalar,
    Stage, StructType, Type, Value,
};
use spirv::{BuiltIn, ExecutionMode, ExecutionModel, StorageClass};

use super::Translator;
use super::interface::{self, Leaf, Role};
use crate::binary::{Id, Instruction};
use crate::declarations::Entry;
use crate::error::{Result, invalid, unsupported};
use crate::usage::{SUBGROUP_PLACE, Use};

const POSITION: Type = Type::vector(Scalar::F32, 4);

/// One thing that an entry point returns.
#[derive(Clone)]
pub(super) struct Output {
    /// The variable that holds it, and the way there.
    variable: Value,
    path: Vec<u32>,
    member: Member,
}

impl Translator<'_, '_> {
    pub(super) fn entry_point(&mut self, entry: &Entry<'_>) -> Result<()> {
        let span = self.decls.function(entry.function)?[0].span;
        self.b.span = span;
        self.signature(entry).map_err(|mut error| {
            error.message += &format!(" (entry point `{}`)", entry.name);
            error.at(span)
        })?;
        self.body(entry.function)
    }

    fn signature(&mut self, entry: &Entry<'_>) -> Result<()> {
        let stage = match entry.model {
            ExecutionModel::GLCompute => Stage::Compute,
            ExecutionModel::Vertex => Stage::Vertex,
            ExecutionModel::Fragment => Stage::Fragment,
            other => return Err(unsupported(format_args!("execution model {other:?}"))),
        };
        self.b.function_mut().entry = Some(self.settings(stage, entry.function)?);
        let used: BTreeSet<Id> = self.interface_used(entry.function).into_iter().collect();
        let listed = entry.interface.iter().copied();
        let listed =
            listed.filter(|&id| self.decls.variable(id).is_ok_and(|v| v.is_input_or_output()));
        for id in listed.chain(used.iter().copied()).collect::<BTreeSet<Id>>() {
            if id == SUBGROUP_PLACE {
                let place = self.subgroup_place()?;
                self.bind_interface(id, place)?;
                continue;
            }
            let leaves = match interface::leaves(self.decls, &self.b.module.types, stage, id) {
                Err(_) if !used.contains(&id) => continue,
                leaves => leaves?,
            };
            match self.decls.variable(id)?.class {
                StorageClass::Input => self.declare_input(id, leaves, used.contains(&id))?,
                _ => self.declare_output(entry.function, id, leaves)?,
            }
        }
        self.declare_result(stage, &entry.name)
    }

    fn settings(&mut self, stage: Stage, function: Id) -> Result<EntryPoint> {
        let mut entry = EntryPoint::new(stage);
        for &mode in self.decls.modes.get(&function).into_iter().flatten() {
            self.apply_mode(&mut entry, mode)?;
        }
        if let (Stage::Compute, Some(size)) = (stage, self.decls.workgroup_size) {
            entry.workgroup_size = self.decls.dimensions(self.b.module, size)?;
        }
        Ok(entry)
    }

    fn apply_mode(&mut self, entry: &mut EntryPoint, mode: Instruction<'_>) -> Result<()> {
        match mode.enumerant(1, ExecutionMode::from_u32)? {
            ExecutionMode::LocalSize => {
                let [_, _, size @ ..] = mode.head::<5>()?;
                entry.workgroup_size = size.map(Dimension::Fixed);
            }
            ExecutionMode::LocalSizeId => {
                for (axis, size) in entry.workgroup_size.iter_mut().enumerate() {
                    *size = self.decls.dimension(self.b.module, mode.word(2 + axis)?)?;
                }
            }
            ExecutionMode::EarlyFragmentTests => entry.early_depth_test = Some(DepthTest::Force),
            ExecutionMode::DepthGreater => {
                _ = entry.early_depth_test.get_or_insert(DepthTest::GreaterEqual)
            }
            ExecutionMode::DepthLess => {
                _ = entry.early_depth_test.get_or_insert(DepthTest::LessEqual)
            }
            ExecutionMode::DepthUnchanged => {
                _ = entry.early_depth_test.get_or_insert(DepthTest::Unchanged)
            }
            // These are implied.
            ExecutionMode::OriginUpperLeft | ExecutionMode::DepthReplacing => {}
            other => return Err(unsupported(format_args!("execution mode {other:?}"))),
        }
        Ok(())
    }

    /// The parameter with this meaning, which several variables may share.
    fn io_param(&mut self, name: &str, io: Io, ty: Type) -> Value {
        let function = self.b.function();
        let shared = function.params().iter().find(|&&param| function.param(param).io == Some(io));
        shared.copied().unwrap_or_else(|| {
            let param = self.b.param(name, ty);
            self.b.function_mut().param_mut(param).io = Some(io);
            param
        })
    }

    pub(super) fn builtin_param(&mut self, builtin: Builtin) -> Value {
        self.io_param(builtin.name(), Io::Builtin(builtin), Type::U32)
    }

    fn declare_input(&mut self, id: Id, leaves: Vec<Leaf>, is_used: bool) -> Result<()> {
        let stage = self.b.function().entry.as_ref().map(|entry| entry.stage);
        if stage == Some(Stage::Fragment) && leaves.iter().any(Leaf::needs_sample_index) {
            self.builtin_param(Builtin::SampleIndex);
        }
        if is_used {
            let ty = self.decls.value_type(self.decls.variable(id)?.pointee)?;
            let value = self.assemble(ty, 0, &mut leaves.into_iter().peekable())?;
            return self.bind_interface(id, value);
        }
        for leaf in leaves {
            if let Role::Location(location) = leaf.role {
                self.io_param(&leaf.name, Io::Location(location), leaf.ty);
            }
        }
        Ok(())
    }

    /// Puts the part of an input at this depth together from the next leaves.
    fn assemble(
        &mut self,
        ty: Type,
        depth: usize,
        leaves: &mut Peekable<IntoIter<Leaf>>,
    ) -> Result<Value> {
        if let Some(leaf) = leaves.next_if(|leaf| leaf.path.len() == depth) {
            return self.input(&leaf);
        }
        let mut parts = Vec::new();
        for index in 0..self.b.module.types.part_count(ty).unwrap_or(0) {
            let part = self.b.module.types.part(ty, index).or_internal("a part")?;
            parts.push(self.assemble(part, depth + 1, leaves)?);
        }
        self.b.typed(Op::Construct, &parts, ty)
    }

    fn input(&mut self, leaf: &Leaf) -> Result<Value> {
        if let Role::BuiltIn(which) = leaf.role
            && let Some(mask) = self.subgroup_mask(which)?
        {
            return self.fit(mask, leaf.ty);
        }
        let (io, ty) = leaf.io()?;
        let param = self.io_param(&leaf.name, io, ty);
        self.b.function_mut().param_mut(param).relaxed |=
            leaf.is_relaxed && matches!(io, Io::Builtin(_));
        if !leaf.is_mask_array() {
            return self.fit(param, leaf.ty);
        }
        // The IR has the first word only, which is all there is with up to 32 samples.
        let word =
            self.fit(param, self.b.module.types.part(leaf.ty, 0).or_internal("an array")?)?;
        let zero = self.b.zero(leaf.ty);
        self.replace_part(zero, &[0], word)
    }

    fn declare_output(&mut self, function: Id, id: Id, leaves: Vec<Leaf>) -> Result<()> {
        let declared = self.decls.variable(id)?;
        let variable = self.variable(id, declared.pointee, declared.initializer)?.root;
        self.bind_interface(id, variable)?;
        let usage = &self.usage.functions[&function];
        for mut leaf in leaves {
            // gl_PerVertex declares built-ins that most shaders, and some targets, do without.
            let is_touched = usage.paths(id, Use::Output).any(|path| {
                path.first().zip(leaf.path.first()).is_none_or(|(used, own)| used == own)
            });
            let is_needed = is_touched
                || declared.initializer.is_some() && leaf.path.is_empty()
                || leaf.is_builtin(BuiltIn::Position)
                || matches!(leaf.role, Role::Location(_));
            if !is_needed {
                continue;
            }
            let (io, ty) = leaf.io()?;
            if let Some(entry) = &mut self.b.function_mut().entry {
                entry.invariant |= leaf.is_invariant && !leaf.is_builtin(BuiltIn::Position);
            }
            if leaf.is_mask_array() {
                leaf.path.push(0);
            }
            let mut member = Member::new(&leaf.name, ty);
            member.io = Some(io);
            self.outputs.push(Output { variable, path: leaf.path, member });
        }
        Ok(())
    }

    fn declare_result(&mut self, stage: Stage, name: &str) -> Result<()> {
        let is_position = |output: &Output| {
            matches!(
                output.member.io,
                Some(Io::Builtin(Builtin::Position | Builtin::InvariantPosition))
            )
        };
        if stage == Stage::Vertex && !self.outputs.iter().any(is_position) {
            let mut member = Member::new("position", POSITION);
            member.io = Some(Io::Builtin(Builtin::Position));
            let variable = self.in_prologue(|this| this.b.var(POSITION, None))?;
            self.outputs.push(Output { variable, path: Vec::new(), member });
        }
        self.settle_blend_sources();
        let (result, io) = match &self.outputs[..] {
            [] => return Ok(()),
            _ if stage == Stage::Compute => return Err(invalid("a compute shader has outputs")),
            [only] => (only.member.ty, only.member.io),
            all => {
                let members = all.iter().map(|output| output.member.clone()).collect();
                let data = StructType::new(&format!("{name}_outputs"), members);
                (LayoutRules::Wgsl.structure(&mut self.b.module.types, data)?, None)
            }
        };
        let function = self.b.function_mut();
        (function.result, function.result_io) = (Some(result), io);
        Ok(())
    }

    /// In SPIR-V an index of 0 says nothing; in the IR both sources of a dual blend are numbered.
    fn settle_blend_sources(&mut self) {
        let mut locations: Vec<_> = self
            .outputs
            .iter_mut()
            .filter_map(|output| match &mut output.member.io {
                Some(Io::Location(location)) => Some(location),
                _ => None,
            })
            .collect();
        let is_dual = locations.iter().any(|location| location.blend_src > Some(0));
        for location in &mut locations {
            location.blend_src = is_dual.then_some(location.blend_src.unwrap_or(0));
        }
    }

    /// The value that the entry point returns here.
    pub(super) fn gather_outputs(&mut self, result: Type) -> Result<Value> {
        let mut parts = Vec::new();
        for Output { variable, path, member } in self.outputs.clone() {
            let indices: Vec<Value> = path.iter().map(|&index| self.b.u32(index)).collect();
            let pointer = self.b.access(variable, &indices)?;
            let value = self.b.load(pointer)?;
            parts.push(self.fit(value, member.ty)?);
        }
        match parts[..] {
            [only] => Ok(only),
            _ => self.b.typed(Op::Construct, &parts, result),
        }
    }
}
