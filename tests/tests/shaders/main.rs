//! Shaders from source to every target, and run on Vulkan by every route that leads there.

mod bounds;
mod defaults;
mod discards;
mod edges;
mod features;
mod glsl_es;
mod glsl_input;
mod interface;
mod joins;
mod layouts;
mod naga_modules;
mod optimising;
mod overrides;
mod refusals;
mod rendering;
mod spirv_shape;
mod text_targets;

use reglet::{Diagnostic, Language, OptLevel, Options, Source, Target};
use reglet_tests::spirv_tools;
use reglet_tests::tools::require_tool;
use reglet_tests::vulkan::{Job, require_vulkan};

/// A way from a source to SPIR-V.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Route {
    Direct,
    /// A `naga::Module`, and naga's own writer.
    Naga,
    /// WGSL, and naga alone.
    Wgsl,
    Glsl,
    Hlsl,
}

const ALL_ROUTES: [Route; 5] = [Route::Direct, Route::Naga, Route::Wgsl, Route::Glsl, Route::Hlsl];

fn has_tools() -> bool {
    require_tool("spirv-val") && require_tool("glslangValidator")
}

fn can_run() -> bool {
    has_tools() && require_vulkan()
}

fn wgsl(text: &str) -> Source {
    Source::new("test.wgsl", Language::Wgsl, text.as_bytes()).unwrap()
}

fn rir(text: &str) -> Source {
    Source::new("test.rir", Language::Rir, text.as_bytes()).unwrap()
}

fn at_level(level: OptLevel) -> Options {
    let mut options = Options::default();
    options.level = level;
    options
}

fn bytes(source: &Source, target: Target, options: &Options) -> Vec<u8> {
    reglet::compile(source, target, options)
        .unwrap_or_else(|error| panic!("{target}: {error}"))
        .bytes
}

fn text(source: &Source, target: Target, options: &Options) -> String {
    String::from_utf8(bytes(source, target, options)).unwrap()
}

fn refusal(source: &Source, target: Target, options: &Options) -> Diagnostic {
    reglet::compile(source, target, options).expect_err("it was accepted")
}

/// What naga makes of a module, with all its checks on.
fn naga_spirv(module: &naga::Module) -> Vec<u8> {
    let mut validator =
        naga::valid::Validator::new(Default::default(), naga::valid::Capabilities::all());
    let info = validator.validate(module).unwrap_or_else(|error| panic!("{error:?}"));
    let (module, info) =
        naga::back::pipeline_constants::process_overrides(module, &info, None, &Default::default())
            .unwrap();
    let options = naga::back::spv::Options { lang_version: (1, 3), ..Default::default() };
    let words = naga::back::spv::write_vec(&module, &info, &options, None).unwrap();
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

/// SPIR-V that `spirv-val` accepts.
fn valid_spirv(source: &Source, options: &Options) -> Vec<u8> {
    let spirv = bytes(source, Target::Spirv, options);
    spirv_tools::validate(&spirv).unwrap();
    spirv
}

/// The compute shader `main` as SPIR-V.
fn spirv_by(route: Route, source: &Source, options: &Options) -> Vec<u8> {
    let through = |target, compile: &dyn Fn(&str) -> Result<Vec<u8>, String>| {
        let text = text(source, target, options);
        compile(&text).unwrap_or_else(|error| panic!("{error}\n{text}"))
    };
    match route {
        Route::Direct => valid_spirv(source, options),
        Route::Naga => {
            let mut module = source.read().unwrap();
            module.bounds = options.bounds.unwrap_or(module.bounds);
            reglet::Pipeline::standard(Target::Naga, options.level).run(&mut module).unwrap();
            naga_spirv(&bridge_naga::export(&module, Target::Naga).unwrap())
        }
        Route::Wgsl => through(Target::Wgsl, &|text| {
            naga::front::wgsl::parse_str(text)
                .map(|module| naga_spirv(&module))
                .map_err(|e| e.to_string())
        }),
        Route::Glsl => {
            through(Target::Glsl, &|text| spirv_tools::glslang(text, "comp", "vulkan1.1"))
        }
        Route::Hlsl => {
            let hlsl = text(source, Target::Hlsl, options);
            // glslang gives the length of a buffer in words, so a clamp to it would be wrong.
            let mut unchecked = options.clone();
            unchecked.bounds = Some(reglet::Bounds::Unchecked);
            let asks_length = hlsl.contains("GetDimensions");
            let hlsl = if asks_length { text(source, Target::Hlsl, &unchecked) } else { hlsl };
            let spirv = spirv_tools::glslang_hlsl(&hlsl, "comp", "main");
            spirv.unwrap_or_else(|error| panic!("{error}\n{hlsl}"))
        }
    }
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.chunks(4).map(|word| u32::from_le_bytes(word.try_into().unwrap())).collect()
}

/// Runs one workgroup of `main` on storage buffers at bindings 0, 1, ..., and gives the last.
fn run(spirv: &[u8], buffers: &[&[u32]]) -> Vec<u32> {
    let mut job = Job::new(spirv).dispatch("main", [1; 3]);
    for (binding, buffer) in (0..).zip(buffers) {
        job = job.storage(
            0,
            binding,
            buffer.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>(),
        );
    }
    words(job.run().unwrap().last().unwrap())
}

/// Checks the last buffer after a run by each route, unoptimised and optimised.
#[track_caller]
fn check_routes(routes: &[Route], source: &Source, buffers: &[&[u32]], expected: &[u32]) {
    if !can_run() {
        return;
    }
    for &route in routes {
        for level in [OptLevel::O0, OptLevel::O2] {
            let got = run(&spirv_by(route, source, &at_level(level)), buffers);
            assert_eq!(got, expected, "{route:?} at {level:?}");
        }
    }
}

/// The operands of each instruction with this opcode.
fn instructions(spirv: &[u8], opcode: spirv::Op) -> Vec<Vec<u32>> {
    let (words, mut at, mut found) = (words(spirv), 5, Vec::new());
    while let Some(&first) = words.get(at) {
        let end = at + (first >> 16) as usize;
        if first & 0xffff == opcode as u32 {
            found.push(words[at + 1..end].to_vec());
        }
        at = end;
    }
    found
}

/// The first operand of each decoration of this kind.
fn decorations(spirv: &[u8], kind: spirv::Decoration) -> Vec<u32> {
    let all = instructions(spirv, spirv::Op::Decorate).into_iter();
    all.filter(|operands| operands[1] == kind as u32).map(|operands| operands[2]).collect()
}
