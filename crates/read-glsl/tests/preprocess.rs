//! The preprocessor gives the tokens that GLSL and glslang ask for, within its limits.

use ir_core::{Diagnostic, Stage};
use read_glsl::{File, preprocess};

/// Where the first header starts among the offsets.
const HEADERS: usize = 1 << 30;

/// The tokens after the `#version`, with spaces between them.
fn expand_with(text: &str, headers: &[(&str, &str)]) -> Result<String, Diagnostic> {
    let shader = preprocess(&[File::new(text, 0)], Stage::Fragment, &mut |include| {
        let index = headers.iter().position(|(name, _)| *name == include.name).unwrap();
        Ok(File::new(headers[index].1, HEADERS + 1000 * index))
    })?;
    Ok(shader.tokens().skip(1).collect::<Vec<_>>().join(" "))
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for (text, tokens) in cases {
        assert_eq!(expand_with(text, &[]).unwrap(), *tokens, "{text}");
    }
}

#[track_caller]
fn check_fault(text: &str, cause: &str, place: &str) {
    let fault = expand_with(text, &[]).unwrap_err();
    assert!(fault.message.contains(cause), "{fault}");
    assert_eq!(&text[fault.span.range().unwrap()], place, "{fault}");
}

#[test]
fn text_is_split_as_glslang_splits_it() {
    check(&[
        ("a+++b<<=c^^d", "a ++ + b <<= c ^^ d"),
        ("1.5e-3f-.5 0xE+1 1.0.xx 2lf", "1.5e-3f - .5 0xE + 1 1.0 . xx 2lf"),
        ("a/**/b // c \\\n d\ne\\\nf /* \n # */ g", "a b ef g"),
        (r#"f("a \" // b", 1)"#, r#"f ( "a \" // b" , 1 )"#),
        ("#\n # /**/ pragma STDGL invariant(all)", "#pragma STDGL invariant(all)"),
    ]);
}

#[test]
fn macros_expand_but_never_within_themselves() {
    check(&[
        ("#define A A B\n#define B A\nA B", "A A A B"),
        ("#define F(x) x + F(x)\nF(F(1))", "1 + F ( 1 ) + F ( 1 + F ( 1 ) )"),
        ("#define F(x) [x]\n#define G F\nG\n(1) F + F((a, b)) F()", "[ 1 ] F + [ ( a , b ) ] [ ]"),
        ("#define F (x) x\n#define N() 1\nF N() N", "( x ) x 1 N"),
        ("#define ID(x) x\n#define A ID(A) 1\nID(A)", "A 1"),
        ("#define MINUS -\n-MINUS a\n#undef MINUS\nMINUS", "- - a MINUS"),
        ("#define F(a) a\nF(1\n#ifdef F\n2\n#endif\n)", "1 2"),
        ("#define A 1 +  2\n#define A 1 + 2\nA", "1 + 2"),
    ]);
}

#[test]
fn arguments_are_pasted_as_they_are_written() {
    let macros = "#define N 4\n#define P(a, b) a ## b\n#define Q(a, b) P(a, b)\n#define S(a) #a\n";
    for (text, tokens) in [
        ("P(vec, N) Q(vec, N)", "vecN vec4"),
        ("P(a b, c d) x P(, y) P(z, ) P(<, <=)", "a bc d x y z <<="),
        ("P(sampler, 2D) P(N, )", "sampler2D 4"),
        ("S(a  +\"b\")", r#""a +\"b\"""#),
    ] {
        check(&[(&format!("{macros}{text}"), tokens)]);
    }
}

#[test]
fn conditions_have_the_arithmetic_of_32_bits() {
    let holding = [
        "1 + 2 * 3 == 7 && 1 << 2 + 1 == 8 && 8 - 2 - 1 == 5 && (1 | 2 ^ 3 & 1) == 3",
        "-7 / 2 == -3 && -7 % 2 == -1 && ~0 == -1 && !0 == 1 && 010 + 0x10 == 24",
        "0xffffffff < 0 && 2147483647 + 1 < 0 && 1 << 32 == 0 && -8 >> 40 == -1",
        "2 || 1 / 0",
        "defined A && defined(A) && !defined B && B == 0 && F(A) == 4",
        "__VERSION__ == 450 && VULKAN == 100 && defined(__LINE__)",
    ];
    for condition in holding {
        let text = format!("#define A 2\n#define F(x) x * x\n#if {condition}\ny\n#else\nn\n#endif");
        check(&[(&text, "y"), (&text.replace("#if ", "#if 0 == (").replace("\ny", ")\ny"), "n")]);
    }
    check(&[
        ("#if 0\n#if 1 / 0\n#error\n#else\n' é\n#endif\n#elif 1\nb\n#elif 1 / 0\nc\n#endif", "b"),
        (&format!("#if 0\n{}#else\nlast\n#endif", "#elif 0\n".repeat(20_000)), "last"),
    ]);
}

#[test]
fn glslang_says_which_of_its_macros_are_defined() {
    let test = |name| format!("#ifdef {name}\n{name}\n#endif\n#if {name} == 1\none\n#endif\n");
    let tests = ["GL_ES", "GL_core_profile", "GL_EXT_unheard_of"].map(test).concat();
    check(&[
        (&format!("#version 450\n{tests}"), "GL_core_profile one"),
        (&format!("#version 310 es\n{tests}"), "GL_ES one"),
    ]);
}

#[test]
fn lines_are_counted_through_comments_joints_and_directives() {
    check(&[("__LINE__ /*\n*/ \\\n__LINE__\n#line 70 3\n\n__LINE__ __FILE__", "1 3 71 3")]);
}

#[test]
fn a_header_is_read_each_time_unless_it_says_otherwise() {
    let headers = [
        ("a", "a\n#include <b//c>\n#include \"once\""),
        ("b//c", "b"),
        ("once", "#pragma once\no"),
    ];
    let text = "#include \"a\" // twice\n#include \"a\"\n#if 0\n#include \"none\"\n#endif\nend";
    assert_eq!(expand_with(text, &headers).unwrap(), "a b o a b end");
}

#[test]
fn a_fault_has_its_place() {
    check_fault("a \\\n b /* c", "comment has no end", "/*");
    check_fault("#if 1\n#else\n#elif 1\n#endif", "follows an `#else`", "elif");
    check_fault("#ifdef A\n", "has no `#endif`", "ifdef");
    check_fault("#endif", "has no `#if`", "endif");
    check_fault("#if 1 2\n#endif", "found `2`", "2");
    check_fault("#if 1.5\n#endif", "no 32-bit integer", "1.5");
    check_fault("#if 1 % 0\n#endif", "divides by zero", "%");
    check_fault("#if (1 +\n#endif", "a value is missing", "if");
    check_fault("#define F(a, a)", "different names", "a");
    check_fault("#define F(a) a\nF(1, 2)", "takes 1 arguments, not 2", "F");
    check_fault("#define F(a) a\nF(1", "have no end", "F");
    check_fault("#define P(a) a ## +\nP(x)", "`x+`, which is not one token", "P");
    check_fault("#define AB 1\n#define A\\\nB 2", "already defined", "A\\\nB");
    check_fault("#define HASH #\nHASH include", "`#` is not expected", "HASH");
    check_fault("int;\n#version 450", "must come first", "version");
    check_fault("#error stop, now", "#error stop, now", "error");
    check_fault("#warn", "no directive", "warn");
}

#[test]
fn macros_that_multiply_their_text_are_refused_unless_they_are_skipped() {
    let many = format!("#define MANY(x) {}\n", "x ".repeat(300));
    let nested = format!("{}1{}", "MANY(".repeat(40), ")".repeat(40));
    let chain: String = (0..40).map(|n| format!("#define M{} MANY(M{n})\n", n + 1)).collect();
    let pasted = "#define JOIN(a, b) a ## b\nJOIN(M, 40)";
    for text in [&nested, &format!("#if {nested}\n#endif"), "M40", pasted] {
        let fault = expand_with(&format!("{many}{chain}{text}"), &[]).unwrap_err();
        assert_eq!(fault.message, "macros expand to more than 8388608 tokens");
        assert!(fault.span.range().is_some());
        check(&[(&format!("{many}{chain}#if 0\n{text}\n#endif /* {text} */"), "")]);
    }
    let long = format!("{many}MANY(MANY({}))", "x".repeat(1000));
    assert!(expand_with(&long, &[]).unwrap_err().message.contains("more than 64 MiB"));
    let deep = format!("#define F(x) x\n{}{}", "F(".repeat(200), ")".repeat(200));
    check_fault(&deep, "macro calls are nested more than 190 deep", "F");
}

#[test]
fn includes_that_never_end_are_refused() {
    let fault = expand_with("#include <a>", &[("a", "#include <b>"), ("b", "#include <a>")]);
    assert!(fault.unwrap_err().help.unwrap().contains("includes itself"));

    let names: Vec<String> = (0..=40).map(|level| level.to_string()).collect();
    let mut texts: Vec<_> =
        names[1..].iter().map(|n| format!("#include <{n}>\n").repeat(2)).collect();
    texts.push(String::new());
    let headers: Vec<_> = names.iter().zip(&texts).map(|(name, text)| (&**name, &**text)).collect();
    let fault = expand_with("#include <0>", &headers).unwrap_err();
    assert_eq!(fault.message, "there are more than 65536 includes");

    let large = format!("//{}", "x".repeat(1 << 20));
    let fault = expand_with(&"#include <a>\n".repeat(40), &[("a", &large)]).unwrap_err();
    assert_eq!(fault.message, "the source is larger than 32 MiB");
}

#[test]
fn commas_and_structs_that_would_make_deep_trees_are_refused() {
    let list = "a, ".repeat(20_000);
    for text in [format!("f({list} a);"), format!("int t[1][] = {{{{{list}}}}};")] {
        expand_with(&text, &[]).unwrap();
    }
    for text in [format!("{list} a;"), format!("return ({list} a);"), format!("t[{list} a];")] {
        check_fault(&text, "more than 16384 operators", ",");
    }
    let structs = |count, names: &str| -> String {
        (0..count).map(|n| format!("struct S{} {{ S{n} {names}; }};", n + 1)).collect()
    };
    expand_with(&structs(128, "a"), &[]).unwrap();
    check_fault(&structs(129, "a"), "nested more than 128 deep", ";");
    check_fault(&structs(40, "a, b"), "more than 1048576 members", ";");
}

#[test]
fn constants_that_double_are_refused() {
    let chain = |level: &dyn Fn(usize) -> String| (0..40).map(level).collect::<String>();
    let arrays = chain(&|n| format!("const int c{}[2][] = {{ c{n}, c{n} }};", n + 1));
    let structs = chain(&|n| {
        format!("struct S{0} {{ S{n} a[2]; }}; const S{0} c{0} = S{0}(S{n}[](c{n}, c{n}));", n + 1)
    });
    for text in [arrays, structs] {
        assert!(expand_with(&text, &[]).unwrap_err().message.contains("16777216 numbers"));
    }
    expand_with(&chain(&|n| format!("const int c{} = max(c{n}, c{n});", n + 1)), &[]).unwrap();
}
