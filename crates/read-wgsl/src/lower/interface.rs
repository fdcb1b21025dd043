//! The inputs and outputs of entry points.

use ir_core::{
    Builtin, DepthTest, Interpolation, Io, Location, Member, Sampling, Scalar, Span, Stage, Type,
};
use rustc_hash::FxHashMap;

use super::Lowerer;
use super::directives::{Extension, find, unknown};
use crate::fault::{Result, invalid};
use crate::syntax::ast::{Attribute, AttributeKind as A};

/// What a built-in value is in the IR.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Builtin(Builtin),
    /// The place of an invocation or a workgroup in the dispatch, worked out from this id.
    LinearIndex(Builtin),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Input,
    Output,
}

#[derive(Clone, Copy)]
enum Dialect {
    Core,
    Enabled(Extension),
    Wgpu,
}

pub struct BuiltinValue {
    name: &'static str,
    pub source: Source,
    /// For `clip_distances`, the type of an element.
    ty: Type,
    places: &'static [(Stage, Direction)],
    dialect: Dialect,
}

const BUILTIN_VALUES: &[BuiltinValue] = {
    use Builtin as B;
    use Dialect::{Core, Enabled, Wgpu};
    use Source::{Builtin as Own, LinearIndex};
    const U32: Type = Type::U32;
    const ID: Type = Type::vector(Scalar::U32, 3);
    const WEIGHTS: Type = Type::vector(Scalar::F32, 3);
    const COMPUTE: (Stage, Direction) = (Stage::Compute, Direction::Input);
    const VERTEX: (Stage, Direction) = (Stage::Vertex, Direction::Input);
    const VERTEX_OUT: (Stage, Direction) = (Stage::Vertex, Direction::Output);
    const FRAGMENT: (Stage, Direction) = (Stage::Fragment, Direction::Input);
    const FRAGMENT_OUT: (Stage, Direction) = (Stage::Fragment, Direction::Output);
    const SUBGROUPS: Dialect = Enabled(Extension::Subgroups);
    macro_rules! table {
        ($($name:literal $source:expr, $ty:expr, $places:expr, $dialect:expr;)*) => {
            &[$(BuiltinValue { name: $name, source: $source, ty: $ty, places: &$places, dialect: $dialect }),*]
        };
    }
    table! {
        "position" Own(B::Position), Type::vector(Scalar::F32, 4), [VERTEX_OUT, FRAGMENT], Core;
        "vertex_index" Own(B::VertexIndex), U32, [VERTEX], Core;
        "instance_index" Own(B::InstanceIndex), U32, [VERTEX], Core;
        "clip_distances" Own(B::ClipDistances), Type::F32, [VERTEX_OUT],
            Enabled(Extension::ClipDistances);
        "front_facing" Own(B::FrontFacing), Type::BOOL, [FRAGMENT], Core;
        "frag_depth" Own(B::FragDepth), Type::F32, [FRAGMENT_OUT], Core;
        "primitive_index" Own(B::PrimitiveIndex), U32, [FRAGMENT],
            Enabled(Extension::PrimitiveIndex);
        "sample_index" Own(B::SampleIndex), U32, [FRAGMENT], Core;
        "sample_mask" Own(B::SampleMask), U32, [FRAGMENT, FRAGMENT_OUT], Core;
        "local_invocation_id" Own(B::LocalInvocationId), ID, [COMPUTE], Core;
        "local_invocation_index" Own(B::LocalInvocationIndex), U32, [COMPUTE], Core;
        "global_invocation_id" Own(B::GlobalInvocationId), ID, [COMPUTE], Core;
        "global_invocation_index" LinearIndex(B::GlobalInvocationId), U32, [COMPUTE], Core;
        "workgroup_id" Own(B::WorkgroupId), ID, [COMPUTE], Core;
        "workgroup_index" LinearIndex(B::WorkgroupId), U32, [COMPUTE], Core;
        "num_workgroups" Own(B::NumWorkgroups), ID, [COMPUTE], Core;
        "num_subgroups" Own(B::NumSubgroups), U32, [COMPUTE], SUBGROUPS;
        "subgroup_id" Own(B::SubgroupId), U32, [COMPUTE], SUBGROUPS;
        "subgroup_size" Own(B::SubgroupSize), U32, [COMPUTE, FRAGMENT, VERTEX], SUBGROUPS;
        "subgroup_invocation_id" Own(B::SubgroupInvocationId), U32, [COMPUTE, FRAGMENT, VERTEX],
            SUBGROUPS;
        "draw_index" Own(B::DrawIndex), U32, [VERTEX], Enabled(Extension::DrawIndex);
        "view_index" Own(B::ViewIndex), U32, [VERTEX, FRAGMENT], Wgpu;
        "barycentric" Own(B::Barycentric), WEIGHTS, [FRAGMENT], Wgpu;
        "barycentric_no_perspective" Own(B::LinearBarycentric), WEIGHTS, [FRAGMENT], Wgpu;
    }
};

