//! Random graphs of blocks, run directly and as the IR that the reader makes of them.
//!
//! Each block mixes its number into a hash, which also decides every branch. So the last hash
//! tells the whole path. It passes from block to block through a phi where several edges meet,
//! and else as a plain use, often far outside the construct that made it.

use std::fmt::Write;

use reglet::run::{Call, Options};
use reglet::{Language, Target};
use reglet_tests::rng::Rng;
use reglet_tests::spirv_tools;

use crate::{compile, has_tools};

const FACTOR: u32 = 0x9e37_79b1;
/// The top three bits of the hash choose the successor.
const SHIFT: u32 = 29;

#[derive(Clone, Default)]
struct Block {
    /// The merge instruction.
    merge: String,
    /// None to return, one to branch, two for a conditional; a switch has more, its default last.
    targets: Vec<usize>,
}

struct Generator {
    rng: Rng,
    blocks: Vec<Block>,
    /// The merge and continue blocks of all enclosing constructs.
    exits: Vec<usize>,
}

impl Generator {
    fn block(&mut self) -> usize {
        self.blocks.push(Block::default());
        self.blocks.len() - 1
    }

    fn end(&mut self, block: usize, merge: String, targets: &[usize]) {
        self.blocks[block] = Block { merge, targets: targets.to_vec() };
    }

    /// Makes code that goes on to `next` unless it leaves early, and gives its first block.
    fn code(&mut self, depth: u32, next: usize) -> usize {
        let first = self.block();
        let exit = if self.exits.is_empty() { next } else { *self.rng.pick(&self.exits) };
        match self.rng.weighted(&if depth == 0 { [6, 2, 0, 0, 0, 0] } else { [1, 1, 3, 3, 3, 3] }) {
            0 => self.end(first, String::new(), &[next]),
            1 => self.end(first, String::new(), &[exit]),
            2 => {
                let mut targets = [exit, self.code(depth - 1, next)];
                self.rng.shuffle(&mut targets);
                self.end(first, String::new(), &targets);
            }
            kind => {
                let (merge, outer) = (self.code(depth - 1, next), self.exits.len());
                self.exits.push(merge);
                match kind {
                    3 => self.selection(first, depth - 1, merge, 2),
                    4 => self.selection(first, depth - 1, merge, 4),
                    _ => self.repetition(first, depth - 1, merge),
                }
                self.exits.truncate(outer);
            }
        }
        first
    }

    /// An `if` or a `switch`, any arm of which may be empty or fall into the one made before it.
    fn selection(&mut self, header: usize, depth: u32, merge: usize, arms: usize) {
        let mut targets = Vec::new();
        for _ in 0..arms {
            let next = targets.last().copied().filter(|_| self.rng.chance(30)).unwrap_or(merge);
            targets.push(if self.rng.chance(15) { next } else { self.code(depth, next) });
        }
        self.rng.shuffle(&mut targets);
        self.end(header, format!("OpSelectionMerge %b{merge} None"), &targets);
    }

    fn repetition(&mut self, header: usize, depth: u32, merge: usize) {
        let latch = self.block();
        let mut targets = [header, merge];
        self.rng.shuffle(&mut targets);
        let tests_first = self.rng.chance(50);
        self.end(
            latch,
            String::new(),
            if tests_first { std::slice::from_ref(&header) } else { &targets },
        );
        let only_within = std::mem::replace(&mut self.exits, vec![latch]);
        let continuing = self.code(depth / 2, latch);
        self.exits = only_within;
        self.exits.push(continuing);
        let body = [self.code(depth, continuing), merge];
        let merge = format!("OpLoopMerge %b{merge} %b{continuing} None");
        self.end(header, merge, &body[..1 + usize::from(tests_first)]);
    }
}

fn follow(blocks: &[Block], mut block: usize, mut hash: u32) -> u32 {
    loop {
        hash = hash.wrapping_mul(FACTOR).wrapping_add(block as u32);
        let (targets, choice) = (&blocks[block].targets, (hash >> SHIFT) as usize);
        block = match targets[..] {
            [] => return hash,
            [accept, reject] => [reject, accept][usize::from(choice < 4)],
            _ => targets[choice.min(targets.len() - 1)],
        };
    }
}

