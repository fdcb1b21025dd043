//! Every operation by every route, and that the judges of each route can tell wrong from right.

use std::io::Write;

use reglet::OptLevel;
use reglet::run::{Call, Options};
use reglet_tests::fuzz::{Campaign, FAMILIES};
use reglet_tests::operations::{self, Finding, Report, Selection};
use reglet_tests::routes::{Fault, Language, ROUTES, Route, difference};

fn routes() -> Vec<&'static Route> {
    ROUTES.iter().filter(|route| route.require()).collect()
}

/// Prints the counts. No route may pass by refusing, so each must get `fewest` cases right.
fn check(what: &str, try_them: fn(&Selection, &[&'static Route]) -> Report, fewest: usize) {
    let routes = routes();
    if routes.is_empty() {
        return;
    }
    let report = try_them(&Selection::default(), &routes);
    // The test harness hides `eprintln!` of a passing test, but not the stream itself.
    _ = writeln!(std::io::stderr(), "\n{what}\n{report}");
    let findings: Vec<String> = report.findings.iter().map(ToString::to_string).collect();
    let hint = "`cargo xtask operations NAME --routes ROUTE` saves each as a shader";
    assert!(findings.is_empty(), "{}\n{hint}", findings.join("\n"));
    assert!(report.fewest_passed() >= fewest, "a route passes only {}", report.fewest_passed());
}

#[test]
fn no_operation_goes_untried() {
    assert_eq!(operations::untried(), [""; 0]);
}

#[test]
fn operations_on_values() {
    check("operations on values", Selection::try_values, 2000);
}

#[test]
fn operations_on_textures() {
    check("operations on textures", Selection::try_textures, 350);
}

#[test]
fn the_other_operations() {
    check("programs", Selection::try_programs, 8);
}

#[test]
fn generated_shaders() {
    let families = FAMILIES.iter().filter(|family| family.is_exact).collect();
    let (campaign, routes) = (Campaign { modules: 8, families, ..Campaign::default() }, routes());
    let fates = campaign.take_routes(&routes, |finding| panic!("{}", finding.file_test()));
    assert!(routes.iter().all(|route| fates.agreed(route) >= 4), "{fates}");
}

/// naga's GLSL and HLSL for it lack parentheses, which only shows inside another operation.
#[test]
fn pack4xu8_fails_without_its_polyfill() {
    let selection = Selection { names: vec!["pack4xu8".into()], ..Selection::default() };
    for name in ["naga-glsl", "naga-hlsl"] {
        let route = Route::named(name).unwrap().without_pass("polyfill-builtins");
        if route.require() {
            let findings = selection.try_values(&[Box::leak(Box::new(route))]).findings;
            let is_wrong =
                |it: &Finding| it.case.contains("of mul") && it.fault.starts_with("gives");
            assert!(findings.iter().any(is_wrong), "{name}: {findings:?}");
        }
    }
}

fn storing(value: &str) -> ir_core::Module {
    let function = format!("func @main() compute(1, 1, 1) {{\n store @out, {value}\n return\n}}");
    ir_text::parse(&format!("global @out: i32 storage binding(1, 2)\n{function}")).unwrap()
}

#[test]
fn each_route_shows_a_wrong_result() {
    let (right, wrong) = (storing("77i"), storing("78i"));
    let call = Call::new(&right, "main", [1; 3], &[]).unwrap();
    let expected = call.run(&right, Options::default()).unwrap();
    for route in routes() {
        let actual = route.write(&wrong, OptLevel::O2).unwrap().run(&call).unwrap();
        let found = difference(&right, &call, &expected, actual);
        let said = "byte 0 of `out` is 0x4e, and the interpreter gives 0x4d";
        assert_eq!(found.as_deref(), Some(said), "{}", route.name);
    }
}

#[test]
fn each_route_shows_invalid_text() {
    for route in routes().into_iter().filter(|route| route.language != Language::Spirv) {
        let shader = route.write(&storing("77i"), OptLevel::O2).unwrap();
        let broken = shader.with_text(&shader.text().replace("77", "undeclared"));
        let is_named =
            matches!(broken.check(), Err(Fault::Invalid(said)) if said.contains("undeclared"));
        assert!(is_named, "{}: {:?}", route.name, broken.check());
    }
}

#[test]
fn the_stand_in_for_metal_is_strict() {
    let route = Route::named("msl").unwrap();
    if !route.require() {
        return;
    }
    let module = storing("77i");
    let (shader, call) = (
        route.write(&module, OptLevel::O2).unwrap(),
        Call::new(&module, "main", [1; 3], &[]).unwrap(),
    );
    let run = |value: &str| shader.with_text(&shader.text().replace("77", value)).run(&call);
    let stored = |value: i32| Ok(vec![value.to_le_bytes().to_vec()]);
    assert_eq!(run("metal::int3(metal::float3(1.5, 2.5h, 3).zxy).y"), stored(1));
    assert_eq!(run("sizeof(metal::float3) * 100 + sizeof(metal::packed_half3)"), stored(1606));
    for invalid in [
        "(metal::int2(1) + metal::uint2(1)).x",
        "metal::int3(metal::int2(1), metal::int2(1)).x",
        "metal::int2(1).xz.x",
        "metal::min(1, 1u)",
        "as_type<int>(metal::half3(0))",
    ] {
        assert!(matches!(run(invalid), Err(Fault::Invalid(_))), "{invalid}");
    }
    assert!(matches!(run("(metal::int2(0x7fffffff) + 1).x"), Err(Fault::Stopped(_))));
}
