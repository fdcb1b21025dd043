//! The settings of operations, spelled as suffixes: `swizzle.zyx`, `barrier.workgroup`.

use std::fmt::{self, Formatter};

use crate::{EntityRef, Format};

/// The words after an operation's name that have not been read yet.
pub(super) type Words<'a> = std::iter::Peekable<std::str::Split<'a, char>>;

pub(super) trait Suffix: Sized {
    /// Writes each word with a dot before it.
    fn write(self, f: &mut Formatter<'_>) -> fmt::Result;
    fn read(words: &mut Words<'_>) -> Option<Self>;
}

macro_rules! keyword_suffixes {
    ($($name:ident)*) => {$(
        impl Suffix for $name {
            fn write(self, f: &mut Formatter<'_>) -> fmt::Result {
                write!(f, ".{self}")
            }

            fn read(words: &mut Words<'_>) -> Option<Self> {
                let found = Self::from_name(words.peek()?)?;
                words.next();
                Some(found)
            }
        }
    )*};
}
keyword_suffixes!(Anchor AtomicOp Axis Component Control Gather Level Order Reduction Scan Side);

macro_rules! flags {
    ($(#[$meta:meta])* $name:ident { $($(#[$each:meta])* $flag:ident,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$each])* pub $flag: bool,)*
        }

        impl $name {
            $(
                #[doc = concat!("The same, with `", stringify!($flag), "` set as given.")]
                #[must_use]
                pub fn $flag(self, $flag: bool) -> Self {
                    Self { $flag, ..self }
                }
            )*
        }

        impl Suffix for $name {
            fn write(self, f: &mut Formatter<'_>) -> fmt::Result {
                $(write_flag(f, self.$flag, stringify!($flag))?;)*
                Ok(())
            }

            fn read(words: &mut Words<'_>) -> Option<Self> {
                Some(Self { $($flag: read_flag(words, stringify!($flag)),)* })
            }
        }
    };
}

fn write_flag(f: &mut Formatter<'_>, set: bool, word: &str) -> fmt::Result {
    if set { write!(f, ".{word}") } else { Ok(()) }
}

fn read_flag(words: &mut Words<'_>, word: &str) -> bool {
    words.next_if_eq(&word).is_some()
}

flags! {
    /// The memory that a barrier orders.
    Fences {
        /// Storage buffers.
        storage,
        /// Workgroup variables.
        workgroup,
        /// Memory within the subgroup.
        subgroup,
        /// Storage textures.
        texture,
        /// For a `memory_barrier`: only the workgroup need see the order, not the whole device.
        within_workgroup,
    }
}

flags! {
    /// How a `for` runs.
    ForMode {
        /// From `end - 1` down to `start`.
        reverse,
        /// Its turns are independent, and may be shared among threads.
        parallel,
        /// Its turns are independent, and may run in vector lanes.
        simd,
    }
}

keywords! {
    /// A lane of a vector, or a channel of a texel.
    Component { X "x", Y "y", Z "z", W "w", }
}

/// Two to four lanes picked from a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Swizzle {
    len: u8,
    lanes: [u8; 4],
}

impl Swizzle {
    /// The swizzle that picks these lanes, if there are two to four and each is below four.
    pub fn new(picked: &[u8]) -> Option<Self> {
        let mut lanes = [0; 4];
        lanes.get_mut(..picked.len())?.copy_from_slice(picked);
        let fits = picked.len() >= 2 && picked.iter().all(|&lane| lane < 4);
        fits.then_some(Self { len: picked.len() as u8, lanes })
    }

    /// The lanes picked.
    pub fn lanes(&self) -> &[u8] {
        &self.lanes[..usize::from(self.len)]
    }
}

impl Suffix for Swizzle {
    fn write(self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(".")?;
        self.lanes()
            .iter()
            .try_for_each(|&lane| f.write_str(Component::ALL[usize::from(lane)].name()))
    }

    fn read(words: &mut Words<'_>) -> Option<Self> {
        let lanes = words.next()?.chars().map(|letter| Some("xyzw".find(letter)? as u8));
        Self::new(&lanes.collect::<Option<Vec<_>>>()?)
    }
}

/// What an address is known to be a multiple of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Alignment(u8);

impl Alignment {
    /// The alignment of this many bytes, if that is a power of two.
    pub fn new(bytes: u32) -> Option<Self> {
        bytes.is_power_of_two().then(|| Self(bytes.ilog2() as u8))
    }

    /// The number of bytes.
    pub fn bytes(self) -> u32 {
        1 << self.0
    }
}

impl Suffix for Alignment {
    fn write(self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, ".align{}", self.bytes())
    }

    fn read(words: &mut Words<'_>) -> Option<Self> {
        Self::new(words.next()?.strip_prefix("align")?.parse().ok()?)
    }
}

/// The string is in the module, so the printer and the parser see to it.
impl Suffix for Format {
    fn write(self, _: &mut Formatter<'_>) -> fmt::Result {
        Ok(())
    }

    fn read(_: &mut Words<'_>) -> Option<Self> {
        Some(Self::new(0))
    }
}

keywords! {
    /// How an atomic update combines the old value with its operand.
    #[non_exhaustive]
    AtomicOp {
        Add "add", Sub "sub", And "and", Or "or", Xor "xor", Min "min", Max "max",
        Exchange "exchange",
    }
}

