//! Random GLSL buffers under std140, std430 and scalar layout, row- and column-major.
//!
//! glslang compiles each shader, and a Vulkan driver runs it as it is. Reglet's SPIR-V and WGSL for
//! it must leave the same bytes in every buffer, padding included.

mod generate;
mod types;

use generate::{INDEX_BINDING, INDEX_COUNT, Memory, Shader};
use reglet::{Language, OptLevel, Options, Source, Target};

use crate::rng::Rng;
use crate::spirv_tools;
use crate::vulkan::Job;

/// The programs that [`check`] runs.
pub const TOOLS: [&str; 3] = ["glslangValidator", "spirv-opt", "spirv-val"];

/// The GLSL of a seed.
pub fn source(seed: u64) -> String {
    generate::shader(&mut Rng::new(seed)).source
}

/// Checks the shader of a seed. The seed also picks its SPIR-V version, whether `spirv-opt` runs
/// on it first, and Reglet's level of optimisation.
pub fn check(seed: u64) -> Result<(), String> {
    let mut rng = Rng::new(seed);
    let shader = generate::shader(&mut rng);
    let environment = rng.pick(&["vulkan1.0", "vulkan1.1", "vulkan1.2", "vulkan1.3"]);
    let mut original = spirv_tools::glslang(&shader.source, "comp", environment)?;
    if rng.chance(25) {
        original = spirv_tools::optimize(&original)?;
    }
    let level = *rng.pick(&[OptLevel::O0, OptLevel::O2]);
    let contents = contents(&mut rng, &shader);
    same_results(&original, level, |module| run(module, &shader, &contents))
}

/// Checks that `run` gives the same buffers for a module, for Reglet's SPIR-V, and for Reglet's
/// WGSL compiled again.
pub fn same_results(
    original: &[u8],
    level: OptLevel,
    run: impl Fn(&[u8]) -> Result<Vec<Vec<u8>>, String>,
) -> Result<(), String> {
    let expected = run(original).map_err(|error| format!("the original: {error}"))?;
    let mut options = Options::default();
    options.level = level;
    let compile = |language, bytes: &[u8], target| {
        let output = Source::new("input", language, bytes)
            .and_then(|source| reglet::compile(&source, target, &options));
        output
            .map(|output| output.bytes)
            .map_err(|error| format!("{language:?} to {target}: {error}"))
    };
    let direct = compile(Language::Spirv, original, Target::Spirv)?;
    let wgsl = compile(Language::Spirv, original, Target::Wgsl)?;
    let through_wgsl = compile(Language::Wgsl, &wgsl, Target::Spirv)?;
    for (way, module) in [("SPIR-V", direct), ("WGSL", through_wgsl)] {
        let found = spirv_tools::validate(&module).and_then(|()| run(&module));
        compare(&expected, &found.map_err(|error| format!("{way}: {error}"))?)
            .map_err(|difference| format!("{way} at {level:?}: {difference}"))?;
    }
    Ok(())
}

fn compare(expected: &[Vec<u8>], found: &[Vec<u8>]) -> Result<(), String> {
    for (buffer, (expected, found)) in expected.iter().zip(found).enumerate() {
        if let Some(word) = expected.chunks(4).zip(found.chunks(4)).position(|(a, b)| a != b) {
            let [expected, found] = [expected, found].map(|bytes| &bytes[word * 4..][..4]);
            return Err(format!(
                "buffer {buffer}, word {word} is {found:02x?}, not {expected:02x?}"
            ));
        }
    }
    Ok(())
}

/// The run-time indices, then the bytes of each block.
fn contents(rng: &mut Rng, shader: &Shader) -> Vec<Vec<u8>> {
    let indices = rng.bytes(4 * INDEX_COUNT);
    // Whatever type of float these are read as, it is an ordinary number of moderate size.
    let mut half = || (0x3800 + rng.below(0x1000) as u16).to_le_bytes();
    let blocks =
        shader.blocks.iter().map(|&(_, size)| (0..size / 2).flat_map(|_| half()).collect());
    [indices].into_iter().chain(blocks).collect()
}

fn run(module: &[u8], shader: &Shader, contents: &[Vec<u8>]) -> Result<Vec<Vec<u8>>, String> {
    let mut job = Job::new(module).storage(0, INDEX_BINDING, contents[0].clone());
    for ((binding, &(memory, _)), bytes) in (1..).zip(&shader.blocks).zip(&contents[1..]) {
        job = match memory {
            Memory::Uniform => job.uniform(0, binding, bytes.clone()),
            Memory::Storage => job.storage(0, binding, bytes.clone()),
            Memory::PushConstant => job.push_constants(bytes.clone()),
        };
    }
    job.dispatch("main", [1, 1, 1]).run()
}
