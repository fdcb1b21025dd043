#version 450
// Workgroup arrays whose inner lengths can be specialized.
layout(local_size_x = 1) in;
layout(constant_id = 0) const int WIDTH = 3;
layout(constant_id = 1) const uint DEPTH = 2;
layout(binding = 0) readonly buffer In { uint words[]; };
layout(binding = 1) buffer Out { uint results[]; };
shared uvec2 plane[2][WIDTH + 1][2];
shared uint counts[DEPTH][2][WIDTH];

void main() {
    for (int i = 0; i < 8; i++) {
        plane[i / 4][i % 4] = uvec2[2](uvec2(words[i], i), uvec2(words[i + 8]));
    }
    for (int i = 0; i < 12; i++) {
        counts[i % 2][i / 6][i / 2 % 3] = words[i];
    }
    atomicAdd(counts[1][0][words[0] % 3], 5);
    barrier();
    for (int i = 0; i < 12; i++) {
        results[i] = plane[i % 2][i / 2 % 4][i / 8][i % 3 / 2] ^ counts[i / 6][i / 3 % 2][i % 3];
    }
}
