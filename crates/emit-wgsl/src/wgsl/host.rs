//! Tells a host what the finished text calls things, and what it needs.

use ir_reflect::{EntryInterface, Interface, Requirements};

use super::Writer;

impl Writer<'_> {
    /// Bindings are as the module has them, so no slots are listed.
    pub(super) fn for_host(&self) -> Interface {
        let after = |start: &str| {
            self.directives
                .iter()
                .filter_map(|it| it.strip_prefix(start))
                .map(String::from)
                .collect()
        };
        let requirements = Requirements {
            version: None,
            features: after("enable "),
            extensions: after("requires "),
            wgpu_only: !self.warned_of.is_empty(),
        };
        let entry = |func| EntryInterface { name: self.funcs[func].clone(), ..Default::default() };
        let overrides = self.module.overrides.iter().filter_map(|(which, data)| {
            let written = self.overrides[which].as_ref()?;
            let is_declared = data.name.is_some() || data.id.is_some() || data.init.is_none();
            is_declared.then(|| (which, (Some(written.text.code.to_string()), data.id)))
        });
        Interface {
            requirements,
            entry_points: self.module.entry_points().map(entry).collect(),
            overrides: overrides.collect(),
        }
    }
}
