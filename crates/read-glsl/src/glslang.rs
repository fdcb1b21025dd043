//! The calls of glslang's C interface.
//!
//! The `glslang` crate's safe types always run glslang's preprocessor and cannot ask for `OpLine`.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char};

use ::glslang::Compiler;
use ::glslang::limits::ResourceLimits;
use glslang_sys as sys;
use ir_core::{Diagnostic, OrInternal, Stage};

use crate::Result;

/// Holds the deepest tree within the limits. It is address space: only touched pages count.
const STACK_BYTES: usize = 256 << 20;
/// glslang also recurses from each block of a function to the next.
const STACK_BYTES_PER_TOKEN: usize = 128;

pub(crate) struct Compiled {
    /// In this machine's byte order, unless there was an error.
    pub spirv: Option<Vec<u8>>,
    /// The messages of the parser and the linker.
    pub log: String,
    /// Those of the SPIR-V generator, which goes on after something that it cannot write.
    pub generator_log: String,
}

/// Compiles a preprocessed text for Vulkan 1.1.
pub(crate) fn compile(text: &str, stage: Stage, tokens: usize) -> Result<Compiled> {
    with_shader(text, stage, tokens, |shader, input| {
        let mut options = sys::glslang_spv_options_t {
            generate_debug_info: true,
            disable_optimizer: true,
            // SAFETY: the other fields are booleans and optional strings.
            ..unsafe { std::mem::zeroed() }
        };
        let mut compiled =
            Compiled { spirv: None, log: String::new(), generator_log: String::new() };
        // SAFETY: the shader and its input are alive, and outlive the program. Each step runs only
        // if the one before it succeeded, and what glslang lends is copied before it is deleted.
        unsafe {
            sys::glslang_shader_set_preprocessed_code(shader, input.code);
            let has_parsed = sys::glslang_shader_parse(shader, input) != 0;
            compiled.log = copy(sys::glslang_shader_get_info_log(shader));
            if !has_parsed {
                return compiled;
            }
            let program = sys::glslang_program_create();
            sys::glslang_program_add_shader(program, shader);
            if sys::glslang_program_link(program, input.messages.0) != 0 {
                sys::glslang_program_SPIRV_generate_with_options(
                    program,
                    input.stage,
                    &mut options,
                );
                let mut words = vec![0_u32; sys::glslang_program_SPIRV_get_size(program)];
                sys::glslang_program_SPIRV_get(program, words.as_mut_ptr());
                compiled.spirv = Some(words.into_iter().flat_map(u32::to_ne_bytes).collect());
                compiled.generator_log = copy(sys::glslang_program_SPIRV_get_messages(program));
            }
            compiled.log += &copy(sys::glslang_program_get_info_log(program));
            sys::glslang_program_delete(program);
        }
        compiled
    })
}

/// Whether glslang defines a macro after this `#version` directive.
pub(crate) fn predefines(name: &str, version: &str, stage: Stage) -> Result<bool> {
    let text = format!("{version}\n#ifdef {name}\nis_defined\n#endif\n");
    // SAFETY: the shader and its input are alive, and the text is copied at once.
    with_shader(&text, stage, 0, |shader, input| unsafe {
        sys::glslang_shader_preprocess(shader, input);
        copy(sys::glslang_shader_get_preprocessed_code(shader)).ends_with("is_defined\n")
    })
}

/// Runs `work` on a thread of its own. That gives it a large stack, and leaves the caller's thread
/// without glslang's thread-local pointer into the memory of a deleted shader.
fn with_shader<T: Send>(
    text: &str,
    stage: Stage,
    tokens: usize,
    work: impl FnOnce(*mut sys::glslang_shader_t, &sys::glslang_input_t) -> T + Send,
) -> Result<T> {
    let stage = match stage {
        Stage::Compute => sys::glslang_stage_t::Compute,
        Stage::Vertex => sys::glslang_stage_t::Vertex,
        Stage::Fragment => sys::glslang_stage_t::Fragment,
        _ => return Err(Diagnostic::error("unsupported", "GLSL has no such stage")),
    };
    Compiler::acquire().or_internal("glslang to start")?;
    let code = CString::new(text).ok().or_internal("text without a zero byte")?;
    let run = || {
        let limits = resource_limits(text);
        let input = input(&code, stage, &limits);
        // SAFETY: glslang has started, and the input with all that it points to outlives the shader.
        unsafe {
            let shader = sys::glslang_shader_create(&input);
            let result = work(shader, &input);
            sys::glslang_shader_delete(shader);
            result
        }
    };
    let thread =
        std::thread::Builder::new().stack_size(STACK_BYTES + tokens * STACK_BYTES_PER_TOKEN);
    std::thread::scope(|scope| match thread.spawn_scoped(scope, run) {
        Ok(thread) => thread.join().ok().or_internal("glslang to return"),
        Err(cause) => Err(Diagnostic::error("io", format!("cannot start a thread: {cause}"))),
    })
}

/// Those of glslang's own command. How large a workgroup may be is for the device to say, so that
/// limit is lifted unless the shader asks for it.
fn resource_limits(text: &str) -> ResourceLimits {
    let mut limits = ResourceLimits::default();
    if !text.contains("gl_MaxComputeWorkGroupSize") {
        limits.set_max_compute_work_group_size_x(i32::MAX);
        limits.set_max_compute_work_group_size_y(i32::MAX);
        limits.set_max_compute_work_group_size_z(i32::MAX);
    }
    limits
}

fn input(
    code: &CStr,
    stage: sys::glslang_stage_t,
    limits: &ResourceLimits,
) -> sys::glslang_input_t {
    use sys::glslang_messages_t as Messages;
    sys::glslang_input_t {
        language: sys::glslang_source_t::GLSL,
        stage,
        client: sys::glslang_client_t::Vulkan,
        client_version: sys::glslang_target_client_version_t::Vulkan1_1,
        target_language: sys::glslang_target_language_t::SPIRV,
        // Before 1.4, glslang copies an array between two layouts element by element.
        target_language_version: sys::glslang_target_language_version_t::SPIRV1_4,
        code: code.as_ptr(),
        // glslang also takes this for the version of Vulkan GLSL. The text always has its own.
        default_version: 100,
        default_profile: sys::glslang_profile_t::None,
        force_default_version_and_profile: 0,
        forward_compatible: 0,
        messages: Messages::SPV_RULES | Messages::VULKAN_RULES | Messages::RELAX_SET_BINDING_LIMITS,
        // The wrapper is `repr(transparent)`.
        resource: std::ptr::from_ref(limits).cast(),
        callbacks: sys::glsl_include_callbacks_t {
            include_system: None,
            include_local: None,
            free_include_result: None,
        },
        callbacks_ctx: std::ptr::null_mut(),
    }
}

/// # Safety
/// `text` is null, or points to a string that ends in a zero byte.
unsafe fn copy(text: *const c_char) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}
