#version 450
// Members out of the order of their offsets, and members inside the last stride of an array.
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 1) in;

struct Wide { uint64_t big; uint small; };
layout(scalar, binding = 0) readonly buffer In {
    layout(offset = 16) Wide from[6];
    uint behind;
    layout(offset = 0) uvec2 picks;
};
layout(scalar, binding = 1) buffer Out {
    Wide copies[6];
    uint after;
    Wide one[1];
    uint last;
};

void main() {
    after = behind;
    last = 5;
    copies = from;
    for (uint i = 3; i < 6; i++) atomicAdd(copies[i].small, from[8 - i].small);
    one[0] = from[picks.x % 6];
}