fn assembly(blocks: &[Block], entry: usize) -> String {
    let mut text = format!(
        "OpCapability Shader
         OpMemoryModel Logical GLSL450
         OpEntryPoint GLCompute %main \"main\"
         OpName %walk \"walk\"
         OpName %hfirst \"start\"
         %void = OpTypeVoid
         %bool = OpTypeBool
         %uint = OpTypeInt 32 0
         %plain = OpTypeFunction %void
         %unary = OpTypeFunction %uint %uint
         %factor = OpConstant %uint {FACTOR}
         %shift = OpConstant %uint {SHIFT}
         %half = OpConstant %uint 4\n"
    );
    (0..blocks.len()).for_each(|n| writeln!(text, "%n{n} = OpConstant %uint {n}").unwrap());
    text += &format!(
        "%main = OpFunction %void None %plain
         %start = OpLabel
         %ignored = OpFunctionCall %uint %walk %half
         OpReturn
         OpFunctionEnd
         %walk = OpFunction %uint None %unary
         %hfirst = OpFunctionParameter %uint
         %bfirst = OpLabel
         OpBranch %b{entry}\n"
    );
    for (n, Block { merge, targets }) in blocks.iter().enumerate() {
        let from = (0..blocks.len()).filter(|&from| blocks[from].targets.contains(&n));
        let from: Vec<String> =
            from.map(|n| n.to_string()).chain((n == entry).then(|| "first".into())).collect();
        let incoming = match &from[..] {
            [only] => format!("OpCopyObject %uint %h{only}"),
            _ => from.iter().fold("OpPhi %uint".to_owned(), |phi, n| format!("{phi} %h{n} %b{n}")),
        };
        let exit = match targets[..] {
            [] => format!("OpReturnValue %h{n}"),
            [only] => format!("OpBranch %b{only}"),
            [accept, reject] => format!("OpBranchConditional %low{n} %b{accept} %b{reject}"),
            [ref cases @ .., default] => (0..)
                .zip(cases)
                .fold(format!("OpSwitch %choice{n} %b{default}"), |switch, (value, case)| {
                    format!("{switch} {value} %b{case}")
                }),
        };
        text += &format!(
            "%b{n} = OpLabel
             %in{n} = {incoming}
             %mixed{n} = OpIMul %uint %in{n} %factor
             %h{n} = OpIAdd %uint %mixed{n} %n{n}
             %choice{n} = OpShiftRightLogical %uint %h{n} %shift
             %low{n} = OpULessThan %bool %choice{n} %half
             {merge}
             {exit}\n"
        );
    }
    text + "OpFunctionEnd\n"
}

#[test]
fn every_path_through_a_random_graph_is_kept() {
    if !has_tools() {
        return;
    }
    let mut needed_pending = 0;
    for seed in 0..150 {
        let mut generator =
            Generator { rng: Rng::new(seed), blocks: Vec::new(), exits: Vec::new() };
        let last = generator.block();
        let entry = generator.code(2 + seed as u32 % 3, last);
        let text = assembly(&generator.blocks, entry);
        let binary = spirv_tools::assemble(&text).unwrap();
        let module = read_spirv::read(&binary)
            .unwrap_or_else(|error| panic!("seed {seed}: {error}\n{text}"));
        if seed % 10 == 0 {
            let wgsl = compile(Language::Spirv, &binary, Target::Wgsl).bytes;
            for (language, input) in [(Language::Spirv, binary), (Language::Wgsl, wgsl)] {
                let output = compile(language, &input, Target::Spirv).bytes;
                spirv_tools::validate(&output)
                    .unwrap_or_else(|error| panic!("seed {seed}: {error}"));
            }
        }
        needed_pending += usize::from(module.to_string().contains("%branch_target"));
        for _ in 0..24 {
            let start = generator.rng.next_u64() as u32;
            let given = start.to_string().parse().unwrap();
            let call = Call::new(&module, "walk", [1; 3], &[("start", &given)]).unwrap();
            let found = call.show(&module, &call.run(&module, Options::default()).unwrap());
            let expected = format!("result = {}\n", follow(&generator.blocks, entry, start));
            assert_eq!(found, expected, "seed {seed}, start {start}:\n{module}");
        }
    }
    assert!(needed_pending > 30, "only {needed_pending} graphs left several constructs at once");
}
