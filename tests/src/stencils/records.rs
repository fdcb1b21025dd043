//! Random kernels over arrays of records: packed, gapped, nested, and with sub-arrays.

use super::Profile;
use super::inputs::ELEMENTS;
use crate::rng::Rng;

#[derive(Clone)]
struct Shape {
    name: String,
    size: u32,
    align: u32,
    parts: Parts,
}

#[derive(Clone)]
enum Parts {
    None,
    Members(Vec<Shape>),
    /// The elements of an array, vector or matrix.
    Repeated(Box<Shape>, u32),
    /// As `Repeated`, but no pointer may end at one of them.
    RowMajor(Box<Shape>, u32),
}

struct Generator {
    rng: Rng,
    seed: u64,
    profile: Profile,
    is_packed: bool,
    /// The module's types and helper functions.
    items: String,
    body: String,
    names: usize,
}

/// The record kernel of a seed. Its names hold the seed, so that several fit in one module.
pub fn record_kernel(seed: u64, profile: Profile) -> String {
    let mut rng = Rng::new(seed);
    let is_packed = rng.chance(50);
    let mut generator = Generator {
        rng,
        seed,
        profile,
        is_packed,
        items: String::new(),
        body: String::new(),
        names: 0,
    };
    let record = generator.record(2);
    for _ in 0..=generator.rng.below(5) {
        generator.statement(&record);
    }
    let Generator { items, body, .. } = generator;
    let (ty, half) = (&record.name, ELEMENTS / 2);
    format!(
        "{items}func @r{seed}(%a: ptr<storage, array<{ty}>, read> noalias, %b: ptr<storage, array<{ty}>> noalias, \
         %sums: ptr<storage, array<i32>> noalias) kernel {{\n\
         for 0, {half} (%i: i64) {{\n%sum: ptr<storage, i32> = access %sums, %i\n{body}}}\nreturn\n}}\n"
    )
}

impl Generator {
    fn scalar(&mut self) -> Shape {
        let all = [
            ("i8", 1),
            ("u8", 1),
            ("i16", 2),
            ("u16", 2),
            ("i32", 4),
            ("u32", 4),
            ("f32", 4),
            ("f32", 4),
            ("bool", 1),
            ("f16", 2),
            ("i64", 8),
            ("f64", 8),
        ];
        let (name, size) =
            *self.rng.pick(if self.profile == Profile::Gpu { &all[..8] } else { &all });
        Shape { name: name.into(), size, align: size, parts: Parts::None }
    }

    fn member(&mut self, depth: usize) -> Shape {
        match self.rng.weighted(&[12, 1, 1, 2 * depth, 2 * depth]) {
            0 => self.scalar(),
            1 => {
                let (scalar, lanes) = (self.scalar(), self.rng.range(2..=4) as u32);
                let name = format!("vec{lanes}<{}>", scalar.name);
                Shape {
                    name,
                    size: scalar.size * lanes,
                    align: scalar.size,
                    parts: Parts::Repeated(scalar.into(), lanes),
                }
            }
            2 => {
                let lane = Shape { name: "f32".into(), size: 4, align: 4, parts: Parts::None };
                let column = Box::new(Shape {
                    name: "vec2<f32>".into(),
                    size: 8,
                    align: 4,
                    parts: Parts::Repeated(lane.into(), 2),
                });
                match self.rng.chance(50) {
                    true => Shape {
                        name: "mat3x2<f32, stride 12>".into(),
                        size: 36,
                        align: 4,
                        parts: Parts::Repeated(column, 3),
                    },
                    false => Shape {
                        name: "mat3x2<f32, stride 12, row_major>".into(),
                        size: 24,
                        align: 4,
                        parts: Parts::RowMajor(column, 3),
                    },
                }
            }
            3 => self.record(depth - 1),
            _ => {
                let (element, count) = (self.member(depth - 1), *self.rng.pick(&[1, 2, 3, 6]));
                let stride = element.size + self.gap(element.align);
                let name = format!("array<{}, {count}, stride {stride}>", element.name);
                Shape {
                    name,
                    size: stride * count,
                    align: element.align,
                    parts: Parts::Repeated(element.into(), count),
                }
            }
        }
    }

    fn gap(&mut self, align: u32) -> u32 {
        let unit = if self.is_packed { 1 } else { align };
        if self.rng.chance(15) { unit * self.rng.range(1..=3) as u32 } else { 0 }
    }

    fn record(&mut self, depth: usize) -> Shape {
        let members: Vec<Shape> = (0..=self.rng.below(4)).map(|_| self.member(depth)).collect();
        let (mut lines, mut end, mut align) =
            (String::new(), 0u32, if self.is_packed { 1 } else { 4 });
        for (index, member) in members.iter().enumerate() {
            let own = if self.is_packed { 1 } else { member.align };
            let offset = end.next_multiple_of(own) + self.gap(own);
            lines += &format!("m{index}: {} offset({offset})\n", member.name);
            (end, align) = (offset + member.size, align.max(own));
        }
        let (name, size) =
            (format!("${}", self.fresh("R")), end.next_multiple_of(align) + self.gap(align));
        self.items += &format!("record {name} size({size}) align({align}) {{\n{lines}}}\n");
        Shape { name, size, align, parts: Parts::Members(members) }
    }

    fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}_{}", self.seed, self.names)
    }

    fn value(&mut self, ty: &str, text: &str) -> String {
        let name = format!("%{}", self.fresh("v"));
        self.body += &format!("{name}: {ty} = {text}\n");
        name
    }

    fn store(&mut self, pointer: &str, value: &str) {
        self.body += &format!("store {pointer}, {value}\n");
    }

    /// An index below `count`: a constant, or one made from the loop's or from a looked-up member.
    fn index(&mut self, count: u32, record: Option<&Shape>) -> String {
        let source = match (self.rng.below(3), record) {
            (0, _) => return self.rng.below(count as usize).to_string(),
            (1, Some(record)) => {
                let pointer =
                    self.value(&format!("ptr<storage, {}, read>", record.name), "access %a, %i");
                let (path, scalar) = self.path(record, true);
                let member = self.value(
                    &format!("ptr<storage, {}, read>", scalar.name),
                    &format!("access {pointer}{path}"),
                );
                let member = self.value(&scalar.name, &format!("load {member}"));
                self.value("i32", &format!("convert {member}"))
            }
            _ => "%i".into(),
        };
        let unsigned = self.value("u32", &format!("convert {source}"));
        self.value("u32", &format!("rem {unsigned}, {count}u"))
    }

    /// Indices that lead to a part, each after a comma, and that part.
    fn path(&mut self, whole: &Shape, to_scalar: bool) -> (String, Shape) {
        let (index, part, must_go_on) = match &whole.parts {
            Parts::Members(members) if to_scalar || self.rng.chance(65) => {
                let index = self.rng.below(members.len());
                (index.to_string(), &members[index], to_scalar)
            }
            Parts::Repeated(part, count) if to_scalar || self.rng.chance(65) => {
                (self.index(*count, None), &**part, to_scalar)
            }
            Parts::RowMajor(part, count) if to_scalar || self.rng.chance(65) => {
                (self.index(*count, None), &**part, true)
            }
            _ => return (String::new(), whole.clone()),
        };
        let (rest, end) = self.path(part, must_go_on);
        (format!(", {index}{rest}"), end)
    }

    /// Adds one scalar of a value to this turn's sum.
    fn observe(&mut self, mut value: String, shape: &Shape) {
        let (path, scalar) = self.path(shape, true);
        if !path.is_empty() {
            value = self.value(&scalar.name, &format!("access {value}{path}"));
        }
        let (term, old) =
            (self.value("i32", &format!("convert {value}")), self.value("i32", "load %sum"));
        let scaled = self.value("i32", &format!("mul {old}, 31i"));
        let new = self.value("i32", &format!("add {scaled}, {term}"));
        self.store("%sum", &new);
    }

    fn statement(&mut self, record: &Shape) {
        let (path, part) = self.path(record, false);
        let (ty, source) =
            (&part.name, *self.rng.pick(&[("%a", ", read"), ("%a", ", read"), ("%b", "")]));
        let (from, to) = (self.index(ELEMENTS, Some(record)), self.index(ELEMENTS, Some(record)));
        let pointer = format!("ptr<storage, {ty}{}>", source.1);
        let from = self.value(&pointer, &format!("access {}, {from}{path}", source.0));
        let mut value = if self.rng.chance(20) {
            let helper = self.fresh("fetch");
            self.items += &format!(
                "func @{helper}(%p: {pointer}) -> {ty} {{\n%v: {ty} = load %p\nreturn %v\n}}\n"
            );
            self.value(ty, &format!("call @{helper}({from})"))
        } else {
            self.value(ty, &format!("load {from}"))
        };
        if self.rng.chance(20) {
            value = self.through_local_array(&value, &part);
        }
        if self.rng.chance(if self.profile == Profile::Gpu { 25 } else { 60 }) {
            let to = self.value(&format!("ptr<storage, {ty}>"), &format!("access %b, {to}{path}"));
            self.store(&to, &value);
        }
        self.observe(value, &part);
    }

    /// Takes a value into an array of the function's own, and out again.
    fn through_local_array(&mut self, value: &str, shape: &Shape) -> String {
        let (ty, array) = (&shape.name, format!("array<{}, 2, stride {}>", shape.name, shape.size));
        let pair = self.value(&array, &format!("construct {value}, {value}"));
        let index = self.index(2, None);
        if self.rng.chance(50) {
            return self.value(ty, &format!("access {pair}, {index}"));
        }
        let first = if self.rng.chance(50) { &pair } else { "" };
        let local = self.value(&format!("ptr<function, {array}>"), &format!("var {first}"));
        let slot = self.value(&format!("ptr<function, {ty}>"), &format!("access {local}, {index}"));
        self.store(&slot, value);
        let slot = self.value(&format!("ptr<function, {ty}>"), &format!("access {local}, 1"));
        self.value(ty, &format!("load {slot}"))
    }
}
