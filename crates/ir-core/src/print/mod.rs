//! Printing a module as `.rir` text. Invalid modules print too, for error reports.

mod function;
mod listing;
mod names;
mod types;

use std::fmt::{self, Display, Formatter, from_fn};

use cranelift_entity::{EntitySet, SecondaryMap};
use function::FunctionPrinter;
use listing::Mark;
pub use listing::{Listing, Site};
use names::{Namer, quote_name};
use rustc_hash::FxHashMap;
use types::Speller;

use crate::{
    Bounds, Const, Event, External, FORMAT_VERSION, Filter, Func, Function, Global, Init, Io,
    Module, Override, StructType, Type, Value,
};

/// The unique spelling of everything at module level.
#[derive(Default)]
struct Symbols {
    structs: FxHashMap<Type, String>,
    constants: FxHashMap<Const, String>,
    overrides: SecondaryMap<Override, String>,
    globals: SecondaryMap<Global, String>,
    externals: SecondaryMap<External, String>,
    funcs: SecondaryMap<Func, String>,
}

impl Symbols {
    fn new(module: &Module, structs: &[(Type, &StructType)], constants: &[Const]) -> Self {
        let (mut symbols, mut namer) = (Self::default(), Namer::default());
        for (which, data) in module.overrides.iter() {
            symbols.overrides[which] = namer.fresh(data.name.as_ref());
        }
        for (global, data) in module.globals.iter() {
            symbols.globals[global] = namer.fresh(data.name.as_ref());
        }
        for (external, data) in module.externals.iter() {
            symbols.externals[external] = namer.fresh(Some(&data.name));
        }
        for (func, function) in module.funcs.iter() {
            symbols.funcs[func] = namer.fresh(function.name.as_ref());
        }
        for &constant in constants {
            symbols.constants.insert(constant, namer.fresh(module.consts.name(constant)));
        }
        let mut namer = Namer::default();
        symbols
            .structs
            .extend(structs.iter().map(|(ty, data)| (*ty, namer.fresh(data.name.as_ref()))));
        symbols
    }
}

fn defined_values(function: &Function) -> impl Iterator<Item = Value> + '_ {
    function.walk(function.body()).flat_map(|event| {
        match event {
            Event::Enter(region) => function.region_params(region),
            Event::Inst(inst) => function.results(inst),
            _ => &[],
        }
        .iter()
        .copied()
    })
}

/// The named constants that instructions use, in order of first use.
fn named_constants(module: &Module) -> Vec<Const> {
    let mut seen = EntitySet::new();
    let operands = module.funcs.values().flat_map(|function| {
        let args = function.all_insts().flat_map(|inst| function.args(inst));
        args.filter_map(|&arg| function.as_const(arg))
    });
    operands.filter(|&each| module.consts.name(each).is_some() && seen.insert(each)).collect()
}

impl Module {
    /// The types that declarations and live instructions use, parts before wholes, in order of first use.
    pub fn used_types(&self) -> Vec<Type> {
        let (mut order, mut seen, mut stack) = (Vec::new(), EntitySet::new(), Vec::new());
        let mut visit = |root: Type| {
            stack.push((root, false));
            while let Some((ty, parts_done)) = stack.pop() {
                if parts_done {
                    order.push(ty);
                } else if seen.insert(ty) {
                    stack.push((ty, true));
                    stack.extend(self.types.children(ty).rev().map(|child| (child, false)));
                }
            }
        };
        self.globals.values().for_each(|global| visit(global.ty));
        for external in self.externals.values() {
            external.params.iter().chain(&external.result).for_each(|&ty| visit(ty));
        }
        for function in self.funcs.values() {
            let operands = function.all_insts().flat_map(|inst| function.args(inst)).copied();
            defined_values(function).chain(operands).for_each(|value| visit(function.ty(value)));
            function.result.into_iter().for_each(&mut visit);
        }
        order
    }
}

fn separated<T: Display>(items: impl Iterator<Item = T> + Clone) -> impl Display {
    from_fn(move |f| {
        let mut items = items.clone();
        items.next().map_or(Ok(()), |first| first.fmt(f))?;
        items.try_for_each(|item| write!(f, ", {item}"))
    })
}

fn io(io: Option<Io>) -> impl Display {
    from_fn(move |f| match io {
        None => Ok(()),
        Some(Io::Builtin(builtin)) => write!(f, " builtin({builtin})"),
        Some(Io::Location(location)) => {
            write!(f, " location({}", location.index)?;
            location.interpolation.map_or(Ok(()), |word| write!(f, ", {word}"))?;
            location.sampling.map_or(Ok(()), |word| write!(f, ", {word}"))?;
            location.blend_src.map_or(Ok(()), |source| write!(f, ", blend_src {source}"))?;
            f.write_str(if location.per_primitive { ", per_primitive" } else { "" })?;
            f.write_str(if location.relaxed { ", relaxed)" } else { ")" })
        }
    })
}

fn filter(filter: &Filter) -> impl Display {
    from_fn(|f| write!(f, "filter({}, {})", filter.level, quote_name(&filter.rule)))
}

