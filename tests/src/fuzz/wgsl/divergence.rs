//! Shaders in which a few values differ between invocations, and a few operations mind that.
//!
//! Each is valid but perhaps for uniformity, so it tries both the reader's analysis and the
//! writer's, and whether the passes between them keep what could be proved.

use std::fmt::Write;

use crate::rng::Rng;

const VARIABLES: [&str; 5] = ["a", "b", "c", "pair.x", "pair.y"];

/// What may stand at a point of the shader.
#[derive(Clone, Copy)]
struct Context {
    depth: u32,
    may_break: bool,
    may_continue: bool,
    may_return: bool,
    is_helper: bool,
}

struct Generator {
    rng: Rng,
    text: String,
    /// The statement that needs uniform control flow.
    needy: &'static str,
    counters: u32,
}

pub fn generate(seed: u64) -> String {
    let mut rng = Rng::new(seed);
    let (entry, needy) = match rng.chance(75) {
        true => (
            "@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) own: u32) {",
            "workgroupBarrier();",
        ),
        false => {
            ("@fragment fn main(@location(0) @interpolate(flat) own: u32) {", "c += u32(dpdx(1f));")
        }
    };
    let mut generator = Generator { rng, text: String::new(), needy, counters: 0 };
    let variables = "var a = setup.x;\nvar b = 1u;\nvar c = 0u;\nvar pair = setup.yz;";
    generator.line("@group(0) @binding(0) var<uniform> setup: vec4u;");
    generator.line("@group(0) @binding(1) var<storage, read_write> out: array<u32, 4>;");
    generator.line("var<private> kept: u32;");
    for is_helper in [true, false] {
        generator.line(if is_helper {
            "fn helper(own: u32, p: ptr<function, u32>) -> u32 {"
        } else {
            entry
        });
        generator.line(variables);
        let depth = if is_helper { 2 } else { 3 };
        generator.block(Context {
            depth,
            may_break: false,
            may_continue: false,
            may_return: true,
            is_helper,
        });
        generator.line(if is_helper { "return a;" } else { needy });
        generator.line(if is_helper {
            "}"
        } else {
            "out[own % 4] = a + b * 3 + c * 5 + pair.y * 7;\n}"
        });
    }
    generator.text
}

impl Generator {
    fn line(&mut self, line: &str) {
        _ = writeln!(self.text, "{line}");
    }

    fn value(&mut self, at: Context) -> String {
        match self.rng.weighted(&[14, 3, 4, 2, 1, 4, usize::from(at.is_helper) * 2]) {
            0 => self.rng.pick(&VARIABLES).to_string(),
            1 => "setup.w".into(),
            2 => format!("{}u", self.rng.below(4)),
            3 => "own".into(),
            4 => "kept".into(),
            5 => format!("({} + {})", self.value(at), self.value(at)),
            _ => "*p".into(),
        }
    }

    fn condition(&mut self, at: Context) -> String {
        match self.rng.weighted(&[8, 1, 1]) {
            0 => format!(
                "{} {} {}",
                self.value(at),
                self.rng.pick(&["<", "==", "!="]),
                self.value(at)
            ),
            1 => format!("({} && {})", self.condition(at), self.condition(at)),
            _ => format!("({} || {})", self.condition(at), self.condition(at)),
        }
    }

    fn block(&mut self, at: Context) {
        for _ in 0..=self.rng.below(3) {
            self.statement(at);
        }
    }

    fn nested(&mut self, heading: &str, at: Context) {
        self.line(&format!("{heading} {{"));
        self.block(at);
        self.line("}");
    }

    fn statement(&mut self, at: Context) {
        let (inner, nests) =
            (Context { depth: at.depth.saturating_sub(1), ..at }, usize::from(at.depth > 0));
        let (value, condition, target) =
            (self.value(at), self.condition(at), *self.rng.pick(&VARIABLES));
        match self.rng.weighted(&[8, 1, 2, 3, 2, 4 * nests, nests, 3 * nests]) {
            0 => self.line(&format!("{target} = {value};")),
            1 => self.line(&format!("kept = {value};")),
            2 => self.line(self.needy),
            3 => self.jump(&condition, &value, at),
            4 if at.is_helper => self.line(&format!("*p = {value};")),
            4 => self.line(&format!("{target} = helper({value}, &b);")),
            5 => {
                self.nested(&format!("if {condition}"), inner);
                if self.rng.chance(50) {
                    self.nested("else", inner);
                }
            }
            6 => {
                self.line(&format!("switch {value} {{"));
                self.nested("case 1u", Context { may_break: true, ..inner });
                self.nested("default", Context { may_break: true, ..inner });
                self.line("}");
            }
            _ => self.repeat(&value, inner),
        }
    }

    fn jump(&mut self, condition: &str, value: &str, at: Context) {
        let leave = if at.is_helper { format!("return {value}") } else { "return".into() };
        let jumps =
            [(at.may_break, "break"), (at.may_continue, "continue"), (at.may_return, &leave)];
        let (is_allowed, jump) = *self.rng.pick(&jumps);
        if is_allowed {
            self.line(&format!("if {condition} {{\n{jump};\n}}"));
        }
    }

    /// A loop of at most three turns.
    fn repeat(&mut self, bound: &str, at: Context) {
        self.counters += 1;
        let (turn, body) = (
            format!("turn{}", self.counters),
            Context { may_break: true, may_continue: true, ..at },
        );
        if self.rng.chance(60) {
            return self.nested(
                &format!("for (var {turn} = 0u; {turn} < min({bound}, 3u); {turn}++)"),
                body,
            );
        }
        self.line(&format!("var {turn} = 0u;\nloop {{"));
        self.block(body);
        self.line("continuing {");
        self.block(Context { may_break: false, may_continue: false, may_return: false, ..at });
        self.line(&format!("{turn}++;\nbreak if {turn} >= min({bound}, 3u);\n}}\n}}"));
    }
}
