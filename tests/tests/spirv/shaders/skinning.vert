#version 450
// ir: mat4x4<f32, stride 16, row_major>
// ir: vec4<f32> location(2), %model.1: vec4<f32> location(3)
// ir: u32 builtin(vertex_index)
// ir: builtin(invariant_position)
// ir: location(4, flat)
// ir: location(5, linear, centroid)
// ir: immediate
// not: point_size
// not: clip_distances
layout(location = 0) in vec3 position;
layout(location = 1) in uvec2 joints;
layout(location = 2) in mat2x4 model;
layout(location = 3) out Varyings {
    vec2 uv;
    flat int layer;
    noperspective centroid float fog[2];
} varyings;
invariant gl_Position;

layout(binding = 0, row_major) uniform Skeleton { mat4 bones[8]; };
layout(push_constant) uniform Frame { mat2 turn; float weights[3]; };

void fog(int side) { varyings.fog[side] = position.z * weights[gl_InstanceIndex % 3]; }

void main() {
    gl_Position = bones[joints.x] * vec4(position, 1.0) + model[joints.y & 1];
    varyings.uv = turn * position.xy;
    varyings.layer = gl_VertexIndex;
    fog(gl_VertexIndex & 1);
}
