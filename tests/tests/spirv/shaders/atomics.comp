#version 450
// Atomics on plain integers: members, elements and lanes, some also copied as a whole.
layout(local_size_x_id = 0, local_size_x = 8) in;
layout(constant_id = 1) const uint SCALE = 3;
layout(constant_id = 2) const bool FLIP = true;
const uint TWICE = FLIP ? 2 * SCALE : 1;

struct Bin { uint count; int least; float weight; };
layout(binding = 0) readonly buffer In { uint words[256]; };
layout(binding = 1) buffer Out { Bin bins[4]; uvec4 lanes; Bin copy; uint seen[]; };
shared uint totals[gl_WorkGroupSize.x + 1];
shared Bin local;

void main() {
    uint own = gl_LocalInvocationIndex, word = words[own];
    totals[own] = TWICE;
    if (own == 0) local = Bin(1, 0, 0.5);
    barrier();
    atomicAdd(totals[word % 8], SCALE);
    atomicMin(local.least, int(word));
    atomicMax(bins[word & 3].count, word);
    atomicXor(lanes[word >> 30], word);
    atomicCompSwap(bins[1].least, 0, -4);
    groupMemoryBarrier();
    barrier();
    if (own == 0) copy = local;
    seen[own] = totals[own] + lanes.y + seen.length();
}
