// Moves lights along a path. The host keeps data of its own in the padding of each `Light`,
// so the whole-value store below must leave those bytes alone.

struct Light {
    intensity: f32,
    position: vec3f,
    phase: u32,
    colour: vec3f,
    @size(20) range: f32,
}

const STEPS = array(
    vec3f(1, 0, 0), vec3f(1, 1, 0), vec3f(0, 1, 0), vec3f(-1, 1, 0),
    vec3f(-1, 0, 0), vec3f(-1, -1, 0), vec3f(0, -1, 0), vec3f(1, -1, 0),
);

@group(0) @binding(0) var<uniform> steps_per_frame: u32;
@group(0) @binding(1) var<storage, read_write> lights: array<Light>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&lights) {
        return;
    }
    var light = lights[id.x];
    for (var i = 0u; i < steps_per_frame; i++) {
        light.position += STEPS[light.phase % 8] * light.range / 64;
        light.phase++;
    }
    lights[id.x] = light;
}
