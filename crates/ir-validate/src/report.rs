//! Gathering the errors of one stage.

use ir_core::{Diagnostic, Listing, Module, Site};

use crate::Checked;

/// The errors found so far, each with what it is about.
#[derive(Default)]
pub struct Report {
    errors: Vec<(Site, Diagnostic)>,
    /// Set if a walk of the module may never end, so that it cannot be printed.
    pub is_unprintable: bool,
}

impl Report {
    /// Keeps the error of a check, if it has one. Gives whether the check held.
    #[inline]
    pub fn check(&mut self, site: Site, checked: Checked) -> bool {
        checked.map_err(|error| self.errors.push((site, error))).is_ok()
    }

    /// Ends a stage: the first error, with the others attached.
    pub fn finish(&mut self, module: &Module) -> Checked {
        if self.errors.is_empty() {
            return Ok(());
        }
        let listing = (!self.is_unprintable).then(|| Listing::of(module));
        let mut errors = self.errors.drain(..).map(|(site, error)| {
            let error = place(module, site, error);
            let excerpt = |site| listing.as_ref()?.excerpt(site);
            match excerpt(site).or_else(|| excerpt(owner(module, site)?)) {
                Some(excerpt) => error.with_excerpt(excerpt),
                None => error,
            }
        });
        errors.next().map_or(Ok(()), |first| Err(first.with_others(errors)))
    }
}

/// Gives an error the place of its site in the source.
fn place(module: &Module, site: Site, error: Diagnostic) -> Diagnostic {
    match site {
        Site::Override(which) => error.at(module.overrides[which].span),
        Site::Global(global) => error.at(module.globals[global].span),
        Site::External(external) => error.at(module.externals[external].span),
        Site::Func(func) => error.at(module.funcs[func].span),
        Site::Inst(func, inst) => {
            error.at(module.funcs[func].inst_span(inst)).at(module.funcs[func].span)
        }
        _ => error,
    }
}

/// What stands for a `yield` that the text leaves out.
fn owner(module: &Module, site: Site) -> Option<Site> {
    let Site::Inst(func, inst) = site else { return None };
    let owner = module.funcs[func].ancestors(inst).next();
    Some(owner.map_or(Site::Func(func), |owner| Site::Inst(func, owner)))
}
