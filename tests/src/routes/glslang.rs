//! glslang in this process, as starting it takes longer than compiling most shaders.

use glslang::{
    Compiler, CompilerOptions, ShaderInput, ShaderMessage, ShaderSource, ShaderStage, SpirvVersion,
    Target, VulkanVersion,
};
use ir_core::Stage;

use super::{Shader, first_error};

/// Checks GLSL by the rules of its own `#version`, unless it is meant for Vulkan.
pub fn check(shader: &Shader) -> Result<(), String> {
    if shader.route.target == ir_core::Target::VulkanGlsl {
        return spirv(shader).map(drop);
    }
    let options = CompilerOptions { target: Target::None(None), ..Default::default() };
    compile(shader, &options, |_| Ok(()))
}

pub fn spirv(shader: &Shader) -> Result<Vec<u8>, String> {
    let (version, spirv_version) = (VulkanVersion::Vulkan1_1, SpirvVersion::SPIRV1_3);
    let options = CompilerOptions {
        target: Target::Vulkan { version, spirv_version },
        messages: ShaderMessage::VULKAN_RULES | ShaderMessage::SPV_RULES,
        ..Default::default()
    };
    let words = compile(shader, &options, |parsed| parsed.compile())?;
    Ok(words.into_iter().flat_map(u32::to_le_bytes).collect())
}

fn compile<T>(
    shader: &Shader,
    options: &CompilerOptions,
    finish: impl FnOnce(&glslang::Shader<'_>) -> Result<T, glslang::error::GlslangError>,
) -> Result<T, String> {
    let stage = match shader.stage {
        Stage::Vertex => ShaderStage::Vertex,
        Stage::Fragment => ShaderStage::Fragment,
        _ => ShaderStage::Compute,
    };
    let compiler = Compiler::acquire().ok_or("glslang does not start")?;
    let source = ShaderSource::from(shader.text());
    let input = ShaderInput::new(&source, stage, options, None::<&[(&str, Option<&str>)]>, None);
    let parsed = input.and_then(|input| compiler.create_shader(input));
    parsed.and_then(|parsed| finish(&parsed)).map_err(|error| explained(shader, &error.to_string()))
}

/// glslang gives the number of a line, and not its text.
fn explained(shader: &Shader, said: &str) -> String {
    let said = first_error(&said[said.find("ERROR").unwrap_or(0)..]);
    let number = said.split(':').nth(2).and_then(|number| number.parse::<usize>().ok());
    match number.and_then(|number| shader.text().lines().nth(number.checked_sub(1)?)) {
        Some(line) => format!("{}\n    {}", said.lines().next().unwrap_or_default(), line.trim()),
        None => said,
    }
}
