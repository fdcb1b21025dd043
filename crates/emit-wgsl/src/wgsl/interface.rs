//! Writes what an entry point shows the pipeline, and checks what its stage may do.

use ir_analysis::calls::reachable;
use ir_analysis::resources::globals_named;
use ir_core::{
    Builtin, DepthTest, Dimension, EntryPoint, Func, Function, Interpolation, Io, Location, Op,
    Sampling, Scalar, Space, Span, Stage, TextureClass, Type, TypeData,
};
use rustc_hash::FxHashMap;

use super::{Result, Writer};

const MAX_CLIP_DISTANCES: u32 = 8;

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
                    && function.result.and_then(|it| self.depth_mode(it)).is_some()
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
    fn interface(&self, ty: Option<Type>, io: Option<Io>) -> Vec<Io> {
        let members = ty
            .and_then(|ty| self.module.types.as_struct(ty))
            .into_iter()
            .flat_map(|it| &it.members);
        members.filter_map(|member| member.io).chain(io).collect()
    }

    /// The way in which all entry points that return this type promise to move the depth.
    fn depth_mode(&self, result: Type) -> Option<&'static str> {
        let gives_depth = |it: &&Function| {
            it.result == Some(result)
                && self
                    .interface(it.result, it.result_io)
                    .contains(&Io::Builtin(Builtin::FragDepth))
        };
        let entries =
            self.module.funcs.values().filter(gives_depth).filter_map(|it| it.entry.as_ref());
        let mut tests = entries.map(|entry| entry.early_depth_test);
        let first = tests.next()?;
        match first.filter(|_| tests.all(|other| other == first))? {
            DepthTest::LessEqual => Some("less"),
            DepthTest::GreaterEqual => Some("greater"),
            _ => None,
        }
    }

    /// For each type that an entry point takes or gives, the place of one that does.
    pub(super) fn interface_types(&self) -> FxHashMap<Type, Span> {
        let mut places = FxHashMap::default();
        for function in self.module.funcs.values().filter(|it| it.entry.is_some()) {
            for ty in function.params().iter().map(|&it| function.ty(it)).chain(function.result) {
                places.entry(ty).or_insert(function.span);
            }
        }
        places
    }

    fn subgroup_size(&mut self, entry: &EntryPoint) -> Result<String> {
        let size = match entry.subgroup_size {
            None => return Ok(String::new()),
            Some(Dimension::Fixed(size)) => size.to_string(),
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
                Dimension::Fixed(size) => size.to_string(),
                Dimension::Override(which) => {
                    let scalar = if are_signed { Scalar::I32 } else { Scalar::U32 };
                    self.convert_lanes(self.override_use(which)?, scalar)?.text.code
                }
            });
        }
        while sizes.len() > 1 && sizes.pop_if(|size| size == "1").is_some() {}
        Ok(sizes.join(", "))
    }

    /// The attributes of an input or output, each followed by a space. `whole` is the type of the
    /// parameter or result that holds it.
    pub(super) fn io_attributes(
        &mut self,
        io: Option<Io>,
        ty: Type,
        whole: Type,
    ) -> Result<String> {
        match io {
            None => Ok(String::new()),
            Some(Io::Builtin(builtin)) => self.builtin(builtin, ty, whole),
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
        let mut text = format!("@location({}) ", location.index);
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

    fn builtin(&mut self, builtin: Builtin, ty: Type, whole: Type) -> Result<String> {
        use Builtin as B;
        let name = match builtin {
            B::InvariantPosition => return Ok("@builtin(position) @invariant ".into()),
            B::FragDepth if let Some(mode) = self.depth_mode(whole) => {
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
