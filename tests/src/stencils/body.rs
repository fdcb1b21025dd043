//! The body of one generated stage.

use std::collections::BTreeMap;

use super::generate::{Field, Generator, Profile};

/// A stage's text, and what its extent is worked out from.
#[derive(Default)]
pub(super) struct Stage {
    pub text: String,
    pub extent: [[i64; 2]; 2],
    /// The offset at which each field is stored to.
    pub stores: BTreeMap<usize, [i64; 3]>,
    pub loads: Vec<(usize, [i64; 3])>,
}

pub(super) struct Body<'g> {
    g: &'g mut Generator,
    order: &'static str,
    /// Whether the stage's levels run in any order.
    levels_at_once: bool,
    /// Whether it keeps to its own column.
    is_columnar: bool,
    /// The numbers that are in scope.
    visible: Vec<String>,
    /// The levels in scope that searches are at, or have found.
    found: Vec<String>,
    is_searching: bool,
    stage: Stage,
}

impl<'g> Body<'g> {
    pub fn new(
        g: &'g mut Generator,
        order: &'static str,
        levels_at_once: bool,
        is_columnar: bool,
    ) -> Self {
        Self {
            g,
            order,
            levels_at_once,
            is_columnar,
            visible: Vec::new(),
            found: Vec::new(),
            is_searching: false,
            stage: Stage::default(),
        }
    }

    pub fn write(mut self, target: usize) -> Stage {
        // A short formula alone in its stage is what gets recomputed where it is read.
        let Field { is_temporary, is_formula, .. } = self.g.fields[target];
        let is_cheap = is_temporary && self.g.rng.chance(if is_formula { 80 } else { 40 });
        let more = if is_cheap { 0 } else { self.g.rng.weighted(&[7, 2, 1]) };
        let mut targets: Vec<usize> =
            (0..more).map(|_| self.g.target(false)).chain([target]).collect();
        targets.retain(|&field| !self.levels_at_once || self.g.fields[field].axes == "ijk");
        for &field in &targets {
            let mut offset = [0; 3];
            if self.g.is_odd() && self.g.rng.chance(50) {
                offset[self.g.rng.weighted(&[1, 1, 3])] = *self.g.rng.pick(&[-1, 1]);
            }
            self.stage.stores.insert(field, offset);
        }
        for field in targets {
            if is_cheap {
                self.store_at_depth(field, 1);
            } else {
                self.statement(field, 0);
            }
            self.g.fields[field].is_set = true;
        }
        self.stage
    }

    fn line(&mut self, text: &str) {
        self.stage.text.extend([text, "\n"]);
    }

    fn value(&mut self, ty: &str, text: &str) -> String {
        let name = self.g.fresh();
        self.line(&format!("{name}: {ty} = {text}"));
        name
    }

    fn convert(&mut self, value: String, from: &str, to: &str) -> String {
        if from == to { value } else { self.value(to, &format!("convert {value}")) }
    }

