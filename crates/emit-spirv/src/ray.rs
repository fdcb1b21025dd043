//! Ray queries.
//!
//! Vulkan leaves a bad ray undefined, and so any call that is out of turn. Each query therefore has
//! a variable that says how far it has come. A call out of turn does nothing, and gives zeros.

use ir_core::{Op, Scalar, Side, Type, Value};
use spirv::{
    Capability, Op as Spv, RayFlags, RayQueryCandidateIntersectionType as Candidate,
    RayQueryCommittedIntersectionType as Committed, RayQueryIntersection,
};

use crate::function::FunctionWriter;
use crate::writer::{Id, Writer};

const POINT: Type = Type::vector(Scalar::F32, 3);

/// The members of WGSL's `RayDesc`.
const RAY: [Type; 6] = [Type::U32, Type::U32, Type::F32, Type::F32, POINT, POINT];

/// A ray has at most one flag of each of these.
const EXCLUSIVE_FLAGS: [RayFlags; 3] = [
    RayFlags::SKIP_TRIANGLES_KHR.union(RayFlags::SKIP_AAB_BS_KHR),
    RayFlags::SKIP_TRIANGLES_KHR
        .union(RayFlags::CULL_BACK_FACING_TRIANGLES_KHR)
        .union(RayFlags::CULL_FRONT_FACING_TRIANGLES_KHR),
    RayFlags::OPAQUE_KHR
        .union(RayFlags::NO_OPAQUE_KHR)
        .union(RayFlags::CULL_OPAQUE_KHR)
        .union(RayFlags::CULL_NO_OPAQUE_KHR),
];

/// WGSL's kind for a candidate that is a box. Its other kinds are SPIR-V's committed ones.
const BOX_KIND: u32 = 3;

/// Which intersections have a member.
#[derive(Clone, Copy, PartialEq)]
enum Holder {
    Any,
    Triangle,
}

/// The members of WGSL's `RayIntersection` after its kind.
fn intersection_members(side: Side) -> [(Spv, Type, Holder); 10] {
    use Holder::{Any, Triangle};
    use Spv::*;
    let (word, transform) = (Type::U32, Type::matrix(Scalar::F32, 4, 3).unwrap_or(POINT));
    [
        (RayQueryGetIntersectionTKHR, Type::F32, if is_committed(side) { Any } else { Triangle }),
        (RayQueryGetIntersectionInstanceCustomIndexKHR, word, Any),
        (RayQueryGetIntersectionInstanceIdKHR, word, Any),
        (RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR, word, Any),
        (RayQueryGetIntersectionGeometryIndexKHR, word, Any),
        (RayQueryGetIntersectionPrimitiveIndexKHR, word, Any),
        (RayQueryGetIntersectionBarycentricsKHR, Type::vector(Scalar::F32, 2), Triangle),
        (RayQueryGetIntersectionFrontFaceKHR, Type::BOOL, Triangle),
        (RayQueryGetIntersectionObjectToWorldKHR, transform, Any),
        (RayQueryGetIntersectionWorldToObjectKHR, transform, Any),
    ]
}

/// How far a query has come.
#[derive(Clone, Copy)]
enum Progress {
    Unset,
    Started,
    AtCandidate,
    Finished,
}

/// The variables of one query.
#[derive(Clone, Copy)]
pub(crate) struct Query {
    id: Id,
    progress: Id,
    /// The far end of its ray, which SPIR-V does not give back.
    far: Id,
}

fn is_committed(side: Side) -> bool {
    side == Side::Committed
}

pub(crate) fn is_ray_op(op: Op) -> bool {
    use Op::*;
    matches!(op, RayInitialize | RayProceed | RayGenerate | RayConfirm | RayTerminate)
        || matches!(op, RayIntersection(_) | RayVertices(_))
}

