//! External functions in C: linked by name, and in step with the interpreter's callbacks.

use emit_c::Options;
use ir_core::{Module, Target};
use reglet::run::{self, Call, Externals};
use reglet::{OptLevel, Pipeline};
use reglet_tests::stencils::Program;
use reglet_tests::tools::require_tool;

use crate::module;

fn lowered(text: &str) -> Module {
    let mut module = module(text);
    Pipeline::standard(Target::C, OptLevel::O2).run(&mut module).unwrap();
    module
}

/// What a module's C prints with the test's own functions and `main`.
fn printed(module: &Module, rest: &str) -> String {
    let options = Options::default();
    let source = emit_c::emit(module, &options).unwrap().source + "#include <stdio.h>\n" + rest;
    let program = Program::from_source(&source, &options, &[]).unwrap();
    String::from_utf8(program.command().output().unwrap().stdout).unwrap()
}

#[test]
fn c_and_the_interpreter_make_the_same_calls() {
    // `ldexp` is the C library's, and a variable has the name of each other function.
    let module = lowered(
        "extern @ldexp(f64, i32) -> f64 pure
         extern @total(ptr<function, array<i32, 2>>) -> i32 reads
         extern @ticket(bool, ptr<storage, array<i32>>) -> i32 writes
         func @main(%out: ptr<storage, array<i32>>, %x: i32) kernel {
           %first: ptr<storage, i32> = access %out, 0
           store %first, 1i
           %ticket: i32 = call @ticket(true, %out)
           %second: i32 = call @ticket(false, %out)
           %both: array<i32, 2> = construct %ticket, %second
           %pair: ptr<function, array<i32, 2>> = var %both
           %total: i32 = call @total(%pair)
           %seen: i32 = load %first
           %wide: f64 = convert %total
           %scaled: f64 = call @ldexp(%wide, %x)
           %whole: i32 = convert %scaled
           %sum: i32 = add %whole, %seen
           %last: ptr<storage, i32> = access %out, 1
           store %last, %sum
           return
         }",
    );
    let mut issued = 0;
    let inputs = [("out", &"[0, 0]".parse().unwrap()), ("x", &"3".parse().unwrap())];
    let mut call = Call::new(&module, "main", [1; 3], &inputs).unwrap();
    call.externals = Externals::new()
        .with("ldexp", |call| call.set_result(call.arg::<f64>(0)? * 2f64.powi(call.arg(1)?)))
        .with("total", |call| {
            let (a, b): (i32, i32) = (call.load(0, 0)?, call.load(0, 1)?);
            call.set_result(a + b)
        })
        .with("ticket", move |call| {
            let old: i32 = call.load(1, 0)?;
            call.store(1, 0, if call.arg(0)? { old + 1 } else { old * 3 })?;
            issued += 10;
            call.set_result::<i32>(issued)
        });
    // The tickets are 10 and 20, and leave (1 + 1) * 3 behind; 30 * 8 + 6 is 246.
    let outcome = call.run(&module, run::Options::default()).unwrap();
    assert_eq!(call.show(&module, &outcome), "out = [6, 246]\n");
    if require_tool("gcc") {
        let rest = r#"
            int32_t total(int32_t *pair) { return pair[0] + pair[1]; }
            int32_t ticket(bool adds, int32_t *out) {
                static int32_t issued;
                out[0] = adds ? out[0] + 1 : out[0] * 3;
                return issued += 10;
            }
            int main(void) {
                int32_t out[2];
                reglet_main(out, 3);
                printf("%d %d", out[0], out[1]);
            }"#;
        assert_eq!(printed(&module, rest), "6 246");
    }
}

#[test]
fn a_stage_calls_a_pure_function_at_each_point() {
    let text = "extern @bend(f64) -> f64 pure
        func @main(%a: field<f64, ijk, read> noalias, %out: field<f64, ijk> noalias) kernel {
          %bent: field<f64, ijk> = temporary
          computation.parallel {
            interval.start.end 0, 0 {
              stage 0, 1, 0, 0 {
                %x: f64 = field_load %a, 0, 0, 0
                %positive: bool = gt %x, 0.0
                if %positive {
                  %y: f64 = call @bend(%x)
                  field_store %bent, 0, 0, 0, %y
                }
              }
              stage 0, 0, 0, 0 {
                %here: f64 = field_load %bent, 0, 0, 0
                %east: f64 = field_load %bent, 1, 0, 0
                %step: f64 = sub %east, %here
                field_store %out, 0, 0, 0, %step
              }
            }
          }
          return
        }";
    let mut options = reglet::verify::Options::default();
    options.externals = Externals::new().with("bend", |call| {
        let x: f64 = call.arg(0)?;
        assert!(x > 0.0, "the call has left its branch");
        call.set_result(x.sqrt())
    });
    let (mut module, mut verifier) = (module(text), reglet::verify::Verifier::new(options));
    Pipeline::standard(Target::C, OptLevel::O2)
        .run_observed(&mut module, &mut [&mut verifier])
        .unwrap();
    assert!(verifier.report().all(|entry| entry.is_checked()));
    let source = emit_c::emit(&module, &Options::default()).unwrap().source;
    assert!(source.contains(r#"extern double rg_extern_bend(double) RG_SYMBOL("bend")"#));
}

#[test]
fn a_name_that_is_no_symbol_of_its_own_is_refused() {
    for name in [r#""a\"); int b(""#, r#""1st""#, "reglet_main", "fn_helper"] {
        let text =
            format!("extern @{name}() writes\nfunc @main() kernel {{\ncall @{name}()\nreturn\n}}");
        let error = emit_c::emit(&module(&text), &Options::default()).unwrap_err();
        assert!(error.message.starts_with("the external function name"), "{error}");
    }
}
