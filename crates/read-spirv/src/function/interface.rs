//! Takes an input or output variable apart into the scalars and vectors that the pipeline sees.

use ir_core::{Builtin, Interpolation, Io, Location, Sampling, Scalar, Stage, Type, Types};
use spirv::{BuiltIn, Decoration, StorageClass};

use crate::annotations::Marks;
use crate::binary::Id;
use crate::declarations::Declarations;
use crate::error::{Result, invalid, too_large, unsupported};
use crate::types::Kind;

/// Far more than any device has locations for.
const MAX_LEAVES: usize = 256;

#[derive(Clone, Copy)]
pub(super) enum Role {
    BuiltIn(BuiltIn),
    Location(Location),
}

/// One part of a variable that has a meaning of its own.
pub(super) struct Leaf {
    pub path: Vec<u32>,
    pub name: String,
    pub ty: Type,
    pub role: Role,
    pub is_invariant: bool,
    pub is_relaxed: bool,
    /// Whether it is marked `Sample`, which a flat input in the IR cannot be.
    pub is_sampled: bool,
}

/// The leaves of a variable, in the order of its parts.
pub(super) fn leaves(
    decls: &Declarations<'_>,
    types: &Types,
    stage: Stage,
    id: Id,
) -> Result<Vec<Leaf>> {
    let variable = decls.variable(id)?;
    let is_input = variable.class == StorageClass::Input;
    let is_varying = stage == if is_input { Stage::Fragment } else { Stage::Vertex };
    let marks = decls.marks.of(id);
    let mut walk = Walk {
        decls,
        types,
        is_varying,
        next_location: marks.get(Decoration::Location),
        path: Vec::new(),
        marks: vec![marks],
        leaves: Vec::new(),
    };
    walk.visit(variable.pointee)?;
    Ok(walk.leaves)
}

struct Walk<'a> {
    decls: &'a Declarations<'a>,
    types: &'a Types,
    /// Whether it passes from the vertex to the fragment stage.
    is_varying: bool,
    next_location: Option<u32>,
    path: Vec<u32>,
    /// Those of the variable, and of each member on the path.
    marks: Vec<&'a Marks>,
    leaves: Vec<Leaf>,
}

impl Walk<'_> {
    fn find(&self, decoration: Decoration) -> Option<u32> {
        self.marks.iter().rev().find_map(|marks| marks.get(decoration))
    }

    fn has(&self, decoration: Decoration) -> bool {
        self.find(decoration).is_some()
    }

    fn visit(&mut self, id: Id) -> Result<()> {
        let (ty, value) = (self.decls.ty(id)?, self.decls.sized_part(self.types, id)?);
        if let Some(word) = self.find(Decoration::BuiltIn) {
            let which = BuiltIn::from_u32(word).ok_or_else(|| invalid("an unknown built-in"))?;
            return self.add(value, Role::BuiltIn(which));
        }
        if let Some((scalar, _)) = value.shape() {
            let location = self.location(scalar)?;
            let taken = self.types.size(value).div_ceil(16);
            self.next_location = location.index.checked_add(taken);
            return self.add(value, Role::Location(location));
        }
        let count = self.types.part_count(value).ok_or_else(|| invalid("an input has no size"))?;
        for (index, part) in (0..count).filter_map(|index| Some((index, ty.part(index)?))) {
            let depth = self.marks.len();
            if let Kind::Struct(_) = ty.kind {
                let marks = self.decls.marks.of_member(id, index as usize);
                self.next_location = marks.get(Decoration::Location).or(self.next_location);
                self.marks.push(marks);
            }
            self.path.push(index);
            self.visit(part)?;
            self.path.pop();
            self.marks.truncate(depth);
        }
        Ok(())
    }

    fn location(&self, scalar: Scalar) -> Result<Location> {
        let index =
            self.next_location.ok_or_else(|| invalid("an input or output has no Location"))?;
        let mut location = Location::new(index);
        location.blend_src = self.find(Decoration::Index);
        location.relaxed = self.has(Decoration::RelaxedPrecision);
        if !self.is_varying {
            return Ok(location);
        }
        if self.has(Decoration::PerVertexKHR) {
            return Err(unsupported("decoration PerVertexKHR"));
        }
        if self.has(Decoration::Flat) || !scalar.is_float() {
            location.interpolation = Some(Interpolation::Flat);
            return Ok(location);
        }
        let is_linear = self.has(Decoration::NoPerspective);
        location.interpolation =
            Some(if is_linear { Interpolation::Linear } else { Interpolation::Perspective });
        location.sampling =
            Some(match (self.has(Decoration::Sample), self.has(Decoration::Centroid)) {
                (true, _) => Sampling::Sample,
                (false, true) => Sampling::Centroid,
                (false, false) => Sampling::Center,
            });
        Ok(location)
    }

    fn add(&mut self, ty: Type, role: Role) -> Result<()> {
        if self.leaves.len() == MAX_LEAVES {
            return Err(too_large(format_args!("an input or output has over {MAX_LEAVES} parts")));
        }
        let name = self.marks.last().map_or("", |marks| marks.name()).to_owned();
        let [is_invariant, is_sampled] =
            [Decoration::Invariant, Decoration::Sample].map(|it| self.has(it));
        self.leaves.push(Leaf {
            path: self.path.clone(),
            name,
            ty,
            role,
            is_invariant,
            is_relaxed: self.has(Decoration::RelaxedPrecision),
            is_sampled,
        });
        Ok(())
    }
}

