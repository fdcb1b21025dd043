//! What CUDA output has that C output lacks: compute entry points, and buffers as their parameters.

use ir_analysis::resources::{globals_named, resources_used};
use ir_core::{
    Builtin, Diagnostic, Dimension, EntryPoint, Func, Global, Io, Space, Stage, Type, Value,
};

use crate::function::Writer;
use crate::unit::{Unit, parameter_list};
use crate::unsupported;

impl Unit<'_> {
    /// The header and body of an entry point. Its parameters are the buffers that it uses.
    pub fn cuda_entry(
        &mut self,
        func: Func,
        entry: &EntryPoint,
    ) -> Result<(String, String), Diagnostic> {
        let (module, name) = (self.module, self.function_names[func].clone());
        let function = &module.funcs[func];
        let (Stage::Compute, [Dimension::Fixed(x), Dimension::Fixed(y), Dimension::Fixed(z)]) =
            (entry.stage, entry.workgroup_size)
        else {
            let what = format!("the {} entry point `{}`", entry.stage, function.label());
            return Err(unsupported(what).with_help("it takes compute stages of a fixed size"));
        };
        let mut buffers = resources_used(module, func);
        buffers.sort_by_key(|&global| module.globals[global].binding);
        let mut writer = Writer::new(self, function);
        let params = buffers.into_iter().map(|global| writer.buffer_param(global));
        let params = parameter_list(&params.collect::<Result<Vec<_>, _>>()?);
        function.params().iter().try_for_each(|&param| writer.builtin_param(param))?;
        globals_named(function).try_for_each(|global| writer.shared_variable(global))?;
        let threads = u64::from(x).saturating_mul(y.into()).saturating_mul(z.into());
        let header =
            format!("extern \"C\" __global__ void __launch_bounds__({threads}) {name}({params})");
        Ok((header, writer.body()?))
    }

    pub fn assemble_cuda(&self, prototypes: &str, definitions: &str) -> String {
        let flags = self.options.nvrtc_flags().join(" ");
        let heading = format!("/* Written by Reglet.\n   Build with NVRTC and: {flags} */\n");
        let parts =
            [&self.types.declarations, &self.scalars.helpers, &self.data, prototypes, definitions];
        let has_halves = parts.iter().any(|part| part.contains("_Float16"));
        let half = if has_halves { include_str!("runtime/cuda_half.h") } else { "" };
        let sections = [&heading, include_str!("runtime/cuda.h"), half].into_iter().chain(parts);
        sections.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
    }
}

impl Writer<'_, '_> {
    /// Declares a uniform buffer as a value, and a storage buffer as a pointer.
    fn buffer_param(&mut self, global: Global) -> Result<String, Diagnostic> {
        let module = self.unit.module;
        let (data, types) = (&module.globals[global], &mut self.unit.types);
        let name = self.namer.local(data.name.as_deref());
        let (declaration, text) = match data.space {
            Space::Uniform => (format!("const {} {name}", types.stored(data.ty)?), name),
            Space::Storage => {
                let pointer = types.pointer_to(data.ty, data.access)?;
                let restrict = if data.restrict { "__restrict__ " } else { "" };
                let is_array = module.types.as_array(data.ty).is_some();
                let is_start = is_array && !module.types.is_sized(data.ty);
                let text = if is_start { name.clone() } else { format!("(*{name})") };
                (format!("{pointer}{restrict}{name}"), text)
            }
            space => return Err(unsupported(format!("the {space} global `{name}`"))),
        };
        if data.coherent || data.volatile {
            return Err(unsupported("a coherent or volatile buffer".into()));
        }
        self.buffers.insert(global, text);
        Ok(declaration)
    }

    /// Declares a global if it is workgroup memory that may start as anything, as CUDA's does.
    fn shared_variable(&mut self, global: Global) -> Result<(), Diagnostic> {
        let data = &self.unit.module.globals[global];
        if data.space == Space::Workgroup
            && data.uninitialized
            && !self.buffers.contains_key(&global)
        {
            let (ty, name) =
                (self.unit.types.stored(data.ty)?, self.namer.local(data.name.as_deref()));
            self.line(format!("__shared__ {ty} {name};"));
            self.buffers.insert(global, name);
        }
        Ok(())
    }

    fn builtin_param(&mut self, param: Value) -> Result<(), Diagnostic> {
        let function = self.function;
        let is_id = function.param(param).io == Some(Io::Builtin(Builtin::GlobalInvocationId));
        if !is_id || function.ty(param) != Type::vector(ir_core::Scalar::U32, 3) {
            return Err(unsupported("an input other than `global_invocation_id`".into()));
        }
        let lane = |axis| format!("blockIdx.{axis} * blockDim.{axis} + threadIdx.{axis}");
        self.define_grid(param, &vec![["x", "y", "z"].map(lane).to_vec()])
    }
}
