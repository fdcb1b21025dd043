// Moves a point in a box, through small functions on struct values.
@group(0) @binding(0) var<storage, read_write> words: array<u32>;

struct Body {
    at: vec2i,
    velocity: vec2i,
    bounces: u32,
}

fn is_outside(at: vec2i) -> vec2<bool> {
    return vec2u(at) > vec2u(1023);
}

fn advance(before: Body) -> Body {
    var body = before;
    let hits = is_outside(body.at + body.velocity);
    if any(hits) {
        body.velocity = select(body.velocity, -body.velocity, hits);
        body.bounces++;
    }
    body.at += body.velocity;
    return body;
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let seed = vec2u(words[id.x], id.x);
    var body = Body(vec2i(seed % 1024u), vec2i(seed % 61u) - 30, 0u);
    for (var turn = 0; turn < 128; turn++) {
        body = advance(body);
    }
    words[id.x] = body.bounces * 1024u + u32(body.at.x ^ body.at.y);
}
