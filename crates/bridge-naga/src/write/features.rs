//! What a module needs of a device, in the terms of naga's validator.

use naga::valid::{Capabilities, ValidationFlags, Validator};

use super::validation_flags;

/// The capabilities without which naga's validator refuses a valid module, in lower case.
pub fn needed_features(module: &naga::Module) -> Vec<String> {
    names(needed(module))
}

pub(super) fn names(features: Capabilities) -> Vec<String> {
    features.iter_names().map(|(name, _)| name.to_ascii_lowercase()).collect()
}

pub(super) fn needed(module: &naga::Module) -> Capabilities {
    let mut needed = Capabilities::all();
    let each: Vec<Capabilities> = needed.iter().collect();
    drop_spare(module, validation_flags(module), &each, &mut needed);
    needed
}

/// Most modules need none or few, so halving takes far fewer validations than trying each.
fn drop_spare(
    module: &naga::Module,
    flags: ValidationFlags,
    tried: &[Capabilities],
    needed: &mut Capabilities,
) {
    let without = tried.iter().fold(*needed, |rest, &one| rest - one);
    if Validator::new(flags, without).validate(module).is_ok() {
        *needed = without;
    } else if tried.len() > 1 {
        // Later ones go first: where either of two will do, the earlier asks for less.
        let (earlier, later) = tried.split_at(tried.len() / 2);
        drop_spare(module, flags, later, needed);
        drop_spare(module, flags, earlier, needed);
    }
}