    fn scoped<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let (known, found) = (self.visible.len(), self.found.len());
        let made = write(self);
        self.visible.truncate(known);
        self.found.truncate(found);
        made
    }

    fn statement(&mut self, field: usize, depth: usize) {
        let (masked, looped) = (if depth < 2 { 3 } else { 0 }, usize::from(self.g.is_odd()) * 4);
        match self.g.rng.weighted(&[14, masked, masked.min(looped), masked.min(1)]) {
            0 => self.store(field),
            1 => {
                if self.g.rng.chance(40) {
                    self.store(field);
                }
                let condition = self.condition(1);
                self.line(&format!("if {condition} {{"));
                self.scoped(|body| body.statement(field, depth + 1));
                if self.g.rng.chance(60) {
                    self.line("} else {");
                    self.scoped(|body| body.statement(field, depth + 1));
                }
                self.line("}");
            }
            2 => self.repeat(field, depth),
            _ => (0..2).for_each(|_| self.statement(field, depth + 1)),
        }
    }

    /// A `while` that depends on the data, and ends after three turns at the latest.
    fn repeat(&mut self, field: usize, depth: usize) {
        let turns = self.g.fresh();
        self.line(&format!("loop 0i ({turns}: i32) {{"));
        self.scoped(|body| {
            let (wanted, spent) =
                (body.condition(1), body.value("bool", &format!("ge {turns}, 3i")));
            let done = body.value("bool", &format!("or {wanted}, {spent}"));
            body.line(&format!("if {done} {{\nbreak\n}}"));
            body.statement(field, depth + 1);
        });
        let (next, carried) = (self.value("i32", &format!("add {turns}, 1i")), self.g.fresh());
        self.line(&format!(
            "continue {next}\n}} continuing ({carried}: i32) {{\nyield {carried}\n}}"
        ));
    }

    fn store(&mut self, field: usize) {
        let depth = 1 + self.g.rng.weighted(&[3, 4, 1]);
        self.store_at_depth(field, depth);
    }

    fn store_at_depth(&mut self, field: usize, depth: usize) {
        let value = self.number(depth);
        let value = self.convert(value, self.g.number, self.g.fields[field].element);
        let place = self.place(field, self.stage.stores[&field]);
        self.line(&format!("field_store{place}, {value}"));
    }

    fn load(&mut self) -> String {
        let is_odd = self.g.is_odd();
        let recurs = self.order != "parallel";
        let weight = |(index, field): (usize, &Field)| match (field.is_temporary, field.is_set) {
            _ if recurs && self.stage.stores.contains_key(&index) => 6,
            (true, false) => usize::from(is_odd) * 4,
            (_, true) => 6,
            (false, false) => 1 + 2 * usize::from(!field.is_writable),
        };
        let field =
            self.g.rng.weighted(&self.g.fields.iter().enumerate().map(weight).collect::<Vec<_>>());
        let offset = self.offset(field);
        self.stage.loads.push((field, offset));
        let (place, element) = (self.place(field, offset), self.g.fields[field].element);
        let value = self.value(element, &format!("field_load{place}"));
        self.convert(value, element, self.g.number)
    }

    fn offset(&mut self, field: usize) -> [i64; 3] {
        let (mut offset, stored) = ([0; 3], self.stage.stores.get(&field).copied());
        let lags = if self.g.fields[field].is_formula { 10 } else { 25 };
        let is_lagged = stored.is_some() || self.g.rng.chance(lags);
        if self.g.is_odd() || !self.g.fields[field].is_writable && self.g.rng.chance(20) {
            offset[2] = self.g.rng.range(-2..=2);
        } else if is_lagged && self.order != "parallel" {
            offset[2] = *self.g.rng.pick(&[1, 1, 1, 1, 2, 0])
                * if self.order == "forward" { -1 } else { 1 };
        }
        let roams = !self.is_columnar || !self.g.fields[field].is_writable && self.g.rng.chance(30);
        for _ in 0..if roams { self.g.rng.weighted(&[4, 5, 1]) } else { 0 } {
            offset[self.g.rng.below(2)] = *self.g.rng.pick(&[-1, -1, -1, 1, 1, 1, -2, 2]);
        }
        // The points of a stage must not depend on each other.
        let bound = if self.levels_at_once { 3 } else { 2 };
        stored.inspect(|stored| offset[..bound].copy_from_slice(&stored[..bound]));
        offset
    }

    /// What follows `field_load` or `field_store` to name a place.
    fn place(&mut self, field: usize, offset: [i64; 3]) -> String {
        let Field { axes, data, .. } = self.g.fields[field];
        let may_jump =
            axes.ends_with('k') && !(self.levels_at_once && self.stage.stores.contains_key(&field));
        let is_absolute =
            may_jump && (self.g.is_odd() || !self.found.is_empty()) && self.g.rng.chance(50);
        let mut place =
            format!("{} {}", if is_absolute { ".at_k" } else { "" }, self.g.fields[field].name);
        for (letter, offset) in
            "ijk".chars().zip(offset).filter(|(letter, _)| axes.contains(*letter))
        {
            let index =
                if letter == 'k' && is_absolute { self.level() } else { offset.to_string() };
            place += &format!(", {index}");
        }
        for &size in data {
            let index = match self.g.rng.chance(25) {
                true => self.small_index(),
                false => {
                    self.g.rng.below(size.max(1) as usize + usize::from(size == 0)).to_string()
                }
            };
            place += &format!(", {index}");
        }
        place
    }

    /// An `i64` from -2 to 2 that differs from point to point.
    fn small_index(&mut self) -> String {
        let source = self.visible.last().cloned().unwrap_or_else(|| "%scale".into());
        let whole = self.convert(source, self.g.number, "i32");
        let small = self.value("i32", &format!("rem {whole}, 3i"));
        self.convert(small, "i32", "i64")
    }

    fn level(&mut self) -> String {
        match self.g.rng.below(if self.g.profile == Profile::Cpu { 6 } else { 4 }) {
            4 if !self.is_searching => self.search(),
            5 if !self.found.is_empty() => self.g.rng.pick(&self.found).clone(),
            0 => self.g.rng.range(-1..=2).to_string(),
            1 => "%level".into(),
            2 => self.near("domain_size.k"),
            _ => {
                let (here, step) = (self.value("i64", "position.k"), self.small_index());
                self.value("i64", &format!("add {here}, {step}"))
            }
        }
    }

    /// The first of a few levels at which a condition holds, which may look at that level.
    fn search(&mut self) -> String {
        let first = if self.g.rng.chance(50) { "-1".into() } else { self.small_index() };
        let (level, carried) = (self.g.fresh(), self.g.fresh());
        let found = self.value("i64", &format!("loop {first} ({level}: i64) {{"));
        self.is_searching = true;
        self.scoped(|body| {
            body.found.extend([level.clone(), level.clone()]);
            let (wanted, spent) =
                (body.condition(0), body.value("bool", &format!("ge {level}, 3")));
            let done = body.value("bool", &format!("or {wanted}, {spent}"));
            body.line(&format!("if {done} {{\nbreak {level}\n}}"));
        });
        self.is_searching = false;
        let next = self.value("i64", &format!("add {level}, 1"));
        self.line(&format!(
            "continue {next}\n}} continuing ({carried}: i64) {{\nyield {carried}\n}}"
        ));
        self.found.push(found.clone());
        found
    }

    fn near(&mut self, what: &str) -> String {
        let (base, step) = (self.value("i64", what), self.g.rng.range(-2..=1));
        if step == 0 { base } else { self.value("i64", &format!("add {base}, {step}")) }
    }

    fn condition(&mut self, depth: usize) -> String {
        let comparison = *self.g.rng.pick(&["lt", "le", "gt", "ge", "lt", "ge", "eq", "ne"]);
        let text = match self.g.rng.weighted(&[8, 5, 1, 2 * depth, depth]) {
            0 => format!("{comparison} {}, {}", self.number(0), self.number(0)),
            1 => {
                let axis = *self.g.rng.pick(&["i", "i", "j", "j", "k"]);
                let here = self.value("i64", &format!("position.{axis}"));
                let edge = match self.g.rng.chance(50) {
                    true => self.g.rng.range(-1..=2).to_string(),
                    false => self.near(&format!("domain_size.{axis}")),
                };
                format!("{comparison} {here}, {edge}")
            }
            2 => return "%flag".into(),
            3 => format!(
                "{} {}, {}",
                self.g.rng.pick(&["and", "and", "or"]),
                self.condition(0),
                self.condition(0)
            ),
            _ => format!("not {}", self.condition(0)),
        };
        self.value("bool", &text)
    }

    fn leaf(&mut self) -> String {
        match self.g.rng.weighted(&[24, 3 * self.visible.len().min(1), 2, 1, 1]) {
            0 => self.load(),
            1 => self.g.rng.pick(&self.visible).clone(),
            2 => match (self.g.number, self.g.rng.range(-3..=4)) {
                ("i32", whole) => format!("{whole}i"),
                (ty, whole) => format!("{:?}{ty}", whole as f64 * 0.75),
            },
            3 => "%scale".into(),
            _ => {
                let what =
                    *self.g.rng.pick(&["position.i", "position.j", "position.k", "domain_size.k"]);
                let index = self.value("i64", what);
                self.convert(index, "i64", self.g.number)
            }
        }
    }

    fn number(&mut self, depth: usize) -> String {
        let value = if depth == 0 { self.leaf() } else { self.operation(depth - 1) };
        self.visible.push(value.clone());
        value
    }

    fn operation(&mut self, depth: usize) -> String {
        let ty = self.g.number;
        let odd = usize::from(self.g.is_odd()) * 4;
        let text = match self.g.rng.weighted(&[28, 2, 2, 2, 1, odd]) {
            0 => {
                let ops =
                    ["add", "add", "add", "sub", "sub", "sub", "mul", "mul", "div", "min", "max"];
                let (op, shallow) = (*self.g.rng.pick(&ops), self.g.rng.below(depth + 1));
                format!("{op} {}, {}", self.number(depth), self.number(shallow))
            }
            1 if ty == "i32" => {
                format!("{} {}", self.g.rng.pick(&["neg", "abs", "not"]), self.number(depth))
            }
            1 => format!(
                "{} {}",
                self.g.rng.pick(&["neg", "abs", "floor", "sqrt", "round_away"]),
                self.number(depth)
            ),
            2 => {
                format!("select {}, {}, {}", self.condition(0), self.number(depth), self.number(0))
            }
            3 => return self.choice(depth),
            4 => return self.iteration(depth),
            _ => return self.sum(),
        };
        self.value(ty, &text)
    }

    /// An `if` with a result.
    fn choice(&mut self, depth: usize) -> String {
        let (condition, ty) = (self.condition(1), self.g.number);
        let result = self.value(ty, &format!("if {condition} {{"));
        for (depth, end) in [(depth, "} else {"), (0, "}")] {
            let mut value = self.scoped(|body| body.number(depth));
            // Enough divisions make an arm worth skipping.
            for _ in 0..if self.g.rng.chance(25) { 8 } else { 0 } {
                let divisor = if ty == "i32" { "2i".into() } else { format!("1.5{ty}") };
                value = self.value(ty, &format!("div {value}, {divisor}"));
            }
            self.line(&format!("yield {value}\n{end}"));
        }
        result
    }

    /// A loop that only computes, with one or two exits that depend on the data.
    fn iteration(&mut self, depth: usize) -> String {
        let (ty, first) = (self.g.number, self.number(0));
        let [turns, now, other] = [(); 3].map(|()| self.g.fresh());
        let params = format!("{turns}: i32, {now}: {ty}, {other}: {ty}");
        let result = self.value(ty, &format!("loop 0i, {first}, %scale ({params}) {{"));
        let next = self.scoped(|body| {
            body.visible.extend([now.clone(), other.clone()]);
            let spent = body.value("bool", &format!("lt {turns}, 3i"));
            body.line(&format!("if {spent} {{\n}} else {{\nbreak {other}\n}}"));
            let next = body.number(depth);
            if body.g.rng.chance(80) {
                let (done, last) = (body.condition(0), body.g.rng.pick(&body.visible).clone());
                body.line(&format!("if {done} {{\nbreak {last}\n}}"));
            }
            body.value(ty, &format!("sub {next}, {other}"))
        });
        let [turn, a, b] = [(); 3].map(|()| self.g.fresh());
        self.line(&format!(
            "continue {turns}, {next}, {now}\n}} continuing ({turn}: i32, {a}: {ty}, {b}: {ty}) {{"
        ));
        let turn = self.value("i32", &format!("add {turn}, 1i"));
        self.line(&format!("yield {turn}, {a}, {b}\n}}"));
        result
    }

    /// A loop that adds to a variable.
    fn sum(&mut self) -> String {
        let (ty, first) = (self.g.number, self.number(0));
        let total = self.value(&format!("ptr<function, {ty}>"), &format!("var {first}"));
        let (index, end) = (
            self.g.fresh(),
            if self.g.profile == Profile::Gpu || self.g.rng.chance(50) { "%level" } else { "2" },
        );
        self.line(&format!("for 0, {end} ({index}: i64) {{"));
        let (term, old) =
            (self.scoped(|body| body.number(0)), self.value(ty, &format!("load {total}")));
        let new = self.value(ty, &format!("add {old}, {term}"));
        self.line(&format!("store {total}, {new}\n}}"));
        self.value(ty, &format!("load {total}"))
    }
}
