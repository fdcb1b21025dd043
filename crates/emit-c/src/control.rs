//! Structured control flow. Results and region parameters are variables that jumps assign.

use std::collections::BTreeSet;

use ir_core::{Case, Diagnostic, ForMode, Inst, Op, OrInternal, Region, Value};

use crate::constants::literal;
use crate::function::Writer;
use crate::scalar::bare;

/// A loop that is being written under an OpenMP directive.
pub(crate) struct Directive {
    owner: Inst,
    mode: ForMode,
}

impl Writer<'_, '_> {
    /// Starts an instruction that owns regions.
    pub fn open(&mut self, inst: Inst) -> Result<(), Diagnostic> {
        let function = self.function;
        let (args, regions) = (function.args(inst), function.regions(inst));
        if let Op::For(mode) = function.op(inst) {
            return self.open_for(inst, mode);
        }
        for &result in function.results(inst) {
            self.declare(result, None)?;
        }
        let header = match function.op(inst) {
            Op::If => format!("if ({}) {{", bare(&self.operand(args[0])?)),
            Op::Switch => format!("switch ({}) {{", bare(&self.operand(args[0])?)),
            _ => {
                self.declare_all(function.region_params(regions[0]), args)?;
                "for (;;) {".into()
            }
        };
        self.indent(header);
        Ok(())
    }

    fn declare_all(&mut self, variables: &[Value], firsts: &[Value]) -> Result<(), Diagnostic> {
        variables.iter().zip(firsts).try_for_each(|(&variable, &first)| {
            let first = self.operand(first)?;
            self.declare(variable, Some(&first))
        })
    }

    fn open_for(&mut self, inst: Inst, mode: ForMode) -> Result<(), Diagnostic> {
        let function = self.function;
        let (args, params) =
            (function.args(inst), function.region_params(function.regions(inst)[0]));
        let (start, end) = (self.operand(args[0])?, self.operand(args[1])?);
        self.declare_all(&params[1..], &args[2..])?;
        for (&result, &carried) in function.results(inst).iter().zip(&params[1..]) {
            self.texts[result] = self.texts[carried].clone();
        }
        self.write_directive(inst, mode, &start, &end);
        self.for_header(inst, mode)
    }

    /// Opens the C loop of a `for`, and names its index.
    pub fn for_header(&mut self, inst: Inst, mode: ForMode) -> Result<(), Diagnostic> {
        let function = self.function;
        let (args, params) =
            (function.args(inst), function.region_params(function.regions(inst)[0]));
        let (start, end) = (self.operand(args[0])?, self.operand(args[1])?);
        let (ty, index) =
            (self.unit.types.value(function.ty(params[0]))?, self.fresh_name(params[0]));
        if mode.reverse {
            let above = self.namer.unique(format!("{index}_above"));
            self.indent(format!("for ({ty} {above} = {end}; {above} > {start}; {above}--) {{"));
            self.line(format!("{ty} {index} = {above} - 1;"));
        } else {
            self.indent(format!("for ({ty} {index} = {start}; {index} < {end}; {index}++) {{"));
        }
        self.texts[params[0]] = index;
        Ok(())
    }

    /// Running independent turns in order is always right, so what OpenMP forbids is left out.
    fn write_directive(&mut self, inst: Inst, wanted: ForMode, start: &str, end: &str) {
        let function = self.function;
        if !(wanted.parallel || wanted.simd)
            || self.is_cuda()
            || self.in_simd_loop()
            || !function.results(inst).is_empty()
        {
            return;
        }
        let mut inside = function.insts_within(function.regions(inst)[0]);
        let allocates = inside.any(|inner| function.op(inner) == Op::Scratch);
        let parallel = self.starts_threads(wanted);
        let mode = ForMode::default().parallel(parallel).simd(wanted.simd && !allocates);
        if mode == ForMode::default() {
            return;
        }
        if parallel && allocates {
            let flag = self.label(inst, "failed");
            self.line(format!("bool {flag} = false;"));
        }
        let copies =
            if parallel { self.private_copies(function.regions(inst)[0]) } else { String::new() };
        let shared = format!(
            "schedule(static) if (parallel: (uint64_t){end} - (uint64_t){start} > 1){copies}"
        );
        // Even a team of one thread takes half a microsecond to set up.
        let bound =
            |side: usize| function.as_int(&self.unit.module.consts, function.args(inst)[side]);
        let has_one_turn =
            bound(0).zip(bound(1)).is_some_and(|(start, end)| end.saturating_sub(start) <= 1);
        match (mode.parallel, mode.simd) {
            _ if has_one_turn => {}
            (true, true) => self.line(format!("#pragma omp parallel for simd {shared}")),
            (true, false) => self.line(format!("#pragma omp parallel for {shared}")),
            _ => self.line("#pragma omp simd".into()),
        }
        self.directives.push(Directive { owner: inst, mode });
    }

