#version 450
// Inputs are small multiples of 1/4, so that nothing here rounds.
layout(local_size_x = 16) in;
layout(binding = 0) readonly buffer In { uint words[256]; };
layout(binding = 1) buffer Out { uint results[]; };

uint at;
void put(float x) { results[at++] = floatBitsToUint(x + 64.0); }
void put(vec2 x) { put(x.x); put(x.y); }
float number(uint n) { return float(int(words[4 * gl_LocalInvocationIndex + n]) >> 26) / 4.0; }

void main() {
    at = gl_LocalInvocationIndex * 64;
    float a = number(0), b = number(1), c = number(2), unit = c < 0.0 ? -1.0 : 1.0, whole;
    put(mod(a, 2.0 * unit)); put(mod(vec2(a, b), 0.5)); put(roundEven(a)); put(fract(a));
    put(modf(a, whole)); put(whole);
    int exponent;
    put(frexp(abs(a) + 1.0, exponent)); put(float(exponent)); put(ldexp(b, exponent));
    put(normalize(2.0 * unit)); put(reflect(a, unit)); put(faceforward(a, b, c)); put(length(a));
    put(step(a, b)); put(mix(a, b, 0.25)); put(fma(a, b, c)); put(clamp(a, -1.0, 1.0));
    mat2 m = mat2(a, b, c, 1.0);
    mat3x2 wide = outerProduct(vec2(a, b), vec3(1.0, 2.0, c));
    put(m * vec2(b, c)); put(vec2(b, c) * m); put((m * wide)[2]); put(determinant(m));
    put(transpose(wide)[1].z); put(matrixCompMult(m, m)[1]); put((m + m - mat2(1.0))[0]);
    m[words[at & 255] & 1][1] = 5.0;
    put(m[0] + m[1]);
    put(unpackHalf2x16(packHalf2x16(vec2(a, b))));
    put(float(unpackDouble2x32(double(a)).y >> 8));
}
