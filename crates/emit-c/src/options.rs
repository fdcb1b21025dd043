//! What the caller can choose, and the compiler flags that go with it.

/// How the C is written and compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Options {
    /// Takes `exp`, `pow` and their like from glibc's libmvec where it exists, so that loops with
    /// them vectorise. On by default.
    pub vector_math: bool,
    /// Lets the compiler fuse a multiplication and an addition, rounding once. Off by default.
    pub contract: bool,
    /// Shares `for.parallel` loops among OpenMP threads. On by default.
    pub threads: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { vector_math: true, contract: false, threads: true }
    }
}

impl Options {
    /// The flags, for GCC or Clang, that build the C for the CPU that the compiler runs on.
    pub fn compiler_flags(&self) -> Vec<&'static str> {
        let mut flags = vec![
            "-std=c11",
            "-O2",
            "-pipe",
            "-fno-strict-aliasing",
            "-fno-math-errno",
            "-fno-trapping-math",
            if self.contract { "-ffp-contract=fast" } else { "-ffp-contract=off" },
            if self.threads { "-fopenmp" } else { "-fopenmp-simd" },
        ];
        if cfg!(target_arch = "x86_64") {
            flags.extend(["-march=native", "-mprefer-vector-width=512"]);
        } else {
            flags.push("-mcpu=native");
        }
        flags
    }

    /// The flags that NVRTC needs for CUDA output, beside the architecture.
    pub fn nvrtc_flags(&self) -> Vec<&'static str> {
        vec!["--std=c++20", if self.contract { "--fmad=true" } else { "--fmad=false" }]
    }

    /// The libraries to name after the source file.
    pub fn libraries(&self) -> Vec<&'static str> {
        vec!["-lm", "-pthread"]
    }
}

/// Further flags that only GCC knows, to follow [`Options::compiler_flags`]. They change no
/// result: more loops vectorise, and the build ends sooner.
pub fn gcc_flags() -> &'static [&'static str] {
    &[
        // These turn selects back into branches, which the vectoriser then gives up on.
        "-fno-tree-sink",
        "-fno-thread-jumps",
        "-fno-tree-pre",
        "-fno-code-hoisting",
        // Besides, GCC before 12.3 fuses multiplications here even when told not to.
        "-fno-tree-slp-vectorize",
        // Unrolled, the short loop over a strip needs one register for a row, not one for each load.
        "-fpeel-loops",
        "--param=max-completely-peeled-insns=300",
        // These take a fifth of the build, and gain nothing on loops of straight-line code.
        "-fno-tree-vrp",
        "-fno-gcse",
        "-fno-rerun-cse-after-loop",
        "-fno-schedule-insns2",
        "--param=vect-epilogues-nomask=0",
        // The search for the best counters is quadratic, and with so many rows finds no registers.
        "--param=iv-max-considered-uses=64",
    ]
}
