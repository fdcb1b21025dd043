enable wgpu_ray_query;
enable wgpu_ray_query_vertex_return;

@group(0) @binding(0) var scene: acceleration_structure<vertex_return>;
@group(0) @binding(1) var<storage, read_write> corner: vec3f;

@compute @workgroup_size(1)
fn main() {
    var query: ray_query<vertex_return>;
    rayQueryInitialize(&query, scene, RayDesc(0, 255, 0.1, 9, corner, vec3f(0, 1, 0)));
    while rayQueryProceed(&query) {}
    corner = getCommittedHitVertexPositions(&query)[2];
}
