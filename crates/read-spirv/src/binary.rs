//! From bytes to instructions.

use std::fmt;

use ir_core::Span;
use spirv::Op;

use crate::error::{Result, invalid, unsupported};

/// The name of a SPIR-V result.
pub(crate) type Id = u32;

const HEADER_WORDS: usize = 5;

/// Decodes the words of a module in either byte order, and checks its header.
pub(crate) fn words(bytes: &[u8]) -> Result<Vec<u32>> {
    let (chunks, rest) = bytes.as_chunks::<4>();
    let decode = match chunks.first() {
        Some(&magic) if magic == spirv::MAGIC_NUMBER.to_le_bytes() => u32::from_le_bytes,
        Some(&magic) if magic == spirv::MAGIC_NUMBER.to_be_bytes() => u32::from_be_bytes,
        _ if bytes.is_empty() => return Err(invalid("the input is empty")),
        _ if looks_like_text(bytes) => {
            return Err(invalid("the input is text, not a binary module")
                .with_help("assemble SPIR-V text with `spirv-as`; give source its own extension"));
        }
        _ => return Err(invalid("the input does not start with the magic number 0x07230203")),
    };
    if !rest.is_empty() || chunks.len() < HEADER_WORDS {
        return Err(invalid(format_args!("the module is cut off after {} bytes", bytes.len())));
    }
    let words: Vec<u32> = chunks.iter().map(|&chunk| decode(chunk)).collect();
    match words[1].to_be_bytes() {
        [0, 1, 0..=6, 0] => Ok(words),
        [_, major, minor, _] => Err(unsupported(format_args!("version {major}.{minor}"))),
    }
}

/// The major and minor version in a header that [`words`] has checked.
pub(crate) fn version(words: &[u32]) -> (u8, u8) {
    let [_, major, minor, _] = words[1].to_be_bytes();
    (major, minor)
}

fn looks_like_text(bytes: &[u8]) -> bool {
    let start = || bytes.iter().take(256);
    start().all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace())
        && start().any(u8::is_ascii_alphabetic)
}

/// Splits the words after the header into instructions.
pub(crate) fn instructions(words: &[u32]) -> Result<Vec<Instruction<'_>>> {
    let mut all = Vec::with_capacity(words.len() / 4);
    let mut at = HEADER_WORDS;
    while let Some(&first) = words.get(at) {
        let (length, opcode, byte) = ((first >> 16) as usize, first & 0xffff, at * 4);
        if length == 0 {
            return Err(invalid(format_args!("the instruction at byte {byte} has no length")));
        }
        let operands = words.get(at + 1..at + length).ok_or_else(|| {
            invalid(format_args!("the module is cut off in the instruction at byte {byte}"))
        })?;
        let op = Op::from_u32(opcode)
            .ok_or_else(|| invalid(format_args!("unknown opcode {opcode} at byte {byte}")))?;
        all.push(Instruction::new(op, operands, byte));
        at += length;
    }
    let count = |op| all.iter().filter(|instruction| instruction.op == op).count();
    if count(Op::FunctionEnd) < count(Op::Function).max(count(Op::EntryPoint).min(1)) {
        return Err(invalid("the module is cut off before the end of its functions"));
    }
    Ok(all)
}

/// One instruction. Its accessors fail where it is too short.
#[derive(Clone, Copy)]
pub(crate) struct Instruction<'a> {
    pub op: Op,
    pub operands: &'a [u32],
    /// Where it starts in the input.
    pub byte: usize,
    /// How many come before it, other than `OpLine` and `OpNoLine`.
    pub number: usize,
    /// What it was compiled from.
    pub span: Span,
}

impl<'a> Instruction<'a> {
    pub fn new(op: Op, operands: &'a [u32], byte: usize) -> Self {
        Self { op, operands, byte, number: 0, span: Span::NONE }
    }

    pub fn word(&self, index: usize) -> Result<u32> {
        self.operands.get(index).copied().ok_or_else(|| invalid("an operand is missing"))
    }

    /// The first `N` operands.
    pub fn head<const N: usize>(&self) -> Result<[u32; N]> {
        self.operands.first_chunk().copied().ok_or_else(|| invalid("an operand is missing"))
    }

    /// The operands from `index` on.
    pub fn tail(&self, index: usize) -> &'a [u32] {
        self.operands.get(index..).unwrap_or_default()
    }

    /// The operand at `index` as a member of the enumeration that `decode` reads.
    pub fn enumerant<T>(&self, index: usize, decode: fn(u32) -> Option<T>) -> Result<T> {
        let word = self.word(index)?;
        decode(word).ok_or_else(|| {
            let kind = std::any::type_name::<T>().rsplit("::").next().unwrap_or_default();
            invalid(format_args!("{word} is no known {kind}"))
        })
    }

    /// The string that starts at `index`, and the operands after it.
    pub fn string(&self, index: usize) -> Result<(String, &'a [u32])> {
        let bytes = || self.tail(index).iter().flat_map(|word| word.to_le_bytes());
        let length =
            bytes().position(|byte| byte == 0).ok_or_else(|| invalid("a string has no end"))?;
        let text = String::from_utf8_lossy(&bytes().take(length).collect::<Vec<_>>()).into_owned();
        Ok((text, self.tail(index + length / 4 + 1)))
    }

    /// Adds this instruction to a failure's message, as its place.
    pub fn blame(&self, mut error: ir_core::Diagnostic) -> ir_core::Diagnostic {
        error.message = format!("{} ({self})", error.message);
        error.at(self.span)
    }
}

impl fmt::Display for Instruction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Op{:?} at byte {:#x}", self.op, self.byte)
    }
}
