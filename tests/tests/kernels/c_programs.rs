//! Whole C programs: names, control flow, layouts, scratch memory, and what is refused.

use std::process::Command;

use emit_c::Options;
use ir_core::Target;
use reglet::Pipeline;
use reglet_tests::stencils::{Case, Program, SANITIZE, check_c};
use reglet_tests::tools::require_tool;

use crate::module;

/// Compiles a kernel as it stands, with no pass, and compares it with the interpreter.
fn assert_same_as_c(text: &str) {
    if require_tool("gcc") {
        let case = Case::new(text, 7).unwrap();
        assert_eq!(check_c(&[&case], &Pipeline::new(Target::C), SANITIZE), []);
    }
}

/// Runs a module's C with a `main` of the test's, and gives what it prints.
fn run_with(text: &str, main: &str, options: &Options, flags: &[&str]) -> String {
    let source =
        emit_c::emit(&module(text), options).unwrap().source + "#include <stdio.h>\n" + main;
    let output = Program::from_source(&source, options, flags).unwrap().command().output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn any_name_stays_a_name() {
    assert_same_as_c(
        r#"struct $"int */ \"" rules(c) {
             register: i32
             "*/": i32
             NULL: i32
           }
           func @memcpy(%linux: i32, %INT32_MAX: i32) -> i32 {
             %rg_add_i32: i32 = add %linux, %INT32_MAX
             %int32_t: i32 = add %rg_add_i32, 1i
             %"\u{a}#error": i32 = mul %int32_t, 3i
             return %"\u{a}#error"
           }
           func @"exit(); //"(%restrict: ptr<storage, $"int */ \"">, %"é": i32, %"è": i32) kernel {
             %fn_memcpy: i32 = call @memcpy(%"é", %"è")
             %__builtin_trap: i32 = call @memcpy(%fn_memcpy, %"è")
             %errno: ptr<storage, array<i32>> = scratch 1
             %for: $"int */ \"" = construct %fn_memcpy, %__builtin_trap, 4i
             store %restrict, %for
             return
           }"#,
    );
}

#[test]
fn jumps_carry_their_values_all_at_once() {
    assert_same_as_c(
        "func @jumps(%out: ptr<storage, array<i32>>, %n: i32) kernel {
           %a: i32, %b: i32 = loop 1i, 2i, 0i (%x: i32, %y: i32, %turn: i32) {
             %kind: i32 = rem %turn, 4i
             %z: i32 = switch %kind case 0, -1 {
               continue %y, %x, %turn
             } case 1 {
               %big: bool = gt %x, %n
               if %big {
                 break 5i
               }
               yield %y
             } case default {
               %0: i32 = sub %x, %y
               yield %0
             }
             continue %z, %x, %turn
           } continuing (%p: i32, %q: i32, %done: i32) {
             %1: i32 = add %done, 1i
             %2: i32 = add %p, %q
             %stop: bool = gt %done, 6i
             break_if %stop, %2, %p, %1, %q, %p
           }
           %c: i32, %d: i32 = for.reverse -2i, %n, %a, %b (%i: i32, %u: i32, %v: i32) {
             %3: i32 = add %u, %i
             yield %v, %3
           }
           for.parallel.simd 0, 8 (%slot: i64) {
             %at: ptr<storage, i32> = access %out, %slot
             %old: i32 = load %at
             %4: i32 = mul %old, %c
             %5: i32 = add %4, %d
             store %at, %5
           }
           return
         }",
    );
}

#[test]
fn structs_keep_their_offsets_even_unaligned() {
    assert_same_as_c(
        "struct $Inner size(11) align(1) {
           flag: bool offset(0)
           wide: f64 offset(1)
         }
         struct $Outer size(101) align(1) {
           items: array<$Inner, 2, stride 13> offset(3)
           turn: mat2x3<f32, stride 12, row_major> offset(30)
           lanes: array<vec3<i16>, 3, stride 8> offset(67)
         }
         global @table: array<vec3<i16>, 3, stride 8> private = array<vec3<i16>, 3, stride 8>((1i16, 2i16, 3i16), (), (7i16, 8i16, -9i16))
         func @double(%p: ptr<storage, f64>) {
           %0: f64 = load %p
           %1: f64 = add %0, %0
           store %p, %1
           return
         }
         func @layouts(%all: ptr<storage, array<$Outer>>, %column: ptr<storage, vec3<f32>>) kernel {
           for 0, 2 (%i: i64) {
             %wide: ptr<storage, f64> = access %all, 1, 0, %i, 1
             call @double(%wide)
             %from: ptr<storage, $Outer> = access %all, %i
             %whole: $Outer = load %from
             %picked: vec3<f32> = access %whole, 1, %i
             store %column, %picked
             %entry: ptr<storage, f32> = access %all, 4, 1, %i, 2
             %known: f32 = access mat2x3<f32, stride 12, row_major>((1.0f, 2.0f, 3.0f), (4.0f, 5.0f, 6.0f)), %i, 1
             store %entry, %known
             %to: ptr<storage, $Outer> = access %all, 6
             store %to, %whole
             %row: ptr<private, vec3<i16>> = access @table, 2
             %lanes: vec3<i16> = load %row
             %slot: ptr<storage, vec3<i16>> = access %all, 7, 2, %i
             store %slot, %lanes
           }
           return
         }",
    );
}

