//! Makes the target's own layout rules give every offset and size.
//!
//! A writer that prints only the members' types leaves their places to the language's rules. Where
//! those would close a gap, filler members hold it open. WGSL has `@size` for most gaps.
//!
//! ```text
//! struct $Window size(12) align(4) { value: u32 offset(8) }
//! ```
//! becomes
//! ```text
//! struct $Window size(12) align(4) {
//!   pad_0: u32 offset(0) filler
//!   pad_4: u32 offset(4) filler
//!   value: u32 offset(8)
//! }
//! ```

mod fillers;
mod survey;

use ir_core::{
    Changed, Diagnostic, Gaps, Member, Module, Pass, PassContext, StructType, Target, Type,
    TypeData, Types,
};
use survey::Survey;

use crate::lower_layouts::carry_buffers;
use crate::pad_array_elements::place_of;
use crate::reshape::{Parts, Reshape};
use crate::{PreservePadding, SpecializePointerParams};

/// Leaves every buffer's offsets and sizes as the target's own rules give them.
pub struct MaterializePadding;

impl Pass for MaterializePadding {
    fn name(&self) -> &'static str {
        "materialize-padding"
    }

    fn summary(&self) -> &'static str {
        "the target's own rules give every offset and size; gaps become fillers"
    }

    fn run(&self, module: &mut Module, context: &mut PassContext) -> Result<Changed, Diagnostic> {
        let target = context.target;
        if target.capabilities().gaps == Gaps::Offsets {
            return Ok(Changed::No);
        }
        let survey = Survey::of(module, target);
        let mut torn = Vec::new();
        let plan = plan(module, &survey, target, &mut torn)?;
        if !torn.is_empty() {
            carry_buffers(module, context, &torn)?;
            return self.run(module, context).map(|_| Changed::Yes);
        }
        if plan.is_empty() {
            return Ok(Changed::No);
        }
        plan.apply(module)?;
        // A filler is a member to the target, so a whole store that used to be safe no longer is.
        if PreservePadding.run(module, context)?.is_yes() {
            SpecializePointerParams.run(module, context)?;
        }
        Ok(Changed::Yes)
    }
}

/// Notes in `torn` the structs that need other fillers in a uniform than in a storage buffer.
fn plan(
    module: &mut Module,
    survey: &Survey,
    target: Target,
    torn: &mut Vec<Type>,
) -> Result<Reshape, Diagnostic> {
    let mut latest = None;
    let planned = Reshape::plan(&mut module.types, |types, old, data| match data {
        TypeData::Struct(data) if survey.is_host_visible(old) => {
            latest = Some(old);
            Filling { types, survey, target, old, data, torn }.fill()
        }
        _ => Ok(None),
    });
    planned.map_err(|error| match latest {
        Some(ty) => error.at(place_of(module, ty)),
        None => error,
    })
}

/// One struct of a buffer, whose members already have their new types.
struct Filling<'a> {
    types: &'a mut Types,
    survey: &'a Survey,
    target: Target,
    old: Type,
    data: &'a StructType,
    torn: &'a mut Vec<Type>,
}

impl Filling<'_> {
    fn fill(mut self) -> Result<Option<(Type, Parts)>, Diagnostic> {
        let mut filled = self.data.clone();
        let aligns = filled.members.iter().map(|member| self.types.align(member.ty));
        filled.align = aligns.max().unwrap_or(1);
        filled.size = self.survey.size(self.types, self.old);
        let (mut members, mut indices, mut fillers) =
            (Vec::<Member>::new(), Vec::new(), Vec::new());
        // After the last member, the struct's end is what must be reached.
        for next in self.data.members.iter().map(Some).chain([None]) {
            let (to, align) = match next {
                Some(member) => (member.offset, self.types.align(member.ty)),
                None if self.types.is_sized(self.old) => (filled.size, filled.align),
                None => break,
            };
            if let Some(gap) = self.gap(members.last(), to, align)? {
                let made =
                    fillers::fill(self.types, gap, filled.align, self.survey.two_byte_scalar())?;
                fillers.extend(made.iter().map(|filler| filler.ty));
                members.extend(made);
            }
            indices.extend(next.map(|_| members.len() as u32));
            members.extend(next.cloned());
        }
        let can = self.target.capabilities();
        let hides_gaps = can.unpads_interface_structs
            && self.types.has_padding(self.old)
            && members.iter().any(|member| member.io.is_some());
        let is_realigned = filled.align != self.data.align && can.gaps == Gaps::Fillers;
        if fillers.is_empty() && !hides_gaps && !is_realigned && filled.size == self.data.size {
            return Ok(None);
        }
        members.iter_mut().for_each(|member| member.io = None);
        filled.members = members;
        Ok(Some((self.types.intern(TypeData::Struct(filled))?, Parts::Moved { indices, fillers })))
    }

    /// The bytes to fill so that something of this alignment lands at `to`.
    fn gap(
        &mut self,
        previous: Option<&Member>,
        to: u32,
        align: u32,
    ) -> Result<Option<std::ops::Range<u32>>, Diagnostic> {
        let end = previous.map_or(0, |member| member.offset + self.types.size(member.ty));
        if !to.is_multiple_of(align) {
            return Err(self
                .refuse("layout", to, &format!("is not aligned to {align} bytes"))
                .with_help("run `lower-layouts` first"));
        }
        let previous = previous.map(|member| &self.types[member.ty]);
        let is_natural = to - end < align;
        let can = self.target.capabilities();
        Ok(match (can.gaps, previous) {
            // `@size` on this one filler covers the rest.
            (Gaps::MemberSizes, None) if to > 0 => {
                Some(0..to.min(4).min(self.types.align(self.old).max(align)))
            }
            (_, Some(&TypeData::Vector(scalar, 3)))
                if can.has_wide_vec3 && to - end < scalar.size() =>
            {
                if scalar.size() == 8 && !can.packs_64_bit_vec3 {
                    return Err(self.refuse(
                        "unsupported",
                        to,
                        "lies within the 32 bytes that Metal gives a 64-bit vec3",
                    ));
                }
                // Metal's three lanes take the room of four unless something follows at once.
                (to > end).then_some(end..to)
            }
            (Gaps::MemberSizes | Gaps::WriterPads, _) => None,
            _ if is_natural => None,
            // No filler may lie in the fourth lane that Metal gives it.
            (_, Some(&TypeData::Vector(scalar, 3)))
                if scalar.size() == 8 && !can.packs_64_bit_vec3 =>
            {
                Some(end + 8..to).filter(|gap| !gap.is_empty())
            }
            // In a uniform buffer nothing, not even a filler, starts within 16 bytes of a struct.
            (_, Some(TypeData::Struct(_)))
                if self.survey.is_uniform(self.old) && !end.is_multiple_of(16) =>
            {
                if self.survey.is_storage(self.old) && !can.addresses_storage_by_byte {
                    self.torn.push(self.old);
                }
                Some(end.next_multiple_of(16)..to).filter(|gap| !gap.is_empty())
            }
            _ => Some(end..to),
        })
    }

    fn refuse(&self, code: &'static str, offset: u32, cause: &str) -> Diagnostic {
        let (shown, target) = (self.types.display(self.old), self.target);
        Diagnostic::error(
            code,
            format!("{target} output cannot say the layout of {shown}: byte {offset} {cause}"),
        )
    }
}
