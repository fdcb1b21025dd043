//! Writes the operations that are built-in functions in WGSL.

use ir_core::Diagnostic;
use naga::common::wgsl::TryToWgsl;
use naga::{
    AtomicFunction, Barrier, CollectiveOperation, DerivativeAxis, DerivativeControl, Direction,
    Expression, GatherMode, ImageQuery, MathFunction, RayQueryFunction, RelationalFunction,
    SampleLevel, Span, Statement, SubgroupOperation, TypeInner,
};

use super::body::Body;
use super::operands::{self, Expr};
use super::text::{Phase, Text};
use super::unsayable;

const DERIVATIVE_UNIFORMITY: &str = "derivative_uniformity";
const SUBGROUP_UNIFORMITY: &str = "subgroup_uniformity";

/// One more than the largest lane that WGSL allows as a constant.
const MAX_SUBGROUP_SIZE: f64 = 128.0;

impl Body<'_, '_> {
    pub(super) fn math(
        &mut self,
        function: MathFunction,
        first: Expr,
        result: Expr,
        operands: &[Text],
    ) -> Result<Text, Diagnostic> {
        match (function, function.try_to_wgsl()) {
            (MathFunction::Inverse, _) => self.inverse(first, operands),
            (_, Some(name)) => Ok(Text::call(name, operands)),
            (_, None) => Err(unsayable(
                format!("the function {function:?}"),
                self.expressions.get_span(result),
            )),
        }
    }

    pub(super) fn relational(
        &mut self,
        function: RelationalFunction,
        argument: Expr,
        operands: &[Text],
    ) -> Result<Text, Diagnostic> {
        match function {
            RelationalFunction::All => Ok(Text::call("all", operands)),
            RelationalFunction::Any => Ok(Text::call("any", operands)),
            RelationalFunction::IsNan => self.float_class(true, argument, operands),
            RelationalFunction::IsInf => self.float_class(false, argument, operands),
        }
    }

    pub(super) fn derivative(
        &mut self,
        axis: DerivativeAxis,
        control: DerivativeControl,
        operands: &[Text],
    ) -> Text {
        let axis = match axis {
            DerivativeAxis::X => "dpdx",
            DerivativeAxis::Y => "dpdy",
            DerivativeAxis::Width => "fwidth",
        };
        let control = match control {
            DerivativeControl::Coarse => "Coarse",
            DerivativeControl::Fine => "Fine",
            DerivativeControl::None => "",
        };
        self.subject_to(DERIVATIVE_UNIFORMITY);
        Text { must_run: true, ..Text::call(&format!("{axis}{control}"), operands).at_runtime() }
    }

    pub(super) fn sample(
        &mut self,
        value: Expr,
        mut operands: Vec<Text>,
    ) -> Result<Text, Diagnostic> {
        let span = self.expressions.get_span(value);
        let Expression::ImageSample {
            image, gather, offset, level, depth_ref, clamp_to_edge, ..
        } = self.expressions[value]
        else {
            return Err(unsayable("this texture operation", span));
        };
        let number = |number: u8| Text::leaf(number.to_string(), Phase::Constant);
        let name = match (gather, depth_ref, level) {
            (Some(_), Some(_), _) => "textureGatherCompare",
            (Some(component), None, _) => {
                if !matches!(self.type_of(image), TypeInner::Image { class, .. } if class.is_depth())
                {
                    operands.insert(0, number(component as u8));
                }
                "textureGather"
            }
            _ if clamp_to_edge => "textureSampleBaseClampToEdge",
            (None, Some(_), SampleLevel::Auto) => "textureSampleCompare",
            (None, Some(_), SampleLevel::Zero) => "textureSampleCompareLevel",
            (None, Some(_), _) => {
                return Err(unsayable(
                    "a depth comparison with a level, a bias or gradients",
                    span,
                ));
            }
            (None, None, SampleLevel::Auto) => "textureSample",
            (None, None, SampleLevel::Bias(_)) => "textureSampleBias",
            (None, None, SampleLevel::Gradient { .. }) => "textureSampleGrad",
            (None, None, SampleLevel::Exact(_)) => "textureSampleLevel",
            (None, None, SampleLevel::Zero) => {
                operands.push(number(0));
                "textureSampleLevel"
            }
        };
        if let Some(offset) = offset {
            operands.push(self.constant(offset)?);
        }
        let mut text = Text::call(name, &operands);
        if level.implicit_derivatives() {
            self.subject_to(DERIVATIVE_UNIFORMITY);
            text.must_run = true;
        }
        Ok(text)
    }

    /// The call that a statement on textures, atomics, subgroups or rays becomes.
    pub(super) fn builtin_call(
        &mut self,
        statement: &Statement,
        span: Span,
    ) -> Result<Text, Diagnostic> {
        use Statement as S;
        let values = operands::of_statement(statement);
        let mut arguments = self.arguments_of(&values)?;
        let name = match *statement {
            S::ImageStore { .. } => "textureStore".into(),
            S::Atomic { fun, .. } => format!("atomic{}", atomic_name(fun)),
            S::ImageAtomic { fun, .. } => format!("textureAtomic{}", atomic_name(fun)),
            S::WorkGroupUniformLoad { .. } => "workgroupUniformLoad".into(),
            S::RayQuery { ref fun, .. } => format!("rayQuery{}", ray_query_name(fun)),
            S::SubgroupBallot { predicate, .. } => {
                arguments.extend(predicate.is_none().then(|| Text::leaf("true", Phase::Constant)));
                self.subgroup_function("subgroupBallot")
            }
            S::SubgroupCollectiveOperation { op, collective_op, .. } => {
                self.subgroup_function(&scan_name(op, collective_op))
            }
            S::SubgroupGather { mode, .. } => {
                let name = self.gather_name(mode, &mut arguments)?;
                self.subgroup_function(name)
            }
            S::SubgroupBallotFindBit { .. } => {
                return Err(unsayable("a search for a bit of a subgroup ballot", span));
            }
            _ => return Err(unsayable("ray pipelines, cooperative matrices or printing", span)),
        };
        Ok(Text::call(&name, &arguments).at_runtime())
    }

