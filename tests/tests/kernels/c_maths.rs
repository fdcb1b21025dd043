//! The accuracy of the vector maths, and that a point gets the same bits wherever it is computed.
//! With `--nocapture` it prints the errors that `docs/c.md` gives.

use emit_c::Options;
use reglet_tests::stencils::Program;
use reglet_tests::tools::require_tool;

use crate::module;

const UNARY: &str = "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp exp2 log log2 log10 cbrt erf erfc";

fn kernel(name: &str, ty: &str, operation: &str) -> String {
    format!(
        "func @{name}(%n: i64, %xs: ptr<storage, array<{ty}>, read> noalias, %ys: ptr<storage, array<{ty}>, read> noalias, \
                      %out: ptr<storage, array<{ty}>> noalias) kernel {{
           for.parallel.simd 0, %n (%i: i64) {{
             %0: ptr<storage, {ty}, read> = access %xs, %i
             %1: ptr<storage, {ty}, read> = access %ys, %i
             %2: ptr<storage, {ty}> = access %out, %i
             %x: {ty} = load %0
             %y: {ty} = load %1
             %3: {ty} = {operation}
             store %2, %3
           }}
           return
         }}\n"
    )
}

/// Builds and runs the measurements, and gives each one's name and worst error.
fn measure(functions: &[(&str, &str)], options: &Options) -> Vec<(String, f64)> {
    let (mut text, mut main) = (String::new(), String::new());
    for (number, &(op, second)) in functions.iter().enumerate() {
        let is_constant = second.parse::<f64>().is_ok();
        for ty in ["f64", "f32"].into_iter().take(if is_constant { 1 } else { 2 }) {
            let (name, operands) = (format!("{op}_{ty}_{number}"), ["%x", second].join(", "));
            let operands = operands.trim_end_matches(", ");
            text += &kernel(&name, ty, &format!("{op} {operands}"));
            main += &format!("MEASURE_{ty}({name}, {op}l({}));\n", operands.replace('%', ""));
        }
    }
    let kernels = emit_c::emit(&module(&text), options).unwrap().source;
    let source = format!("{kernels}{}int main(void) {{\n{main}}}\n", include_str!("maths.c"));
    let program = Program::from_source(&source, options, &[]).unwrap();
    let output = String::from_utf8(program.command().output().unwrap().stdout).unwrap();
    print!("{output}");
    let read = |line: &str| {
        let [name, error, unequal] = line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        assert_eq!(unequal, "0", "`{name}` depends on the lane or the thread");
        (name.to_owned(), error.parse().unwrap())
    };
    let errors: Vec<_> = output.lines().map(read).collect();
    assert_eq!(errors.len(), main.lines().count());
    errors
}

#[test]
fn vector_maths_is_within_four_ulps_and_the_same_in_every_lane() {
    if !require_tool("gcc") {
        return;
    }
    let mut functions: Vec<_> = UNARY.split(' ').map(|op| (op, "")).collect();
    functions.extend([("atan2", "%y"), ("pow", "%y")]);
    functions.extend(
        ["0.875", "0.2046", "-1.5", "3.0", "-2.0", "15.5"].map(|exponent| ("pow", exponent)),
    );
    for (name, error) in measure(&functions, &Options::default()) {
        assert!(error <= 4.0, "`{name}` is {error} ULPs off");
    }
}

#[test]
fn without_vector_maths_libm_is_called() {
    if !require_tool("gcc") {
        return;
    }
    let mut options = Options::default();
    options.vector_math = false;
    let errors = measure(&[("exp", ""), ("sin", ""), ("pow", "%y")], &options);
    assert!(errors.iter().all(|&(_, error)| error < 1.0), "{errors:?}");
}

#[test]
#[cfg(all(target_arch = "x86_64", target_env = "gnu"))]
fn selects_maths_and_truth_values_vectorise() {
    if !require_tool("gcc") {
        return;
    }
    let bodies = [
        "%9: f64 = sin %x\n%r: f64 = select %c, %9, %x",
        "%9: f64 = pow %x, %x\n%8: f64 = exp %9\n%r: f64 = select %c, 0.0, %8",
        "%9: f64 = mul %x, 3.0\n%r: f64 = select %flag, %9, %x",
        "%9: bool = and %c, %flag\n%r: f64 = convert %9",
        "%9: bool = lt %i, 5\n%8: bool = select %c, %9, %flag\n%r: f64 = select %8, 1.0, %x",
        "%9: f64 = abs %x\n%8: f64 = sqrt %9\n%7: f64 = min %8, 2.0\n%r: f64 = max %7, %x",
        "%9: i32 = convert %x\n%8: i32 = mul %9, %9\n%r: f64 = convert %8",
        "%9: ptr<storage, bool> = access %mask, %i\n%8: bool = load %9\n%r: f64 = select %8, %x, 0.5",
    ];
    let mut text = String::new();
    for (index, body) in bodies.iter().enumerate() {
        text += &format!(
            "func @k{index}(%n: i64, %xs: ptr<storage, array<f64>>, %mask: ptr<storage, array<bool>>, %flag: bool) kernel {{
               for.parallel 0, %n (%j: i64) {{
                 %row: i64 = mul %j, %n
                 for.simd 0, %n (%i: i64) {{
                   %0: i64 = add %row, %i
                   %at: ptr<storage, f64> = access %xs, %0
                   %x: f64 = load %at
                   %c: bool = gt %x, 0.0
                   {body}
                   store %at, %r
                 }}
               }}
               return
             }}\n"
        );
    }
    let source = emit_c::emit(&module(&text), &Options::default()).unwrap().source;
    assert_eq!(source.matches("done += RG_LANES_w").count(), bodies.len());
    // The program is not run, so each vector width can be tried on any machine.
    for cpu in ["-march=x86-64", "-march=x86-64-v3", "-march=x86-64-v4"] {
        Program::build(&module(&text), &Options::default(), &[cpu]).unwrap();
    }
}
