//! The report as text, with a picture of the bytes.

use std::collections::BTreeSet;

use reglet::ir::{StructType, Type, TypeData, Types};

use super::reorder::Order;
use super::{Report, Subject, gaps, member_name, type_name};

const ROW: u32 = 16;
/// A long member shows this many rows, and then its last.
const ROWS_PER_MEMBER: u32 = 4;
const PADDING: char = '.';

pub fn of(report: &Report) -> String {
    if report.subjects.is_empty() {
        return "There are no buffers and no structs.\n".into();
    }
    let mut lines = vec![format!(
        "Layout: {}. In the pictures a letter is a byte of data, and `{PADDING}` of padding.",
        report.shown
    )];
    for subject in &report.subjects {
        draw_subject(&mut lines, report, subject);
    }
    for (ty, order) in &report.structs {
        if let Some(data) = report.types.as_struct(*ty) {
            draw_struct(&mut lines, &report.types, *ty, data, order.as_ref());
        }
    }
    lines.join("\n") + "\n"
}

fn draw_subject(lines: &mut Vec<String>, report: &Report, subject: &Subject) {
    let (types, ty) = (&report.types, subject.ty);
    if let Some(space) = subject.space {
        let place = subject
            .binding
            .map_or(String::new(), |at| format!(" at group {}, binding {}", at.group, at.binding));
        lines.push(format!("\n{space} {}: {}{place}", subject.name, type_name(types, ty)));
        match &types[ty] {
            TypeData::Struct(_) => {}
            TypeData::Array(array) if !types.is_sized(ty) => {
                lines.push(format!("  {} bytes per element", array.stride))
            }
            _ => lines.push(format!("  {} bytes", types.size(ty))),
        }
        if types.as_struct(ty).is_none() {
            lines.extend(picture(types, &[(0, ty, 'x')], types.size(ty)));
        }
    } else if report.other.is_some() {
        lines.push(format!("\n{}", subject.name));
    }
    let Some(other) = report.other else { return };
    let verdict = if subject.differences.is_empty() { "the same as" } else { "differs from" };
    lines.push(format!("  {verdict} the {other} layout"));
    for d in &subject.differences {
        lines.push(format!(
            "    {}: {} {} ({}), {} ({other})",
            d.path, d.what, d.shown, report.shown, d.other
        ));
    }
}

fn draw_struct(
    lines: &mut Vec<String>,
    types: &Types,
    ty: Type,
    data: &StructType,
    order: Option<&Order>,
) {
    let (name, wasted) =
        (type_name(types, ty), gaps(types, data).iter().map(|gap| gap.len()).sum::<usize>());
    lines.push(format!(
        "\nstruct {name}: {} bytes, aligned to {}, {wasted} between and after its members",
        data.size, data.align
    ));
    lines.push(format!("  {:>8} {:>8}     member", "offset", "size"));
    let members = data.members.iter().enumerate().filter(|(_, member)| !member.filler);
    let (mut rows, mut parts) = (Vec::new(), Vec::new());
    for ((index, member), letter) in members.zip(('a'..='z').chain('A'..='Z').cycle()) {
        let text = format!("{}: {}", member_name(index, member), type_name(types, member.ty));
        rows.push((member.offset, types.size(member.ty), letter, text));
        parts.push((member.offset, member.ty, letter));
    }
    rows.extend(
        gaps(types, data)
            .into_iter()
            .map(|gap| (gap.start, gap.end - gap.start, PADDING, "padding".into())),
    );
    rows.sort();
    lines
        .extend(rows.iter().map(|(offset, size, letter, text)| {
            format!("  {offset:8} {size:8}  {letter}  {text}")
        }));
    lines.push(String::new());
    lines.extend(picture(types, &parts, data.size));
    if let Some(Order { members, size }) = order {
        lines.push(format!("\n  in this order it takes {size} bytes: {}", members.join(", ")));
    }
}

/// Rows of bytes for parts given as offset, type and letter, in order of offset.
fn picture(types: &Types, parts: &[(u32, Type, char)], size: u32) -> Vec<String> {
    let mut rows = BTreeSet::from([0, size.saturating_sub(1) / ROW]);
    for &(offset, ty, _) in parts {
        let last = (offset + types.size(ty).saturating_sub(1)) / ROW;
        rows.extend((offset / ROW..last).take(ROWS_PER_MEMBER as usize).chain([last]));
    }
    let byte = |at: u32| match parts[..parts.partition_point(|part| part.0 <= at)].last() {
        Some(&(offset, ty, letter)) if is_data(types, ty, at - offset) => letter,
        _ => PADDING,
    };
    let (mut lines, mut next) = (Vec::new(), 0);
    for row in rows {
        lines.extend((row > next).then(|| format!("  {:>8}", ":")));
        let bytes: Vec<char> = (row * ROW..size).take(ROW as usize).map(byte).collect();
        let words: Vec<String> = bytes.chunks(4).map(String::from_iter).collect();
        lines.push(format!("  {:8} |{}|", row * ROW, words.join("|")));
        next = row + 1;
    }
    lines
}

fn is_data(types: &Types, ty: Type, at: u32) -> bool {
    at < types.size(ty)
        && match &types[ty] {
            TypeData::Matrix(matrix) => {
                at % matrix.stride < matrix.stored_vectors().1 * matrix.scalar.size()
            }
            TypeData::Array(array) => is_data(types, array.element, at % array.stride),
            TypeData::Struct(data) => (data.members.iter().rfind(|member| member.offset <= at))
                .is_some_and(|member| {
                    !member.filler && is_data(types, member.ty, at - member.offset)
                }),
            _ => true,
        }
}
