//! Names and decorations.

use rustc_hash::FxHashMap;
use spirv::{BuiltIn, Decoration, Op};

use crate::binary::{Id, Instruction};
use crate::error::{Result, unsupported};

/// A result, or one member of a struct type.
type Target = (Id, Option<u32>);

/// The name and the decorations of one target.
#[derive(Clone, Default)]
pub(crate) struct Marks {
    name: String,
    /// Each with its first operand, or 0.
    decorations: Vec<(Decoration, u32)>,
}

static UNMARKED: Marks = Marks { name: String::new(), decorations: Vec::new() };

impl Marks {
    /// Empty where there is none.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn get(&self, wanted: Decoration) -> Option<u32> {
        self.decorations.iter().find(|(found, _)| *found == wanted).map(|&(_, operand)| operand)
    }

    pub fn has(&self, wanted: Decoration) -> bool {
        self.get(wanted).is_some()
    }

    fn add(&mut self, decoration: Decoration, operand: u32) {
        if !self.has(decoration) {
            self.decorations.push((decoration, operand));
        }
    }
}

#[derive(Default)]
pub(crate) struct Annotations(FxHashMap<Target, Marks>);

impl Annotations {
    pub fn of(&self, id: Id) -> &Marks {
        self.0.get(&(id, None)).unwrap_or(&UNMARKED)
    }

    pub fn of_member(&self, ty: Id, member: usize) -> &Marks {
        self.0.get(&(ty, Some(member as u32))).unwrap_or(&UNMARKED)
    }

    /// Whether anything has this decoration.
    pub fn any(&self, wanted: Decoration) -> bool {
        self.0.values().any(|marks| marks.has(wanted))
    }

    pub fn is_builtin_declared(&self, builtin: BuiltIn) -> bool {
        self.0.values().any(|marks| marks.get(Decoration::BuiltIn) == Some(builtin as u32))
    }

    /// Records an instruction that names or decorates, and says whether it is one.
    pub fn record(&mut self, inst: Instruction<'_>) -> Result<bool> {
        let is_member = matches!(
            inst.op,
            Op::MemberName
                | Op::MemberDecorate
                | Op::MemberDecorateString
                | Op::GroupMemberDecorate
        );
        let width = 1 + usize::from(is_member);
        let target = |at| Ok((inst.word(at)?, is_member.then(|| inst.word(at + 1)).transpose()?));
        match inst.op {
            Op::Name | Op::MemberName => {
                self.0.entry(target(0)?).or_default().name = inst.string(width)?.0;
            }
            Op::Decorate | Op::DecorateId | Op::MemberDecorate => {
                let decoration = inst.enumerant(width, Decoration::from_u32)?;
                let operand = inst.word(width + 1).unwrap_or(0);
                check_supported(decoration, operand)?;
                self.0.entry(target(0)?).or_default().add(decoration, operand);
            }
            Op::GroupDecorate | Op::GroupMemberDecorate => {
                let group = self.of(inst.word(0)?).decorations.clone();
                for at in (1..inst.operands.len()).step_by(width) {
                    let marks = self.0.entry(target(at)?).or_default();
                    group.iter().for_each(|&(decoration, operand)| marks.add(decoration, operand));
                }
            }
            Op::DecorationGroup | Op::DecorateString | Op::MemberDecorateString => {}
            _ => return Ok(false),
        }
        Ok(true)
    }
}

/// Refuses the decorations that change what a shader does and have no place in the IR.
fn check_supported(decoration: Decoration, operand: u32) -> Result<()> {
    let is_supported = match decoration {
        Decoration::Component => operand == 0,
        Decoration::FPRoundingMode => operand == spirv::FPRoundingMode::RTE as u32,
        Decoration::XfbBuffer | Decoration::LinkageAttributes | Decoration::Patch => false,
        _ => true,
    };
    if is_supported { Ok(()) } else { Err(unsupported(format_args!("decoration {decoration:?}"))) }
}
