//! Which shaders are read, and what is said of the others.
//!
//! Each line of a file in `cases/` is a verdict, a `|` and a shader, which is read after the file's
//! `prelude` lines. The verdict is one of these:
//!
//! - `valid`.
//! - `holds`: the text is a condition on constants, which is true.
//! - `wgpu`: it is read, but not if strict.
//! - `warns`: it is read with a warning, and refused if strict.
//! - Part of the message of the first error, whose place the shader marks with `«` and `»`.

use ir_core::{Diagnostic, Severity};
use read_wgsl::{Options, Shader};

fn read(source: &str, strict: bool) -> Result<Shader, Diagnostic> {
    let shader = read_wgsl::read(source, &Options::default().strict(strict))?;
    ir_validate::validate(&shader.module).unwrap_or_else(|error| panic!("{source}\n{error}"));
    Ok(shader)
}

fn check(verdict: &str, marked: &str, prelude: &str) -> Result<(), String> {
    let text = marked.replace(['«', '»'], "");
    let source = match verdict {
        "holds" => format!("enable f16; const_assert {text}; fn f() {{ const_assert {text}; }}"),
        _ => text,
    } + prelude;
    let (lenient, strict) = (read(&source, false), read(&source, true));
    let is_warning = |it: &Diagnostic| it.severity == Severity::Warning;
    let agrees = match (verdict, &lenient, &strict) {
        ("valid" | "holds", Ok(_), Ok(_)) => true,
        ("wgpu", Ok(shader), Err(_)) => shader.warnings.is_empty(),
        ("warns", Ok(shader), Err(_)) => shader.warnings.iter().any(is_warning),
        (_, Err(error), Err(_)) => {
            let place = marked.find('«').zip(marked.find('»'));
            let place = place.map(|(start, end)| start..end - '«'.len_utf8());
            error.message.contains(verdict) && error.span.range() == place
        }
        _ => false,
    };
    let show = |outcome: Result<Shader, Diagnostic>| match outcome {
        Ok(shader) => format!("read, with {} warnings", shader.warnings.len()),
        Err(error) => {
            format!("{} at {:?}", error.message, error.span.range().map(|it| &source[it]))
        }
    };
    if agrees { Ok(()) } else { Err(format!("{}; if strict, {}", show(lenient), show(strict))) }
}

fn check_file(file: &str) {
    let lines = file.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let (mut prelude, mut failures) = (String::new(), Vec::new());
    for line in lines {
        match line.split_once(" | ").expect(line) {
            ("prelude", text) => prelude += &format!("\n{text}"),
            (verdict, text) => {
                failures.extend(
                    check(verdict, text, &prelude).err().map(|it| format!("{line}\n    {it}")),
                );
            }
        }
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

macro_rules! files {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            check_file(include_str!(concat!("cases/", stringify!($name), ".txt")));
        }
    )*};
}

files!(syntax constants declarations expressions statements interface uniformity extensions);
