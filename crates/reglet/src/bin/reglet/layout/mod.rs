//! `reglet layout`: where every byte of a buffer is.

mod compare;
mod draw;
mod json;
mod reorder;

use std::ops::Range;

use reglet::Diagnostic;
use reglet::ir::{
    Binding, EntitySet, LayoutRules, Member, Module, SecondaryMap, Space, StructType, Type,
    TypeData, Types,
};

use crate::compile::one_of;
use crate::failure::Failure;
use crate::input::{self, Input};
use crate::output;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// Lay the types out by these rules, and show where that differs from the input
    #[arg(long, value_parser = one_of(rule_names(), LayoutRules::from_name))]
    rules: Option<LayoutRules>,
    /// Show where the layout differs from what these rules give
    #[arg(long, value_name = "RULES", value_parser = one_of(rule_names(), LayoutRules::from_name))]
    compare: Option<LayoutRules>,
    /// Write JSON, for scripts
    #[arg(long)]
    json: bool,
}

fn rule_names() -> Vec<&'static str> {
    LayoutRules::ALL.iter().map(|rules| rules.name()).collect()
}

/// A buffer, or a struct that stands alone.
struct Subject {
    name: String,
    space: Option<Space>,
    binding: Option<Binding>,
    ty: Type,
    differences: Vec<compare::Difference>,
}

/// All that is shown, in either form.
struct Report {
    types: Types,
    /// The layout that is shown: a rule set, or `declared`.
    shown: &'static str,
    /// The layout that it is compared with.
    other: Option<&'static str>,
    subjects: Vec<Subject>,
    /// Each struct once, wholes first, with a better order of members if there is one.
    structs: Vec<(Type, Option<reorder::Order>)>,
    /// Where each struct is in `structs`.
    places: SecondaryMap<Type, usize>,
}

fn subjects(module: &Module) -> Vec<Subject> {
    let subject = |name: Option<&str>, space, binding, ty| Subject {
        name: name.unwrap_or("unnamed").into(),
        space,
        binding,
        ty,
        differences: Vec::new(),
    };
    let buffers = module.globals.values().filter(|global| global.space.is_host_visible());
    let mut found: Vec<Subject> =
        buffers.map(|g| subject(g.name.as_deref(), Some(g.space), g.binding, g.ty)).collect();
    for function in module.entry_points().map(|func| &module.funcs[func]) {
        found.extend(function.params().iter().filter_map(|&param| {
            let to = module.types.as_pointer(function.ty(param))?;
            Some(subject(
                function.value_name(param).map(|name| &**name),
                Some(to.space),
                None,
                to.pointee,
            ))
        }));
    }
    if found.is_empty() {
        let structs = module.types.iter().filter_map(|ty| Some((ty, module.types.as_struct(ty)?)));
        found.extend(structs.map(|(ty, data)| subject(data.name.as_deref(), None, None, ty)));
    }
    for subject in &mut found {
        if let TypeData::BindingArray(buffer, _) = module.types[subject.ty] {
            subject.ty = buffer;
        }
    }
    found
}

fn report(module: Module, arguments: &Arguments) -> Result<Report, Diagnostic> {
    let mut subjects = subjects(&module);
    let mut types = module.types;
    let is_compared = arguments.rules.is_some() || arguments.compare.is_some();
    for subject in &mut subjects {
        let declared = subject.ty;
        let mut under = |rules: Option<LayoutRules>| {
            rules.map_or(Ok(declared), |rules| rules.apply(&mut types, declared))
        };
        let (shown, other) = (under(arguments.rules)?, under(arguments.compare)?);
        subject.ty = shown;
        if is_compared {
            subject.differences = compare::differences(&types, &subject.name, shown, other);
        }
    }
    let (mut structs, mut places, mut seen) = (Vec::new(), SecondaryMap::new(), EntitySet::new());
    let rules = arguments.rules.unwrap_or(LayoutRules::Wgsl);
    let mut waiting: Vec<Type> = subjects.iter().rev().map(|subject| subject.ty).collect();
    while let Some(ty) = waiting.pop() {
        if seen.insert(ty) {
            waiting.extend(types.children(ty).rev());
            if types.as_struct(ty).is_some() {
                places[ty] = structs.len();
                structs.push((ty, reorder::better_order(&mut types, ty, rules)));
            }
        }
    }
    let label = |rules: Option<LayoutRules>| rules.map_or("declared", LayoutRules::name);
    Ok(Report {
        types,
        shown: label(arguments.rules),
        other: is_compared.then(|| label(arguments.compare)),
        subjects,
        structs,
        places,
    })
}

/// The bytes between and after a struct's members.
fn gaps(types: &Types, data: &StructType) -> Vec<Range<u32>> {
    let members = data.members.iter().filter(|member| !member.filler);
    let starts =
        [0].into_iter().chain(members.clone().map(|member| member.offset + types.size(member.ty)));
    let ends = members.map(|member| member.offset).chain([data.size]);
    starts.zip(ends).map(|(start, end)| start..end).filter(|gap| !gap.is_empty()).collect()
}

fn member_name(index: usize, member: &Member) -> String {
    member.name.as_deref().map_or_else(|| format!("member{index}"), Into::into)
}

/// A type as people read it, without the sigil that marks a struct in `.rir`.
fn type_name(types: &Types, ty: Type) -> String {
    types.display(ty).to_string().replacen('$', "", 1)
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let source = arguments.input.load()?;
    let module = source.read().and_then(|module| ir_validate::validate(&module).map(|()| module));
    let report =
        module.and_then(|module| report(module, arguments)).map_err(input::fault(&source))?;
    let text =
        if arguments.json { format!("{:#}\n", json::of(&report)) } else { draw::of(&report) };
    output::print(text.as_bytes())
}
