//! What Vulkan's kernels use beyond WGSL gives the right bytes, in the interpreter and on a driver.

use reglet::ir::Stage;
use reglet::run::{Call, Literal};
use reglet::{Language, Module, Options, Source, Target};
use reglet_tests::spirv_tools;
use reglet_tests::vulkan::{Job, require_vulkan};

use crate::has_tools;

fn glsl(extensions: &[&str], text: &str) -> Source {
    let lines = extensions.iter().map(|name| format!("#extension GL_EXT_{name} : require\n"));
    let text = format!("#version 450\n{}{text}", lines.collect::<String>());
    Source::new("test.comp", Language::Glsl(Stage::Compute), text.as_bytes()).unwrap()
}

fn valid_spirv(source: &Source) -> Vec<u8> {
    let output = reglet::compile(source, Target::Spirv, &Options::default());
    let spirv = output.unwrap_or_else(|error| panic!("{}", source.render(&error))).bytes;
    spirv_tools::validate(&spirv).unwrap();
    spirv
}

/// The final bytes of the memory that is given last.
fn interpret(module: &Module, memories: &[(&str, &[u8])]) -> Vec<u8> {
    let values: Vec<_> = memories.iter().map(|(_, bytes)| Literal::Bytes(bytes.to_vec())).collect();
    let values: Vec<_> = memories.iter().map(|(name, _)| *name).zip(&values).collect();
    let call = Call::new(module, "main", [1; 3], &values).unwrap();
    let outcome = call.run(module, Default::default()).unwrap();
    outcome.buffers[call.find_memory(values[values.len() - 1].0).unwrap()].bytes().to_vec()
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

#[test]
fn integer_dot_products_of_every_pair_of_signs() {
    if !has_tools() || !require_vulkan() {
        return;
    }
    let source = glsl(
        &["integer_dot_product", "shader_explicit_arithmetic_types"],
        "layout(binding = 0) buffer Data { uint a, b, sum, o[12]; };
        #define FORMS(n, A, B, R) \\
            o[n] = uint(dotPacked4x8EXT(A(a), B(b))); \\
            o[n + 1] = uint(dotPacked4x8AccSatEXT(A(a), B(b), R(sum))); \\
            o[n + 2] = uint(dotEXT(unpack8(A(a)), unpack8(B(b))));
        void main() {
            FORMS(0, uint, uint, uint) FORMS(3, int, int, int)
            FORMS(6, int, uint, int) FORMS(9, uint, int, int)
        }",
    );
    let (module, spirv) = (source.read().unwrap(), valid_spirv(&source));
    let inputs: [[u32; 3]; 4] = [
        [0x80ff_7f01, 0xff80_02fe, 0x8000_0010],
        [0x7f7f_7f7f, 0x7f7f_7f7f, 0x7fff_fff0],
        [0xffff_ffff, 0xffff_ffff, 0xffff_0000],
        [0x8080_8080, 0x01ff_7f80, 5],
    ];
    for given @ [a, b, sum] in inputs {
        let lanes = |word: u32, is_signed| {
            word.to_le_bytes().map(|it| if is_signed { i64::from(it as i8) } else { it.into() })
        };
        let forms = [[false, false], [true, true], [true, false], [false, true]].map(|[x, y]| {
            let dot: i64 = lanes(a, x).iter().zip(lanes(b, y)).map(|(a, b)| a * b).sum();
            let saturated = match x || y {
                true => sum.cast_signed().saturating_add(dot as i32).cast_unsigned(),
                false => sum.saturating_add(dot as u32),
            };
            [dot as u32, saturated, dot as u32]
        });
        let before = bytes(&[&given[..], &[0; 12]].concat());
        let after = bytes(&[&given, forms.as_flattened()].concat());
        assert_eq!(interpret(&module, &[("0:0", &before)]), after, "{given:x?}");
        let job = Job::new(&spirv).storage(0, 0, before).dispatch("main", [1; 3]);
        assert_eq!(job.run().unwrap()[0], after, "{given:x?}");
    }
}

#[test]
fn a_device_address_leads_to_the_bytes_of_its_layout() {
    if !has_tools() || !require_vulkan() {
        return;
    }
    let text = "
        struct Item { uint16_t low, high; uint word; };
        layout(buffer_reference, std430, row_major) buffer Block { int at; mat2 m; Item items[]; };
        layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint words[]; };
        layout(binding = 0) readonly buffer Root { Block block; };
        void main() {
            int at = block.at;
            block.items[at].high = uint16_t(uint(block.items[at - 1].low) + 1);
            block.items[0].word = floatBitsToUint(block.m[1][0]);
            block.m[0] = block.m[1];
            Words(AHEAD).words[-at] = 77;
        }";
    let [one, two, three, four] = [1.0, 2.0, 3.0, 4.0].map(f32::to_bits);
    let before = bytes(&[1, 9, one, two, three, four, 0x6_0005, 9, 0x8_0007, 9]);
    let after = bytes(&[1, 77, two, two, four, four, 0x6_0005, two, 0x6_0007, 9]);
    // Without 64-bit integers, an address is two words.
    let forms = [
        ("shader_explicit_arithmetic_types_int64", "uint64_t(block) + 8"),
        ("buffer_reference_uvec2", "uvec2(block) + uvec2(8, 0)"),
    ];
    for (extension, ahead) in forms {
        let extensions = ["buffer_reference", "shader_16bit_storage", extension];
        let source = glsl(&extensions, &text.replace("AHEAD", ahead));
        let address = 0x1_0000_1000_u64.to_le_bytes();
        let given = [("0:0", &address[..]), ("0x100001000", &before)];
        assert_eq!(interpret(&source.read().unwrap(), &given), after, "{extension}");
        let job = Job::new(&valid_spirv(&source)).storage(0, 1, &before[..]).address(0, 0);
        assert_eq!(job.dispatch("main", [1; 3]).run().unwrap()[0], after, "{extension}");
    }
}

#[test]
fn a_private_array_that_an_override_sizes_comes_back_as_zeros() {
    if !has_tools() {
        return;
    }
    let text = "override @n: u32 id(0) = 3u
        global @tile: array<u32, @n> private
        global @out: u32 storage binding(0, 0)
        func @main() compute(1, 1, 1) {
          %index: u32 = load @out
          %first: ptr<private, u32> = access @tile, 0u
          store %first, 5u
          %at: ptr<private, u32> = access @tile, %index
          %value: u32 = load %at
          store @out, %value
          return
        }";
    let spirv = valid_spirv(&Source::new("test.rir", Language::Rir, text.as_bytes()).unwrap());
    let back = read_spirv::read(&spirv).unwrap();
    assert_eq!(interpret(&back, &[("0:0", &bytes(&[2]))]), bytes(&[0]));
}