impl Leaf {
    /// Its meaning in the IR, and the type that goes with that.
    pub fn io(&self) -> Result<(Io, Type)> {
        let which = match self.role {
            Role::Location(location) => return Ok((Io::Location(location), self.ty)),
            Role::BuiltIn(which) => which,
        };
        let builtin = match which {
            BuiltIn::Position if self.is_invariant => Builtin::InvariantPosition,
            BuiltIn::Position | BuiltIn::FragCoord => Builtin::Position,
            BuiltIn::PointSize => Builtin::PointSize,
            BuiltIn::ClipDistance => Builtin::ClipDistances,
            BuiltIn::CullDistance => Builtin::CullDistances,
            BuiltIn::VertexIndex => Builtin::VertexIndex,
            BuiltIn::InstanceIndex => Builtin::InstanceIndex,
            BuiltIn::BaseVertex => Builtin::BaseVertex,
            BuiltIn::BaseInstance => Builtin::BaseInstance,
            BuiltIn::DrawIndex => Builtin::DrawIndex,
            BuiltIn::ViewIndex => Builtin::ViewIndex,
            BuiltIn::FragDepth => Builtin::FragDepth,
            BuiltIn::PointCoord => Builtin::PointCoord,
            BuiltIn::FrontFacing => Builtin::FrontFacing,
            BuiltIn::PrimitiveId => Builtin::PrimitiveIndex,
            BuiltIn::BaryCoordKHR => Builtin::Barycentric,
            BuiltIn::BaryCoordNoPerspKHR => Builtin::LinearBarycentric,
            BuiltIn::SampleId => Builtin::SampleIndex,
            BuiltIn::ShadingRateKHR => Builtin::ShadingRate,
            BuiltIn::SampleMask => return Ok((Io::Builtin(Builtin::SampleMask), Type::U32)),
            BuiltIn::GlobalInvocationId => Builtin::GlobalInvocationId,
            BuiltIn::LocalInvocationId => Builtin::LocalInvocationId,
            BuiltIn::LocalInvocationIndex => Builtin::LocalInvocationIndex,
            BuiltIn::WorkgroupId => Builtin::WorkgroupId,
            BuiltIn::NumWorkgroups => Builtin::NumWorkgroups,
            BuiltIn::NumSubgroups => Builtin::NumSubgroups,
            BuiltIn::SubgroupId => Builtin::SubgroupId,
            BuiltIn::SubgroupSize => Builtin::SubgroupSize,
            BuiltIn::SubgroupLocalInvocationId => Builtin::SubgroupInvocationId,
            other => return Err(unsupported(format_args!("built-in {other:?}"))),
        };
        Ok((Io::Builtin(builtin), super::values::with_sign(self.ty, false)))
    }

    /// Whether it is a sample mask in Vulkan's form. naga writes that one as a plain word.
    pub fn is_mask_array(&self) -> bool {
        self.is_builtin(BuiltIn::SampleMask) && self.ty.as_scalar().is_none()
    }

    /// Whether it asks for a run for each sample, in a way that its own parameter may not show.
    pub fn needs_sample_index(&self) -> bool {
        match self.role {
            Role::BuiltIn(which) => matches!(which, BuiltIn::SampleId | BuiltIn::SamplePosition),
            Role::Location(location) => self.is_sampled && location.sampling.is_none(),
        }
    }

    pub fn is_builtin(&self, wanted: BuiltIn) -> bool {
        matches!(self.role, Role::BuiltIn(which) if which == wanted)
    }
}