impl Writer<'_> {
    /// The type of queries or of scenes.
    pub fn ray_type(&mut self, op: Spv) -> Id {
        self.require_with(Capability::RayQueryKHR, "SPV_KHR_ray_query");
        self.declare(op, None, &[])
    }

    fn test(&mut self, op: Spv, operands: &[Id]) -> Id {
        self.op(op, Type::BOOL, operands)
    }

    fn equals(&mut self, word: Id, number: u32) -> Id {
        let number = self.u32(number);
        self.test(Spv::IEqual, &[word, number])
    }

    fn is_finite(&mut self, point: Id) -> Id {
        let lanes = Type::vector(Scalar::Bool, 3);
        let faults = [Spv::IsNan, Spv::IsInf].map(|op| self.op(op, lanes, &[point]));
        let faults = self.op(Spv::LogicalOr, lanes, &faults);
        let has_fault = self.test(Spv::Any, &[faults]);
        self.test(Spv::LogicalNot, &[has_fault])
    }

    fn is_good_ray(&mut self, [flags, _, near, far, origin, direction]: [Id; 6]) -> Id {
        let (zero, one) = (self.zero(Type::F32), self.u32(1));
        let mut checks = vec![
            self.test(Spv::FOrdLessThanEqual, &[near, far]),
            self.is_finite(origin),
            self.is_finite(direction),
        ];
        for group in EXCLUSIVE_FLAGS {
            let group = self.u32(group.bits());
            let set = self.op(Spv::BitwiseAnd, Type::U32, &[flags, group]);
            let count = self.op(Spv::BitCount, Type::U32, &[set]);
            checks.push(self.test(Spv::ULessThanEqual, &[count, one]));
        }
        let is_ahead = self.test(Spv::FOrdLessThanEqual, &[zero, near]);
        checks.into_iter().fold(is_ahead, |all, check| self.test(Spv::LogicalAnd, &[all, check]))
    }

    fn set_progress(&mut self, query: Query, progress: Progress) {
        let progress = self.u32(progress as u32);
        self.code(Spv::Store, &[query.progress, progress]);
    }

    /// Whether the query has an intersection on this side to tell of.
    fn is_at(&mut self, query: Query, side: Side) -> Id {
        let wanted = if is_committed(side) { Progress::Finished } else { Progress::AtCandidate };
        let progress = self.op(Spv::Load, Type::U32, &[query.progress]);
        self.equals(progress, wanted as u32)
    }

    fn ask(&mut self, query: Query, side: Side, op: Spv, ty: Type) -> Id {
        let side = self.u32(match is_committed(side) {
            true => RayQueryIntersection::RayQueryCommittedIntersectionKHR,
            false => RayQueryIntersection::RayQueryCandidateIntersectionKHR,
        } as u32);
        self.op(op, ty, &[query.id, side])
    }

    /// The kind of an intersection, as WGSL numbers it.
    fn kind(&mut self, query: Query, side: Side) -> Id {
        let kind = self.ask(query, side, Spv::RayQueryGetIntersectionTypeKHR, Type::U32);
        if is_committed(side) {
            return kind;
        }
        let is_box = self.equals(kind, Candidate::RayQueryCandidateIntersectionAABBKHR as u32);
        let kinds = [BOX_KIND, Committed::RayQueryCommittedIntersectionTriangleKHR as u32];
        let [a_box, a_triangle] = kinds.map(|kind| self.u32(kind));
        self.op(Spv::Select, Type::U32, &[is_box, a_box, a_triangle])
    }

    fn is_triangle(&mut self, kind: Id) -> Id {
        self.equals(kind, Committed::RayQueryCommittedIntersectionTriangleKHR as u32)
    }

    fn is_hit(&mut self, kind: Id) -> Id {
        let none = self.u32(Committed::RayQueryCommittedIntersectionNoneKHR as u32);
        self.test(Spv::INotEqual, &[kind, none])
    }

    fn has_parts(&self, ty: Type, parts: &[Type]) -> bool {
        let types = &self.module.types;
        types.part_count(ty) == Some(parts.len() as u32)
            && (0..).zip(parts).all(|(index, &part)| types.part(ty, index) == Some(part))
    }
}

impl FunctionWriter<'_, '_> {
    /// A `var` that holds a query.
    pub fn query_var(&mut self, var: Value, ty: Type) -> Id {
        let [id, progress, far] = [ty, Type::U32, Type::F32].map(|ty| self.variable(ty, None));
        let query = Query { id, progress, far };
        self.w.name(&[id], self.f.value_name(var));
        self.w.set_progress(query, Progress::Unset);
        self.queries.insert(var, query);
        id
    }

    /// An operation on a query. Gives its result, a `ty`, if it has one.
    pub fn ray(&mut self, op: Op, args: &[Value], ty: Option<Type>) -> Id {
        let Some(&query) = self.queries.get(&args[0]) else {
            return self.w.refuse("a ray query behind a parameter");
        };
        match op {
            Op::RayProceed => return self.proceed(query),
            Op::RayIntersection(side) if let Some(ty) = ty => {
                return self.intersection(query, side, ty);
            }
            Op::RayVertices(side) if let Some(ty) = ty => return self.vertices(query, side, ty),
            Op::RayIntersection(_) | Op::RayVertices(_) => {
                return self.w.internal_error("a result");
            }
            Op::RayInitialize => self.initialize(query, args[1], args[2]),
            _ => {
                let distance = args.get(1).map(|&distance| self.id(distance));
                let is_open = self.w.is_at(query, Side::Candidate);
                self.only_if(is_open, |this| match (op, distance) {
                    (_, Some(distance)) => this.generate(query, distance),
                    (Op::RayConfirm, _) => this.confirm(query),
                    _ => this.w.code(Spv::RayQueryTerminateKHR, &[query.id]),
                });
            }
        }
        0
    }

