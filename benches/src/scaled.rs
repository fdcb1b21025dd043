//! Programs of any size that grow in one way each, and give every pass something to do.

use reglet::{Language, Module, Source, Target};

use crate::Result;

/// A way to grow.
pub struct Family {
    /// The name in tables.
    pub name: &'static str,
    /// The smaller of the two sizes to compare.
    pub size: usize,
    /// What it is compiled for.
    pub target: Target,
    language: Language,
    text: fn(usize) -> String,
}

impl Family {
    /// The valid program of this size.
    pub fn module(&self, size: usize) -> Result<Module> {
        let source = Source::new(self.name, self.language, (self.text)(size).as_bytes())?;
        let module =
            source.read().and_then(|module| ir_validate::validate(&module).map(|()| module));
        Ok(module.map_err(|error| source.render(&error))?)
    }
}

const fn shaders(name: &'static str, text: fn(usize) -> String) -> Family {
    Family { name, size: 100, target: Target::Spirv, language: Language::Wgsl, text }
}

/// Every way to grow.
pub const FAMILIES: &[Family] = &[
    shaders("functions", functions),
    shaders("statements", statements),
    shaders("branches", branches),
    shaders("types", types),
    Family { name: "stages", size: 40, target: Target::C, language: Language::Rir, text: stages },
];

const PRELUDE: &str = "
struct Item { id: u32, at: vec3f }
struct Pair { a: u32, b: u32 }
@group(0) @binding(0) var<storage, read_write> words: array<u32>;
@group(0) @binding(1) var<storage, read_write> items: array<Item>;
@group(0) @binding(2) var<storage, read_write> given: array<Item>;
const TABLE = array(3u, 1u, 4u, 1u, 5u, 9u, 2u, 6u);
fn mix_in(a: u32, b: u32) -> u32 { return a ^ b; }
";

/// A little of everything: an aggregate, a repeat, constants, dead code, a table and a padded store.
fn work(n: usize) -> String {
    format!(
        "var pair{n} = Pair(x, {n}u);
         let unused{n} = x * 7u;
         words[{n}] = 0u;
         words[{n}] = (x + pair{n}.b) * (x + pair{n}.b) + pair{n}.b * 2u;
         x = mix_in(words[{n}], TABLE[x % 8u]);
         items[{n}] = Item(x, vec3f(f32(pair{n}.a)));\n"
    )
}

fn repeat(count: usize, part: impl Fn(usize) -> String) -> String {
    (0..count).map(part).collect()
}

fn shader(declarations: &str, body: &str) -> String {
    format!(
        "{PRELUDE}{declarations}@compute @workgroup_size(1) fn main() {{ var x = words[0];\n{body} words[0] = x; }}"
    )
}

fn functions(count: usize) -> String {
    let function = |n| {
        format!(
            "fn unused{n}() {{}}
             fn step{n}(item: ptr<storage, Item, read_write>) -> u32 {{ var x = item.id; {} return x; }}\n",
            work(n)
        )
    };
    shader(&repeat(count, function), &repeat(count, |n| format!("x += step{n}(&given[x]);\n")))
}

fn statements(count: usize) -> String {
    shader("", &repeat(count, work))
}

fn branches(count: usize) -> String {
    let branch = |n| {
        format!(
            "var kept{n} = {n}u;
             if x > kept{n} {{ kept{n} = x; {} }} else if false {{ return; }}
             for (var i = 0u; i < x; i++) {{ switch i {{ case 1u {{ continue; }} default {{ kept{n} += i; }} }} }}
             x += kept{n};\n",
            work(n)
        )
    };
    shader("", &repeat(count, branch))
}

fn types(count: usize) -> String {
    let declare = |n| {
        format!(
            "struct Inner{n} {{ id: u32, at: vec3f }}
             struct Outer{n} {{ first: u32, rest: array<Inner{n}, 2> }}
             struct Narrow{n} {{ values: array<u32, 4> }}
             @group(1) @binding({n}) var<storage, read_write> outer{n}: Outer{n};
             @group(2) @binding({n}) var<uniform> narrow{n}: Narrow{n};\n"
        )
    };
    let use_them = |n| {
        format!(
            "var copy{n} = outer{n}; copy{n}.first = narrow{n}.values[x]; outer{n} = copy{n};\n"
        )
    };
    shader(&repeat(count, declare), &repeat(count, use_them))
}

/// A chain of stages through temporaries, read in turn in place and at a neighbour.
fn stages(count: usize) -> String {
    let temporaries = repeat(count + 1, |n| format!("  %t{n}: field<f64, ijk> = temporary\n"));
    let stage = |n: usize, from: &str, to: &str| {
        let (offset, extent) =
            if n % 4 == 1 { (1, 0) } else { (0, usize::from(n.is_multiple_of(4) && n < count)) };
        let from = if n.is_multiple_of(4) { "%a" } else { from };
        let own = if to == "%out" { to } else { "%a" };
        format!(
            "      stage 0, {extent}, 0, 0 {{
        %read{n}: f64 = field_load {from}, {offset}, 0, 0
        %own{n}: f64 = field_load {own}, 0, 0, 0
        %sum{n}: f64 = add %read{n}, %own{n}
        field_store {to}, 0, 0, 0, %sum{n}
      }}\n"
        )
    };
    let chain = repeat(count, |n| {
        stage(
            n,
            &format!("%t{n}"),
            &if n % 4 == 3 { "%out".into() } else { format!("%t{}", n + 1) },
        )
    });
    format!(
        "rir 1\nfunc @chain(%a: field<f64, ijk, read> noalias, %out: field<f64, ijk> noalias) kernel {{
{temporaries}  computation.parallel {{\n    interval.start.end 0, 0 {{\n{chain}    }}\n  }}\n  return\n}}\n"
    )
}

#[cfg(test)]
mod tests {
    use super::FAMILIES;

    #[test]
    fn every_family_is_valid_and_grows() {
        for family in FAMILIES {
            let [small, large] = [4, 8].map(|size| family.module(size).unwrap().inst_count());
            assert!(small < large, "{}", family.name);
        }
    }
}
