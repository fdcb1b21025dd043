//! Reglet's SPIR-V has no layout decorations on the types of workgroup variables.

use std::collections::BTreeSet;

use reglet::{Language, Target};
use reglet_tests::spirv_tools;
use reglet_tests::vulkan::{Job, require_vulkan};

use crate::{compile, has_tools};

/// `Pair` and `array<Pair, 2>` are shared with the buffer, `Tile` only in part, and the rest not.
const SHADER: &str = "
    struct Pair { a: u32, b: array<u32, 2> }
    struct Tile { own: array<u32, 3>, pairs: array<Pair, 2> }
    @group(0) @binding(0) var<storage, read_write> data: array<array<Pair, 2>, 3>;
    var<workgroup> tile: Tile;
    var<workgroup> counts: array<atomic<u32>, 5>;

    @compute @workgroup_size(1)
    fn main() {
        tile.pairs = data[0];
        tile.pairs[0] = Pair(7, array(8, 9));
        tile.own[atomicAdd(&counts[4], 1)] = 5;
        workgroupBarrier();
        let whole = tile;
        data[1] = whole.pairs;
        data[2][1] = Pair(whole.own[0], tile.pairs[1].b);
    }";

/// The types that workgroup memory holds, and those that have a layout.
fn workgroup_and_laid_out_types(module: &[u8]) -> [BTreeSet<u32>; 2] {
    let words: Vec<u32> =
        module.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let next = |&at: &usize| Some(at + (words[at] >> 16) as usize).filter(|&at| at < words.len());
    let starts: Vec<usize> = std::iter::successors(Some(5), next).collect();
    let [mut workgroup, mut laid_out] = [BTreeSet::new(), BTreeSet::new()];
    for &at in starts.iter().rev() {
        match (words[at] & 0xffff, &words[at + 1..at + (words[at] >> 16) as usize]) {
            // OpTypePointer to Workgroup
            (32, &[_, 4, pointee]) => workgroup.extend([pointee]),
            // OpTypeArray and OpTypeStruct
            (28 | 30, [id, parts @ ..]) if workgroup.contains(id) => workgroup.extend(parts),
            // ArrayStride and Offset
            (71, &[id, 6, _]) | (72, &[id, _, 35, _]) => laid_out.extend([id]),
            _ => {}
        }
    }
    [workgroup, laid_out]
}

#[test]
fn workgroup_types_have_no_layout() {
    let module = &compile(Language::Wgsl, SHADER.as_bytes(), Target::Spirv).bytes;
    let [workgroup, laid_out] = workgroup_and_laid_out_types(module);
    assert!(workgroup.len() > 5 && !laid_out.is_empty());
    assert!(workgroup.is_disjoint(&laid_out));
    if !has_tools() || !require_vulkan() {
        return;
    }
    spirv_tools::validate(module).unwrap();
    let bytes = |words: [u32; 18]| words.map(u32::to_le_bytes).concat();
    let before = bytes([1, 2, 3, 4, 5, 6, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
    let after = Job::new(module).storage(0, 0, before).dispatch("main", [1, 1, 1]).run().unwrap();
    assert_eq!(after[0], bytes([1, 2, 3, 4, 5, 6, 7, 8, 9, 4, 5, 6, 0, 0, 0, 5, 5, 6]));
}