/// What the attributes of a parameter, a result or a member say.
#[derive(Clone, Copy, Default)]
pub struct IoAttributes {
    pub builtin: Option<&'static BuiltinValue>,
    location: Option<Location>,
    is_invariant: bool,
    /// What `frag_depth` promises.
    pub depth: Option<DepthTest>,
    pub span: Span,
}

impl IoAttributes {
    pub fn io(&self) -> Option<Io> {
        match self.builtin.map(|builtin| builtin.source) {
            _ if self.is_invariant => Some(Io::Builtin(Builtin::InvariantPosition)),
            Some(Source::Builtin(builtin)) => Some(Io::Builtin(builtin)),
            _ => self.location.map(Io::Location),
        }
    }

    pub fn is_position(&self) -> bool {
        self.builtin.is_some_and(|it| it.source == Source::Builtin(Builtin::Position))
    }
}

/// The inputs or the outputs of an entry point, with any struct taken apart.
pub type Slots = Vec<(Type, IoAttributes)>;

impl Lowerer<'_> {
    pub fn io_attributes(
        &mut self,
        attributes: &[Attribute<'_>],
        ty: Type,
        span: Span,
    ) -> Result<IoAttributes> {
        let mut io = IoAttributes { span, ..IoAttributes::default() };
        if let Some(attribute) = find(attributes, A::Builtin) {
            self.builtin_attribute(attribute, ty, &mut io)?;
        }
        if let Some(attribute) = find(attributes, A::Location) {
            ensure!(
                io.builtin.is_none(),
                attribute.span,
                "`@location` and `@builtin` exclude each other"
            );
            io.location = Some(self.location(attribute, attributes, ty)?);
        } else if let Some(other) = attributes
            .iter()
            .find(|it| matches!(it.kind, A::Interpolate | A::BlendSrc | A::PerPrimitive))
        {
            bail!(other.span, "`@{}` needs a `@location`", other.kind.name());
        }
        if let Some(attribute) = find(attributes, A::Invariant) {
            ensure!(
                io.is_position(),
                attribute.span,
                "only `@builtin(position)` can be `@invariant`"
            );
            io.is_invariant = true;
        }
        Ok(io)
    }

    fn builtin_attribute(
        &mut self,
        attribute: &Attribute<'_>,
        ty: Type,
        io: &mut IoAttributes,
    ) -> Result<()> {
        let (name, span) = (self.unit.text(attribute.words[0]), attribute.words[0].span);
        let Some(builtin) = BUILTIN_VALUES.iter().find(|it| it.name == name) else {
            return Err(unknown(
                "a built-in value",
                name,
                span,
                BUILTIN_VALUES.iter().map(|it| it.name),
            ));
        };
        match builtin.dialect {
            Dialect::Core => {}
            Dialect::Enabled(extension) => self.require(extension, span, name)?,
            Dialect::Wgpu => self.wgpu_only(span, format_args!("`{name}`"))?,
        }
        let types = &self.module.types;
        if builtin.source == Source::Builtin(Builtin::ClipDistances) {
            let fits = types.as_array(ty).is_some_and(|array| array.element == builtin.ty)
                && types.part_count(ty).is_some_and(|count| count <= 8);
            ensure!(fits, span, "`{name}` is an array of at most 8 `f32`, not `{}`", self.show(ty));
        } else {
            ensure!(
                ty == builtin.ty,
                span,
                "`{name}` is a `{}`, not `{}`",
                self.show(builtin.ty),
                self.show(ty)
            );
        }
        if let Some(&mode) = attribute.words.get(1) {
            let is_depth = builtin.source == Source::Builtin(Builtin::FragDepth);
            ensure!(is_depth, mode.span, "only `frag_depth` takes a depth mode");
            io.depth = match self.unit.text(mode) {
                "less" => Some(DepthTest::LessEqual),
                "greater" => Some(DepthTest::GreaterEqual),
                other => {
                    return Err(unknown(
                        "a depth mode",
                        other,
                        mode.span,
                        ["less", "greater"].into_iter(),
                    ));
                }
            };
        }
        io.builtin = Some(builtin);
        Ok(())
    }

    fn location(
        &mut self,
        attribute: &Attribute<'_>,
        all: &[Attribute<'_>],
        mut ty: Type,
    ) -> Result<Location> {
        let mut location = Location::new(self.attribute_number(attribute)?);
        let interpolate = find(all, A::Interpolate);
        if let Some(attribute) = interpolate {
            self.interpolation(attribute, &mut location)?;
        }
        let is_per_vertex = location.interpolation == Some(Interpolation::PerVertex);
        if is_per_vertex {
            let types = &self.module.types;
            let corners = types.as_array(ty).filter(|_| types.part_count(ty) == Some(3));
            let Some(corners) = corners else {
                bail!(attribute.span, "a `per_vertex` input is an array of 3")
            };
            ty = corners.element;
        }
        let Some((scalar, _)) = ty.shape().filter(|&(scalar, _)| scalar != Scalar::Bool) else {
            bail!(
                attribute.span,
                "a location holds a number or a vector of them, not `{}`",
                self.show(ty)
            );
        };
        match interpolate {
            None if scalar.is_float() => {
                location.interpolation = Some(Interpolation::Perspective);
                location.sampling = Some(Sampling::Center);
            }
            Some(attribute) if scalar.is_int() && !is_per_vertex => {
                let is_flat = location.interpolation == Some(Interpolation::Flat);
                ensure!(is_flat, attribute.span, "an integer can only be interpolated as `flat`");
            }
            _ => {}
        }
        if let Some(attribute) = find(all, A::BlendSrc) {
            self.require(Extension::DualSourceBlending, attribute.span, "@blend_src")?;
            let source = self.attribute_number(attribute)?;
            ensure!(source < 2, attribute.span, "`@blend_src` is 0 or 1, not {source}");
            ensure!(location.index == 0, attribute.span, "`@blend_src` needs `@location(0)`");
            location.blend_src = Some(source);
        }
        if let Some(attribute) = find(all, A::PerPrimitive) {
            self.require(Extension::MeshShader, attribute.span, "@per_primitive")?;
            location.per_primitive = true;
        }
        Ok(location)
    }

    fn interpolation(&mut self, attribute: &Attribute<'_>, location: &mut Location) -> Result<()> {
        let (name, span) = (self.unit.text(attribute.words[0]), attribute.words[0].span);
        let names = Interpolation::ALL.iter().map(|it| it.name());
        let kind = Interpolation::from_name(name)
            .ok_or_else(|| unknown("an interpolation", name, span, names))?;
        location.interpolation = Some(kind);
        let samplings: &[Sampling] = match kind {
            Interpolation::Flat => &[Sampling::First, Sampling::Either],
            Interpolation::PerVertex => {
                self.require(Extension::PerVertex, span, name).map(|()| &[])?
            }
            _ => &[Sampling::Center, Sampling::Centroid, Sampling::Sample],
        };
        if let Some(&word) = attribute.words.get(1) {
            let text = self.unit.text(word);
            location.sampling = samplings.iter().copied().find(|it| it.name() == text);
            if location.sampling.is_none() {
                let what = format!("a sampling of `{name}`");
                return Err(unknown(&what, text, word.span, samplings.iter().map(|it| it.name())));
            }
        }
        Ok(())
    }

    /// Adds a parameter or a result to the slots of its entry point.
    pub fn add_slots(&self, slots: &mut Slots, ty: Type, io: IoAttributes) -> Result<()> {
        let Some(data) = self.module.types.as_struct(ty) else {
            let is_given = io.builtin.is_some() || io.location.is_some();
            ensure!(
                is_given,
                io.span,
                "an entry point's input or output needs `@builtin` or `@location`"
            );
            slots.push((ty, io));
            return Ok(());
        };
        let given = self.structs.get(&ty).map_or(&[][..], |info| &info.io);
        for (index, member) in data.members.iter().enumerate() {
            let Some(&given) =
                given.get(index).filter(|it| it.builtin.is_some() || it.location.is_some())
            else {
                let name = member.name.as_deref().unwrap_or_default();
                bail!(
                    io.span,
                    "member `{name}` of `{}` needs `@builtin` or `@location`",
                    self.show(ty)
                );
            };
            slots.push((member.ty, given));
        }
        Ok(())
    }

    pub fn check_slots(&self, slots: &Slots, place: (Stage, Direction)) -> Result<()> {
        let (stage, noun) = (place.0, if place.1 == Direction::Input { "input" } else { "output" });
        let mut builtins = Vec::new();
        for &(ty, IoAttributes { builtin, location, span, .. }) in slots {
            if let Some(BuiltinValue { name, places, dialect, .. }) = builtin {
                ensure!(
                    places.contains(&place),
                    span,
                    "`{name}` cannot be a {stage} shader's {noun}"
                );
                ensure!(!builtins.contains(name), span, "`{name}` is an {noun} twice");
                builtins.push(name);
                if stage == Stage::Vertex
                    && matches!(dialect, Dialect::Enabled(Extension::Subgroups))
                {
                    self.wgpu_only(span, format_args!("`{name}` in a vertex shader"))?;
                }
            }
            let Some(location) = location else { continue };
            ensure!(stage != Stage::Compute, span, "a compute shader has no `@location`");
            let is_blended = place == (Stage::Fragment, Direction::Output);
            ensure!(
                is_blended || location.blend_src.is_none(),
                span,
                "only a fragment shader's output takes `@blend_src`"
            );
            let is_interpolated = (stage == Stage::Vertex) == (place.1 == Direction::Output);
            if is_interpolated && location.interpolation.is_none() {
                bail!(
                    span,
                    "this {noun} is a `{}`, so it needs `@interpolate(flat)`",
                    self.show(ty)
                );
            }
        }
        check_locations(slots.iter().map(|slot| &slot.1))
    }
}

fn check_locations<'a>(all: impl Iterator<Item = &'a IoAttributes>) -> Result<()> {
    let mut taken = FxHashMap::default();
    for (location, span) in all.filter_map(|io| Some((io.location?, io.span))) {
        if let Some(first) = taken.insert((location.index, location.blend_src), span) {
            return Err(invalid(span, format!("`@location({})` is used twice", location.index))
                .note(first, "it is first used here"));
        }
    }
    Ok(())
}

/// The rules for a struct, whether or not an entry point uses it.
pub fn check_members(io: &[IoAttributes], members: &[Member]) -> Result<()> {
    check_locations(io.iter())?;
    let is_source = |io: &IoAttributes| io.location.is_some_and(|it| it.blend_src.is_some());
    if let Some(first) = io.iter().find(|it| is_source(it)) {
        let located: Vec<_> = io.iter().zip(members).filter(|it| it.0.location.is_some()).collect();
        let is_pair =
            matches!(located[..], [a, b] if is_source(a.0) && is_source(b.0) && a.1.ty == b.1.ty);
        ensure!(
            is_pair,
            first.span,
            "a struct with `@blend_src` has sources 0 and 1, of one type, and no other location"
        );
    }
    Ok(())
}
