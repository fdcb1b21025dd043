//! Writes what an entry point shows the pipeline.

use ir_core::{
    Builtin, DepthTest, Dimension, EntryPoint, Function, Interpolation, Io, Location, Sampling,
    Scalar, Span, Stage, Type,
};

use super::constants::attribute_number;
use super::{Result, Writer};

const MAX_CLIP_DISTANCES: u32 = 8;

/// What the entry points that take or give a struct tell about it.
#[derive(Clone, Copy)]
pub(super) struct InterfaceStruct {
    /// The place of the first.
    pub span: Span,
    /// The depth test, if they all have the same.
    pub depth_test: Option<DepthTest>,
}

/// How `frag_depth` says that a shader moves the depth only one way.
fn depth_mode(test: DepthTest) -> Option<&'static str> {
    match test {
        DepthTest::LessEqual => Some("less"),
        DepthTest::GreaterEqual => Some("greater"),
        _ => None,
    }
}

impl Writer<'_> {
    /// The line of attributes above an entry point.
    pub(super) fn stage_attributes(
        &mut self,
        function: &Function,
        entry: &EntryPoint,
    ) -> Result<String> {
        let outputs = self.interface(function.result, function.result_io);
        let gives = |wanted| outputs.contains(&Io::Builtin(wanted));
        let inputs = function.params().iter();
        let mut inputs =
            inputs.flat_map(|&it| self.interface(Some(function.ty(it)), function.param(it).io));
        if inputs.any(|io| io == Io::Builtin(Builtin::ClipDistances)) {
            return Err(self.unsayable("clip distances as an input"));
        }
        let source = |io: &Io| match io {
            Io::Location(location) => Some((location.index, location.blend_src)),
            Io::Builtin(_) => None,
        };
        let mut colours: Vec<_> = outputs.iter().filter_map(source).collect();
        colours.sort_unstable();
        if colours.iter().any(|it| it.1.is_some()) && colours != [(0, Some(0)), (0, Some(1))] {
            return Err(self.unsayable("blend sources other than a pair at location 0"));
        }
        Ok(match (entry.stage, entry.early_depth_test) {
            (Stage::Vertex, _) if gives(Builtin::Position) || gives(Builtin::InvariantPosition) => {
                "@vertex".into()
            }
            (Stage::Vertex, _) => {
                return Err(self.unsayable("a vertex shader that gives no position"));
            }
            (Stage::Fragment, None) => "@fragment".into(),
            (Stage::Fragment, Some(test)) => {
                if gives(Builtin::FragDepth)
                    && self.depth_test_of_result(function).and_then(depth_mode).is_some()
                {
                    return Ok("@fragment".into());
                }
                self.wgpu_only("`@early_depth_test`");
                format!("@fragment @early_depth_test({test})")
            }
            (Stage::Compute, _) => {
                format!(
                    "@compute @workgroup_size({}){}",
                    self.workgroup_size(entry)?,
                    self.subgroup_size(entry)?
                )
            }
            (other, _) => return Err(self.unsayable(format_args!("a {other} entry point"))),
        })
    }

    /// What a parameter or result means, or each of its members.
    pub(super) fn interface(&self, ty: Option<Type>, io: Option<Io>) -> Vec<Io> {
        let members = ty
            .and_then(|ty| self.module.types.as_struct(ty))
            .into_iter()
            .flat_map(|it| &it.members);
        members.filter_map(|member| member.io).chain(io).collect()
    }

    /// The depth test that an entry point's result can speak for. A struct speaks for all the
    /// entry points that give it.
    pub(super) fn depth_test_of_result(&self, function: &Function) -> Option<DepthTest> {
        match function.result_io {
            Some(_) => function.entry.as_ref()?.early_depth_test,
            None => self.interface_structs.get(&function.result?)?.depth_test,
        }
    }

    pub(super) fn find_interface_structs(&mut self) {
        for function in self.module.funcs.values() {
            let Some(entry) = &function.entry else { continue };
            let own = InterfaceStruct { span: function.span, depth_test: entry.early_depth_test };
            for ty in function.params().iter().map(|&it| function.ty(it)).chain(function.result) {
                let known = self.interface_structs.entry(ty).or_insert(own);
                known.depth_test.take_if(|&mut test| Some(test) != own.depth_test);
            }
        }
    }

    fn subgroup_size(&mut self, entry: &EntryPoint) -> Result<String> {
        let size = match entry.subgroup_size {
            None => return Ok(String::new()),
            Some(Dimension::Fixed(size)) => attribute_number(size),
            Some(Dimension::Override(which)) => self.override_use(which)?.text.code,
        };
        self.enable("subgroups");
        self.enable("subgroup_size_control");
        Ok(format!(" @subgroup_size({size})"))
    }

    fn workgroup_size(&mut self, entry: &EntryPoint) -> Result<String> {
        let module = self.module;
        let ty = |size: &Dimension| match *size {
            Dimension::Override(which) => Some(module.overrides[which].ty),
            Dimension::Fixed(_) => None,
        };
        let are_signed = entry.workgroup_size.iter().filter_map(ty).all(|ty| ty == Type::I32);
        let mut sizes = Vec::new();
        for size in entry.workgroup_size {
            sizes.push(match size {
                Dimension::Fixed(size) => attribute_number(size),
                Dimension::Override(which) => {
                    let scalar = if are_signed { Scalar::I32 } else { Scalar::U32 };
                    self.convert_lanes(self.override_use(which)?, scalar)?.text.code
                }
            });
        }
        while sizes.len() > 1 && sizes.pop_if(|size| size == "1").is_some() {}
        Ok(sizes.join(", "))
    }

    /// The attributes of an input or output, each followed by a space.
    pub(super) fn io_attributes(
        &mut self,
        io: Option<Io>,
        ty: Type,
        depth_test: Option<DepthTest>,
    ) -> Result<String> {
        match io {
            None => Ok(String::new()),
            Some(Io::Builtin(builtin)) => self.builtin(builtin, ty, depth_test),
            Some(Io::Location(location)) => self.location(location, ty),
        }
    }

    fn location(&mut self, location: Location, ty: Type) -> Result<String> {
        if location.per_primitive {
            return Err(self.unsayable("a per-primitive value"));
        }
        let is_per_vertex = location.interpolation == Some(Interpolation::PerVertex);
        let is_int = match ty.shape() {
            Some((scalar, _)) if scalar != Scalar::Bool => scalar.is_int(),
            _ if is_per_vertex => false,
            _ => {
                let ty = self.module.types.display(ty);
                return Err(self.unsayable(format_args!("a {ty} at location {}", location.index)));
            }
        };
        let mut text = format!("@location({}) ", attribute_number(location.index));
        if let Some(source) = location.blend_src {
            self.enable("dual_source_blending");
            text += &format!("@blend_src({source}) ");
        }
        let interpolation = match location.interpolation {
            _ if is_per_vertex => {
                self.enable("wgpu_per_vertex");
                self.wgpu_only("`@interpolate(per_vertex)`");
                Interpolation::PerVertex
            }
            _ if is_int => Interpolation::Flat,
            given => given.unwrap_or(Interpolation::Perspective),
        };
        // Any other sampling is the default, or means nothing with this interpolation.
        let sampling = location.sampling.filter(|&sampling| match interpolation {
            Interpolation::Flat => sampling == Sampling::Either,
            _ => matches!(sampling, Sampling::Centroid | Sampling::Sample),
        });
        match sampling {
            None if interpolation == Interpolation::Perspective => {}
            None => text += &format!("@interpolate({interpolation}) "),
            Some(sampling) => text += &format!("@interpolate({interpolation}, {sampling}) "),
        }
        Ok(text)
    }

    fn builtin(
        &mut self,
        builtin: Builtin,
        ty: Type,
        depth_test: Option<DepthTest>,
    ) -> Result<String> {
        use Builtin as B;
        let name = match builtin {
            B::InvariantPosition => return Ok("@builtin(position) @invariant ".into()),
            B::FragDepth if let Some(mode) = depth_test.and_then(depth_mode) => {
                self.directives.insert("requires fragment_depth".into());
                return Ok(format!("@builtin(frag_depth, {mode}) "));
            }
            B::BaseInstance
            | B::BaseVertex
            | B::CullDistances
            | B::PointCoord
            | B::WorkgroupSize => {
                return Err(self.unsayable(format_args!("the built-in value {builtin:?}")));
            }
            B::PointSize => {
                let error = self.unsayable("the built-in value PointSize");
                return Err(
                    error.with_help("its points have size 1, so only a constant 1 is translated")
                );
            }
            B::LinearBarycentric => "barycentric_no_perspective",
            _ => builtin.name(),
        };
        if ty.shape().is_some_and(|(scalar, _)| scalar.is_signed()) {
            return Err(self.unsayable(format_args!("the built-in value `{name}` with a sign")));
        }
        if builtin == B::ClipDistances
            && self.module.types.part_count(ty) > Some(MAX_CLIP_DISTANCES)
        {
            return Err(
                self.unsayable(format_args!("more than {MAX_CLIP_DISTANCES} clip distances"))
            );
        }
        match builtin {
            B::ClipDistances | B::PrimitiveIndex | B::DrawIndex => self.enable(name),
            B::NumSubgroups | B::SubgroupId | B::SubgroupSize | B::SubgroupInvocationId => {
                self.enable("subgroups");
            }
            _ => {}
        }
        if matches!(builtin, B::ViewIndex | B::DrawIndex | B::Barycentric | B::LinearBarycentric) {
            self.wgpu_only(format_args!("the built-in value `{name}`"));
        }
        Ok(format!("@builtin({name}) "))
    }
}
