//! Writes module-scope declarations.

use ir_core::Diagnostic;
use naga::common::wgsl::{ToWgsl, TryToWgsl};
use naga::{
    AddressSpace, Binding, BuiltIn, ConservativeDepth, EarlyDepthTest, EntryPoint, Expression,
    Handle, Interpolation, MemoryDecorations, Override, Sampling, ShaderStage, Span, TypeInner,
};

use super::body::Body;
use super::text::{Phase, Text};
use super::types::address_space;
use super::{Writer, layout, unsayable};

/// The room on a line of a table.
const LINE: usize = 80;

impl Writer<'_> {
    pub(super) fn structs(&mut self) -> Result<Vec<String>, Diagnostic> {
        let sizes = layout::member_sizes(self.module)?;
        let mut declarations = Vec::new();
        for (handle, ty) in self.module.types.iter() {
            let (TypeInner::Struct { members, .. }, Some(name)) =
                (&ty.inner, self.structs.get(&handle))
            else {
                continue;
            };
            let mut text = format!("struct {name} {{\n");
            for (index, member) in members.iter().enumerate() {
                let binding =
                    self.binding(member.binding.as_ref(), self.module.types.get_span(handle))?;
                let size = sizes
                    .get(&(handle, index))
                    .map(|size| format!("@size({size}) "))
                    .unwrap_or_default();
                let ty = self.type_name(member.ty)?;
                text += &format!("    {binding}{size}{}: {ty},\n", self.members[&handle][index]);
            }
            declarations.push(text + "}\n");
        }
        Ok(declarations)
    }

    pub(super) fn constants(&mut self) -> Result<String, Diagnostic> {
        let mut text = String::new();
        for (handle, constant) in self.module.constants.iter() {
            if let Some(name) = self.constants[handle.index()].clone() {
                text += &format!("const {name}{};\n", self.initializer(Some(constant.init))?);
            }
        }
        Ok(text)
    }

    pub(super) fn overrides(&mut self) -> Result<String, Diagnostic> {
        let mut text = String::new();
        for (handle, item) in self.module.overrides.iter() {
            let Some(name) = self.overrides[handle.index()].clone() else { continue };
            let id = item.id.map(|id| format!("@id({id}) ")).unwrap_or_default();
            text += &format!(
                "{id}override {name}: {}{};\n",
                self.type_name(item.ty)?,
                self.initializer(item.init)?
            );
        }
        Ok(text)
    }

    pub(super) fn variables(&mut self) -> Result<String, Diagnostic> {
        let mut text = String::new();
        for (handle, global) in self.module.global_variables.iter() {
            if let Some(binding) = &global.binding {
                text += &format!("@group({}) @binding({}) ", binding.group, binding.binding);
            }
            for (flag, word) in [
                (MemoryDecorations::COHERENT, "@coherent "),
                (MemoryDecorations::VOLATILE, "@volatile "),
            ] {
                if global.memory_decorations.contains(flag) {
                    text += word;
                }
            }
            text += "var";
            if global.space != AddressSpace::Handle {
                let (space, access) =
                    address_space(global.space, self.module.global_variables.get_span(handle))?;
                text += &format!("<{space}{access}>");
            }
            let (ty, init) = (self.type_name(global.ty)?, self.initializer(global.init)?);
            text += &format!(" {}: {ty}{init};\n", self.globals[handle.index()]);
        }
        Ok(text)
    }

    /// The line of attributes above an entry point.
    pub(super) fn stage_attributes(&mut self, entry: &EntryPoint) -> Result<String, Diagnostic> {
        Ok(match entry.stage {
            ShaderStage::Vertex => "@vertex".into(),
            ShaderStage::Fragment => match entry.early_depth_test {
                None => "@fragment".into(),
                Some(test) => format!("@fragment @early_depth_test({})", early_depth_test(test)),
            },
            ShaderStage::Compute => {
                format!("@compute @workgroup_size({})", self.workgroup_size(entry)?)
            }
            other => {
                return Err(unsayable(
                    format!("the {other:?} stage of `{}`", entry.name),
                    Span::UNDEFINED,
                ));
            }
        })
    }

    fn workgroup_size(&mut self, entry: &EntryPoint) -> Result<String, Diagnostic> {
        let overrides = entry.workgroup_size_overrides.unwrap_or_default();
        let scalar =
            |size: Handle<Expression>| self.info[size].inner_with(&self.module.types).scalar();
        let mixes_types = overrides
            .iter()
            .flatten()
            .any(|&a| overrides.iter().flatten().any(|&b| scalar(a) != scalar(b)));
        let mut sizes = Vec::new();
        for (fixed, size) in entry.workgroup_size.into_iter().zip(overrides) {
            sizes.push(match size {
                Some(size) if mixes_types => format!("u32({})", self.global_expression(size)?.code),
                Some(size) => self.global_expression(size)?.code,
                None => fixed.to_string(),
            });
        }
        while sizes.len() > 1 && sizes.last().is_some_and(|size| size == "1") {
            sizes.pop();
        }
        Ok(sizes.join(", "))
    }

    /// The attributes of a stage's input or output, each followed by a space.
    pub(super) fn binding(
        &mut self,
        binding: Option<&Binding>,
        span: Span,
    ) -> Result<String, Diagnostic> {
        match binding {
            None => Ok(String::new()),
            Some(&Binding::BuiltIn(builtin)) => self.builtin(builtin, span),
            Some(Binding::Location { per_primitive: true, .. }) => {
                Err(unsayable("a per-primitive value", span))
            }
            Some(&Binding::Location { location, interpolation, sampling, blend_src, .. }) => {
                let mut text = format!("@location({location}) ");
                if let Some(source) = blend_src {
                    self.enables.insert("dual_source_blending");
                    text += &format!("@blend_src({source}) ");
                }
                let interpolation = interpolation.unwrap_or(Interpolation::Perspective);
                if interpolation == Interpolation::PerVertex {
                    self.enables.insert("wgpu_per_vertex");
                }
                match sampling
                    .filter(|&sampling| !matches!(sampling, Sampling::Center | Sampling::First))
                {
                    None if interpolation == Interpolation::Perspective => {}
                    None => text += &format!("@interpolate({}) ", interpolation.to_wgsl()),
                    Some(at) => {
                        text +=
                            &format!("@interpolate({}, {}) ", interpolation.to_wgsl(), at.to_wgsl())
                    }
                }
                Ok(text)
            }
        }
    }

    fn builtin(&mut self, builtin: BuiltIn, span: Span) -> Result<String, Diagnostic> {
        use BuiltIn as B;
        let name = builtin
            .try_to_wgsl()
            .ok_or_else(|| unsayable(format!("the built-in value {builtin:?}"), span))?;
        self.enables.extend(match builtin {
            B::ClipDistances | B::PrimitiveIndex | B::DrawIndex => Some(name),
            B::NumSubgroups | B::SubgroupId | B::SubgroupSize | B::SubgroupInvocationId => {
                Some("subgroups")
            }
            _ => None,
        });
        let invariant =
            if builtin == (B::Position { invariant: true }) { "@invariant " } else { "" };
        Ok(format!("@builtin({name}) {invariant}"))
    }

    /// An override's name, or its value where it only stands for an expression.
    pub(super) fn override_use(&mut self, handle: Handle<Override>) -> Result<Text, Diagnostic> {
        match (&self.overrides[handle.index()], self.module.overrides[handle].init) {
            (None, Some(value)) => self.global_expression(value),
            (name, _) => Ok(Text::leaf(name.clone().unwrap_or_default(), Phase::Override)),
        }
    }

    pub(super) fn global_expression(
        &mut self,
        handle: Handle<Expression>,
    ) -> Result<Text, Diagnostic> {
        Body::at_module_scope(self).operand(handle)
    }

    /// ` = value`, with a long table on several lines.
    fn initializer(&mut self, value: Option<Handle<Expression>>) -> Result<String, Diagnostic> {
        let Some(value) = value else { return Ok(String::new()) };
        let whole = self.global_expression(value)?;
        let (ty, parts) = match &self.module.global_expressions[value] {
            Expression::Compose { ty, components }
                if whole.code.len() > LINE && whole.phase == Phase::Constant =>
            {
                (*ty, components)
            }
            _ => return Ok(format!(" = {}", whole.code)),
        };
        let (mut text, mut room) = (format!(" = {}(", self.type_name(ty)?), 0);
        for &part in parts {
            let part = self.global_expression(part)?.code;
            if part.len() >= room {
                text += "\n   ";
                room = LINE;
            }
            text.extend([" ", &part, ","]);
            room = room.saturating_sub(part.len() + 2);
        }
        Ok(text + "\n)")
    }
}

fn early_depth_test(test: EarlyDepthTest) -> &'static str {
    match test {
        EarlyDepthTest::Force => "force",
        EarlyDepthTest::Allow { conservative: ConservativeDepth::GreaterEqual } => "greater_equal",
        EarlyDepthTest::Allow { conservative: ConservativeDepth::LessEqual } => "less_equal",
        EarlyDepthTest::Allow { conservative: ConservativeDepth::Unchanged } => "unchanged",
    }
}
