//! Why the command stops, and with which exit status.

use std::process::ExitCode;

use crate::output;

pub enum Failure {
    /// A fault in the input or in a file, ready to show.
    Input(String),
    /// A wrong call.
    Usage(String),
}

impl Failure {
    pub fn report(self) -> ExitCode {
        let (message, status) = match self {
            Self::Input(message) => (message, 1),
            Self::Usage(cause) => {
                (format!("error: {cause}\n\nFor more information, try '--help'."), 2)
            }
        };
        output::tell(&message);
        ExitCode::from(status)
    }
}
