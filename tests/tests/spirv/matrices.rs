//! Row-major matrices as GLSL cannot write them. The results are worked out from the decorations,
//! as drivers lose the layout behind a pointer parameter.

use reglet::{Language, Target};
use reglet_tests::spirv_tools;
use reglet_tests::vulkan::{Job, require_vulkan};

use crate::{compile, has_tools};

/// The buffer has a matrix of three columns and two rows, and two integers at `{at}`. The shader
/// swaps the column that the first one names with column 0, then doubles the matrix, and then
/// stores 9 in that column's row that the second one names.
const SHADER: &str = r#"
    OpCapability Shader
    OpCapability VariablePointersStorageBuffer
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main"
    OpExecutionMode %main LocalSize 1 1 1
    OpDecorate %buffer DescriptorSet 0
    OpDecorate %buffer Binding 0
    OpDecorate %Block Block
    OpMemberDecorate %Block 0 Offset 0
    OpMemberDecorate %Block 0 RowMajor
    OpMemberDecorate %Block 0 MatrixStride 16
    OpMemberDecorate %Block 1 Offset {at}
    %void = OpTypeVoid
    %int = OpTypeInt 32 1
    %pair = OpTypeVector %int 2
    %float = OpTypeFloat 32
    %column = OpTypeVector %float 2
    %matrix = OpTypeMatrix %column 3
    %Block = OpTypeStruct %matrix %pair
    %to_block = OpTypePointer StorageBuffer %Block
    %to_matrix = OpTypePointer StorageBuffer %matrix
    %to_column = OpTypePointer StorageBuffer %column
    %to_float = OpTypePointer StorageBuffer %float
    %to_pair = OpTypePointer StorageBuffer %pair
    %plain = OpTypeFunction %void
    %of_columns = OpTypeFunction %void %to_column %to_column
    %zero = OpConstant %int 0
    %one = OpConstant %int 1
    %two = OpConstant %float 2
    %nine = OpConstant %float 9
    %buffer = OpVariable %to_block StorageBuffer

    %main = OpFunction %void None %plain
    %start = OpLabel
    %at_pair = OpAccessChain %to_pair %buffer %one
    %indices = OpLoad %pair %at_pair
    %x = OpCompositeExtract %int %indices 0
    %y = OpCompositeExtract %int %indices 1
    %whole = OpAccessChain %to_matrix %buffer %zero
    %first = OpAccessChain %to_column %whole %zero
    %chosen = OpAccessChain %to_column %whole %x
    %nothing = OpFunctionCall %void %swap %first %chosen
    %old = OpLoad %matrix %whole
    %new = OpMatrixTimesScalar %matrix %old %two
    OpStore %whole %new
    %element = OpAccessChain %to_float %chosen %y
    OpStore %element %nine
    OpReturn
    OpFunctionEnd

    %swap = OpFunction %void None %of_columns
    %left = OpFunctionParameter %to_column
    %right = OpFunctionParameter %to_column
    %body = OpLabel
    %kept = OpLoad %column %left
    OpCopyMemory %left %right
    OpStore %right %kept
    OpReturn
    OpFunctionEnd"#;

/// At byte 28 the integers lie in the gap after the last row, as in HLSL's constant buffers.
#[test]
fn columns_are_passed_by_pointer_and_a_member_may_follow_the_last_row() {
    if !has_tools() || !require_vulkan() {
        return;
    }
    for (at, row, expected) in [
        (32, 0, [6., 4., 9., -1., 12., 10., 8.]),
        (28, 0, [6., 4., 9., -1., 12., 10., 8.]),
        (28, 1, [6., 4., 2., -1., 12., 10., 9.]),
    ] {
        let bytes = |rows: [f32; 7]| {
            let mut bytes = rows.map(f32::to_le_bytes).concat();
            bytes.resize(at, 0xcd);
            [bytes, [2u32, row, 77, 77].map(u32::to_le_bytes).concat()].concat()
        };
        let original = spirv_tools::assemble(&SHADER.replace("{at}", &at.to_string())).unwrap();
        let wgsl = compile(Language::Spirv, &original, Target::Wgsl).bytes;
        for (language, input) in [(Language::Spirv, original), (Language::Wgsl, wgsl)] {
            let module = compile(language, &input, Target::Spirv).bytes;
            spirv_tools::validate(&module).unwrap();
            let job = Job::new(&module).storage(0, 0, bytes([1., 2., 3., -1., 4., 5., 6.]));
            assert_eq!(job.dispatch("main", [1, 1, 1]).run().unwrap()[0], bytes(expected), "{at}");
        }
    }
}
