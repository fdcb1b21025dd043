//! `cargo xtask operations`.

use std::path::PathBuf;

use reglet_tests::operations::Selection;
use reglet_tests::routes::{ROUTES, Route};

use crate::Outcome;
use crate::fuzz::{save, silence_panics_in};

#[derive(clap::Args)]
pub struct Arguments {
    /// Only these operations, or programs such as control.rir
    names: Vec<String>,
    /// Only these routes
    #[arg(long, value_delimiter = ',', value_parser = Route::named)]
    routes: Vec<&'static Route>,
    /// Every type in every form, and not a sample
    #[arg(long)]
    exhaustive: bool,
    /// What the sample follows from; the tests take that of 0
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Where the shader of each failing case goes
    #[arg(long, value_name = "FOLDER", default_value = "target/operations")]
    findings: PathBuf,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let Arguments { names, routes, exhaustive, seed, findings } = arguments;
    let routes = if routes.is_empty() { ROUTES.iter().collect() } else { routes.clone() };
    if let Some(reason) = routes.iter().find_map(|route| route.unavailable()) {
        return Err(reason.into());
    }
    let selection = Selection { is_exhaustive: *exhaustive, seed: *seed, names: names.clone() };
    let (mut tried, mut failed) = (0, 0);
    for (what, try_them) in [
        ("values", Selection::try_values as fn(_, _) -> _),
        ("textures", Selection::try_textures),
        ("programs", Selection::try_programs),
    ] {
        let report = silence_panics_in(|| try_them(&selection, &routes));
        for finding in &report.findings {
            failed += 1;
            let name = format!("{}-{}-{failed}.rir", finding.route.name, finding.name);
            let path = save(findings, &name, &finding.module.to_string())?;
            println!("FAULT by {finding}\n    {}", path.display());
        }
        if report.cases() > 0 {
            println!("\n{what}\n{report}");
        }
        tried += report.cases();
    }
    match (tried, failed) {
        (0, _) => Err(format!("there is no case of {}", names.join(" or ")).into()),
        (_, 0) => Ok(()),
        _ => Err(format!("{failed} cases failed").into()),
    }
}
