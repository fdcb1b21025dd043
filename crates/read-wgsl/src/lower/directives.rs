//! `enable`, `requires` and diagnostic filters.

use ir_core::{Diagnostic, Filter, FilterLevel, Scalar, Span};
use rustc_hash::FxHashMap;

use super::Lowerer;
use crate::fault::{Fault, Result, closest, invalid, unsupported};
use crate::syntax::ast::{Attribute, AttributeKind, Directive, Word};

macro_rules! extensions {
    ($($extension:ident $name:literal,)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Extension {
            $($extension,)*
        }

        const EXTENSIONS: &[(Extension, &str)] = &[$((Extension::$extension, $name)),*];
    };
}

extensions! {
    F16 "f16",
    ClipDistances "clip_distances",
    DualSourceBlending "dual_source_blending",
    PrimitiveIndex "primitive_index",
    Subgroups "subgroups",
    SubgroupSizeControl "subgroup_size_control",
    // From here on they are wgpu's.
    DrawIndex "draw_index",
    BindingArray "wgpu_binding_array",
    CooperativeMatrix "wgpu_cooperative_matrix",
    DebugPrintf "wgpu_debug_printf",
    F64 "wgpu_f64",
    Int16 "wgpu_int16",
    MeshShader "wgpu_mesh_shader",
    PerVertex "wgpu_per_vertex",
    RayQuery "wgpu_ray_query",
    RayQueryVertexReturn "wgpu_ray_query_vertex_return",
    RayTracingInvocationReorder "wgpu_ray_tracing_invocation_reorder",
    RayTracingPipeline "wgpu_ray_tracing_pipeline",
}

const LANGUAGE_FEATURES: &[&str] = &[
    "buffer_view",
    "fragment_depth",
    "immediate_address_space",
    "linear_indexing",
    "packed_4x8_integer_dot_product",
    "pointer_composite_access",
    "readonly_and_readwrite_storage_textures",
    "subgroup_id",
    "subgroup_uniformity",
    "swizzle_assignment",
    "texture_and_sampler_let",
    "texture_formats_tier1",
    "uniform_buffer_standard_layout",
    "unrestricted_pointer_parameters",
];

const RULES: [&str; 2] = ["derivative_uniformity", "subgroup_uniformity"];

impl Extension {
    fn name(self) -> &'static str {
        EXTENSIONS[self as usize].1
    }

    fn is_standard(self) -> bool {
        self < Self::DrawIndex
    }
}

#[derive(Clone, Copy, Default)]
pub struct Extensions(u32);

impl Extensions {
    pub fn contains(self, extension: Extension) -> bool {
        self.0 >> extension as u32 & 1 != 0
    }

    fn insert(&mut self, extension: Extension) {
        self.0 |= 1 << extension as u32;
        match extension {
            Extension::SubgroupSizeControl => self.insert(Extension::Subgroups),
            Extension::RayTracingPipeline => self.insert(Extension::RayQuery),
            _ => {}
        }
    }
}

/// The error for a word that is none of the known ones.
pub fn unknown<'w>(
    what: &str,
    word: &str,
    span: Span,
    known: impl Iterator<Item = &'w str> + Clone,
) -> Fault {
    let help = match closest(word, known.clone()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!(
            "it may be {}",
            known.map(|it| format!("`{it}`")).collect::<Vec<_>>().join(", ")
        ),
    };
    invalid(span, format!("`{word}` is not {what}")).help(help)
}

