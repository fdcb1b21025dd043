//! The type of each builtin, and the stages that take or give it.

use ir_core::{Builtin, Scalar, Stage, Type, Types};

use crate::{Checked, ensure};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Input,
    Output,
}

pub fn check(types: &Types, builtin: Builtin, ty: Type, place: (Stage, Direction)) -> Checked {
    let verb = if place.1 == Direction::Input { "take" } else { "give" };
    ensure!(exists(builtin, place), "entry-io", "a {} shader cannot {verb} `{builtin}`", place.0);
    ensure!(fits(types, builtin, ty), "entry-io", "`{builtin}` cannot be a {}", types.display(ty));
    Ok(())
}

fn exists(builtin: Builtin, place: (Stage, Direction)) -> bool {
    use Builtin::*;
    use Direction::{Input, Output};
    use Stage::{Compute, Fragment, Vertex};
    match builtin {
        Position | InvariantPosition | ClipDistances | CullDistances => {
            matches!(place, (Vertex, Output) | (Fragment, Input))
        }
        BaseInstance | BaseVertex | InstanceIndex | VertexIndex | DrawIndex => {
            place == (Vertex, Input)
        }
        PointSize => place == (Vertex, Output),
        ViewIndex => matches!(place, (Vertex | Fragment, Input)),
        PointCoord | FrontFacing | PrimitiveIndex | Barycentric | LinearBarycentric
        | SampleIndex | ShadingRate => place == (Fragment, Input),
        FragDepth => place == (Fragment, Output),
        SampleMask => place.0 == Fragment,
        SubgroupSize | SubgroupInvocationId => place.1 == Input,
        _ => place == (Compute, Input),
    }
}

/// SPIR-V lets an integer builtin have either sign.
fn fits(types: &Types, builtin: Builtin, ty: Type) -> bool {
    use Builtin::*;
    let floats = |lanes| ty == Type::vector(Scalar::F32, lanes);
    let words = |lanes| [Scalar::U32, Scalar::I32].map(|it| Type::vector(it, lanes)).contains(&ty);
    match builtin {
        Position | InvariantPosition => floats(4),
        Barycentric | LinearBarycentric => floats(3),
        PointCoord => floats(2),
        PointSize | FragDepth => floats(1),
        FrontFacing => ty == Type::BOOL,
        ClipDistances | CullDistances => types.as_array(ty).is_some_and(|a| a.element == Type::F32),
        GlobalInvocationId | LocalInvocationId | WorkgroupId | WorkgroupSize | NumWorkgroups => {
            words(3)
        }
        _ => words(1),
    }
}
