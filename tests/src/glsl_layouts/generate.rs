//! Writes a compute shader that moves data between buffers of random layouts.

use super::types::{PALETTES, Step, Type, UINT};
use crate::rng::Rng;

/// How many run-time indices the shader can read.
pub(super) const INDEX_COUNT: usize = 16;
/// The binding of the buffer that holds them. The blocks follow it.
pub(super) const INDEX_BINDING: u32 = 0;
/// The elements of a runtime-sized array that are touched.
const TAIL_LENGTH: usize = 3;
const PUSH_CONSTANT_BYTES: usize = 128;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Memory {
    Uniform,
    Storage,
    PushConstant,
}

/// A generated shader.
pub(super) struct Shader {
    pub source: String,
    /// Each block's kind, and a size in bytes that holds it.
    pub blocks: Vec<(Memory, usize)>,
}

/// Something in a block, with its indices still to be chosen.
#[derive(Clone)]
struct Place {
    root: String,
    path: Vec<Step>,
    ty: Type,
    is_writable: bool,
}

struct Generator<'a> {
    rng: &'a mut Rng,
    declarations: String,
    places: Vec<Place>,
    /// The names of runtime-sized arrays.
    tails: Vec<String>,
}

pub(super) fn shader(rng: &mut Rng) -> Shader {
    let mut generator =
        Generator { rng, declarations: String::new(), places: Vec::new(), tails: Vec::new() };
    let pool = generator.member_types();
    let mut kinds = vec![Memory::Uniform, Memory::Storage, Memory::Storage];
    if generator.rng.chance(30) && pool.iter().any(|ty| ty.size_bound() <= PUSH_CONSTANT_BYTES) {
        kinds.push(Memory::PushConstant);
    }
    let blocks =
        (1..).zip(kinds).map(|(n, kind)| (kind, generator.block(n, kind, &pool))).collect();
    let body: String = (0..12).map(|n| format!("    {}\n", generator.statement(n))).collect();
    let source = format!(
        "#version 450\n\
         #extension GL_EXT_scalar_block_layout : require\n\
         #extension GL_EXT_shader_explicit_arithmetic_types : require\n\
         layout(local_size_x = 1) in;\n\
         layout(binding = {INDEX_BINDING}) readonly buffer Picks {{ uint picks[{INDEX_COUNT}]; }};\n\
         {}void main() {{\n{body}}}\n",
        generator.declarations
    );
    Shader { source, blocks }
}

