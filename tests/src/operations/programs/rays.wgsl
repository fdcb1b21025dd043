enable wgpu_ray_query;

@group(0) @binding(0) var scene: acceleration_structure;
@group(0) @binding(1) var<storage, read_write> distances: array<f32, 2>;

@compute @workgroup_size(1)
fn main() {
    var query: ray_query;
    rayQueryInitialize(&query, scene, RayDesc(0, 255, 0.1, distances[0], vec3f(0), vec3f(0, 1, 0)));
    while rayQueryProceed(&query) {
        let candidate = rayQueryGetCandidateIntersection(&query);
        if candidate.kind == RAY_QUERY_INTERSECTION_AABB {
            rayQueryGenerateIntersection(&query, distances[1]);
        } else if candidate.front_face {
            rayQueryConfirmIntersection(&query);
        } else {
            rayQueryTerminate(&query);
        }
    }
    let hit = rayQueryGetCommittedIntersection(&query);
    distances[0] = hit.t + hit.object_to_world[3].y;
}
