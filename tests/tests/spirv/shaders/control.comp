#version 450
// Fall-through, early exits and pointer parameters.
layout(local_size_x = 16) in;
layout(binding = 0) readonly buffer In { uint words[256]; };
layout(binding = 1) buffer Out { uint results[]; };

struct State { uint sum; uint seen[6]; };
const uint table[5] = uint[](3, 1, 4, 1, 5);
uint calls = 2;

bool note(inout State state, out uint low, uint word) {
    calls++;
    low = word & 7;
    for (uint i = 0; i < 6; i++) {
        if (state.seen[i] == low) return true;
    }
    state.seen[word % 6] = low;
    return false;
}

void main() {
    uint own = gl_LocalInvocationIndex, low, i = 0;
    State state = State(own, uint[](9, 9, 9, 9, 9, 9));
    do {
        uint word = words[own * 16 + i];
        if (note(state, low, word) && word % 3 == 0) continue;
        switch (int(low) - 2) {
            case -2: state.sum += 1;
            case -1: state.sum *= 3; if (word > 0x80000000u) break;
            default: state.sum ^= table[word % 5];
            case 3: state.sum += 7; break;
            case 4: if (i > 9) { results[own * 4 + 3] = i; return; } continue;
        }
        while (state.sum > 1000) state.sum /= 5;
    } while (++i < 16 && (state.sum != 77 || calls < 4));
    results[own * 4] = state.sum;
    results[own * 4 + 1] = calls + state.seen[own % 6];
}