    /// The clause that gives each thread its own copy of the numbers and pointer parameters that a
    /// loop takes from outside. Without it, clang loads them again after every store.
    pub fn private_copies(&self, body: Region) -> String {
        let function = self.function;
        let is_copied = |&&value: &&Value| {
            let is_array = function.params().contains(&value)
                && self.whole_pointee(function.ty(value)).is_none();
            is_array || function.ty(value).as_scalar().is_some()
        };
        // What the loop itself defines has no text yet.
        let used = function.insts_within(body).flat_map(|inst| function.args(inst));
        let texts = used.filter(is_copied).map(|&value| self.texts[value].as_str());
        let names: BTreeSet<&str> = texts.filter(|text| !text.is_empty()).collect();
        match names.is_empty() {
            true => String::new(),
            false => format!(" firstprivate({})", Vec::from_iter(names).join(", ")),
        }
    }

    /// Whether a loop here that may be shared among threads is.
    pub fn starts_threads(&self, mode: ForMode) -> bool {
        mode.parallel && self.unit.options.threads && self.directives.is_empty()
    }

    pub fn in_simd_loop(&self) -> bool {
        self.directives.last().is_some_and(|directive| directive.mode.simd)
    }

    /// Ends the kernel with its status for lack of memory, if `condition` holds.
    /// No jump may leave a parallel loop, so there a flag takes the news out.
    pub fn leave_without_memory(&mut self, condition: &str) {
        let Some(owner) = self.directives.first().map(|directive| directive.owner) else {
            return self.line(format!("if ({condition}) return 1;"));
        };
        let (flag, next) = (self.label(owner, "failed"), self.label(owner, "next"));
        self.line(format!(
            "if ({condition}) {{ __atomic_store_n(&{flag}, true, __ATOMIC_RELAXED); goto {next}; }}"
        ));
    }

    /// The one name that an instruction has for a purpose.
    fn label(&mut self, inst: Inst, purpose: &'static str) -> String {
        self.labels
            .entry((inst, purpose))
            .or_insert_with(|| self.namer.unique(purpose.into()))
            .clone()
    }

    fn place_label(&mut self, inst: Inst, purpose: &'static str) {
        if let Some(label) = self.labels.remove(&(inst, purpose)) {
            self.line(format!("{label}:;"));
        }
    }

    pub fn enter(&mut self, region: Region, owner: Inst) -> Result<(), Diagnostic> {
        let function = self.function;
        match (function.op(owner), function.region_index(region)) {
            (Op::If, 1) => {
                let is_empty = function.first(region).is_some_and(|first| {
                    function.op(first) == Op::Yield && function.args(first).is_empty()
                });
                if !is_empty {
                    self.outdent("} else {");
                    self.depth += 1;
                }
            }
            (Op::Switch, _) => {
                let selector = function.ty(function.args(owner)[0]);
                let scalar = selector.as_scalar().or_internal("an integer selector")?;
                let labels = function.cases(region).iter().map(|case| match *case {
                    Case::Value(value) => {
                        format!("case {}: ", bare(&literal(scalar, value as u64 & scalar.mask())))
                    }
                    Case::Default => "default: ".into(),
                });
                self.indent(labels.collect::<String>() + "{");
            }
            (Op::Loop, 0) => {
                let continuing = function.region_params(function.regions(owner)[1]);
                // NVRTC warns of their uses if the body never comes to its end.
                let first = self.is_cuda().then_some("{}");
                continuing.iter().try_for_each(|&param| self.declare(param, first))?;
                // In C++ no `goto` may pass a declaration that is in scope at its label.
                if self.is_cuda() {
                    self.indent("{".into());
                }
            }
            (Op::Loop, _) => {
                if self.is_cuda() {
                    self.outdent("}");
                }
                self.place_label(owner, "next");
            }
            _ => {}
        }
        Ok(())
    }

