//! External textures: up to three planes, and a constant buffer in the layout that wgpu fills.

use ir_core::{Global, Op, Scalar};
use ir_reflect::Slot;
use ir_source::text::Text;
use ir_source::tree::Expr;

use super::HlslWriter;
use super::resources::register;
use crate::Result;
use crate::common::call;

const PARTS: [&str; 4] = ["plane0", "plane1", "plane2", "frame"];
const PARAMS: &str =
    "Texture2D<float4> plane0, Texture2D<float4> plane1, Texture2D<float4> plane2, rg_Frame frame";

const FRAME: &str = "struct rg_Transfer { float a; float b; float g; float k; };

struct rg_Frame {
    row_major float4x4 to_rgb;
    float4 gamut[3];
    rg_Transfer decode;
    rg_Transfer encode;
    float2 sample_x;
    float2 sample_y;
    float2 sample_origin;
    float2 load_x;
    float2 load_y;
    float2 load_origin;
    uint2 size;
    uint planes;
};

uint2 rg_plane_size(Texture2D<float4> plane) {
    uint2 size;
    plane.GetDimensions(size.x, size.y);
    return size;
}

float rg_decode(float value, rg_Transfer f) {
    return value < f.k * f.b ? value / f.k : pow((value + f.a - 1.0f) / f.a, f.g);
}

float rg_encode(float value, rg_Transfer f) {
    return value < f.b ? f.k * value : f.a * pow(value, 1.0f / f.g) - (f.a - 1.0f);
}

float4 rg_frame_color(rg_Frame frame, float luma, float2 chroma) {
    float4 coded = mul(float4(luma, chroma, 1.0f), frame.to_rgb);
    float3 light = rg_decode(coded.r, frame.decode) * frame.gamut[0].xyz
        + rg_decode(coded.g, frame.decode) * frame.gamut[1].xyz
        + rg_decode(coded.b, frame.decode) * frame.gamut[2].xyz;
    return float4(
        rg_encode(light.r, frame.encode), rg_encode(light.g, frame.encode), rg_encode(light.b, frame.encode), 1.0f);
}
";

const SIZE: &str = "uint2 rg_frame_size(PARAMS) {
    if (frame.size.x != 0u || frame.size.y != 0u) return frame.size;
    return rg_plane_size(plane0);
}
";

const LOAD: &str = "float4 rg_plane_load(Texture2D<float4> plane, float2 at, uint2 full_size) {
    return plane.Load(int3(floor(at * float2(rg_plane_size(plane)) / float2(full_size)), 0));
}

float4 rg_frame_load(PARAMS, uint2 texel) {
    float2 within = float2(min(texel, rg_frame_size(plane0, plane1, plane2, frame) - 1u));
    float2 at = round(within.x * frame.load_x + within.y * frame.load_y + frame.load_origin);
    float4 first = plane0.Load(int3(at, 0));
    if (frame.planes == 1u) return first;
    float2 chroma = rg_plane_load(plane1, at, rg_plane_size(plane0)).xy;
    if (frame.planes != 2u) chroma.y = rg_plane_load(plane2, at, rg_plane_size(plane0)).x;
    return rg_frame_color(frame, first.x, chroma);
}
";

const SAMPLE: &str = "float4 rg_plane_sample(Texture2D<float4> plane, SamplerState how, float2 at, rg_Frame frame) {
    float2 corner = frame.sample_x + frame.sample_y + frame.sample_origin;
    float2 margin = 0.5f / float2(rg_plane_size(plane));
    float2 low = min(corner, frame.sample_origin) + margin, high = max(corner, frame.sample_origin) - margin;
    return plane.SampleLevel(how, clamp(at, low, high), 0.0f);
}

float4 rg_frame_sample(PARAMS, SamplerState how, float2 within) {
    float2 at = within.x * frame.sample_x + within.y * frame.sample_y + frame.sample_origin;
    float4 first = rg_plane_sample(plane0, how, at, frame);
    if (frame.planes == 1u) return first;
    float2 chroma = rg_plane_sample(plane1, how, at, frame).xy;
    if (frame.planes != 2u) chroma.y = rg_plane_sample(plane2, how, at, frame).x;
    return rg_frame_color(frame, first.x, chroma);
}
";

impl HlslWriter<'_> {
    fn part_names(&self, global: Global) -> [String; 4] {
        PARTS.map(|part| format!("rg_{part}_{}", self.globals[global].trim_start_matches('_')))
    }

    /// All four, as the arguments of a call.
    pub(super) fn external_parts(&self, global: Global) -> Text {
        Text::leaf(self.part_names(global).join(", "))
    }

    fn frame_helper(&mut self, name: &str, text: &str) -> Result<String> {
        self.early_helper(name.into(), |_, _| Ok(text.replace("PARAMS", PARAMS)))
    }

    pub(super) fn declare_external(&mut self, global: Global, slots: &[Slot]) -> Result<String> {
        self.frame_helper("rg_Frame", FRAME)?;
        let [planes @ .., frame] = self.part_names(global);
        let planes = planes
            .iter()
            .zip(slots)
            .map(|(name, &at)| format!("Texture2D<float4> {name} : {};\n", register(at)));
        Ok(planes
            .chain([format!("cbuffer {frame} : {} {{ rg_Frame {frame}; }}\n", register(slots[3]))])
            .collect())
    }

    pub(super) fn external(&mut self, op: Op, parts: Text, args: &[Expr]) -> Result<Text> {
        let size = self.frame_helper("rg_frame_size", SIZE)?;
        Ok(match op {
            Op::TextureSize => call(&size, &[parts]),
            Op::TextureLoad => {
                let texel = self.converted(&args[1], Scalar::U32)?.text;
                call(&self.frame_helper("rg_frame_load", LOAD)?, &[parts, texel])
            }
            Op::TextureSample(kind) if kind.clamp_to_edge => {
                let (sampler, at) =
                    (self.expression(&args[1])?, self.converted(&args[2], Scalar::F32)?.text);
                call(&self.frame_helper("rg_frame_sample", SAMPLE)?, &[parts, sampler, at])
            }
            _ => return Err(self.unsayable(format_args!("`{op}` of an external texture"))),
        })
    }
}
