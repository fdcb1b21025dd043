//! Random valid stencil kernels, as `.rir` text.
//!
//! Most look like a front end's output, so that the passes find work: temporaries are set before
//! they are read, and extents follow from their readers. Each kernel also draws how often it strays
//! into the corners where a pass must hold back.

use std::collections::BTreeMap;

use super::body::{Body, Stage};
use crate::rng::Rng;

/// Which types a generated kernel may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    /// All of them.
    Cpu,
    /// Those that WGSL has. Fields hold integers, as a GPU need not round like the interpreter.
    Gpu,
}

pub(super) struct Field {
    pub name: String,
    pub element: &'static str,
    pub axes: &'static str,
    pub data: &'static [u32],
    pub is_temporary: bool,
    pub is_writable: bool,
    /// Whether a stage so far stores to it.
    pub is_set: bool,
    /// Whether one short stage sets it on all levels, so that its readers could recompute it.
    pub is_formula: bool,
}

impl Field {
    fn declaration(&self) -> String {
        format!("{}: {} = temporary\n", self.name, self.ty())
    }

    fn ty(&self) -> String {
        let data: String = self.data.iter().map(|size| format!(", {size}")).collect();
        format!(
            "field<{}, {}{data}{}>",
            self.element,
            self.axes,
            if self.is_writable { "" } else { ", read" }
        )
    }
}

pub(super) struct Generator {
    pub rng: Rng,
    pub profile: Profile,
    /// The type that most arithmetic is in.
    pub number: &'static str,
    pub fields: Vec<Field>,
    /// In percent, how often an unusual choice is made.
    oddity: usize,
    values: usize,
}

enum Piece {
    Text(String),
    Stage(Stage),
}

/// The stencil kernel of a seed. It is named `s` and the seed, so that several fit in one module.
pub fn stencil(seed: u64, profile: Profile) -> String {
    let mut rng = Rng::new(seed);
    let number = if profile == Profile::Gpu {
        "i32"
    } else {
        *rng.pick(&["f64", "f64", "f64", "f32", "i32"])
    };
    let oddity = *rng.pick(&[0, 3, 8, 8, 20]);
    let mut generator = Generator { rng, profile, number, fields: Vec::new(), oddity, values: 0 };
    let solves = generator.rng.chance(40);
    let header = generator.declare(seed, solves);
    let mut pieces = vec![Piece::Text(header)];
    let count = 1 + generator.rng.weighted(&[4, 5, 2, 1]);
    for index in 0..count {
        if generator.rng.chance(if index == 0 { 35 } else { 15 }) {
            generator.formulas(&mut pieces);
        }
        generator.computation(&mut pieces, index + 1 == count);
        if generator.is_odd() {
            pieces.push(Piece::Text(generator.outside_code()));
        }
    }
    pieces.extend(solves.then(|| Piece::Text(generator.column_solver())));
    generator.give_extents(&mut pieces);
    let text = pieces.into_iter().map(|piece| match piece {
        Piece::Text(text) => text,
        Piece::Stage(Stage { extent: [[a, b], [c, d]], text, .. }) => {
            format!("stage {a}, {b}, {c}, {d} {{\n{text}}}\n")
        }
    });
    text.collect::<String>() + "return\n}\n"
}

impl Generator {
    pub fn is_odd(&mut self) -> bool {
        self.rng.chance(self.oddity)
    }

    pub fn fresh(&mut self) -> String {
        self.values += 1;
        format!("%{}", self.values)
    }

    fn add_field(&mut self, name: String, is_temporary: bool, is_writable: bool, is_plain: bool) {
        let mut field = Field {
            name,
            element: self.number,
            axes: "ijk",
            data: &[],
            is_temporary,
            is_writable,
            is_set: false,
            is_formula: false,
        };
        if !is_plain && (self.is_odd() || self.is_odd()) {
            let others: &[_] = match self.profile {
                Profile::Cpu => &["bool", "bool", "i8", "i16", "i32", "i64", "f32", "f64"],
                Profile::Gpu => &["bool", "u32"],
            };
            field.element = self.rng.pick::<&str>(others);
        }
        if !is_plain && (self.is_odd() || self.is_odd()) {
            field.axes = if is_writable {
                "ij"
            } else {
                self.rng.pick::<&str>(&["ij", "k", "k", "i", "jk", "ik", "none"])
            };
        }
        if !is_plain && (self.is_odd() || field.axes == "none") {
            let shapes: [&[u32]; 4] = [&[2], &[3], &[2, 2], if is_temporary { &[1] } else { &[0] }];
            field.data = shapes[self.rng.below(4)];
        }
        self.fields.push(field);
    }