    fn initialize(&mut self, query: Query, scene: Value, ray: Value) {
        let (scene, ray) = (self.id(scene), self.typed(ray));
        if !self.w.has_parts(ray.ty, &RAY) {
            self.w.refuse("a ray whose members are not those of WGSL's `RayDesc`");
        }
        let parts = std::array::from_fn(|index| {
            self.w.op(Spv::CompositeExtract, RAY[index], &[ray.id, index as u32])
        });
        let ([flags, mask, near, far, origin, direction], is_good) =
            (parts, self.w.is_good_ray(parts));
        self.only_if(is_good, |this| {
            let operands = [query.id, scene, flags, mask, origin, near, direction, far];
            this.w.code(Spv::RayQueryInitializeKHR, &operands);
            this.w.code(Spv::Store, &[query.far, far]);
            this.w.set_progress(query, Progress::Started);
        });
    }

    fn proceed(&mut self, query: Query) -> Id {
        let progress = self.w.op(Spv::Load, Type::U32, &[query.progress]);
        let turns = [Progress::Started, Progress::AtCandidate];
        let turns = turns.map(|turn| self.w.equals(progress, turn as u32));
        let may_proceed = self.w.test(Spv::LogicalOr, &turns);
        self.value_if(may_proceed, Type::BOOL, |Self { w, .. }| {
            let has_more = w.test(Spv::RayQueryProceedKHR, &[query.id]);
            let [more, done] = [Progress::AtCandidate, Progress::Finished].map(|p| w.u32(p as u32));
            let next = w.op(Spv::Select, Type::U32, &[has_more, more, done]);
            w.code(Spv::Store, &[query.progress, next]);
            has_more
        })
    }

    fn confirm(&mut self, query: Query) {
        let kind = self.w.kind(query, Side::Candidate);
        let is_triangle = self.w.is_triangle(kind);
        self.only_if(is_triangle, |this| {
            this.w.code(Spv::RayQueryConfirmIntersectionKHR, &[query.id]);
        });
    }

    /// A hit must be in a box, on the ray, and no further than the best one so far.
    fn generate(&mut self, query: Query, distance: Id) {
        let [candidate, best] = [Side::Candidate, Side::Committed].map(|s| self.w.kind(query, s));
        let has_hit = self.w.is_hit(best);
        let best = self.value_if(has_hit, Type::F32, |this| {
            this.w.ask(query, Side::Committed, Spv::RayQueryGetIntersectionTKHR, Type::F32)
        });
        let w = &mut *self.w;
        let near = w.op(Spv::RayQueryGetRayTMinKHR, Type::F32, &[query.id]);
        let far = w.op(Spv::Load, Type::F32, &[query.far]);
        let far = w.op(Spv::Select, Type::F32, &[has_hit, best, far]);
        let ends = [[near, distance], [distance, far]].map(|p| w.test(Spv::FOrdLessThanEqual, &p));
        let checks = [w.test(Spv::LogicalAnd, &ends), w.equals(candidate, BOX_KIND)];
        let is_good = w.test(Spv::LogicalAnd, &checks);
        self.only_if(is_good, |this| {
            this.w.code(Spv::RayQueryGenerateIntersectionKHR, &[query.id, distance]);
        });
    }

    /// The kind of the intersection on one side, which is none out of turn.
    fn kind_in_turn(&mut self, query: Query, side: Side) -> Id {
        let is_there = self.w.is_at(query, side);
        self.value_if(is_there, Type::U32, |this| this.w.kind(query, side))
    }

    fn intersection(&mut self, query: Query, side: Side, ty: Type) -> Id {
        let members = intersection_members(side);
        if !self.w.has_parts(ty, &[&[Type::U32][..], &members.map(|member| member.1)].concat()) {
            self.w.refuse("an intersection whose members are not those of `RayIntersection`");
        }
        let kind = self.kind_in_turn(query, side);
        let mut parts = [kind; 11];
        for (holder, is_held) in
            [(Holder::Any, self.w.is_hit(kind)), (Holder::Triangle, self.w.is_triangle(kind))]
        {
            let held = || (1..).zip(members).filter(|(_, member)| member.2 == holder);
            let types: Vec<Type> = held().map(|(_, member)| member.1).collect();
            let values = self.values_if(is_held, &types, |this| {
                held().map(|(_, (op, ty, _))| this.w.ask(query, side, op, ty)).collect()
            });
            held().zip(values).for_each(|((index, _), value)| parts[index] = value);
        }
        self.w.op(Spv::CompositeConstruct, ty, &parts)
    }

    fn vertices(&mut self, query: Query, side: Side, ty: Type) -> Id {
        if self.w.module.types.as_array(ty).is_none() || !self.w.has_parts(ty, &[POINT; 3]) {
            self.w.refuse("vertices that are not an array of three `vec3<f32>`");
        }
        let extension = "SPV_KHR_ray_tracing_position_fetch";
        self.w.require_with(Capability::RayQueryPositionFetchKHR, extension);
        let kind = self.kind_in_turn(query, side);
        let is_triangle = self.w.is_triangle(kind);
        self.value_if(is_triangle, ty, |this| {
            this.w.ask(query, side, Spv::RayQueryGetIntersectionTriangleVertexPositionsKHR, ty)
        })
    }
}
