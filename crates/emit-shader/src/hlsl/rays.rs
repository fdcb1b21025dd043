//! The methods of `RayQuery`.

use ir_core::Side;

use crate::common::RayCalls;

pub const CALLS: RayCalls = RayCalls {
    by_reference: "inout ",
    initialize: "RayDesc rg_desc = {rg_4, rg_2, rg_5, rg_3};\n    rg_q.TraceRayInline(rg_scene, rg_0, rg_1, rg_desc)",
    proceed: "rg_q.Proceed()",
    generate: "rg_q.CommitProceduralPrimitiveHit(rg_t)",
    confirm: "rg_q.CommitNonOpaqueTriangleHit()",
    terminate: "rg_q.Abort()",
    candidate_is_triangle: "rg_q.CandidateType() == CANDIDATE_NON_OPAQUE_TRIANGLE",
    committed_kind: "rg_q.CommittedStatus()",
    member,
};

fn member(side: Side, index: usize) -> String {
    let (start, distance) = match side {
        Side::Committed => ("Committed", "RayT"),
        Side::Candidate => ("Candidate", "TriangleRayT"),
    };
    let names = [
        distance,
        "InstanceID",
        "InstanceIndex",
        "InstanceContributionToHitGroupIndex",
        "GeometryIndex",
        "PrimitiveIndex",
        "TriangleBarycentrics",
        "TriangleFrontFace",
        "ObjectToWorld4x3",
        "WorldToObject4x3",
    ];
    index
        .checked_sub(1)
        .map_or("rg_q.RayTMin()".into(), |index| format!("rg_q.{start}{}()", names[index]))
}
