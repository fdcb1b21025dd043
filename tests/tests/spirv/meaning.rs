//! Compute shaders give the same bytes on a Vulkan driver before and after Reglet.
//!
//! Each reads binding 0, which holds seeded words, and writes binding 1.

use reglet::OptLevel;
use reglet::run::{Call, Options};
use reglet_tests::glsl_layouts::same_results;
use reglet_tests::rng::Rng;
use reglet_tests::spirv_tools;
use reglet_tests::vulkan::{Job, require_vulkan};

use crate::{binary, has_tools, shaders};

const OUTPUT_BYTES: usize = 8192;

fn run(module: &[u8]) -> Result<Vec<Vec<u8>>, String> {
    let job = Job::new(module).storage(0, 0, Rng::new(1).bytes(1024));
    let buffers = job.storage(0, 1, vec![0; OUTPUT_BYTES]).dispatch("main", [1, 1, 1]).run()?;
    assert!(buffers[1].iter().any(|&byte| byte != 0), "the shader wrote nothing");
    Ok(buffers)
}

#[test]
fn shaders_compute_what_they_did() {
    if !has_tools() || !require_vulkan() {
        return;
    }
    let mut failures = Vec::new();
    for path in shaders(&["comp", "spvasm"]) {
        let optimized = spirv_tools::optimize(&binary(&path, "vulkan1.3")).unwrap();
        for (module, level) in
            [(binary(&path, "vulkan1.1"), OptLevel::O0), (optimized, OptLevel::O2)]
        {
            let failure = same_results(&module, level, run).err();
            failures.extend(failure.map(|failure| format!("{}: {failure}", path.display())));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Drivers need not agree on negative operands, so these values are worked out from the definitions.
#[test]
fn a_remainder_has_the_sign_that_its_opcode_says() {
    if !has_tools() {
        return;
    }
    let cases = [
        ("OpSMod", "OpTypeInt 32 1", "[1, 2, -2, -1]"),
        ("OpSRem", "OpTypeInt 32 1", "[1, -1, 1, -1]"),
        ("OpFMod", "OpTypeFloat 32", "[1.0, 2.0, -2.0, -1.0]"),
        ("OpFRem", "OpTypeFloat 32", "[1.0, -1.0, 1.0, -1.0]"),
    ];
    for (opcode, scalar, expected) in cases {
        let text = format!(
            "OpCapability Shader
             OpMemoryModel Logical GLSL450
             OpEntryPoint GLCompute %main \"main\"
             OpName %rest \"rest\"
             OpName %a \"a\"
             OpName %b \"b\"
             %void = OpTypeVoid
             %scalar = {scalar}
             %four = OpTypeVector %scalar 4
             %zero = OpConstantNull %four
             %plain = OpTypeFunction %void
             %binary = OpTypeFunction %four %four %four
             %main = OpFunction %void None %plain
             %start = OpLabel
             %ignored = OpFunctionCall %four %rest %zero %zero
             OpReturn
             OpFunctionEnd
             %rest = OpFunction %four None %binary
             %a = OpFunctionParameter %four
             %b = OpFunctionParameter %four
             %body = OpLabel
             %result = {opcode} %four %a %b
             OpReturnValue %result
             OpFunctionEnd"
        );
        let module = read_spirv::read(&spirv_tools::assemble(&text).unwrap()).unwrap();
        let [a, b] = ["[7, -7, 7, -7]", "[3, 3, -3, -3]"].map(|text| text.parse().unwrap());
        let call = Call::new(&module, "rest", [1; 3], &[("a", &a), ("b", &b)]).unwrap();
        let found = call.show(&module, &call.run(&module, Options::default()).unwrap());
        assert_eq!(found, format!("result = {expected}\n"), "{opcode}");
    }
}
