//! Declaring and calling external functions.
//!
//! Each is declared under a name of ours and bound to its symbol by an assembler label. So its name
//! cannot meet a keyword, a macro, a variable or one of the compiler's built-in functions.

use ir_core::{Diagnostic, External, ExternalEffects, Value};

use crate::function::Writer;
use crate::names::{is_ours, word};
use crate::unit::{Unit, parameter_list};
use crate::unsupported;

impl Unit<'_> {
    /// The name that stands for an external function, which is declared when it is first needed.
    fn external(&mut self, external: External) -> Result<String, Diagnostic> {
        if !self.external_names[external].is_empty() {
            return Ok(self.external_names[external].clone());
        }
        let data = &self.module.externals[external];
        let symbol = &*data.name;
        let is_identifier = symbol.starts_with(|c: char| !c.is_ascii_digit())
            && symbol.chars().all(|c| c == '_' || c.is_ascii_alphanumeric());
        if !is_identifier || is_ours(symbol) {
            return Err(unsupported(format!("the external function name {symbol:?}")).at(data.span).with_help(
                "use a C identifier that does not begin with `reglet_`, `fn_`, `rg_`, `RG_` or `Rg`",
            ));
        }
        let params: Vec<String> =
            data.params.iter().map(|&ty| self.types.value(ty)).collect::<Result<_, _>>()?;
        let result = data.result.map(|ty| self.types.value(ty)).transpose()?;
        let attribute = match (data.effects, &result) {
            (ExternalEffects::Pure, Some(_)) => " __attribute__((const))",
            (ExternalEffects::Reads, Some(_)) => " __attribute__((pure))",
            _ => "",
        };
        let name = self.namer.unique(format!("rg_extern_{}", word(symbol)));
        self.externals += &format!(
            "extern {} {name}({}) RG_SYMBOL(\"{symbol}\"){attribute};\n",
            result.as_deref().unwrap_or("void"),
            parameter_list(&params)
        );
        self.external_names[external] = name.clone();
        Ok(name)
    }
}

impl Writer<'_, '_> {
    pub fn call_external(
        &mut self,
        callee: External,
        results: &[Value],
        args: &[Value],
    ) -> Result<(), Diagnostic> {
        let name = self.unit.external(callee)?;
        self.call(&name, results, args)
    }
}