impl Lowerer<'_> {
    pub fn directives(&mut self) {
        let mut controls = Vec::new();
        for &directive in &self.unit.directives {
            let checked = match directive {
                Directive::Enable(word) => self.enable(word),
                Directive::Requires(word) => self.requires(word),
                Directive::Diagnostic(words) => {
                    controls.push(words);
                    Ok(())
                }
            };
            checked.unwrap_or_else(|fault| self.report.add(fault));
        }
        match self.apply_controls(controls.into_iter(), true) {
            Ok(filters) => self.module.filters = filters,
            Err(fault) => self.report.add(fault),
        }
    }

    fn enable(&mut self, word: Word) -> Result<()> {
        let name = self.unit.text(word);
        let Some(&(extension, _)) = EXTENSIONS.iter().find(|known| known.1 == name) else {
            refuse_experiment(name, word.span)?;
            return Err(unknown("an extension", name, word.span, EXTENSIONS.iter().map(|it| it.1)));
        };
        if !extension.is_standard() {
            self.wgpu_only(word.span, format_args!("`{name}`"))?;
        }
        self.enabled.insert(extension);
        Ok(())
    }

    fn requires(&self, word: Word) -> Result<()> {
        let name = self.unit.text(word);
        if LANGUAGE_FEATURES.contains(&name) {
            return Ok(());
        }
        refuse_experiment(name, word.span)?;
        Err(unknown("a language feature", name, word.span, LANGUAGE_FEATURES.iter().copied()))
    }

    /// Refuses, if strict, what only wgpu accepts.
    pub fn wgpu_only(&self, span: Span, what: impl std::fmt::Display) -> Result<()> {
        if !self.strict {
            return Ok(());
        }
        let message = format!("{what} is an extension of wgpu, which browsers refuse");
        Err(Diagnostic::error("wgpu-extension", message).at(span).into())
    }

    /// Asks for the `enable` that something needs. Unless strict, its lack is one warning.
    pub fn require(&mut self, extension: Extension, span: Span, what: &str) -> Result<()> {
        if self.enabled.contains(extension) {
            return Ok(());
        }
        if !extension.is_standard() {
            self.wgpu_only(span, format_args!("`{what}`"))?;
        }
        let name = extension.name();
        let make = if self.strict { Diagnostic::error } else { Diagnostic::warning };
        let lack = make("missing-enable", format!("`{what}` needs the extension `{name}`"))
            .with_help(format!("start the shader with `enable {name};`"))
            .at(span);
        if self.strict {
            return Err(lack.into());
        }
        self.report.add(lack);
        self.enabled.insert(extension);
        Ok(())
    }

    #[inline]
    pub fn require_scalar(&mut self, scalar: Scalar, span: Span) -> Result<()> {
        match scalar {
            Scalar::F16 => self.require(Extension::F16, span, "f16"),
            Scalar::F64 => self.require(Extension::F64, span, "f64"),
            Scalar::I16 | Scalar::U16 => self.require(Extension::Int16, span, scalar.name()),
            Scalar::I64 | Scalar::U64 => self.wgpu_only(span, format_args!("`{scalar}`")),
            _ => Ok(()),
        }
    }

    /// Puts the `@diagnostic`s among these attributes in force.
    pub fn apply_filters(&mut self, attributes: &[Attribute<'_>]) -> Result<Vec<Filter>> {
        let controls = attributes.iter().filter(|it| it.kind == AttributeKind::Diagnostic);
        self.apply_controls(controls.map(|it| it.words), false)
    }

    /// Lowers a statement under its attributes.
    #[inline]
    pub fn filtered<T>(
        &mut self,
        attributes: &[Attribute<'_>],
        inside: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let outer = self.filters;
        if !attributes.is_empty() {
            allow_only(attributes, &[AttributeKind::Diagnostic], "a statement")?;
            self.apply_filters(attributes)?;
        }
        let lowered = inside(self);
        self.filters = outer;
        lowered
    }

    fn apply_controls<'w>(
        &mut self,
        controls: impl Iterator<Item = &'w [Word]>,
        may_repeat: bool,
    ) -> Result<Vec<Filter>> {
        let (mut filters, mut seen) = (Vec::new(), FxHashMap::default());
        for words in controls {
            let (severity, span) = (self.unit.text(words[0]), words[1].span);
            let levels = FilterLevel::ALL.iter().map(|level| level.name());
            let level = FilterLevel::from_name(severity)
                .ok_or_else(|| unknown("a severity", severity, words[0].span, levels))?;
            let rule =
                words[1..].iter().map(|&it| self.unit.text(it)).collect::<Vec<_>>().join(".");
            match seen.insert(rule.clone(), (level, span)) {
                Some((earlier, _)) if may_repeat && earlier == level => continue,
                Some((_, first)) => {
                    return Err(invalid(span, format!("`{rule}` has two filters"))
                        .note(first, "the first is here"));
                }
                None => {}
            }
            if rule == RULES[0] {
                self.filters.derivative = Some(level);
            } else if rule == RULES[1] {
                self.filters.subgroup = Some(level);
            } else if words.len() == 2 {
                let warning =
                    Diagnostic::warning("unknown-rule", format!("`{rule}` is not a rule"));
                self.report.add(
                    warning.with_help(format!("the rules are {}", RULES.join(" and "))).at(span),
                );
            }
            filters.push(Filter { level, rule: rule.into() });
        }
        Ok(filters)
    }
}

fn refuse_experiment(name: &str, span: Span) -> Result<()> {
    let others = ["atomic_vec2u_min_max", "sized_binding_array", "texel_buffers"];
    if name.starts_with("chromium_") || others.contains(&name) {
        return Err(unsupported(span, format_args!("the experimental extension `{name}`")));
    }
    Ok(())
}

pub fn allow_only(
    attributes: &[Attribute<'_>],
    allowed: &[AttributeKind],
    place: &str,
) -> Result<()> {
    match attributes.iter().find(|attribute| !allowed.contains(&attribute.kind)) {
        Some(other) => bail!(other.span, "`@{}` does not apply to {place}", other.kind.name()),
        None => Ok(()),
    }
}

pub fn find<'l, 'a>(
    attributes: &'l [Attribute<'a>],
    kind: AttributeKind,
) -> Option<&'l Attribute<'a>> {
    attributes.iter().find(|attribute| attribute.kind == kind)
}
