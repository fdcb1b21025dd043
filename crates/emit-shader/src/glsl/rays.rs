//! The functions of `GL_EXT_ray_query`.

use ir_core::Side;

use crate::common::RayCalls;

pub const CALLS: RayCalls = RayCalls {
    by_reference: "",
    initialize: "rayQueryInitializeEXT(rg_q, rg_scene, rg_0, rg_1, rg_4, rg_2, rg_5, rg_3)",
    proceed: "rayQueryProceedEXT(rg_q)",
    generate: "rayQueryGenerateIntersectionEXT(rg_q, rg_t)",
    confirm: "rayQueryConfirmIntersectionEXT(rg_q)",
    terminate: "rayQueryTerminateEXT(rg_q)",
    candidate_is_triangle: "rayQueryGetIntersectionTypeEXT(rg_q, false) == gl_RayQueryCandidateIntersectionTriangleEXT",
    committed_kind: "rayQueryGetIntersectionTypeEXT(rg_q, true)",
    member,
};

fn member(side: Side, index: usize) -> String {
    let names = [
        "T",
        "InstanceCustomIndex",
        "InstanceId",
        "InstanceShaderBindingTableRecordOffset",
        "GeometryIndex",
        "PrimitiveIndex",
        "Barycentrics",
        "FrontFace",
        "ObjectToWorld",
        "WorldToObject",
    ];
    let Some(index) = index.checked_sub(1) else { return "rayQueryGetRayTMinEXT(rg_q)".into() };
    let asked =
        format!("rayQueryGetIntersection{}EXT(rg_q, {})", names[index], side == Side::Committed);
    if (1..=5).contains(&index) { format!("uint({asked})") } else { asked }
}
