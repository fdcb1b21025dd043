//! The inputs and outputs of the entry point, which are variables at module scope.

use ir_core::{
    Builtin, DepthTest, Func, Interpolation, Io, Location, Sampling, Scalar, Stage, Type,
};
use ir_reflect::HostInput;
use ir_source::text::Text;

use super::GlslWriter;
use super::versions::{DESKTOP, ES_3_1, ES_3_2};
use crate::Result;
use crate::common::{Operand, Port, outputs};

/// OpenGL counts `gl_InstanceID` from the start of the draw. This uniform has the name that wgpu sets.
pub const BASE_INSTANCE: &str = "naga_vs_first_instance";

impl GlslWriter<'_> {
    /// Gives the value of each input.
    pub(super) fn declare_ports(&mut self, func: Func, inputs: &[Port]) -> Result<Vec<Text>> {
        if self.language.entry.early_depth_test == Some(DepthTest::Force) {
            self.language.ports += "layout(early_fragment_tests) in;\n";
        }
        let mut values = Vec::new();
        for port in inputs {
            self.declare_port(port, true)?;
            values.push(self.input(port)?);
        }
        outputs(self.module, &self.module.funcs[func])
            .iter()
            .try_for_each(|port| self.declare_port(port, false))?;
        Ok(values)
    }

    fn input(&mut self, port: &Port) -> Result<Text> {
        let own = match port.builtin() {
            Some(Builtin::BaseVertex | Builtin::BaseInstance) if !port.is_used => {
                return self.zero(port.ty);
            }
            Some(Builtin::InstanceIndex)
                if !self.is_vulkan() && !self.language.has_own_instance_index =>
            {
                self.language.ports += &format!("uniform uint {BASE_INSTANCE};\n");
                let (name, builtin) = (BASE_INSTANCE.into(), Builtin::BaseInstance);
                self.language
                    .described
                    .host_inputs
                    .push(HostInput::BuiltinUniform { name, builtin });
                Operand::new(
                    Text::binary(
                        &Text::leaf("uint(gl_InstanceID)"),
                        "+",
                        &Text::leaf(BASE_INSTANCE),
                    ),
                    Type::U32,
                )
            }
            _ => self.variable_of(port, true)?,
        };
        self.cast(own, port.ty)
    }

    /// GLSL ES 3.00 matches stages by name, so a location has the same one in both.
    fn variable_of(&mut self, port: &Port, is_input: bool) -> Result<Operand> {
        use Builtin::*;
        let builtin = match port.io {
            Io::Builtin(builtin) => builtin,
            Io::Location(at) => {
                let kind = match (self.language.entry.stage, is_input) {
                    (Stage::Vertex, true) => "attribute",
                    (Stage::Fragment, false) => "color",
                    _ => "varying",
                };
                let name = format!("rg_{kind}{}", at.index + at.blend_src.unwrap_or(0));
                return Ok(Operand::new(Text::leaf(name), port.ty));
            }
        };
        let (is_vulkan, what) = (self.is_vulkan(), format!("the built-in value `{builtin}`"));
        match builtin {
            BaseVertex | BaseInstance => {
                self.needs(DESKTOP, &what)?;
                self.language.needs_4_60 = true;
            }
            SampleIndex | SampleMask => self.extend_before(ES_3_2, "GL_OES_sample_variables"),
            ViewIndex => {
                self.extend(if self.has(ES_3_1) { "GL_EXT_multiview" } else { "GL_OVR_multiview2" })
            }
            ShadingRate => self.extend("GL_EXT_fragment_shading_rate"),
            _ => {}
        }
        let (name, scalar) = match builtin {
            Position | InvariantPosition => (if is_input { "FragCoord" } else { "Position" }, None),
            ViewIndex if self.has(ES_3_1) => ("ViewIndex", Some(Scalar::I32)),
            ViewIndex => ("ViewID_OVR", Some(Scalar::U32)),
            BaseInstance => ("BaseInstance", Some(Scalar::I32)),
            BaseVertex => ("BaseVertex", Some(Scalar::I32)),
            InstanceIndex => {
                (if is_vulkan { "InstanceIndex" } else { "InstanceID" }, Some(Scalar::I32))
            }
            VertexIndex => (if is_vulkan { "VertexIndex" } else { "VertexID" }, Some(Scalar::I32)),
            DrawIndex => ("DrawID", Some(Scalar::I32)),
            PrimitiveIndex => ("PrimitiveID", Some(Scalar::I32)),
            SampleIndex => ("SampleID", Some(Scalar::I32)),
            SampleMask => {
                (if is_input { "SampleMaskIn[0]" } else { "SampleMask[0]" }, Some(Scalar::I32))
            }
            ShadingRate => ("ShadingRateEXT", Some(Scalar::I32)),
            ClipDistances => ("ClipDistance", None),
            CullDistances => ("CullDistance", None),
            PointSize => ("PointSize", None),
            FragDepth => ("FragDepth", None),
            PointCoord => ("PointCoord", None),
            FrontFacing => ("FrontFacing", None),
            Barycentric => ("BaryCoordEXT", None),
            LinearBarycentric => ("BaryCoordNoPerspEXT", None),
            GlobalInvocationId => ("GlobalInvocationID", Some(Scalar::U32)),
            LocalInvocationId => ("LocalInvocationID", Some(Scalar::U32)),
            LocalInvocationIndex => ("LocalInvocationIndex", Some(Scalar::U32)),
            WorkgroupId => ("WorkGroupID", Some(Scalar::U32)),
            WorkgroupSize => ("WorkGroupSize", Some(Scalar::U32)),
            NumWorkgroups => ("NumWorkGroups", Some(Scalar::U32)),
            NumSubgroups => ("NumSubgroups", Some(Scalar::U32)),
            SubgroupId => ("SubgroupID", Some(Scalar::U32)),
            SubgroupSize => ("SubgroupSize", Some(Scalar::U32)),
            SubgroupInvocationId => ("SubgroupInvocationID", Some(Scalar::U32)),
            _ => return Err(self.unsayable(what)),
        };
        let ty = scalar.map_or(Ok(port.ty), |scalar| self.lanes_of(scalar, port.ty))?;
        Ok(Operand::new(Text::leaf(format!("gl_{name}")), ty))
    }

    fn interpolation(&mut self, at: Location, ty: Type) -> Result<String> {
        let scalar = std::iter::successors(Some(ty), |&it| self.module.types.part(it, 0))
            .find_map(Type::as_scalar);
        if at.per_primitive {
            return Err(self.unsayable("an input for each primitive"));
        }
        if at.sampling == Some(Sampling::First) {
            self.needs_vulkan("`@interpolate(flat, first)`, since OpenGL takes the last vertex")?;
        }
        let kind = match at.interpolation {
            Some(Interpolation::PerVertex) if self.language.entry.stage == Stage::Fragment => {
                return Ok("pervertexEXT ".into());
            }
            Some(Interpolation::Flat) => "flat ",
            _ if !matches!(scalar, Some(Scalar::F16 | Scalar::F32)) => "flat ",
            Some(Interpolation::Linear) => "noperspective ",
            _ => "",
        };
        Ok(match at.sampling {
            Some(Sampling::Centroid) => format!("{kind}centroid "),
            Some(Sampling::Sample) => {
                self.needs(ES_3_2, "`sample` interpolation").map(|()| format!("{kind}sample "))?
            }
            _ => kind.into(),
        })
    }

    fn declare_port(&mut self, port: &Port, is_input: bool) -> Result<()> {
        let (entry, direction) = (self.language.entry.clone(), if is_input { "in" } else { "out" });
        let is_invariant =
            !is_input && (entry.invariant || port.builtin() == Some(Builtin::InvariantPosition));
        if matches!(port.builtin(), Some(Builtin::BaseVertex | Builtin::BaseInstance)) {
            return Ok(());
        }
        let name = self.variable_of(port, is_input)?.text.code;
        let mut text = match port.io {
            Io::Location(at) => {
                let is_varying = is_input == (entry.stage == Stage::Fragment);
                let qualifier =
                    if is_varying { self.interpolation(at, port.ty)? } else { String::new() };
                let index =
                    at.blend_src.map(|index| format!(", index = {index}")).unwrap_or_default();
                let layout = format!("layout(location = {}{index}) ", at.index);
                let layout = if is_varying && !self.has(ES_3_1) { "" } else { &layout };
                format!("{layout}{qualifier}{direction} {};\n", self.declarator(port.ty, &name)?)
            }
            Io::Builtin(Builtin::ClipDistances | Builtin::CullDistances) => {
                format!("{direction} {};\n", self.declarator(port.ty, &name)?)
            }
            Io::Builtin(Builtin::FragDepth) if self.has(DESKTOP) => match entry.early_depth_test {
                Some(DepthTest::GreaterEqual) => {
                    "layout(depth_greater) out float gl_FragDepth;\n".into()
                }
                Some(DepthTest::LessEqual) => "layout(depth_less) out float gl_FragDepth;\n".into(),
                Some(DepthTest::Unchanged) => {
                    "layout(depth_unchanged) out float gl_FragDepth;\n".into()
                }
                _ => String::new(),
            },
            _ => String::new(),
        };
        if is_invariant {
            text += &format!("invariant {};\n", name.trim_end_matches("[0]"));
        }
        self.language.ports += &text;
        Ok(())
    }

    pub(super) fn give_outputs(&mut self, outputs: Vec<(Port, Text)>) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        for (port, mut value) in outputs {
            // OpenGL clamps by itself.
            if port.builtin() == Some(Builtin::FragDepth)
                && self.is_vulkan()
                && !self.module.unclamped_depth
            {
                value = Text::leaf(format!("clamp({}, 0.0, 1.0)", value.code));
            }
            let variable = self.variable_of(&port, false)?;
            lines.push(format!(
                "{} = {};",
                variable.text.code,
                self.cast(Operand::new(value, port.ty), variable.ty)?.code
            ));
            if self.language.flip_y
                && matches!(port.builtin(), Some(Builtin::Position | Builtin::InvariantPosition))
            {
                lines.push("gl_Position.y = -gl_Position.y;".into());
                lines.extend(
                    (!self.is_vulkan())
                        .then(|| "gl_Position.z = gl_Position.z * 2.0 - gl_Position.w;".into()),
                );
            }
        }
        lines.push("return;".into());
        Ok(lines)
    }
}