fn write_struct(
    f: &mut Formatter<'_>,
    speller: Speller<'_>,
    ty: Type,
    data: &StructType,
) -> fmt::Result {
    let keyword = if data.record { "record" } else { "struct" };
    writeln!(f, "{keyword} {} size({}) align({}) {{", speller.ty(ty), data.size, data.align)?;
    for member in &data.members {
        f.write_str("  ")?;
        member.name.as_ref().map_or(Ok(()), |name| write!(f, "{}: ", quote_name(name)))?;
        let filler = if member.filler { " filler" } else { "" };
        writeln!(
            f,
            "{} offset({}){}{filler}",
            speller.ty(member.ty),
            member.offset,
            io(member.io)
        )?;
    }
    writeln!(f, "}}")
}

fn write_variables(
    f: &mut Formatter<'_>,
    module: &Module,
    speller: Speller<'_>,
    mark: Mark<'_>,
) -> fmt::Result {
    let finish = |f: &mut Formatter<'_>, init| match init {
        None => writeln!(f),
        Some(Init::Const(constant)) => {
            writeln!(f, " = {}", speller.constant(&module.consts, constant))
        }
        Some(Init::Computed(func)) => writeln!(f, " = call @{}", speller.symbols.funcs[func]),
    };
    for (which, data) in module.overrides.iter() {
        mark(Site::Override(which));
        write!(f, "override @{}: {}", speller.symbols.overrides[which], speller.ty(data.ty))?;
        data.id.map_or(Ok(()), |id| write!(f, " id({id})"))?;
        f.write_str(if data.shares_id { " shared" } else { "" })?;
        finish(f, data.init)?;
    }
    for (global, data) in module.globals.iter() {
        mark(Site::Global(global));
        write!(
            f,
            "global @{}: {} {}",
            speller.symbols.globals[global],
            speller.ty(data.ty),
            data.space
        )?;
        if data.access != data.space.default_access() {
            write!(f, " {}", data.access)?;
        }
        data.binding.map_or(Ok(()), |at| write!(f, " binding({}, {})", at.group, at.binding))?;
        data.attachment.map_or(Ok(()), |index| write!(f, " attachment({index})"))?;
        f.write_str(if data.uninitialized { " uninitialized" } else { "" })?;
        f.write_str(if data.coherent { " coherent" } else { "" })?;
        f.write_str(if data.volatile { " volatile" } else { "" })?;
        f.write_str(if data.aliased { " aliased" } else { "" })?;
        f.write_str(if data.restrict { " restrict" } else { "" })?;
        f.write_str(if data.relaxed { " relaxed" } else { "" })?;
        f.write_str(if data.uniformly_indexed { " uniformly_indexed" } else { "" })?;
        finish(f, data.init)?;
    }
    Ok(())
}

/// The module as `.rir` text, which `ir-text` parses back to the same module.
impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_module(f, self, &|_| {})
    }
}

fn write_externals(
    f: &mut Formatter<'_>,
    module: &Module,
    speller: Speller<'_>,
    mark: Mark<'_>,
) -> fmt::Result {
    for (external, data) in module.externals.iter() {
        mark(Site::External(external));
        let params = separated(data.params.iter().map(|&ty| speller.ty(ty)));
        write!(f, "extern @{}({params})", speller.symbols.externals[external])?;
        data.result.map_or(Ok(()), |ty| write!(f, " -> {}", speller.ty(ty)))?;
        writeln!(f, " {}", data.effects)?;
    }
    Ok(())
}

fn write_module(f: &mut Formatter<'_>, module: &Module, mark: Mark<'_>) -> fmt::Result {
    let as_struct = |ty| Some((ty, module.types.as_struct(ty)?));
    let structs: Vec<_> = module.used_types().into_iter().filter_map(as_struct).collect();
    let constants = named_constants(module);
    let symbols = &Symbols::new(module, &structs, &constants);
    let speller = Speller { types: &module.types, symbols };
    writeln!(f, "rir {FORMAT_VERSION}")?;
    if module.bounds != Bounds::Unchecked {
        writeln!(f, "bounds {}", module.bounds)?;
    }
    f.write_str(if module.precise { "precise\n" } else { "" })?;
    f.write_str(if module.demotes { "demotes\n" } else { "" })?;
    f.write_str(if module.clamps_bias { "clamps_bias\n" } else { "" })?;
    f.write_str(if module.unclamped_depth { "unclamped_depth\n" } else { "" })?;
    if !module.unguarded.is_empty() {
        writeln!(f, "unguarded {}", separated(module.unguarded.iter()))?;
    }
    module.spirv_version.map_or(Ok(()), |(major, minor)| writeln!(f, "spirv({major}, {minor})"))?;
    module.filters.iter().try_for_each(|each| writeln!(f, "{}", filter(each)))?;
    for (ty, data) in structs {
        writeln!(f)?;
        write_struct(f, speller, ty, data)?;
    }
    for constant in constants {
        let value = speller.constant(&module.consts, constant);
        writeln!(f, "\nconst @{} = {value}", symbols.constants[&constant])?;
    }
    if !(module.overrides.is_empty() && module.globals.is_empty()) {
        writeln!(f)?;
        write_variables(f, module, speller, mark)?;
    }
    if !module.externals.is_empty() {
        writeln!(f)?;
        write_externals(f, module, speller, mark)?;
    }
    module.funcs.keys().try_for_each(|func| {
        writeln!(f)?;
        FunctionPrinter::new(module, speller, func).write(f, mark)
    })
}
