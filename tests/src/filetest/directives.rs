//! Reading what a file test asks for.

use ir_core::Target;

pub const EXPECT: &str = "// expect:";

pub enum Outcome<'a> {
    Output(String),
    Unchanged,
    Error {
        holds: &'a str,
        line: Option<usize>,
    },
    /// Only the `run:` and `note:` lines say what must hold.
    Behaviour,
}

pub struct Directives<'a> {
    pub passes: Vec<&'a str>,
    pub target: Target,
    pub seed: u64,
    pub runs: Vec<&'a str>,
    pub notes: Vec<&'a str>,
    /// Why nothing in the file can be executed.
    pub not_run: Option<&'a str>,
    pub outcome: Outcome<'a>,
}

impl<'a> Directives<'a> {
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let (head, outcome) = match text.split_once(EXPECT) {
            Some((head, tail)) => (head, Outcome::Output(uncomment(tail))),
            None => (text, Outcome::Behaviour),
        };
        let mut found = Self {
            passes: vec![],
            target: Target::Rir,
            seed: 0,
            runs: vec![],
            notes: vec![],
            not_run: None,
            outcome,
        };
        for (number, line) in (1..).zip(head.lines()) {
            let Some((code, comment)) = line.split_once("// ") else { continue };
            let (key, value) = comment.split_once(": ").unwrap_or((comment.trim(), ""));
            match (key, value.trim()) {
                ("passes", names) => found.passes.extend(names.split(',').map(str::trim)),
                ("target", name) => {
                    found.target = Target::from_name(name).ok_or("unknown target")?
                }
                ("seed", number) => found.seed = number.parse().map_err(|_| "bad seed")?,
                ("run", call) => found.runs.push(call),
                ("not run", why) if !why.is_empty() => found.not_run = Some(why),
                ("note", note) => found.notes.push(note),
                ("unchanged", "") => found.outcome = Outcome::Unchanged,
                ("error", holds) => {
                    let line = (!code.trim().is_empty()).then_some(number);
                    found.outcome = Outcome::Error { holds, line };
                }
                _ => {}
            }
        }
        let asks_for_more =
            text.contains(EXPECT) || !(found.runs.is_empty() && found.notes.is_empty());
        match found.outcome {
            Outcome::Error { .. } if asks_for_more => {
                return Err("a file that is refused has no output, runs or notes to check".into());
            }
            Outcome::Unchanged if text.contains(EXPECT) => {
                return Err("say either `// unchanged` or `// expect:`".into());
            }
            _ => {}
        }
        let asks_nothing = matches!(found.outcome, Outcome::Behaviour)
            && found.runs.is_empty()
            && found.notes.is_empty();
        if asks_nothing {
            Err("the test asks for nothing: add `// expect:`".into())
        } else {
            Ok(found)
        }
    }
}

fn uncomment(text: &str) -> String {
    let lines =
        text.lines().map(|line| line.strip_prefix("// ").unwrap_or(line.trim_start_matches("//")));
    lines.collect::<Vec<_>>().join("\n").trim().to_owned()
}