const SUMS: &str = "
    func @sums(%n: i64, %size: i64, %out: ptr<storage, array<i64>>) kernel {
      for.parallel 0, 2 (%part: i64) {
        %own: ptr<storage, array<i64>> = scratch %size
        for 0, %size (%i: i64) {
          %0: ptr<storage, i64> = access %own, %i
          store %0, %n
        }
        %sum: i64 = for 0, %size, 0 (%j: i64, %total: i64) {
          %1: ptr<storage, i64> = access %own, %j
          %2: i64 = load %1
          %3: i64 = add %total, %2
          yield %3
        }
        %4: ptr<storage, i64> = access %out, %part
        store %4, %sum
      }
      return
    }";

#[test]
fn scratch_is_kept_between_calls_and_apart_between_threads() {
    let main = r#"
        static int allocations;
        void *__real_aligned_alloc(size_t, size_t);
        void *__wrap_aligned_alloc(size_t alignment, size_t bytes) {
            __atomic_fetch_add(&allocations, 1, __ATOMIC_RELAXED);
            return __real_aligned_alloc(alignment, bytes);
        }
        static void *call_often(void *number) {
            for (int64_t out[2], n = (intptr_t)number, turn = 0; turn < 300; turn++)
                if (reglet_sums(n, 20000 - turn, out) || out[0] != n * (20000 - turn) || out[1] != out[0]) puts("wrong");
            return NULL;
        }
        int main(void) {
            pthread_t threads[4];
            for (intptr_t i = 0; i < 4; i++) pthread_create(&threads[i], NULL, call_often, (void *)(i + 1));
            for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
            printf("%d", allocations);
        }"#;
    if require_tool("gcc") {
        let mut options = Options::default();
        options.threads = false;
        assert_eq!(run_with(SUMS, main, &options, &["-Wl,--wrap=aligned_alloc"]), "4");
    }
}

#[test]
fn a_stream_of_any_length_copies_just_that_from_small_or_large_scratch() {
    let lengths = ["0", "5", "16", "48", "512", "%n"];
    let copy = |(row, length): (usize, &str)| {
        format!(
            "%from{row}: ptr<storage, array<i32>> = scratch {length}
             for 0, {length} (%i{row}: i64) {{
               %at{row}: ptr<storage, i32> = access %from{row}, %i{row}
               %value{row}: i32 = convert %i{row}
               store %at{row}, %value{row}
             }}
             prefetch %out, {first}, {length}
             stream %out, {first}, %from{row}, {length}, true\n",
            first = row * 1024
        )
    };
    let copies: String = lengths.into_iter().enumerate().map(copy).collect();
    let text = format!(
        "func @copy(%n: i64, %out: ptr<storage, array<i32>>) kernel {{\n{copies}return\n}}"
    );
    let main = r#"int main(void) {
        static _Alignas(64) int32_t out[6][1024];
        __builtin_memset(out, -1, sizeof out);
        reglet_copy(32, &out[0][0]);
        for (int row = 0; row < 6; row++) {
            int length = 0;
            while (out[row][length] == length) length++;
            printf("%d:%d ", length, out[row][length]);
        }
    }"#;
    if require_tool("gcc") {
        let printed = run_with(&text, main, &Options::default(), &[]);
        assert_eq!(printed, "0:-1 5:-1 16:-1 48:-1 512:-1 32:-1 ");
    }
}