impl Generator<'_> {
    /// The types that all blocks draw from, so that most places have a partner elsewhere.
    fn member_types(&mut self) -> Vec<Type> {
        let palette = *self.rng.pick(&PALETTES);
        let mut structs = Vec::new();
        for number in 0..self.rng.below(4) {
            let members: Vec<Type> = (0..1 + self.rng.below(4))
                .map(|_| Type::random(self.rng, palette, &structs, 400))
                .collect();
            let text: String = (0..).zip(&members).map(|(n, ty)| format!(" {ty} m{n};")).collect();
            self.declarations += &format!("struct S{number} {{{text} }};\n");
            structs.push(Type::Struct(number, members));
        }
        (0..6).map(|_| Type::random(self.rng, palette, &structs, 1500)).collect()
    }

    /// Declares a block, and gives a size that holds it.
    fn block(&mut self, number: usize, memory: Memory, pool: &[Type]) -> usize {
        let mut members = pool.to_vec();
        self.rng.shuffle(&mut members);
        members.truncate(3 + self.rng.below(4));
        if memory == Memory::PushConstant {
            let mut size = 0;
            members = pool.to_vec();
            members.retain(|ty| {
                let end = size + ty.size_bound().next_multiple_of(32);
                size = if end <= PUSH_CONSTANT_BYTES { end } else { size };
                size == end
            });
        }
        let has_tail = memory == Memory::Storage && self.rng.chance(40);
        let (mut text, mut size) = (String::new(), 0);
        for (index, ty) in members.iter().enumerate() {
            let is_tail = has_tail && index + 1 == members.len();
            let (root, mut ty) = (format!("b{number}.m{index}"), ty.clone());
            let (base, dimensions) = ty.base_and_dimensions();
            let qualifier = self.member_qualifier();
            let open = if is_tail { "[]" } else { "" };
            text += &format!("    {qualifier}{base} m{index}{open}{dimensions};\n");
            if is_tail {
                ty = Type::Array(Box::new(ty), TAIL_LENGTH);
                self.tails.push(root.clone());
            }
            size += ty.size_bound().next_multiple_of(32);
            let is_writable = memory == Memory::Storage;
            let parts = ty.parts().into_iter().skip(usize::from(is_tail));
            self.places.extend(parts.map(|(path, ty)| Place {
                root: root.clone(),
                path,
                ty,
                is_writable,
            }));
        }
        let rules = self.rng.pick(&["std140", "std430", "scalar"]);
        let order = self.rng.pick(&["row_major", "column_major"]);
        let head = match memory {
            Memory::Uniform => format!("binding = {number}) uniform"),
            Memory::Storage => format!("binding = {number}) buffer"),
            Memory::PushConstant => "push_constant) uniform".to_owned(),
        };
        self.declarations +=
            &format!("layout({rules}, {order}, {head} B{number} {{\n{text}}} b{number};\n");
        size
    }

    fn member_qualifier(&mut self) -> &'static str {
        let all = ["", "layout(row_major) ", "layout(column_major) ", "layout(align = 32) "];
        all[self.rng.weighted(&[12, 2, 2, 1])]
    }

    fn pick_place(&mut self, fits: impl Fn(&Place) -> bool) -> Option<Place> {
        let fitting: Vec<&Place> = self.places.iter().filter(|place| fits(place)).collect();
        (!fitting.is_empty()).then(|| (*self.rng.pick(&fitting)).clone())
    }

    fn index(&mut self, bound: usize) -> String {
        match self.rng.chance(60) {
            true => format!("picks[{}] % {bound}u", self.rng.below(INDEX_COUNT)),
            false => self.rng.below(bound).to_string(),
        }
    }

    fn spell(&mut self, root: &str, path: &[Step]) -> String {
        path.iter().fold(root.to_owned(), |text, step| match *step {
            Step::Member(index) => format!("{text}.m{index}"),
            Step::Index(bound) => format!("{text}[{}]", self.index(bound)),
        })
    }

    fn statement(&mut self, number: usize) -> String {
        let target = self.pick_place(|place| place.is_writable).expect("a storage block");
        let source = self.pick_place(|place| place.ty == target.ty).expect("the target itself");
        let (to, ty) = (self.spell(&target.root, &target.path), &target.ty);
        let from = self.spell(&source.root, &source.path);
        match self.rng.below(8) {
            0 => {
                self.declarations += &format!("{ty} same{number}({ty} x) {{ return x; }}\n");
                format!("{to} = same{number}({from});")
            }
            1 => {
                self.declarations += &format!("shared {ty} kept{number};\n");
                format!("kept{number} = {from}; {to} = kept{number};")
            }
            2 => self.through_copy(&to, &source),
            3..=5 => self.computed(&to, ty, &from).unwrap_or_else(|| format!("{to} = {from};")),
            _ => format!("{to} = {from};"),
        }
    }

    /// Copies something that holds `source` to a variable, and reads `source` from there.
    fn through_copy(&mut self, to: &str, source: &Place) -> String {
        let depth = self.rng.below(source.path.len() + 1);
        let holder = self.pick_place(|place| {
            place.root == source.root && source.path.get(..depth) == Some(&place.path)
        });
        let holder = holder.unwrap_or_else(|| source.clone());
        let whole = self.spell(&holder.root, &holder.path);
        let part = self.spell("copy", &source.path[holder.path.len()..]);
        format!("{{ {} copy = {whole}; {to} = {part}; }}", holder.ty)
    }

    /// A statement whose arithmetic is exact, or rounds once, so that no driver has a choice.
    fn computed(&mut self, to: &str, ty: &Type, from: &str) -> Option<String> {
        Some(match *ty {
            Type::Scalar(UINT) if !self.tails.is_empty() && self.rng.chance(50) => {
                format!("{to} = {}.length();", self.rng.pick(&self.tails))
            }
            Type::Scalar(UINT) => format!("atomicAdd({to}, {from});"),
            Type::Scalar(_) => format!("{to} = -{from};"),
            Type::Vector(scalar, length) => {
                let is_factor = |place: &Place| matches!(place.ty, Type::Matrix { scalar: s, rows, .. } if (s, rows) == (scalar, length));
                match self.pick_place(is_factor) {
                    Some(Place { root, path, ty: Type::Matrix { columns, .. }, .. }) => {
                        let one = self.rng.below(columns);
                        let unit: Vec<_> =
                            (0..columns).map(|n| ["0", "1"][usize::from(n == one)]).collect();
                        let (matrix, vector) =
                            (self.spell(&root, &path), Type::Vector(scalar, columns));
                        format!("{to} = {matrix} * {vector}({});", unit.join(", "))
                    }
                    _ => format!("{to}.yx = {from}.xy;"),
                }
            }
            Type::Matrix { scalar, columns, rows } => {
                let turned = Type::Matrix { scalar, columns: rows, rows: columns };
                match self.pick_place(|place| place.ty == turned) {
                    Some(other) => {
                        format!("{to} = transpose({});", self.spell(&other.root, &other.path))
                    }
                    None => format!("{to} = {from} * {}(0.5);", scalar.name),
                }
            }
            Type::Array(..) | Type::Struct(..) => return None,
        })
    }
}
