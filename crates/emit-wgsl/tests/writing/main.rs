//! What the writer makes of modules that no pass has touched.

mod declarations;
mod edges;
mod form;
mod uniformity;

use emit_wgsl::{Output, emit};
use ir_core::Module;
use pretty_assertions::assert_eq;

fn read(wgsl: &str) -> Module {
    let shader = read_wgsl::read(wgsl, &Default::default());
    shader.unwrap_or_else(|error| panic!("{error}\n{wgsl}")).module
}

fn parse(rir: &str) -> Module {
    let module = ir_text::parse(rir).unwrap();
    ir_validate::validate(&module).unwrap();
    module
}

/// Writes a module. A strict reader must take the text exactly if no warning says otherwise.
fn output(module: &Module) -> Output {
    let output = emit(module).unwrap();
    read(&output.text);
    let strict = read_wgsl::read(&output.text, &read_wgsl::Options::default().strict(true));
    let is_for_wgpu = output.warnings.iter().any(|warning| warning.code == "wgpu-only");
    assert_eq!(strict.is_err(), is_for_wgpu, "{:?}\n{}", strict.err(), output.text);
    output
}

fn rewritten(wgsl: &str) -> String {
    output(&read(wgsl)).text
}

fn written(rir: &str) -> String {
    output(&parse(rir)).text
}

/// Checks that a source in the writer's own style comes back as it is.
fn survives(wgsl: &str) {
    assert_eq!(rewritten(wgsl), wgsl);
}

fn refusal(rir: &str) -> String {
    let message = emit(&parse(rir)).unwrap_err().message;
    message.strip_prefix("WGSL cannot express ").unwrap().to_owned()
}
