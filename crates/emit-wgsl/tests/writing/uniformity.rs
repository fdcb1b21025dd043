//! Where a check is switched off, and where a barrier draws a warning.

use crate::{output, read, rewritten, written};

#[test]
fn a_check_is_switched_off_only_where_it_would_fail() {
    let is_off = |body| {
        let text = rewritten(&format!(
            "diagnostic(off, derivative_uniformity);
             @group(0) @binding(0) var<uniform> same: f32;
             fn slope(x: f32) -> f32 {{ return dpdx(x); }}
             @fragment fn main(@location(0) x: f32) {{ {body} }}"
        ));
        text.starts_with("diagnostic(off, derivative_uniformity);\n")
    };
    assert!(!is_off("slope(x); if x > 0 { discard; } slope(x);"));
    assert!(!is_off("if same > 0 { slope(x); }"));
    assert!(is_off("if x > 0 { slope(x); }"));
    assert!(is_off("if x > 0 { return; } slope(x);"));
}

#[test]
fn a_barrier_that_only_some_may_reach_is_warned_of() {
    let is_warned_of = |body| {
        let source = format!(
            "var<workgroup> tile: u32;
             fn put(to: ptr<function, u32>, value: u32) {{ *to = value; }}
             fn wait_if(n: u32) {{ if n > 0 {{ workgroupBarrier(); }} }}
             @compute @workgroup_size(4)
             fn main(@builtin(local_invocation_index) own: u32, @builtin(workgroup_id) group: vec3u) {{
                 var n = group.x;
                 {body}
             }}"
        );
        !output(&read(&source)).warnings.is_empty()
    };
    for uniform in [
        "wait_if(n);",
        "n = own; n = 1; wait_if(n);",
        "n = own; put(&n, 1); wait_if(n);",
        "wait_if(workgroupUniformLoad(&tile));",
        "for (var i = 0u; i < own; i++) { tile = i; } wait_if(n);",
        "switch own { case 0 { break; } default { tile = 1; } } wait_if(n);",
    ] {
        assert!(!is_warned_of(uniform), "{uniform}");
    }
    for varying in [
        "wait_if(own);",
        "wait_if(tile);",
        "if own > 0 { n = 1; } wait_if(n);",
        "put(&n, own); wait_if(n);",
        "loop { wait_if(n); if group.y > 0 { break; } n = own; }",
        "loop { workgroupBarrier(); continuing { break if own > 0; } }",
        "loop { if own > 0 { return; } if n > 0 { break; } } workgroupBarrier();",
    ] {
        assert!(is_warned_of(varying), "{varying}");
    }
}

#[test]
fn code_after_a_jump_stays_unreachable() {
    for jump in ["return", "break", "continue"] {
        let text = written(&format!(
            "func @main(%own: u32 builtin(local_invocation_index)) compute(4, 1, 1) {{
               loop {{
                 %done: bool = eq %own, 0u
                 if %done {{
                   break
                 }}
                 if true {{
                   {jump}
                 }}
                 barrier.workgroup
                 continue
               }}
               return
             }}"
        ));
        assert!(text.contains(&format!("{jump};\n        workgroupBarrier")), "{text}");
    }
}
