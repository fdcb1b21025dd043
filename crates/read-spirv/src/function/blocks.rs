//! Cuts a function into blocks, and finds where each may go.

use ir_core::{Hint, Hints};
use rustc_hash::FxHashMap;
use spirv::Op;

use crate::binary::{Id, Instruction};
use crate::constants::join_words;
use crate::declarations::{Declarations, Declared, is_no};
use crate::error::{Result, invalid, unsupported};
use crate::flow::{Block, Exit, Header, Node};
use crate::types::Kind;

pub(super) struct Code<'a> {
    /// Its phis, which remarks may stand between.
    pub phis: &'a [Instruction<'a>],
    pub body: &'a [Instruction<'a>],
    pub terminator: Instruction<'a>,
    /// Of the construct that it heads.
    pub hints: Hints,
}

pub(super) struct Blocks<'a> {
    pub code: Vec<Code<'a>>,
    pub nodes: Vec<Node>,
    /// For each edge into a block with phis: each phi, and the value that it gets.
    pub incoming: FxHashMap<(Block, Block), Vec<(Instruction<'a>, Id)>>,
}

impl<'a> Blocks<'a> {
    pub fn of(
        decls: &Declarations<'_>,
        consts: &ir_core::Consts,
        function: &'a [Instruction<'a>],
    ) -> Result<Self> {
        let start = function.iter().position(|inst| inst.op == Op::Label);
        let start = start.ok_or_else(|| unsupported("a function without a body"))?;
        let chunks: Vec<_> = function[start..].chunk_by(|_, next| next.op != Op::Label).collect();
        let mut parser =
            Parser { decls, consts, function, labels: FxHashMap::default(), types: None };
        for (block, chunk) in chunks.iter().enumerate() {
            parser.labels.insert(chunk[0].word(0)?, block);
        }
        let mut blocks =
            Blocks { code: Vec::new(), nodes: Vec::new(), incoming: FxHashMap::default() };
        for chunk in chunks {
            blocks.add(&mut parser, chunk).map_err(|error| chunk[0].blame(error))?;
        }
        Ok(blocks)
    }

    fn add(&mut self, parser: &mut Parser<'_>, chunk: &'a [Instruction<'a>]) -> Result<()> {
        let mut rest = &chunk[1..];
        let mut take_last = |wanted: fn(Op) -> bool| {
            let at = rest.iter().rposition(|&inst| !parser.decls.is_remark(inst))?;
            let found = Some(rest[at]).filter(|inst| wanted(inst.op))?;
            rest = &rest[..at];
            Some(found)
        };
        let terminator = take_last(|_| true).ok_or_else(|| invalid("a block has no terminator"))?;
        let merge = take_last(|op| matches!(op, Op::SelectionMerge | Op::LoopMerge));
        let (phis, body) =
            rest.split_at(rest.iter().rposition(|inst| inst.op == Op::Phi).map_or(0, |at| at + 1));
        for &phi in phis.iter().filter(|&&inst| !parser.decls.is_remark(inst)) {
            if phi.op != Op::Phi {
                return Err(invalid("a phi is not at the start of its block"));
            }
            for &[value, from] in phi.tail(2).as_chunks().0 {
                let edge = (parser.block(from)?, self.nodes.len());
                self.incoming.entry(edge).or_default().push((phi, value));
            }
        }
        self.nodes.push(Node { header: parser.header(merge)?, exit: parser.exit(terminator)? });
        self.code.push(Code {
            phis,
            body,
            terminator,
            hints: merge.map(hints).unwrap_or_default(),
        });
        Ok(())
    }
}

/// Both kinds of control mask have a wish in their lowest bit, and its opposite in the next.
fn hints(merge: Instruction<'_>) -> Hints {
    let (mask, hints) = match merge.op {
        Op::LoopMerge => (merge.word(2), [Hint::Unroll, Hint::DontUnroll]),
        _ => (merge.word(1), [Hint::Flatten, Hint::DontFlatten]),
    };
    let mask = mask.unwrap_or(0);
    (0..2).filter(|bit| mask >> bit & 1 != 0).map(|bit| hints[bit]).collect()
}

struct Parser<'a> {
    decls: &'a Declarations<'a>,
    consts: &'a ir_core::Consts,
    function: &'a [Instruction<'a>],
    labels: FxHashMap<Id, Block>,
    /// The size in bytes of each of the function's scalars, once a switch has asked.
    types: Option<FxHashMap<Id, u32>>,
}

impl Parser<'_> {
    fn block(&self, label: Id) -> Result<Block> {
        self.labels.get(&label).copied().ok_or_else(|| is_no(label, "block of this function"))
    }

    fn header(&self, merge: Option<Instruction<'_>>) -> Result<Header> {
        let Some(inst) = merge else { return Ok(Header::None) };
        let merge = self.block(inst.word(0)?)?;
        Ok(match inst.op {
            Op::LoopMerge => Header::Loop { merge, continuing: self.block(inst.word(1)?)? },
            _ => Header::Selection { merge },
        })
    }

    fn exit(&mut self, inst: Instruction<'_>) -> Result<Exit> {
        Ok(match inst.op {
            Op::Branch => Exit::Branch(self.block(inst.word(0)?)?),
            Op::BranchConditional => match inst.head()? {
                [_, accept, reject] if accept == reject => Exit::Branch(self.block(accept)?),
                [_, accept, reject] => {
                    Exit::Conditional { accept: self.block(accept)?, reject: self.block(reject)? }
                }
            },
            Op::Switch => self.switch(inst)?,
            Op::Return | Op::ReturnValue | Op::Kill | Op::TerminateInvocation | Op::Unreachable => {
                Exit::Leave
            }
            other => return Err(invalid(format_args!("a block ends in Op{other:?}"))),
        })
    }

    fn switch(&mut self, inst: Instruction<'_>) -> Result<Exit> {
        let [selector, default] = inst.head()?;
        let words = if self.scalar_size(selector) == Some(8) { 2 } else { 1 };
        if !inst.tail(2).len().is_multiple_of(words + 1) {
            return Err(invalid("a switch's labels do not fit its selector"));
        }
        let mut cases = vec![(self.block(default)?, Vec::new())];
        let mut places = FxHashMap::from_iter([(default, 0)]);
        for case in inst.tail(2).chunks_exact(words + 1) {
            let place = *places.entry(case[words]).or_insert(cases.len());
            if place == cases.len() {
                cases.push((self.block(case[words])?, Vec::new()));
            }
            cases[place].1.push(join_words(&case[..words]));
        }
        // The default goes last, where people write it.
        cases.rotate_left(1);
        Ok(Exit::Switch(cases))
    }

    fn scalar_size(&mut self, id: Id) -> Option<u32> {
        let decls = self.decls;
        let size_of = |ty| match decls.find(ty)? {
            Declared::Type(crate::types::SpirvType { kind: Kind::Scalar(scalar), .. }) => {
                Some(scalar.size())
            }
            _ => None,
        };
        let constant = |constant| self.consts.as_scalar(constant).map(|(scalar, _)| scalar.size());
        match decls.find(id) {
            Some(Declared::Const(known)) => return constant(*known),
            Some(Declared::Override(_, scalar)) => return Some(scalar.size()),
            Some(Declared::Derived(derived)) => return size_of(derived.operands[0]),
            _ => {}
        }
        // In a function, exactly the instructions that start with a type have a result.
        let results = self.function.iter().filter_map(|inst| {
            let [ty, id] = *inst.operands.first_chunk()?;
            Some((id, size_of(ty)?))
        });
        self.types.get_or_insert_with(|| results.collect()).get(&id).copied()
    }
}
