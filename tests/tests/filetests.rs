//! Runs `tests/filetests/`. `FILETEST=text` picks those whose path holds the text.

use reglet_tests::filetest::{Mode, run_all};

#[test]
fn file_tests() {
    match run_all(&std::env::var("FILETEST").unwrap_or_default(), Mode::Check) {
        Ok(count) => println!("{count} file tests passed"),
        Err(failures) => panic!("{failures}"),
    }
}