    pub fn leave(&mut self, owner: Inst) {
        if self.function.op(owner) == Op::Switch {
            self.outdent("}");
        }
    }

    /// Ends an instruction that owns regions.
    pub fn close(&mut self, inst: Inst) {
        self.place_label(inst, "next");
        self.outdent("}");
        self.directives.pop_if(|directive| directive.owner == inst);
        if let Some(flag) = self.labels.remove(&(inst, "failed")) {
            self.leave_without_memory(&flag);
        }
    }

    /// Writes a `yield`, `break`, `break_if` or `continue`.
    pub fn jump(&mut self, inst: Inst) -> Result<(), Diagnostic> {
        let function = self.function;
        let (op, args) = (function.op(inst), function.args(inst));
        let Some(target) = function.jump_target(inst) else { return self.give_back(None) };
        let params = |index: usize| function.region_params(function.regions(target)[index]);
        let is_direct =
            |index: usize| function.parent(inst) == Some(function.regions(target)[index]);
        match (op, function.op(target)) {
            (Op::Yield, Op::For(_)) => self.assign(&params(0)[1..], args)?,
            (Op::Yield, Op::Loop) if is_direct(1) => self.assign(params(0), args)?,
            (Op::Yield | Op::Continue, Op::Loop) => {
                self.assign(params(1), args)?;
                if !is_direct(0) {
                    let label = self.label(target, "next");
                    self.line(format!("goto {label};"));
                }
            }
            (Op::BreakIf, _) => {
                let (next, results) = args[1..].split_at(params(0).len());
                let condition = self.operand(args[0])?;
                self.indent(format!("if ({}) {{", bare(&condition)));
                self.assign(function.results(target), results)?;
                self.line("break;".into());
                self.outdent("}");
                self.assign(params(0), next)?;
            }
            (_, owner) => {
                self.assign(function.results(target), args)?;
                if owner != Op::If {
                    self.line("break;".into());
                }
            }
        }
        Ok(())
    }

    /// Assigns all at once: a value may be made from the variables that it replaces.
    pub fn assign(&mut self, variables: &[Value], values: &[Value]) -> Result<(), Diagnostic> {
        let changed: Vec<_> =
            variables.iter().zip(values).filter(|(variable, value)| variable != value).collect();
        let mut statements = Vec::with_capacity(changed.len());
        for &(&variable, &value) in &changed {
            let (name, mut text) = (self.operand(variable)?, self.operand(value)?);
            let is_carried = self.function.def_inst(variable).is_none();
            if changed.len() > 1 && is_carried && self.function.as_const(value).is_none() {
                let (ty, copy) =
                    (self.variable_type(variable)?, self.namer.unique(format!("{name}_next")));
                self.line(format!("{ty}{copy} = {};", bare(&text)));
                text = copy;
            }
            statements.push(format!("{name} = {};", bare(&text)));
        }
        statements.into_iter().for_each(|statement| self.line(statement));
        Ok(())
    }

    /// Writes a `return`. A kernel returns its status, and its value through a pointer.
    pub fn give_back(&mut self, value: Option<Value>) -> Result<(), Diagnostic> {
        let text = value.map(|value| self.operand(value)).transpose()?;
        match (self.function.entry.is_some() && !self.is_cuda(), text.as_deref().map(bare)) {
            (true, Some(text)) => self.line(format!("*rg_result = {text}; return 0;")),
            (true, None) => self.line("return 0;".into()),
            (false, Some(text)) => self.line(format!("return {text};")),
            (false, None) => self.line("return;".into()),
        }
        Ok(())
    }
}
