//! File tests: `.rir` files under `tests/filetests/` that say in comments what must happen.
//!
//! | Comment | Meaning |
//! |---|---|
//! | `// passes: a, b` | the passes to run; `-O0` to `-O2` stand for the target's pipeline |
//! | `// target: spv` | what they prepare for (default `rir`) |
//! | `// run: @f(1i) == 2i` | what the interpreter gives, before and after the passes |
//! | `// not run: why` | nothing in the file can be executed, for this reason |
//! | `// seed: 7` | what the inputs of the comparison follow from (default 0) |
//! | `// note: text` | a pass leaves a note or warning that holds this text |
//! | `// unchanged` | the passes change nothing, and say so |
//! | `// error: code: text` | the file is refused; after code, the error must be on that line |
//! | `// expect:` | last in the file: the whole output, which `cargo xtask bless` rewrites |
//!
//! Every module is also validated and printed and parsed again, and a pass is run a second time
//! to see that it has nothing left to do. Entry points are compared across each pass, as by
//! `--verify`. A test in which nothing is executed fails, unless it is refused, `unchanged` or says
//! why. `run_line.rs` has the forms of `run:`.

mod directives;
mod run_line;

use std::path::{Path, PathBuf};

use directives::{Directives, EXPECT, Outcome};
use ir_core::{Diagnostic, Invariant, Module, PassContext};
use pretty_assertions::StrComparison;
use reglet::verify::{self, Verifier};
use reglet::{OptLevel, Pipeline};
use run_line::RunLine;

use crate::tools::{files_under, repository_root};

/// Whether to compare with the expected output or to rewrite it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// A difference is a failure.
    Check,
    /// A difference is written into the file.
    Bless,
}

/// Runs the file tests whose path holds `filter`. Gives how many passed, or every failure.
pub fn run_all(filter: &str, mode: Mode) -> Result<usize, String> {
    let mut files: Vec<PathBuf> = files_under(&repository_root().join("tests/filetests"), &["rir"]);
    files.retain(|path| path.to_string_lossy().contains(filter));
    let failure =
        |path: &PathBuf| Some(format!("{}: {}", path.display(), run_file(path, mode).err()?));
    let failures: Vec<String> = files.iter().filter_map(failure).collect();
    match (files.len(), failures.len()) {
        (0, _) => Err(format!("no file test matches `{filter}`")),
        (count, 0) => Ok(count),
        (count, failed) => {
            Err(format!("{}\n\n{failed} of {count} file tests failed", failures.join("\n\n")))
        }
    }
}

/// The pipeline and the input of each file test of a pass that is not refused.
pub fn inputs_of(pass: &str) -> Result<Vec<(Pipeline, Module)>, Box<dyn std::error::Error>> {
    let mut inputs = Vec::new();
    for path in files_under(&repository_root().join("tests/filetests").join(pass), &["rir"]) {
        let text = std::fs::read_to_string(path)?;
        let directives = Directives::parse(&text)?;
        if !matches!(directives.outcome, Outcome::Error { .. }) {
            inputs.push((pipeline(&directives)?, ir_text::parse(&text)?));
        }
    }
    Ok(inputs)
}

fn run_file(path: &Path, mode: Mode) -> Result<(), String> {
    let text = std::fs::read_to_string(path).map_err(|error| error.to_string())?;
    let directives = Directives::parse(&text)?;
    let Some(actual) = check(&text, &directives)? else { return Ok(()) };
    match &directives.outcome {
        Outcome::Output(expected) if mode == Mode::Check => {
            Err(format!("the output differs:\n{}", StrComparison::new(expected, &actual)))
        }
        _ => {
            let head = text.split(EXPECT).next().unwrap_or_default();
            let lines =
                actual.lines().map(|line| format!("// {line}").trim_end().to_owned() + "\n");
            std::fs::write(path, format!("{head}{EXPECT}\n{}", lines.collect::<String>()))
                .map_err(|error| error.to_string())
        }
    }
}

fn pipeline(directives: &Directives) -> Result<Pipeline, Diagnostic> {
    let level = match directives.passes[..] {
        ["-O0"] => OptLevel::O0,
        ["-O1"] => OptLevel::O1,
        ["-O2"] => OptLevel::O2,
        _ => return Pipeline::named(directives.target, &directives.passes),
    };
    Ok(Pipeline::standard(directives.target, level))
}

