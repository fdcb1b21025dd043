//! The specialization constants of SPIR-V and GLSL input that take their values as it is read.

use std::cell::RefCell;

use ir_core::{Diagnostic, Module, OverrideData, Target};

use crate::overrides::{is_named, require_value};
use crate::{Options, Source};

/// Those of the last reading.
#[derive(Default)]
pub struct Frozen(RefCell<Vec<OverrideData>>);

impl Frozen {
    /// As [`Source::read_with`], with the caller's values for the constants that cannot stay overrides.
    #[cfg_attr(not(any(feature = "spirv", feature = "glsl")), expect(unused_variables))]
    pub fn read(
        &self,
        source: &Source,
        target: Target,
        options: &Options,
    ) -> Result<(Module, Vec<Diagnostic>), Diagnostic> {
        match source.language() {
            #[cfg(feature = "spirv")]
            crate::Language::Spirv => {
                let _span = tracing::debug_span!("read").entered();
                let reader = read_spirv::Reader::new(source.binary());
                Ok((self.read_spirv(reader, target, &options.overrides)?, Vec::new()))
            }
            #[cfg(feature = "glsl")]
            crate::Language::Glsl(stage) => {
                let _span = tracing::debug_span!("read").entered();
                source
                    .read_glsl(stage, |reader| self.read_spirv(reader, target, &options.overrides))
            }
            _ => source.read_with(options),
        }
    }

    #[cfg(any(feature = "spirv", feature = "glsl"))]
    fn read_spirv(
        &self,
        reader: read_spirv::Reader<'_>,
        target: Target,
        values: &[(String, f64)],
    ) -> Result<Module, Diagnostic> {
        self.0.take();
        reader.read_for(target.capabilities(), |data| {
            self.0.borrow_mut().push(data.clone());
            let given = values.iter().rfind(|(key, _)| is_named(data, key));
            let Some((key, value)) = given else { return Ok(None) };
            let bits =
                data.ty.as_scalar().and_then(|scalar| crate::overrides::exact_bits(scalar, *value));
            let unfit = || format!("the type of override `{key}` cannot hold {value}");
            bits.map(Some).ok_or_else(|| Diagnostic::error("bad-override", unfit()))
        })
    }

    /// Refuses one that was given no value, where a host would expect to set it.
    pub fn require_values(
        &self,
        target: Target,
        values: &[(String, f64)],
    ) -> Result<(), Diagnostic> {
        let cause = "sizes an array or has two defaults, so the host could not set it";
        let frozen = self.0.borrow();
        let mut expected = frozen.iter().filter(|_| target.capabilities().has_overrides);
        expected.try_for_each(|data| require_value(data, values, cause))
    }

    /// The options for the module that was read, which no longer has these overrides.
    pub fn without_their_values(&self, options: &Options) -> Options {
        let (frozen, mut options) = (self.0.borrow(), options.clone());
        options.overrides.retain(|(key, _)| !frozen.iter().any(|data| is_named(data, key)));
        options
    }
}