    fn subgroup_function(&mut self, name: &str) -> String {
        self.writer.enables.insert("subgroups");
        self.subject_to(SUBGROUP_UNIFORMITY);
        name.into()
    }

    fn gather_name(
        &mut self,
        mode: GatherMode,
        arguments: &mut [Text],
    ) -> Result<&'static str, Diagnostic> {
        let (name, lane) = match mode {
            GatherMode::BroadcastFirst => return Ok("subgroupBroadcastFirst"),
            GatherMode::QuadSwap(Direction::X) => return Ok("quadSwapX"),
            GatherMode::QuadSwap(Direction::Y) => return Ok("quadSwapY"),
            GatherMode::QuadSwap(Direction::Diagonal) => return Ok("quadSwapDiagonal"),
            GatherMode::Broadcast(lane) => ("subgroupBroadcast", lane),
            GatherMode::QuadBroadcast(lane) => ("quadBroadcast", lane),
            GatherMode::Shuffle(lane) => ("subgroupShuffle", lane),
            GatherMode::ShuffleDown(lane) => ("subgroupShuffleDown", lane),
            GatherMode::ShuffleUp(lane) => ("subgroupShuffleUp", lane),
            GatherMode::ShuffleXor(lane) => ("subgroupShuffleXor", lane),
        };
        if self
            .numbers(lane)
            .is_some_and(|lanes| lanes.iter().all(|&lane| lane < MAX_SUBGROUP_SIZE))
        {
            return Ok(name);
        }
        if arguments[1].phase != Phase::Runtime {
            arguments[1] = self.bind(None, arguments[1].clone());
        }
        match mode {
            GatherMode::Broadcast(_) | GatherMode::Shuffle(_) => Ok("subgroupShuffle"),
            GatherMode::QuadBroadcast(_) => Err(unsayable(
                "a quad broadcast from a lane that is not constant",
                self.expressions.get_span(lane),
            )),
            // The distance must be provably uniform too.
            _ => {
                self.writer.checks_off.insert(SUBGROUP_UNIFORMITY);
                Ok(name)
            }
        }
    }
}

/// The calls that make up a barrier. Each of WGSL's also waits for the workgroup.
pub(super) fn barrier_calls(barrier: Barrier) -> Vec<&'static str> {
    let calls = [
        (Barrier::STORAGE, "storageBarrier()"),
        (Barrier::WORK_GROUP, "workgroupBarrier()"),
        (Barrier::TEXTURE, "textureBarrier()"),
    ];
    let calls: Vec<_> = calls
        .into_iter()
        .filter(|&(flag, _)| barrier.contains(flag))
        .map(|(_, call)| call)
        .collect();
    match barrier {
        _ if !calls.is_empty() => calls,
        Barrier::SUB_GROUP => vec!["subgroupBarrier()"],
        _ => vec!["workgroupBarrier()"],
    }
}

pub(super) fn query_name(query: ImageQuery) -> &'static str {
    match query {
        ImageQuery::Size { .. } => "textureDimensions",
        ImageQuery::NumLevels => "textureNumLevels",
        ImageQuery::NumLayers => "textureNumLayers",
        ImageQuery::NumSamples => "textureNumSamples",
    }
}

fn atomic_name(function: AtomicFunction) -> &'static str {
    match function {
        AtomicFunction::Add => "Add",
        AtomicFunction::Subtract => "Sub",
        AtomicFunction::And => "And",
        AtomicFunction::ExclusiveOr => "Xor",
        AtomicFunction::InclusiveOr => "Or",
        AtomicFunction::Min => "Min",
        AtomicFunction::Max => "Max",
        AtomicFunction::Exchange { compare: None } => "Exchange",
        AtomicFunction::Exchange { compare: Some(_) } => "CompareExchangeWeak",
    }
}

fn ray_query_name(function: &RayQueryFunction) -> &'static str {
    match function {
        RayQueryFunction::Initialize { .. } | RayQueryFunction::Begin => "Initialize",
        RayQueryFunction::Proceed { .. } => "Proceed",
        RayQueryFunction::GenerateIntersection { .. } => "GenerateIntersection",
        RayQueryFunction::ConfirmIntersection => "ConfirmIntersection",
        RayQueryFunction::Terminate => "Terminate",
    }
}

fn scan_name(operation: SubgroupOperation, extent: CollectiveOperation) -> String {
    let extent = match extent {
        CollectiveOperation::Reduce => "",
        CollectiveOperation::InclusiveScan => "Inclusive",
        CollectiveOperation::ExclusiveScan => "Exclusive",
    };
    let operation = match operation {
        SubgroupOperation::All => "All",
        SubgroupOperation::Any => "Any",
        SubgroupOperation::Add => "Add",
        SubgroupOperation::Mul => "Mul",
        SubgroupOperation::Min => "Min",
        SubgroupOperation::Max => "Max",
        SubgroupOperation::And => "And",
        SubgroupOperation::Or => "Or",
        SubgroupOperation::Xor => "Xor",
    };
    format!("subgroup{extent}{operation}")
}
