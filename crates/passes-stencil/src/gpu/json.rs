//! A plan as JSON, for hosts in other languages.

use std::fmt::{self, Display, Formatter, Write};

use ir_analysis::stencil::LoweredParam;

use super::{Buffer, Count, Dispatch, Parameter, Plan, Role, Step};

impl Display for Plan {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{{\n  \"kernel\": {},\n  \"group\": {},", string(&self.kernel), self.group)?;
        writeln!(f, "  \"buffers\": {},", lines(1, self.buffers.iter().map(buffer)))?;
        writeln!(f, "  \"parameters\": {},", lines(1, self.parameters.iter().map(parameter)))?;
        write!(f, "  \"steps\": {}\n}}", lines(1, self.steps.iter().map(step)))
    }
}

fn string(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            '\0'..' ' => _ = write!(quoted, "\\u{:04x}", u32::from(c)),
            _ => quoted.push(c),
        }
    }
    quoted + "\""
}

/// An array with an item to a line.
fn lines(depth: usize, items: impl Iterator<Item = String>) -> String {
    let indent = "  ".repeat(depth);
    let items: Vec<String> = items.map(|item| format!("\n{indent}  {item}")).collect();
    format!("[{}\n{indent}]", items.join(","))
}

fn count(count: Count) -> String {
    match count.axis {
        Some(axis) => format!(r#"{{"axis": "{axis}", "plus": {}}}"#, count.plus),
        None => count.plus.to_string(),
    }
}

fn counts(each: [Count; 3]) -> String {
    format!("[{}]", each.map(count).join(", "))
}

fn buffer(buffer: &Buffer) -> String {
    let role = match buffer.role {
        Role::Parameters => r#""parameters""#.into(),
        Role::Argument(index) => format!(r#""argument", "argument": {index}"#),
        Role::Workspace => r#""workspace""#.into(),
    };
    let element =
        buffer.element.map(|element| format!(r#", "element": "{element}""#)).unwrap_or_default();
    let size = buffer
        .size
        .map(|size| format!(r#", "bytes": {}, "points": {}"#, size.bytes, counts(size.points)));
    let (binding, name, writable, size) =
        (buffer.binding, string(&buffer.name), buffer.writable, size.unwrap_or_default());
    format!(
        r#"{{"binding": {binding}, "name": {name}, "role": {role}{element}, "writable": {writable}{size}}}"#
    )
}

fn parameter(parameter: &Parameter) -> String {
    let along = |what, index, axis| format!(r#""{what}", "argument": {index}, "axis": "{axis}""#);
    let within = |what, index, dimension| {
        format!(r#""{what}", "argument": {index}, "dimension": {dimension}"#)
    };
    let value = match parameter.value {
        LoweredParam::DomainSize(axis) => format!(r#""domain_size", "axis": "{axis}""#),
        LoweredParam::Same(index) => format!(r#""scalar", "argument": {index}"#),
        LoweredParam::Base(index) | LoweredParam::Origin(index) => {
            format!(r#""origin", "argument": {index}"#)
        }
        LoweredParam::Stride(index, axis) => along("stride", index, axis),
        LoweredParam::Low(index, axis) => along("low", index, axis),
        LoweredParam::High(index, axis) => along("high", index, axis),
        LoweredParam::DataStride(index, dimension) => within("data_stride", index, dimension),
        LoweredParam::DataSize(index, dimension) => within("data_size", index, dimension),
    };
    let (offset, name, ty) = (parameter.offset, string(&parameter.name), parameter.ty);
    format!(r#"{{"offset": {offset}, "name": {name}, "type": "{ty}", "value": {value}}}"#)
}

fn step(step: &Step) -> String {
    format!(
        r#"{{"repeat": {}, "dispatches": {}}}"#,
        count(step.repeat),
        lines(2, step.dispatches.iter().map(dispatch))
    )
}

fn dispatch(Dispatch { entry, bindings, invocations, workgroup_size }: &Dispatch) -> String {
    let (entry, invocations) = (string(entry), counts(*invocations));
    format!(
        r#"{{"entry": {entry}, "bindings": {bindings:?}, "workgroup_size": {workgroup_size:?}, "invocations": {invocations}}}"#
    )
}
