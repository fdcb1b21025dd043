//! A constant scalar, vector or matrix: read from naga's expressions, and written as WGSL.

use half::f16;
use naga::{Arena, Expression, Handle, Literal, Module, Scalar, ScalarKind, TypeInner};

#[derive(Clone)]
pub(super) struct Value {
    pub scalar: Scalar,
    /// More than one only in a matrix.
    pub columns: usize,
    /// Column by column. An `f64` holds every float, and every integer of up to 32 bits.
    pub lanes: Vec<f64>,
}

impl Value {
    pub fn new(scalar: Scalar, lanes: impl IntoIterator<Item = f64>) -> Self {
        Self { scalar, columns: 1, lanes: lanes.into_iter().collect() }
    }

    pub fn read(
        module: &Module,
        expressions: &Arena<Expression>,
        value: Handle<Expression>,
    ) -> Option<Self> {
        let read = |part| Self::read(module, expressions, part);
        let (ty, parts) = match expressions[value] {
            Expression::Literal(literal) => {
                return Some(Self::new(literal.scalar(), [number(literal)?]));
            }
            Expression::Constant(named) => {
                let init = module.constants[named].init;
                return Self::read(module, &module.global_expressions, init);
            }
            Expression::Splat { size, value } => {
                let lane = read(value)?;
                return Some(Self::new(lane.scalar, lane.lanes.repeat(size as usize)));
            }
            Expression::ZeroValue(ty) => (ty, &[][..]),
            Expression::Compose { ty, ref components } => (ty, &components[..]),
            _ => return None,
        };
        let (scalar, columns, rows) = match module.types[ty].inner {
            TypeInner::Scalar(scalar) => (scalar, 1, 1),
            TypeInner::Vector { size, scalar } => (scalar, 1, size as usize),
            TypeInner::Matrix { columns, rows, scalar } => (scalar, columns as _, rows as _),
            _ => return None,
        };
        let mut lanes = vec![0.0; if parts.is_empty() { columns * rows } else { 0 }];
        for &part in parts {
            lanes.extend(read(part)?.lanes);
        }
        (lanes.len() == columns * rows).then_some(Self { scalar, columns, lanes })
    }

    pub fn rows(&self) -> usize {
        self.lanes.len() / self.columns
    }

    /// The lane at `index`. A scalar stands for every lane.
    pub fn lane(&self, index: usize) -> f64 {
        self.lanes[index % self.lanes.len()]
    }

    pub fn is_abstract(&self) -> bool {
        self.scalar == Scalar::ABSTRACT_FLOAT
    }

    /// The predeclared names that make this of its literals. A scalar needs none.
    pub fn constructors(&self) -> Vec<String> {
        let name = match (self.columns, self.rows()) {
            (1, 1) => return vec![String::new()],
            (1, rows) => format!("vec{rows}"),
            (columns, rows) => format!("mat{columns}x{rows}"),
        };
        let suffixes =
            [(Scalar::F32, 'f'), (Scalar::F16, 'h'), (Scalar::I32, 'i'), (Scalar::U32, 'u')];
        let suffix = suffixes.into_iter().find(|&(scalar, _)| scalar == self.scalar);
        let typed = suffix.map(|(_, suffix)| format!("{name}{suffix}"));
        [name].into_iter().chain(typed).collect()
    }

    /// None if a lane is not finite, which no WGSL constant may be.
    pub fn literals(&self) -> Option<String> {
        let lanes = self.lanes.iter().map(|&lane| literal(self.scalar, lane));
        Some(lanes.collect::<Option<Vec<_>>>()?.join(", "))
    }
}

fn number(literal: Literal) -> Option<f64> {
    Some(match literal {
        Literal::F64(value) | Literal::AbstractFloat(value) => value,
        Literal::F32(value) => value.into(),
        Literal::F16(value) => value.into(),
        Literal::U32(value) => value.into(),
        Literal::I32(value) => value.into(),
        Literal::Bool(value) => u8::from(value).into(),
        _ => return None,
    })
}

fn literal(scalar: Scalar, lane: f64) -> Option<String> {
    let (rounded, suffix) = match (scalar.kind, scalar.width) {
        (ScalarKind::Bool, _) => return Some((lane != 0.0).to_string()),
        (ScalarKind::Uint, 4) => return Some(format!("{}u", lane as u32)),
        (ScalarKind::Sint, 4) if lane as i32 == i32::MIN => return Some("~0x7fffffffi".into()),
        (ScalarKind::Sint, 4) => return Some(format!("{}i", lane as i32)),
        (ScalarKind::AbstractInt, _) => return Some((lane as i64).to_string()),
        (ScalarKind::AbstractFloat, _) => (lane, ""),
        (ScalarKind::Float, 8) => (lane, "lf"),
        (ScalarKind::Float, 4) => ((lane as f32).into(), "f"),
        (ScalarKind::Float, 2) => (f16::from_f64(lane).into(), "h"),
        _ => return None,
    };
    rounded.is_finite().then(|| format!("{rounded:?}{suffix}"))
}
