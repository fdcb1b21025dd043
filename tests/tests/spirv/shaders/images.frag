#version 450
// ir: @shadow: texture<d2, depth, arrayed> handle binding(0, 1)
// ir: @shadow_sampler: sampler<comparison> handle binding(0, 1)
// ir: @plain: sampler handle
// ir: texture<d2, rg32sint, write>
// ir: texture_sample.bias.offset
// ir: texture_sample.zero.gather.z
// ir: texture_sample.auto.compare
// ir: texture_sample.gradient
// ir: texture_layers
// ir: builtin(sample_mask)
// ir: builtin(frag_depth)
// ir: discard
layout(location = 0) in vec4 place;
layout(location = 1) flat in ivec2 texel;
layout(location = 0) out vec4 colour;

layout(binding = 0) uniform sampler2D albedo;
layout(binding = 1) uniform sampler2DArrayShadow shadow;
layout(binding = 2) uniform textureCube sky;
layout(binding = 3) uniform sampler plain;
layout(binding = 4) uniform usampler2DMS ids;
layout(binding = 5, rg32i) writeonly uniform iimage2D marks;

vec4 tap(sampler2D image, vec2 at) {
    if (at.x < 0.0) discard;
    return textureOffset(image, at, ivec2(1, -2), 0.5);
}

void main() {
    colour = tap(albedo, place.xy) + textureProj(albedo, place) + textureGather(albedo, place.xy, 2);
    colour += texture(shadow, place) * textureGrad(samplerCube(sky, plain), place.xyz, place.yzw, dFdx(place.xyz));
    colour += texelFetchOffset(albedo, texel, 1, ivec2(1)) + textureLod(albedo, place.zw, 1.5);
    colour.xyz += textureSize(shadow, 0) * textureQueryLevels(albedo);
    imageStore(marks, texel, ivec4(texelFetch(ids, texel, gl_SampleID)) + textureSamples(ids));
    gl_SampleMask[0] = gl_SampleMaskIn[0] & 5;
    gl_FragDepth = gl_FrontFacing ? gl_FragCoord.z : 1.0;
}
