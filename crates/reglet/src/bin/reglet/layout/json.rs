//! The report as JSON.

use reglet::ir::{ArrayLen, Major, StructType, Type, TypeData, Types};
use serde_json::{Value, json};

use super::reorder::Order;
use super::{Report, Subject, gaps, member_name, type_name};

pub fn of(report: &Report) -> Value {
    let structs = report.structs.iter().filter_map(|(ty, order)| {
        Some(structure(report, *ty, report.types.as_struct(*ty)?, order.as_ref()))
    });
    json!({
        "layout": report.shown,
        "compared_with": report.other,
        "buffers": report.subjects.iter().map(|each| subject(report, each)).collect::<Value>(),
        "structs": structs.collect::<Value>(),
    })
}

fn subject(report: &Report, subject: &Subject) -> Value {
    let differences = (subject.differences.iter())
        .map(|d| json!({ "path": d.path, "what": d.what, "value": d.shown, "other": d.other }));
    json!({
        "name": subject.name,
        "space": subject.space.map(|space| space.name()),
        "group": subject.binding.map(|at| at.group),
        "binding": subject.binding.map(|at| at.binding),
        "type": describe(report, subject.ty),
        "differences": differences.collect::<Value>(),
    })
}

/// A struct is named by its place in `structs`, since two may have one name.
fn describe(report: &Report, ty: Type) -> Value {
    let types: &Types = &report.types;
    let mut described = json!({ "name": type_name(types, ty), "size": types.size(ty) });
    match &types[ty] {
        TypeData::Matrix(matrix) => {
            described["stride"] = matrix.stride.into();
            described["row_major"] = (matrix.major == Major::Row).into();
        }
        TypeData::Array(array) => {
            described["stride"] = array.stride.into();
            described["length"] =
                if let ArrayLen::Fixed(len) = array.len { len.into() } else { Value::Null };
            described["element"] = describe(report, array.element);
        }
        TypeData::Struct(_) => described["struct"] = report.places[ty].into(),
        _ => {}
    }
    described
}

fn structure(report: &Report, ty: Type, data: &StructType, order: Option<&Order>) -> Value {
    let members = data.members.iter().enumerate().filter(|(_, member)| !member.filler).map(|(index, member)| {
        json!({ "name": member_name(index, member), "offset": member.offset, "type": describe(report, member.ty) })
    });
    let padding = gaps(&report.types, data)
        .into_iter()
        .map(|gap| json!({ "offset": gap.start, "size": gap.len() }));
    json!({
        "name": type_name(&report.types, ty),
        "size": data.size,
        "align": data.align,
        "members": members.collect::<Value>(),
        "padding": padding.collect::<Value>(),
        "better_order": order.map(|order| json!({ "members": order.members, "size": order.size })),
    })
}
