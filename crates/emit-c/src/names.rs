//! Turning users' names into C identifiers that collide with nothing.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Dialect;

/// Keywords up to C23 and GNU C, and the lower-case macros of compilers and of our headers.
const RESERVED: &str = "alignas alignof asm auto bool break case char const constexpr continue \
    default do double else enum extern false float for goto i386 if inline int linux long mips \
    NULL nullptr offsetof pixel register restrict return short signed sizeof sparc static \
    static_assert struct sun switch thread_local true typedef typeof typeof_unqual union unix \
    unreachable unsigned vector void volatile while";

/// How the names at file level begin.
const OUR_PREFIXES: [&str; 5] = ["rg_", "RG_", "Rg", "reglet_", "fn_"];

/// The longest stretch of a user's name that is kept.
const LONGEST: usize = 96;

/// The name with `_` for each character that an identifier cannot hold.
pub(crate) fn word(name: &str) -> String {
    whole_word(&name.chars().take(LONGEST).collect::<String>())
}

/// The same at its full length, where a host must be able to tell the symbol from the name.
pub(crate) fn whole_word(name: &str) -> String {
    name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect()
}

/// Whether a name could be taken for one at file level.
pub(crate) fn is_ours(name: &str) -> bool {
    OUR_PREFIXES.iter().any(|prefix| format!("{name}_").starts_with(prefix))
}

/// Hands out identifiers, each once.
#[derive(Default)]
pub(crate) struct Namer {
    taken: FxHashSet<String>,
    last_number: FxHashMap<String, u32>,
    temporaries: u32,
    dialect: Dialect,
}

impl Namer {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, ..Self::default() }
    }

    /// `wanted`, or that with a number if it is taken.
    pub fn unique(&mut self, wanted: String) -> String {
        let mut name = wanted.clone();
        while !self.taken.insert(name.clone()) {
            let number = self.last_number.entry(wanted.clone()).or_insert(1);
            *number += 1;
            name = format!("{wanted}_{number}");
        }
        name
    }

    /// A name for a variable or member. It may hide a libc function, since we name none.
    pub fn local(&mut self, name: Option<&str>) -> String {
        let Some(name) = name else {
            self.temporaries += 1;
            return self.unique(format!("v{}", self.temporaries));
        };
        let word = word(name);
        let like_a_macro = word.contains('_') && !word.contains(|c: char| c.is_ascii_lowercase());
        if is_ours(&word) || like_a_macro || !word.starts_with(|c: char| c.is_ascii_alphabetic()) {
            self.unique(format!("v_{word}"))
        } else if self.dialect == Dialect::Cuda {
            // No keyword of C++, and no function or macro of CUDA, ends in this way.
            self.unique(word + "_")
        } else if word.ends_with("_t") || RESERVED.split(' ').any(|reserved| reserved == word) {
            self.unique(word + "_")
        } else {
            self.unique(word)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Namer;

    #[test]
    fn names_stay_apart_from_the_language_and_each_other() {
        let mut namer = Namer::default();
        let given = ["x", "x", "x_2", "int", "int_", "INT8_MAX", "size_t", "a*/\"", "1st", "rg"];
        let made = given.map(|name| namer.local(Some(name)));
        let wanted = [
            "x",
            "x_2",
            "x_2_2",
            "int_",
            "int__2",
            "v_INT8_MAX",
            "size_t_",
            "a___",
            "v_1st",
            "v_rg",
        ];
        assert_eq!(made, wanted);
    }
}
