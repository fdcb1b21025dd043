//! What a route may refuse though its types are common, and where a route's judge is itself wrong.
//!
//! Each entry has the routes, patterns for the case as it prints, and the reason. In a pattern, `*`
//! stands for any text, as does its end. No fault of Reglet's belongs here.

use crate::routes::Route;

struct Excuse {
    routes: &'static str,
    cases: &'static [&'static str],
}

const ALL_BUT_SPIRV: &str = "wgsl glsl* hlsl msl naga-*";

/// Refusals by name.
const REFUSED: &[Excuse] = &[
    // Only kernels have C's maths library.
    Excuse { routes: "*", cases: &["round_away(", "cbrt(", "log10(", "erf(", "erfc(", "gamma("] },
    // Only Vulkan has these.
    Excuse { routes: ALL_BUT_SPIRV, cases: &["subgroup_clustered", "addresses.rir"] },
    Excuse { routes: "vulkan-glsl", cases: &["subgroup_clustered", "addresses.rir"] },
    // These scan only sums and products.
    Excuse {
        routes: "wgsl hlsl msl naga-*",
        cases: &[
            "subgroup.*ive.m*x(",
            "subgroup.*ive.min",
            "subgroup.*ive.an",
            "subgroup.*ive.all",
            "subgroup.*ive.*or(",
        ],
    },
    Excuse { routes: "glsl-es", cases: &["dpd*.fine", "fwidth.fine", "texture_levels"] },
    // wgpu has no subgroups on OpenGL.
    Excuse { routes: "naga-glsl", cases: &["subgroup"] },
    Excuse { routes: "glsl* vulkan-glsl naga-glsl", cases: &["rays.wgsl"] },
    Excuse { routes: "*glsl* *hlsl *msl", cases: &["ray-vertices.wgsl"] },
];

/// The shader is valid, and what turns it into SPIR-V changes its meaning. These patterns go on into
/// the difference as it prints, so that the case's other turns still count.
const MISREAD: &[Excuse] = &[
    // naga, and DXC for SPIR-V alone, take `!=` for an ordered comparison, which a NaN fails.
    Excuse { routes: "wgsl naga-hlsl", cases: &["ne(*NaN"] },
    Excuse { routes: "hlsl naga-hlsl", cases: &["convert(*bool*NaN"] },
    // For SPIR-V, DXC cuts an integer to the width of the float before it converts it.
    Excuse {
        routes: "hlsl naga-hlsl",
        cases: &[
            "convert(*i64*->*f32",
            "convert(*u64*->*f32",
            "*->*i64*of convert",
            "*->*u64*of convert",
        ],
    },
    // glslang folds the sign of a 64-bit constant into half of its result.
    Excuse { routes: "vulkan-glsl", cases: &["sign(*i64*of the constants"] },
    // HLSL's `frexp` gives no sign, so naga multiplies by one. For SPIR-V, DXC's has the sign already.
    Excuse { routes: "naga-hlsl", cases: &["frexp(* for *-"] },
];

/// The shader is checked, and cannot be turned into SPIR-V.
const NOT_RUN: &[Excuse] = &[
    // DXC has 64-bit atomics on buffers only for DXIL.
    Excuse { routes: "hlsl naga-hlsl", cases: &["atomic*64*in storage"] },
];

/// naga writes these wrongly for one back end in whichever form it gets them, and that back end's
/// compiler refuses the result. They are right on the others, so Reglet does not refuse them.
const NOT_CHECKED: &[Excuse] = &[
    // It asks for the size of a level, which these textures do not have.
    Excuse {
        routes: "naga-spv naga-glsl naga-hlsl",
        cases: &[
            "texture_layers(*write",
            "texture_layers(*read",
            "texture_layers(*atomic",
            "texture_layers(*multisampled",
        ],
    },
    // It gives the layer in the wrong way, or not at all.
    Excuse { routes: "naga-glsl naga-msl", cases: &["texture_atomic*arrayed"] },
    // It takes a depth texture only with a comparison, and misspells an array of multisampled ones.
    Excuse {
        routes: "naga-glsl",
        cases: &["texture_sample*, depth*sampler, ", "texture_sample*, compared*sampler, "],
    },
    Excuse { routes: "naga-hlsl", cases: &["texture*arrayed, multisampled"] },
    // Metal has none of these, and naga does not say so.
    Excuse {
        routes: "naga-msl",
        cases: &[
            "subgroup*(i64",
            "subgroup*(u64",
            "subgroup*(vec*64",
            "atomic*64",
            "texture_sample*offset*d1",
        ],
    },
    // DXC folds these, and its validator then refuses a result that is not finite.
    Excuse {
        routes: "naga-hlsl",
        cases: &[
            "log*constant",
            "asin(*constant",
            "acos*constant",
            "atanh(*constant",
            "dpd*constant",
            "fwidth*constant",
        ],
    },
];

fn matches(pattern: &str, text: &str) -> bool {
    let mut pieces = pattern.split('*');
    let rest = pieces.next().and_then(|first| text.strip_prefix(first));
    rest.and_then(|rest| pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)))
        .is_some()
}

fn covers(excuses: &[Excuse], route: &Route, case: &str) -> bool {
    excuses.iter().any(|excuse| {
        excuse.routes.split(' ').any(|name| {
            if name.contains('*') { matches(name, route.name) } else { name == route.name }
        }) && excuse.cases.iter().any(|pattern| matches(pattern, case))
    })
}

pub fn may_refuse(route: &Route, case: &str) -> bool {
    covers(REFUSED, route, case)
}

pub fn misleads_judge(route: &Route, case: &str) -> bool {
    covers(MISREAD, route, case)
}

pub fn cannot_run(route: &Route, case: &str) -> bool {
    covers(NOT_RUN, route, case)
}

pub fn cannot_check(route: &Route, case: &str) -> bool {
    covers(NOT_CHECKED, route, case)
}
