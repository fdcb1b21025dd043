struct Particle {
    id: u32,
    // Twelve bytes of padding follow `id`.
    position: vec3f,
    mass: f32,
}

@group(0) @binding(0) var<storage, read_write> particles: array<Particle>;

// wgpu alone refuses this function: naga takes no pointer into a storage buffer.
fn reset(particle: ptr<storage, Particle, read_write>, id: u32) {
    *particle = Particle(id, vec3f(f32(id)), 0.5);
}

@compute @workgroup_size(4)
fn main(@builtin(global_invocation_id) invocation: vec3u) {
    reset(&particles[invocation.x], invocation.x + 1u);
}