keywords! {
    /// How exact a derivative is.
    Control { Any "any", Coarse "coarse", Fine "fine", }
}

keywords! {
    /// How the values of a subgroup combine.
    #[non_exhaustive]
    Reduction {
        All "all", Any "any", Add "add", Mul "mul", Min "min", Max "max", And "and", Or "or",
        Xor "xor",
    }
}

keywords! {
    /// Which invocations' values a subgroup operation combines.
    #[non_exhaustive]
    Scan { Reduce "reduce", Inclusive "inclusive", Exclusive "exclusive", }
}

keywords! {
    /// Which invocation of the subgroup a value is taken from.
    #[non_exhaustive]
    Gather {
        First "first", Broadcast "broadcast", Shuffle "shuffle", Down "down", Up "up", Xor "xor",
        QuadBroadcast "quad_broadcast", QuadSwapX "quad_swap_x", QuadSwapY "quad_swap_y",
        QuadSwapDiagonal "quad_swap_diagonal",
    }
}

impl Gather {
    /// Whether an operand says which invocation.
    pub fn takes_index(self) -> bool {
        !matches!(self, Self::First | Self::QuadSwapX | Self::QuadSwapY | Self::QuadSwapDiagonal)
    }
}

keywords! {
    /// Which hit of a ray query is meant.
    Side { Candidate "candidate", Committed "committed", }
}

keywords! {
    /// How the mip level of a sample is chosen.
    Level {
        /// From derivatives.
        Auto "auto",
        Zero "zero",
        /// By one operand.
        Exact "level",
        /// From derivatives, plus one operand.
        Bias "bias",
        /// By two operands: the gradients.
        Gradient "gradient",
    }
}

/// The kind of a texture sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Sample {
    /// How the mip level is chosen.
    pub level: Level,
    /// Gives this channel of four texels, unfiltered.
    pub gather: Option<Component>,
    /// Compares with a reference depth.
    pub compare: bool,
    /// Takes a constant offset in texels.
    pub offset: bool,
    /// Keeps half a texel away from the edges.
    pub clamp_to_edge: bool,
}

impl Sample {
    /// A plain sample.
    pub fn new(level: Level) -> Self {
        Self { level, gather: None, compare: false, offset: false, clamp_to_edge: false }
    }
}

impl Suffix for Sample {
    fn write(self, f: &mut Formatter<'_>) -> fmt::Result {
        self.level.write(f)?;
        write_flag(f, self.gather.is_some(), "gather")?;
        self.gather.map_or(Ok(()), |channel| channel.write(f))?;
        write_flag(f, self.compare, "compare")?;
        write_flag(f, self.offset, "offset")?;
        write_flag(f, self.clamp_to_edge, "clamp_to_edge")
    }

    fn read(words: &mut Words<'_>) -> Option<Self> {
        Some(Self {
            level: Level::read(words)?,
            gather: if read_flag(words, "gather") { Some(Component::read(words)?) } else { None },
            compare: read_flag(words, "compare"),
            offset: read_flag(words, "offset"),
            clamp_to_edge: read_flag(words, "clamp_to_edge"),
        })
    }
}

keywords! {
    /// An axis of a stencil's domain. K is the vertical one.
    Axis { I "i", J "j", K "k", }
}

keywords! {
    /// The order in which a computation goes through its levels.
    Order { Parallel "parallel", Forward "forward", Backward "backward", }
}

keywords! {
    /// What a level is counted from.
    Anchor {
        /// Level 0.
        Start "start",
        /// One past the last level.
        End "end",
    }
}

/// A set of axes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Axes(u8);

impl Axes {
    /// No axis.
    pub const NONE: Self = Self(0);
    /// The horizontal axes.
    pub const IJ: Self = Self(0b011);
    /// The vertical axis.
    pub const K: Self = Self(0b100);
    /// All three.
    pub const IJK: Self = Self(0b111);

    /// Whether an axis is in the set.
    pub fn contains(self, axis: Axis) -> bool {
        self.0 >> axis as u8 & 1 != 0
    }

    /// The set with one more axis.
    #[must_use]
    pub fn with(self, axis: Axis) -> Self {
        Self(self.0 | 1 << axis as u8)
    }

    /// The axes, in the order I, J, K.
    pub fn iter(self) -> impl Iterator<Item = Axis> {
        Axis::ALL.iter().copied().filter(move |&axis| self.contains(axis))
    }

    /// How many axes there are.
    pub fn count(self) -> usize {
        self.0.count_ones() as usize
    }

    /// The set spelled `none`, or by its letters in order.
    pub fn from_name(word: &str) -> Option<Self> {
        (0..8).map(Self).find(|axes| axes.name() == word)
    }

    /// The spelling in `.rir` text.
    pub fn name(self) -> &'static str {
        ["none", "i", "j", "ij", "k", "ik", "jk", "ijk"][usize::from(self.0)]
    }
}

/// As a suffix, the axes along which a field access is absolute: `.at_k`.
impl Suffix for Axes {
    fn write(self, f: &mut Formatter<'_>) -> fmt::Result {
        if self == Self::NONE { Ok(()) } else { write!(f, ".at_{}", self.name()) }
    }

    fn read(words: &mut Words<'_>) -> Option<Self> {
        words.next().map_or(Some(Self::NONE), |word| Self::from_name(word.strip_prefix("at_")?))
    }
}
