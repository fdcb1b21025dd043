// Move or renumber anything here: the host finds it by name.

struct Body {
    mass: f32,
    velocity: vec3f,
    height: f32,
}

struct World {
    count: u32,
    bodies: array<Body>,
}

struct Forces {
    lift: f32,
    @align(16) gravity: f32,
}

override step: f32;

@group(0) @binding(3) var<uniform> forces: Forces;
@group(2) @binding(1) var<storage, read_write> world: World;

@compute @workgroup_size(4)
fn fall(@builtin(global_invocation_id) id: vec3u) {
    if id.x < world.count {
        let body = &world.bodies[id.x];
        body.velocity.y += step * (forces.lift / body.mass - forces.gravity);
        body.height += step * body.velocity.y;
    }
}