    fn declare(&mut self, seed: u64, solves: bool) -> String {
        for (prefix, most, is_temporary, is_writable) in
            [("in", 3, false, false), ("out", 2, false, true), ("t", 5, true, true)]
        {
            for index in 0..=self.rng.below(most) {
                self.add_field(format!("%{prefix}{index}"), is_temporary, is_writable, index == 0);
            }
        }
        let promise = if self.is_odd() { "" } else { " noalias" };
        let (mut params, mut temporaries) = (String::new(), String::new());
        for field in &self.fields {
            match field.is_temporary {
                true => temporaries += &field.declaration(),
                false => params += &format!("{}: {}{promise}, ", field.name, field.ty()),
            }
        }
        if solves {
            params += &format!("%solved: field<{}, ijk>{promise}, ", self.number);
        }
        format!(
            "func @s{seed}({params}%scale: {}, %count: i32, %flag: bool) kernel {{\n{temporaries}%level: i64 = convert %count\n",
            self.number
        )
    }

    fn intervals(&mut self) -> Vec<String> {
        let bounds: &[&str] = match self.rng.weighted(&[8, 3, 3, 3, 1]) {
            0 => &["start.end 0, 0"],
            1 => &["start.start 0, 1", "start.end 1, 0"],
            2 => &["start.end 0, -1", "end.end -1, 0"],
            3 => &["start.start 0, 1", "start.end 1, -1", "end.end -1, 0"],
            _ => &["start.start 0, 2", "start.end 2, 0"],
        };
        let mut vary = |&bound: &&str| match self.is_odd().then(|| self.rng.below(4)) {
            Some(0) => "start.end %level, 0".into(),
            Some(1) => "start.start 0, %level".into(),
            Some(_) => {
                let [low, high] = [(); 2].map(|()| match self.rng.chance(50) {
                    true => ("start", self.rng.range(-1..=3)),
                    false => ("end", self.rng.range(-3..=1)),
                });
                format!("{}.{} {}, {}", low.0, high.0, low.1, high.1)
            }
            None => bound.to_owned(),
        };
        bounds.iter().map(&mut vary).collect()
    }

    /// A sweep into `%solved`, in which each level starts from the result of an earlier one.
    fn column_solver(&mut self) -> String {
        let (order, behind) = *self.rng.pick(&[("forward", -1), ("backward", 1)]);
        let usual = match order {
            "forward" => ["start.start 0, 1", "start.end 1, 0"],
            _ => ["end.end -1, 0", "start.end 0, -1"],
        };
        let intervals =
            if self.is_odd() { self.intervals() } else { usual.map(String::from).into() };
        let (mut text, ty) = (format!("computation.{order} {{\n"), self.number);
        for (index, bounds) in intervals.iter().enumerate() {
            let [here, carried, next] = [(); 3].map(|()| self.fresh());
            let from = if index > 0 || self.is_odd() { "%solved" } else { "%in0" };
            let level = if self.is_odd() { self.rng.range(-2..=2) } else { behind };
            let mut store = format!("field_store %solved, 0, 0, 0, {next}\n");
            if self.is_odd() {
                store = format!("if %flag {{\n{store}}}\n");
            }
            text += &format!(
                "interval.{bounds} {{\nstage 0, 0, 0, 0 {{\n\
                 {here}: {ty} = field_load %out0, 0, 0, 0\n\
                 {carried}: {ty} = field_load {from}, 0, 0, {level}\n\
                 {next}: {ty} = sub {here}, {carried}\n{store}}}\n}}\n"
            );
        }
        text + "}\n"
    }

