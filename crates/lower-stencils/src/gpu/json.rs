//! A plan as JSON, for hosts in other languages.

use std::{fmt, io};

use ir_analysis::stencil::LoweredParam;
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::ser::Formatter;

use super::{Buffer, Count, Dispatch, Parameter, Plan, Role, Step};

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut writer = serde_json::Serializer::with_formatter(Vec::new(), Tables::default());
        self.serialize(&mut writer).map_err(|_| fmt::Error)?;
        f.write_str(str::from_utf8(&writer.into_inner()).map_err(|_| fmt::Error)?)
    }
}

impl Serialize for Plan {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("kernel", &self.kernel)?;
        map.serialize_entry("group", &self.group)?;
        map.serialize_entry("buffers", &self.buffers)?;
        map.serialize_entry("parameters", &self.parameters)?;
        optional(&mut map, "turn", self.turn)?;
        map.serialize_entry("steps", &self.steps)?;
        map.end()
    }
}

impl Serialize for Buffer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (role, argument) = match self.role {
            Role::Parameters => ("parameters", None),
            Role::Argument(index) => ("argument", Some(index)),
            Role::Workspace => ("workspace", None),
        };
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("binding", &self.binding)?;
        map.serialize_entry("name", &self.name)?;
        map.serialize_entry("role", role)?;
        optional(&mut map, "argument", argument)?;
        optional(&mut map, "element", self.element.map(|element| element.to_string()))?;
        map.serialize_entry("writable", &self.writable)?;
        optional(&mut map, "may_overlap", self.may_overlap.then_some(true))?;
        optional(&mut map, "bytes", self.size.map(|size| size.bytes))?;
        optional(&mut map, "points", self.size.map(|size| size.points))?;
        map.end()
    }
}

impl Serialize for Parameter {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use LoweredParam::*;
        let (value, argument, axis, dimension) = match self.value {
            DomainSize(axis) => ("domain_size", None, Some(axis), None),
            Same(index) => ("scalar", Some(index), None, None),
            Base(index) | Origin(index) => ("origin", Some(index), None, None),
            Stride(index, axis) => ("stride", Some(index), Some(axis), None),
            Low(index, axis) => ("low", Some(index), Some(axis), None),
            High(index, axis) => ("high", Some(index), Some(axis), None),
            DataStride(index, dimension) => ("data_stride", Some(index), None, Some(dimension)),
            DataSize(index, dimension) => ("data_size", Some(index), None, Some(dimension)),
        };
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("offset", &self.offset)?;
        map.serialize_entry("name", &self.name)?;
        map.serialize_entry("type", &self.ty.to_string())?;
        map.serialize_entry("value", value)?;
        optional(&mut map, "argument", argument)?;
        optional(&mut map, "axis", axis.map(|axis| axis.name()))?;
        optional(&mut map, "dimension", dimension)?;
        map.end()
    }
}

impl Serialize for Count {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Some(axis) = self.axis else { return self.plus.serialize(serializer) };
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("axis", axis.name())?;
        map.serialize_entry("plus", &self.plus)?;
        map.end()
    }
}

impl Serialize for Step {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("repeat", &self.repeat)?;
        map.serialize_entry("dispatches", &self.dispatches)?;
        map.end()
    }
}

impl Serialize for Dispatch {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("entry", &self.entry)?;
        map.serialize_entry("bindings", &self.bindings)?;
        map.serialize_entry("workgroup_size", &self.workgroup_size)?;
        map.serialize_entry("invocations", &self.invocations)?;
        map.end()
    }
}

fn optional<M: SerializeMap>(
    map: &mut M,
    key: &str,
    value: Option<impl Serialize>,
) -> Result<(), M::Error> {
    value.map_or(Ok(()), |value| map.serialize_entry(key, &value))
}

/// Gives each buffer, parameter, step and dispatch a line, so that a plan reads as tables.
#[derive(Default)]
struct Tables {
    /// For each open object or array, whether its items have lines of their own.
    open: Vec<bool>,
    /// Whether the last string was the key of such an array.
    is_at_table: bool,
}

impl Tables {
    fn new_line<W: ?Sized + io::Write>(&self, writer: &mut W) -> io::Result<()> {
        let depth = self.open.iter().filter(|&&has_lines| has_lines).count();
        write!(writer, "\n{}", "  ".repeat(depth))
    }

    fn end<W: ?Sized + io::Write>(&mut self, writer: &mut W, bracket: &[u8]) -> io::Result<()> {
        if self.open.pop() == Some(true) {
            self.new_line(writer)?;
        }
        writer.write_all(bracket)
    }
}

impl Formatter for Tables {
    fn write_string_fragment<W: ?Sized + io::Write>(
        &mut self,
        writer: &mut W,
        text: &str,
    ) -> io::Result<()> {
        self.is_at_table = matches!(text, "buffers" | "parameters" | "steps" | "dispatches");
        writer.write_all(text.as_bytes())
    }

    fn begin_array<W: ?Sized + io::Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.open.push(self.is_at_table);
        writer.write_all(b"[")
    }

    fn begin_array_value<W: ?Sized + io::Write>(
        &mut self,
        writer: &mut W,
        first: bool,
    ) -> io::Result<()> {
        if self.open.last() == Some(&true) {
            writer.write_all(if first { b"" } else { b"," })?;
            return self.new_line(writer);
        }
        writer.write_all(if first { b"" } else { b", " })
    }

    fn end_array<W: ?Sized + io::Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.end(writer, b"]")
    }

    fn begin_object<W: ?Sized + io::Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.open.push(self.open.is_empty());
        writer.write_all(b"{")
    }

    fn begin_object_key<W: ?Sized + io::Write>(
        &mut self,
        writer: &mut W,
        first: bool,
    ) -> io::Result<()> {
        self.begin_array_value(writer, first)
    }

    fn begin_object_value<W: ?Sized + io::Write>(&mut self, writer: &mut W) -> io::Result<()> {
        writer.write_all(b": ")
    }

    fn end_object<W: ?Sized + io::Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.end(writer, b"}")
    }
}
