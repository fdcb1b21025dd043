#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_vote : require
layout(local_size_x = 16) in;
layout(binding = 0) readonly buffer In { uint words[256]; };
layout(binding = 1) buffer Out { uint results[]; };

uint at;
void put(uint x) { results[at++] = x; }
uint rank(bool wanted) { return subgroupBallotExclusiveBitCount(subgroupBallot(wanted)); }

void main() {
    at = gl_LocalInvocationIndex * 32;
    uint word = words[gl_LocalInvocationIndex];
    bool odd = (word & 1) == 1;
    uvec4 ballot = subgroupBallot(odd);
    put(subgroupAdd(word)); put(subgroupInclusiveAdd(word)); put(subgroupExclusiveMul(word | 1));
    put(subgroupMin(int(word))); put(subgroupMax(word)); put(subgroupXor(word));
    put(uint(subgroupAnd(odd))); put(uint(subgroupAny(odd))); put(uint(subgroupAllEqual(word >> 31)));
    put(uint(subgroupElect())); put(subgroupBroadcastFirst(word)); put(subgroupBroadcast(word, 2));
    put(subgroupShuffleXor(word, 1)); put(uint(subgroupShuffle(odd, word & 3)));
    put(subgroupQuadSwapDiagonal(word));
    put(ballot.x); put(subgroupBallotBitCount(ballot)); put(subgroupBallotInclusiveBitCount(ballot));
    put(rank(odd)); put(uint(subgroupInverseBallot(ballot))); put(uint(subgroupBallotBitExtract(ballot, 3)));
    put(gl_SubgroupLtMask.x); put(gl_SubgroupEqMask.x); put(gl_SubgroupGtMask.x & 15);
}
