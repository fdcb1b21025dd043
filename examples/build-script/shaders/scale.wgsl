struct Sample {
    weight: f32,
    @align(16) position: vec2f,
}

@group(0) @binding(0) var<storage, read_write> samples: array<Sample>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let sample = samples[id.x];
    samples[id.x] = Sample(1.0, sample.position * sample.weight);
}
