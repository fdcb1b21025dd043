//! Checks what each entry point uses against what WGSL allows it.

use ir_analysis::calls::reachable;
use ir_analysis::resources::{globals_named, resources_used};
use ir_core::{Binding, Builtin, Func, GlobalData, Io, Op, Space, Stage, TextureClass, TypeData};
use rustc_hash::FxHashSet;

use super::{Result, Writer};

impl Writer<'_> {
    /// Refuses an entry point that uses two resources in one slot.
    pub(super) fn check_slots(&mut self) -> Result<()> {
        let module = self.module;
        if clash(module.globals.values()).is_none() {
            return Ok(());
        }
        for func in module.entry_points() {
            let used = resources_used(module, func).into_iter();
            let Some(second) = clash(used.map(|global| &module.globals[global])) else { continue };
            self.span = second.span;
            return Err(self.unsayable(match second.binding {
                Some(Binding { group, binding }) => {
                    format!("an entry point with two resources at group {group}, binding {binding}")
                }
                None => "an entry point with two variables of immediate data".into(),
            }));
        }
        Ok(())
    }

    /// Warns of what browsers keep from vertex shaders.
    pub(super) fn check_vertex_shaders(&mut self) {
        let module = self.module;
        let is_vertex = |&func: &Func| {
            module.funcs[func].entry.as_ref().is_some_and(|it| it.stage == Stage::Vertex)
        };
        let roots: Vec<Func> = module.entry_points().filter(is_vertex).collect();
        let has_subgroup_input = |&func: &Func| {
            let function = &module.funcs[func];
            let inputs = function.params().iter();
            let mut inputs =
                inputs.flat_map(|&it| self.interface(Some(function.ty(it)), function.param(it).io));
            inputs.any(|io| {
                matches!(io, Io::Builtin(Builtin::SubgroupSize | Builtin::SubgroupInvocationId))
            })
        };
        let mut with_subgroups = roots.iter().copied().find(has_subgroup_input);
        let reached = reachable(module, roots);
        for func in reached.iter() {
            let function = &module.funcs[func];
            let is_subgroup =
                |op| matches!(op, Op::SubgroupBallot | Op::Subgroup(..) | Op::SubgroupGather(_));
            if function.all_insts().any(|inst| is_subgroup(function.op(inst))) {
                with_subgroups = with_subgroups.or(Some(func));
            }
        }
        if let Some(func) = with_subgroups {
            self.span = module.funcs[func].span;
            self.wgpu_only("subgroups in a vertex shader");
        }
        for data in reached
            .iter()
            .flat_map(|func| globals_named(&module.funcs[func]))
            .map(|global| &module.globals[global])
        {
            let is_writable = match module.types[data.ty] {
                TypeData::Texture(texture) => match texture.class {
                    TextureClass::Storage(_, access) => access.can_write(),
                    class => matches!(class, TextureClass::Atomic(_)),
                },
                _ => data.space == Space::Storage && data.access.can_write(),
            };
            if is_writable {
                self.span = data.span;
                self.wgpu_only("a writable buffer or texture in a vertex shader");
            }
        }
    }
}

/// The first resource whose slot an earlier one has. All immediate data has one slot.
fn clash<'a>(globals: impl Iterator<Item = &'a GlobalData>) -> Option<&'a GlobalData> {
    let mut taken = FxHashSet::default();
    let mut resources = globals.filter(|it| it.binding.is_some() || it.space == Space::Immediate);
    resources.find(|it| !taken.insert(it.binding))
}
