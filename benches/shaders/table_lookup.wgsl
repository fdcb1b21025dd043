// Looks up a constant table in a loop. A compiler that copies the table on each turn is slow here.
@group(0) @binding(0) var<storage, read_write> words: array<u32>;

const PRIMES = array(
    2u, 3u, 5u, 7u, 11u, 13u, 17u, 19u, 23u, 29u, 31u, 37u, 41u, 43u, 47u, 53u,
    59u, 61u, 67u, 71u, 73u, 79u, 83u, 89u, 97u, 101u, 103u, 107u, 109u, 113u, 127u, 131u,
    137u, 139u, 149u, 151u, 157u, 163u, 167u, 173u, 179u, 181u, 191u, 193u, 197u, 199u, 211u, 223u,
    227u, 229u, 233u, 239u, 241u, 251u, 257u, 263u, 269u, 271u, 277u, 281u, 283u, 293u, 307u, 311u,
);

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    var hash = words[id.x];
    for (var turn = 0u; turn < 64u; turn++) {
        hash = hash * PRIMES[(hash >> 7u) % 64u] + turn;
    }
    words[id.x] = hash;
}
