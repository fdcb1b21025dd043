#version 450
// Operations whose opcode, not whose type, says how a number is read.
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 16) in;
layout(binding = 0) readonly buffer In { uint words[256]; };
layout(binding = 1) buffer Out { uint results[]; };

uint at;
void put(uint x) { results[at++] = x; }
void put(int x) { put(uint(x)); }
void put(uvec2 x) { put(x.x); put(x.y); }

void main() {
    at = gl_LocalInvocationIndex * 64;
    uint a = words[2 * gl_LocalInvocationIndex], b = words[2 * gl_LocalInvocationIndex + 1];
    int x = int(a), y = int(b) >> 20 | 1;
    put(x / y); put(abs(x >> 1) % abs(y)); put(a / uint(y)); put(a % uint(y));
    put(x >> (b & 31)); put(a >> (y & 31)); put(a << (b & 31)); put(-a); put(abs(x)); put(sign(x));
    put(uint(x < y) + 2 * uint(a < b) + 4 * uint(x >= y) + 8 * uint(a != b));
    put(min(x, y)); put(max(a, b)); put(clamp(x, -9, 9));
    put(findLSB(a)); put(findMSB(a >> 7)); put(findMSB(y)); put(bitCount(a)); put(bitfieldReverse(x));
    put(bitfieldExtract(x, int(b & 15), 9)); put(bitfieldExtract(a, 20, int(b & 7)));
    put(bitfieldInsert(a, b, int(a & 15), 11));
    uint carry, high, low;
    put(uaddCarry(a, b, carry)); put(carry); put(usubBorrow(a, b, carry)); put(carry);
    umulExtended(a, b, high, low); put(high); put(low);
    ivec2 highs, lows;
    imulExtended(ivec2(x, y), ivec2(b, x), highs, lows); put(uvec2(highs)); put(uvec2(lows));
    put(unpack32(uint64_t(int64_t(x) * int64_t(b))));
    put(unpack32(pack64(uvec2(a, b)) >> (a & 63)));
    put(int(float(y))); put(uint(float(a >> 8)));
    uvec4 v = uvec4(a, b, 3, 4);
    v[b & 3] = 9;
    put(v.wx); put(v[a & 3]); put(mix(v.xy, v.zw, lessThan(v.xy, v.yx)));
}
