//! Padding and strides in the targets whose writers in naga drop them.

use reglet::{Options, Target};

use crate::{ALL_ROUTES, check_routes, rir, text, wgsl};

/// Words: `id` at 1, `at` at 4 to 6, `flag` at 7, `taps` at 8 and 12; an item takes 20, at a stride of 24.
const SHADER: &str = "
    struct $Item size(80) align(16) {
      id: u32 offset(4)
      at: vec3<u32> offset(16)
      flag: u32 offset(28)
      taps: array<u32, 2, stride 16> offset(32)
    }
    global @items: array<$Item, 2, stride 96> storage binding(0, 0)
    func @main() compute(1, 1, 1) {
      %from: ptr<storage, $Item> = access @items, 0u
      %to: ptr<storage, $Item> = access @items, 1u
      %item: $Item = load %from
      store %to, %item
      return
    }";

#[test]
fn a_copy_moves_the_members_and_no_padding() {
    let before: Vec<u32> = (100..148).collect();
    let mut after = before.clone();
    for word in [1, 4, 5, 6, 7, 8, 12] {
        after[24 + word] = before[word];
    }
    check_routes(&ALL_ROUTES, &rir(SHADER), &[&before], &after);
}

#[test]
fn zeroed_and_constant_arrays_are_spelled_for_every_compiler() {
    let shader = wgsl(
        "
        struct Pair { low: u32, high: u32 }
        const TAPS = array(array(1u, 2u), array(3u, 4u));
        var<private> grid: array<array<u32, 2>, 3>;
        @group(0) @binding(0) var<storage, read_write> out: array<Pair, 2>;
        @compute @workgroup_size(1) fn main() {
            let i = out[0].low;
            var pairs: array<Pair, 2>;
            grid[i][i] = TAPS[i][0];
            pairs[i] = Pair(grid[1][i], grid[2][i]);
            out = array<Pair, 2>();
            out[1] = pairs[i];
        }",
    );
    check_routes(&ALL_ROUTES, &shader, &[&[1, 9, 9, 9]], &[0, 0, 3, 0]);
}

/// The size of an MSL type, from the declarations in `msl`. They leave no gap to the compiler.
fn msl_size(msl: &str, ty: &str) -> u32 {
    match ty {
        "char" => 1,
        "uint" => 4,
        "metal::packed_uint3" => 12,
        _ => msl_members(msl, ty).last().map_or(0, |&(_, offset, size)| offset + size),
    }
}

/// The name, offset and size of each member of a struct.
fn msl_members<'a>(msl: &'a str, name: &str) -> Vec<(&'a str, u32, u32)> {
    let body = msl
        .split_once(&format!("struct {name} {{"))
        .unwrap_or_else(|| panic!("no {name} in {msl}"))
        .1;
    let mut end = 0;
    let lines =
        body.split_once("};").unwrap().0.split(';').filter_map(|line| line.trim().split_once(' '));
    let member = |(ty, declared): (&str, &'a str)| {
        let (name, count) = declared
            .strip_suffix(']')
            .and_then(|array| array.split_once('['))
            .unwrap_or((declared, "1"));
        let size = msl_size(msl, ty) * count.parse::<u32>().unwrap();
        end += size;
        (name, end - size, size)
    };
    lines.map(member).collect()
}

#[test]
fn msl_structs_have_the_offsets_and_strides() {
    let msl = text(&rir(SHADER), Target::Msl, &Options::default());
    let members = msl_members(&msl, "Item");
    let placed: Vec<_> =
        members.iter().filter(|m| ["id", "at", "flag", "taps"].contains(&m.0)).collect();
    assert_eq!(
        placed,
        [&("id", 4, 4), &("at", 16, 12), &("flag", 28, 4), &("taps", 32, 32)],
        "{msl}"
    );
    let buffer = msl.split_once("& items").unwrap().0.rsplit(' ').next().unwrap();
    assert_eq!(msl_size(&msl, buffer), 2 * 96, "{msl}");
}