    fn computation(&mut self, pieces: &mut Vec<Piece>, is_last: bool) {
        let order = *self.rng.pick(&["parallel", "parallel", "forward", "backward"]);
        let mut intervals = self.intervals();
        if order == "backward" && !self.is_odd() {
            intervals.reverse();
        }
        let is_columnar = self.rng.chance(if order == "parallel" { 20 } else { 75 });
        let count = 1 + self.rng.below(if intervals.len() == 1 { 5 } else { 2 });
        let mut targets: Vec<usize> =
            (0..count).map(|index| self.target(is_last && index + 1 == count)).collect();
        pieces.push(Piece::Text(format!("computation.{order} {{\n")));
        for bounds in intervals {
            pieces.push(Piece::Text(format!("interval.{bounds} {{\n")));
            let is_one_level = ["start.start 0, 1", "end.end -1, 0"].contains(&bounds.as_str());
            for target in &mut targets {
                if self.is_odd() {
                    *target = self.target(false);
                }
                let body =
                    Body::new(self, order, order == "parallel" && !is_one_level, is_columnar);
                pieces.push(Piece::Stage(body.write(*target)));
            }
            pieces.push(Piece::Text("}\n".into()));
        }
        pieces.push(Piece::Text("}\n".into()));
    }

    /// A computation that gives some new temporaries a short formula each, as for a flux.
    fn formulas(&mut self, pieces: &mut Vec<Piece>) {
        let fields = self.fields.len()..self.fields.len() + 1 + self.rng.weighted(&[3, 2, 1]);
        for index in fields.clone() {
            self.add_field(format!("%formula{index}"), true, true, true);
            self.fields[index].is_formula = true;
            pieces.push(Piece::Text(self.fields[index].declaration()));
        }
        pieces.push(Piece::Text("computation.parallel {\ninterval.start.end 0, 0 {\n".into()));
        for field in fields {
            pieces.push(Piece::Stage(Body::new(self, "parallel", true, false).write(field)));
        }
        pieces.push(Piece::Text("}\n}\n".into()));
    }

    /// A field for a stage to store to.
    pub fn target(&mut self, is_result: bool) -> usize {
        let is_odd = self.is_odd();
        let weight = |field: &Field| match (field.is_temporary, field.is_set) {
            _ if !field.is_writable || (field.is_formula && !is_odd) => 0,
            (false, _) => 2,
            _ if is_result => 0,
            (true, false) => 12,
            (true, true) => 2,
        };
        self.rng.weighted(&self.fields.iter().map(weight).collect::<Vec<_>>())
    }

    /// A loop between computations, which sums a few points of any field into an output.
    fn outside_code(&mut self) -> String {
        let is_plain = |field: &&Field| {
            field.axes == "ijk" && field.data.is_empty() && field.element == self.number
        };
        let names: Vec<&str> =
            self.fields.iter().filter(is_plain).map(|field| field.name.as_str()).collect();
        let (source, ty) = (self.rng.pick(&names).to_string(), self.number);
        let [sum, index, total, point, next] = [(); 5].map(|()| self.fresh());
        format!(
            "{sum}: {ty} = for -1, %level, %scale ({index}: i64, {total}: {ty}) {{\n\
             {point}: {ty} = field_load.at_ijk {source}, {index}, 0, 0\n\
             {next}: {ty} = add {total}, {point}\nyield {next}\n}}\n\
             field_store.at_ijk %out0, 0, 0, 0, {sum}\n"
        )
    }

    /// Widens each stage to what later ones read of it, as a front end does.
    fn give_extents(&mut self, pieces: &mut [Piece]) {
        let hull = |a: [[i64; 2]; 2], b: [[i64; 2]; 2]| {
            [0, 1].map(|x| [a[x][0].min(b[x][0]).max(-4), a[x][1].max(b[x][1]).min(4)])
        };
        let mut needed = BTreeMap::<usize, [[i64; 2]; 2]>::new();
        for piece in pieces.iter_mut().rev() {
            let Piece::Stage(stage) = piece else { continue };
            let of_temporaries =
                stage.stores.keys().filter(|&&field| self.fields[field].is_temporary);
            stage.extent = of_temporaries
                .filter_map(|field| needed.get(field).copied())
                .fold([[0; 2]; 2], hull);
            if self.is_odd() {
                stage.extent[self.rng.below(2)][self.rng.below(2)] += self.rng.range(-2..=2);
            }
            for &(field, offset) in &stage.loads {
                let reach = [0, 1].map(|axis| stage.extent[axis].map(|edge| edge + offset[axis]));
                needed.insert(field, hull(needed.get(&field).copied().unwrap_or_default(), reach));
            }
        }
    }
}
