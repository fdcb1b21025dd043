// Sums each workgroup's words through workgroup memory and barriers.
@group(0) @binding(0) var<storage, read_write> words: array<u32>;

var<workgroup> partial: array<u32, 64>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    var sum = words[id.x];
    for (var reach = 1u; reach < 64u; reach *= 2u) {
        partial[lane] = sum;
        workgroupBarrier();
        if lane >= reach {
            sum += partial[lane - reach];
        }
        workgroupBarrier();
    }
    words[id.x] = sum;
}