#[test]
fn a_lack_of_memory_is_a_status() {
    let main = r#"int main(void) {
        int64_t out[2];
        printf("%d ", reglet_sums(1, (int64_t)1 << 56, out));
        printf("%d ", reglet_sums(1, INT64_MAX, out));
        printf("%d", reglet_sums(1, 5, out) || out[1] != 5);
    }"#;
    if require_tool("gcc") {
        assert_eq!(run_with(SUMS, main, &Options::default(), &[]), "1 1 0");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn products_are_fused_only_when_asked() {
    if !require_tool("gcc") {
        return;
    }
    let module = module(
        "func @f(%a: f64, %b: f64) -> f64 {\n%0: f64 = mul %a, %b\n%1: f64 = add %0, %a\nreturn %1\n}",
    );
    let folder = tempfile::tempdir().unwrap();
    let is_fused = |options: &Options, flags: &[&str]| {
        std::fs::write(folder.path().join("f.c"), emit_c::emit(&module, options).unwrap().source)
            .unwrap();
        let output = Command::new("gcc")
            .current_dir(&folder)
            .args(flags)
            .args(["-mfma", "-S", "-o-", "f.c"])
            .output();
        let assembly = String::from_utf8(output.unwrap().stdout).unwrap();
        assert!(assembly.contains("reglet_f:"));
        assembly.contains("vfmadd")
    };
    let mut options = Options::default();
    assert!(!is_fused(&options, &options.compiler_flags()));
    assert!(!is_fused(&options, &["-O3"]), "a user's own flags must not change results");
    options.contract = true;
    assert!(is_fused(&options, &options.compiler_flags()));
}

#[test]
fn what_c_lacks_is_refused_by_name() {
    let kernel = |items: &str, params: &str, body: &str| {
        format!("{items}\nfunc @k({params}) kernel {{\n{body}\nreturn\n}}")
    };
    let cases = [
        ("func @main() compute(1, 1, 1) {\nreturn\n}".into(), "the compute entry point `main`"),
        (kernel("", "%p: ptr<storage, array<u32>>", "%n: u32 = array_length %p"), "`array_length`"),
        (kernel("", "%p: ptr<storage, atomic<u32>>", ""), "the type atomic<u32>"),
        (kernel("", "%f: field<f64, ijk>", ""), "a field"),
        (
            kernel("global @g: u32 storage binding(0, 0)", "", "%n: u32 = load @g"),
            "the storage global `g`",
        ),
        (kernel("global @g: u32 private", "", "store @g, 1u"), "a global variable that may change"),
        (kernel("override @n: u32", "", "%m: u32 = not @n"), "the override `n`"),
        ("func @f(%x: f32) -> f32 {\n%0: f32 = dpdx.any %x\nreturn %0\n}".into(), "`dpdx.any`"),
    ];
    for (text, named) in cases {
        let error = emit_c::emit(&module(&text), &Options::default()).unwrap_err();
        assert!(error.code == "unsupported-in-c" && error.message.starts_with(named), "{error}");
        assert!(error.span.range().is_some(), "{error} has no place");
    }
}

#[test]
fn records_that_double_at_each_level_are_refused_not_spelled_out() {
    let level = |n| format!("record $R{} rules(packed) {{\na: $R{n}\nb: $R{n}\n}}\n", n + 1);
    let text = "record $R0 rules(packed) {\na: u8\n}\n".to_owned()
        + &(0..30).map(level).collect::<String>()
        + "func @first(%all: ptr<storage, array<$R30>>) -> $R30 {
             %at: ptr<storage, $R30> = access %all, 0
             %whole: $R30 = load %at
             return %whole
           }";
    let error = Pipeline::named(Target::C, &["erase-structs"]).unwrap().run(&mut module(&text));
    assert_eq!(error.unwrap_err().code, "cannot-erase");
}

#[test]
fn zeros_keep_their_signs() {
    assert_same_as_c(
        "func @zeros(%out: ptr<storage, vec4<f64>>, %n: i32, %x: f64) kernel {
           %zero: i32 = mul %n, 0i
           %0: f64 = convert %zero
           %difference: f64 = sub 0.0, %0
           %1: f64 = abs %difference
           %from_size: f64 = sub 0.0, %1
           %2: f64 = convert %zero
           %3: f64 = neg %2
           %sum: f64 = add %3, 0.0
           %size: f64 = abs %x
           %small: f64 = div %size, -8.0
           %whole: i32 = convert %small
           %back: f64 = convert %whole
           %all: vec4<f64> = construct %difference, %from_size, %sum, %back
           store %out, %all
           return
         }",
    );
}
