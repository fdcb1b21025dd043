//! The `reglet` command.

mod batch;
mod compile;
mod failure;
mod input;
mod layout;
mod output;
mod run;
mod timing;
mod watch;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use failure::Failure;

/// Makes memory layouts legal and puts values in the right place, for GPU and stencil kernels.
#[derive(Parser)]
#[command(name = "reglet", version)]
#[command(
    after_help = "Exit status: 0 on success, 1 for a fault in the input, 2 for a wrong call."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Compile shaders or kernels
    Compile(Box<compile::Arguments>),
    /// Run an entry point in the reference interpreter, and print its results
    Run(run::Arguments),
    /// Draw the offsets, sizes and padding of each buffer
    Layout(layout::Arguments),
    /// List the passes, one a line
    Passes,
    /// Print a script that completes this command in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn run(command: Command) -> Result<(), Failure> {
    match command {
        Command::Compile(arguments) => compile::run(&arguments),
        Command::Run(arguments) => run::run(&arguments),
        Command::Layout(arguments) => layout::run(&arguments),
        Command::Passes => {
            let width = reglet::passes().iter().map(|pass| pass.name().len()).max().unwrap_or(0);
            let line =
                |pass: &&dyn reglet::Pass| format!("{:width$}  {}\n", pass.name(), pass.summary());
            output::print(reglet::passes().iter().map(line).collect::<String>().as_bytes())
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "reglet", &mut script);
            output::print(&script)
        }
    }
}

fn main() -> ExitCode {
    let command = Cli::parse().command;
    // The libraries promise not to panic. Should one break that, the user still gets a message.
    std::panic::set_hook(Box::new(|info| {
        let cause = info.payload_as_str().unwrap_or("no cause given");
        let place = info.location().map(ToString::to_string).unwrap_or_default();
        output::tell(&format!(
            "error[internal]: a fault in Reglet, not in the input: {cause} ({place})"
        ));
    }));
    match std::panic::catch_unwind(|| run(command)) {
        Ok(Ok(())) => ExitCode::SUCCESS,
        Ok(Err(failure)) => failure.report(),
        Err(_) => ExitCode::FAILURE,
    }
}