/// Runs one test. Gives the output if that, and nothing else, is not as expected.
fn check(text: &str, directives: &Directives) -> Result<Option<String>, String> {
    let located =
        |error: Diagnostic| format!("line {}: {error}", line_of(text, &error).unwrap_or(0));
    let pipeline = pipeline(directives).map_err(located)?;
    let mut verifier = verifier(directives.seed);
    let ran = ir_text::parse(text).and_then(|before| {
        let mut after = before.clone();
        let notes = pipeline.run_observed(&mut after, &mut [&mut verifier])?;
        if directives.passes.is_empty() {
            ir_validate::validate_for_target(&after, directives.target)?;
        }
        Ok((before, after, notes))
    });
    if let Outcome::Error { holds, line } = directives.outcome {
        let error = ran.err().ok_or("the file was accepted")?;
        let is_right = format!("{}: {}", error.code, error.message).contains(holds)
            && line.is_none_or(|line| line_of(text, &error) == Some(line));
        return if is_right {
            Ok(None)
        } else {
            Err(format!("another error came: {}", located(error)))
        };
    }
    let (before, after, notes) = ran.map_err(located)?;
    for module in [&before, &after] {
        check_round_trip(module)?;
    }
    let keeps_padding =
        pipeline.passes().any(|pass| pass.establishes().contains(&Invariant::PaddingUntouched));
    for line in &directives.runs {
        let failed = |when: &'static str| move |cause| format!("`{line}`{when}: {cause}");
        let run = RunLine::parse(&before, line).map_err(failed(""))?;
        run.check(&before, false).map_err(failed(" before the passes"))?;
        run.check(&after, keeps_padding).map_err(failed(" after the passes"))?;
    }
    if let Some(missing) =
        directives.notes.iter().find(|&text| !notes.iter().any(|n| n.to_string().contains(text)))
    {
        return Err(format!("no note holds `{missing}`; there are: {notes:#?}"));
    }
    check_executed(directives, &verifier)?;
    let actual = body_of(&after);
    check_settled(&pipeline, after)?;
    match &directives.outcome {
        Outcome::Output(_) if actual == body_of(&before) && !directives.passes.is_empty() => {
            Err("nothing changed: say `// unchanged` if that is right".into())
        }
        Outcome::Output(expected) => Ok((*expected != actual).then_some(actual)),
        Outcome::Unchanged if actual != body_of(&before) => {
            Err(format!("the module changed:\n{}", StrComparison::new(&body_of(&before), &actual)))
        }
        _ => Ok(None),
    }
}

/// Expected text alone shows only that the output has not changed, and not that it is right.
fn check_executed(directives: &Directives, verifier: &Verifier) -> Result<(), String> {
    let is_executed =
        !directives.runs.is_empty() || verifier.report().any(|entry| entry.is_checked());
    match (is_executed, directives.not_run) {
        (true, Some(_)) => Err("the test is executed: remove `// not run:`".into()),
        // A module that stays as it was does what it did.
        (false, None) if !matches!(directives.outcome, Outcome::Unchanged) => {
            let causes: String = verifier.report().map(|entry| format!("\n{entry}")).collect();
            Err(format!("nothing is executed: add `// run:`, or `// not run:` and why{causes}"))
        }
        _ => Ok(()),
    }
}

fn verifier(seed: u64) -> Verifier {
    let mut options = verify::Options::default();
    (options.seed, options.fuel) = (seed, 50_000);
    Verifier::new(options)
}

fn line_of(text: &str, error: &Diagnostic) -> Option<usize> {
    Some(text.get(..error.span.range()?.start)?.matches('\n').count() + 1)
}

/// A module's text without its version line.
fn body_of(module: &Module) -> String {
    module.to_string().split_once('\n').unwrap_or_default().1.trim().to_owned()
}

/// Checks that a module's text parses back to a valid module with the same text.
pub fn check_round_trip(module: &Module) -> Result<(), String> {
    let text = module.to_string();
    let parsed =
        ir_text::parse(&text).and_then(|parsed| ir_validate::validate(&parsed).map(|()| parsed));
    let again = parsed
        .map_err(|error| format!("the printed text does not open: {error}\n{text}"))?
        .to_string();
    if again == text {
        Ok(())
    } else {
        Err(format!("the text changed on its way back:\n{}", StrComparison::new(&text, &again)))
    }
}

fn check_settled(pipeline: &Pipeline, mut module: Module) -> Result<(), String> {
    let Some(last) = pipeline.passes().last().filter(|pass| pass.is_idempotent()) else {
        return Ok(());
    };
    let before = module.to_string();
    let changed = last
        .run(&mut module, &mut PassContext::new(pipeline.target()))
        .map_err(|e| e.to_string())?;
    if changed.is_yes() || module.to_string() != before {
        let difference = StrComparison::new(&before, &module.to_string()).to_string();
        return Err(format!(
            "a second run of `{}` changes something, or says so:\n{difference}",
            last.name()
        ));
    }
    Ok(())
}
