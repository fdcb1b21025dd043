//! One struct under all six rule sets. The numbers are worked out from each one's specification.

use ir_core::{
    ArrayLen, LayoutRules, Major, MatrixType, Member, Scalar, StructType, Type, TypeData, Types,
};
use pretty_assertions::assert_eq;

/// `struct { a: f32, b: vec3f, c: array<f32, 2>, d: mat2x2f, e: struct { f64, f32 }, f: u32 }`
fn sample(types: &mut Types) -> Type {
    let structure = |types: &mut Types, members: &[Type]| {
        let members = members.iter().map(|&ty| Member::new("", ty)).collect();
        LayoutRules::Wgsl.structure(types, StructType::new("", members)).unwrap()
    };
    let array = types.array(Type::F32, ArrayLen::Fixed(2)).unwrap();
    let inner = structure(types, &[Type::F64, Type::F32]);
    let matrix = Type::matrix(Scalar::F32, 2, 2).unwrap();
    structure(types, &[Type::F32, Type::vector(Scalar::F32, 3), array, matrix, inner, Type::U32])
}

#[test]
fn each_rule_set_places_members() {
    for (rules, offsets, size) in [
        (LayoutRules::Wgsl, [0, 16, 28, 40, 56, 72], 80),
        (LayoutRules::Std430, [0, 16, 28, 40, 56, 72], 80),
        (LayoutRules::Std140, [0, 16, 32, 64, 96, 112], 128),
        (LayoutRules::Scalar, [0, 4, 16, 24, 40, 52], 56),
        (LayoutRules::C, [0, 4, 16, 24, 40, 56], 64),
        (LayoutRules::Packed, [0, 4, 16, 24, 40, 52], 56),
    ] {
        let mut types = Types::new();
        let ty = sample(&mut types);
        let ty = rules.apply(&mut types, ty).unwrap();
        let found: Vec<u32> =
            types.as_struct(ty).unwrap().members.iter().map(|m| m.offset).collect();
        assert_eq!((rules, &found[..], types.size(ty)), (rules, &offsets[..], size));
    }
}

#[test]
fn only_packed_rules_leave_a_member_unaligned() {
    for (rules, offset) in [(LayoutRules::Scalar, 8), (LayoutRules::C, 8), (LayoutRules::Packed, 1)]
    {
        let mut types = Types::new();
        let members = vec![Member::new("tag", Type::U8), Member::new("value", Type::F64)];
        let ty = rules.structure(&mut types, StructType::new("Link", members)).unwrap();
        assert_eq!(types.as_struct(ty).unwrap().members[1].offset, offset);
        assert_eq!(types.has_padding(ty), offset > 1);
    }
}

#[test]
fn a_row_major_matrix_strides_over_its_rows() {
    let mut types = Types::new();
    let matrix = MatrixType { major: Major::Row, ..MatrixType::natural(Scalar::F32, 3, 2) };
    let ty = LayoutRules::Std430.matrix(&mut types, matrix).unwrap();
    assert_eq!(types[ty], TypeData::Matrix(MatrixType { stride: 16, ..matrix }));
    assert_eq!(types.size(ty), 32);
}

#[test]
fn sizes_never_wrap() {
    let mut types = Types::new();
    let half = types.array(Type::F32, ArrayLen::Fixed(1 << 29)).unwrap();
    let twice = StructType::new("", vec![Member::new("", half); 2]);
    assert_eq!(LayoutRules::Wgsl.structure(&mut types, twice).unwrap_err().code, "size-overflow");
    assert_eq!(LayoutRules::Std140.apply(&mut types, half).unwrap_err().code, "size-overflow");
}
