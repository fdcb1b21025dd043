//! Calling an external function, and what its callback can do.

use ir_core::{
    EntityRef, External, ExternalData, ExternalEffects, Inst, PointerType, Scalar, Type, Value,
};

use super::{Thread, invalid_module};
use crate::externals::canonical;
use crate::state::Lane;
use crate::{ExternalEvent, Fault, FaultKind, Number};

/// One call of an external function, as its callback sees it. Arguments are counted from 0.
///
/// A callback is held to the function's declaration: a wrong type, a write that is not declared
/// and a missing result are [`FaultKind::BadCall`]. Every access is checked against its bounds.
pub struct ExternalCall<'t, 'm> {
    thread: &'t mut Thread<'m>,
    declared: &'m ExternalData,
    args: &'m [Value],
    result: Option<u64>,
    inputs: Vec<u64>,
}

impl Thread<'_> {
    pub(super) fn call_external(&mut self, inst: Inst, callee: External) -> Result<(), Fault> {
        let (declared, args) = (&self.program.module.externals[callee], self.function.args(inst));
        let is_observed = declared.effects == ExternalEffects::Writes;
        let mut inputs = Vec::new();
        for (&arg, param) in args.iter().zip(&declared.params) {
            let lane = self.lane(arg);
            // A call that may go if it is unused computes with an unspecified value as `add` does.
            if !lane.defined && !is_observed {
                declared.result.into_iter().for_each(|_| self.give(inst, lane));
                return Ok(());
            }
            let bits = self.state.need(lane)?.bits;
            inputs.extend(param.as_scalar().map(|scalar| canonical(scalar, bits)));
        }
        let Some(mut callback) =
            self.state.callbacks.get_mut(callee.index()).and_then(Option::take)
        else {
            let message = format!("the external function `{}` has no callback", declared.name);
            return Err(Fault::new(FaultKind::Unsupported, message));
        };
        let mut call = ExternalCall { thread: self, declared, args, result: None, inputs };
        let outcome = callback(&mut call);
        let ExternalCall { result, inputs, .. } = call;
        self.state.callbacks[callee.index()] = Some(callback);
        outcome?;
        if is_observed && !self.state.discarded {
            self.state.reserve(size_of::<ExternalEvent>() + size_of_val(&inputs[..]))?;
            let event = ExternalEvent { name: declared.name.clone(), inputs };
            self.state.events.push((self.own.number, event));
            self.own.event_count += 1;
        }
        if declared.result.is_some() {
            let missing =
                || Fault::bad_call(format!("the callback of `{}` sets no result", declared.name));
            self.give(inst, Lane::of(result.ok_or_else(missing)?));
        }
        Ok(())
    }
}

impl<'m> ExternalCall<'_, 'm> {
    /// The function that is called.
    pub fn declaration(&self) -> &'m ExternalData {
        self.declared
    }

    /// A scalar argument.
    pub fn arg<T: Number>(&self, index: usize) -> Result<T, Fault> {
        self.expect::<T>(index)?;
        self.arg_bits(index).map(T::from_bits)
    }

    /// An element behind a pointer argument. A pointer to a scalar has element 0 alone.
    pub fn load<T: Number>(&mut self, index: usize, element: usize) -> Result<T, Fault> {
        self.expect::<T>(index)?;
        self.load_bits(index, element).map(T::from_bits)
    }

    /// Changes an element behind a pointer argument.
    pub fn store<T: Number>(
        &mut self,
        index: usize,
        element: usize,
        value: T,
    ) -> Result<(), Fault> {
        self.expect::<T>(index)?;
        self.store_bits(index, element, value.into_bits())
    }

    /// Sets what the call gives.
    pub fn set_result<T: Number>(&mut self, value: T) -> Result<(), Fault> {
        if self.declared.result != Some(Type::scalar(T::SCALAR)) {
            return Err(self.misuse(&format!("returns a {}", T::SCALAR)));
        }
        self.set_result_bits(value.into_bits())
    }

    /// How many elements lie behind a pointer argument.
    pub fn element_count(&self, index: usize) -> Result<usize, Fault> {
        let (ty, pointer) = self.pointer(index)?;
        match self.thread.types.as_array(ty.pointee) {
            Some(_) => Ok(self.thread.count(ty.pointee, pointer)? as usize),
            None => Ok(1),
        }
    }

    /// As [`Self::arg`], for a scalar of any type.
    pub fn arg_bits(&self, index: usize) -> Result<u64, Fault> {
        match self.param(index)?.as_scalar() {
            Some(_) => Ok(self.thread.lane(self.args[index]).bits),
            None => Err(self.misuse(&format!("takes argument {index} for a scalar"))),
        }
    }

    /// As [`Self::load`], for a scalar of any type.
    pub fn load_bits(&mut self, index: usize, element: usize) -> Result<u64, Fault> {
        let (at, scalar) = self.element(index, element)?;
        if !self.may_read(index) {
            return Err(self.misuse(&format!("reads through argument {index}")));
        }
        let exists = self.thread.reaches(at, scalar.size() as usize)?;
        let lane = if exists { self.thread.read(at, scalar) } else { Lane::ZERO };
        let bits = self.thread.state.need(lane)?.bits;
        self.inputs.push(canonical(scalar, bits));
        Ok(bits)
    }

    /// As [`Self::store`], for a scalar of any type.
    pub fn store_bits(&mut self, index: usize, element: usize, bits: u64) -> Result<(), Fault> {
        let (at, scalar) = self.element(index, element)?;
        if !self.may_write(index) {
            return Err(self.misuse(&format!("writes through argument {index}")));
        }
        self.thread.own.in_transit.clear();
        self.thread.own.in_transit.push(Lane::of(bits & scalar.mask()));
        self.thread.store_in_transit(at, Type::scalar(scalar))
    }

    /// As [`Self::set_result`], for a scalar of any type.
    pub fn set_result_bits(&mut self, bits: u64) -> Result<(), Fault> {
        let scalar = self.declared.result.and_then(Type::as_scalar);
        self.result = Some(bits & scalar.ok_or_else(|| self.misuse("returns a value"))?.mask());
        Ok(())
    }

    /// The type of a scalar argument, or of the elements behind a pointer.
    pub(crate) fn scalar_type(&self, index: usize) -> Result<Scalar, Fault> {
        let (types, content) = (self.thread.types, self.thread.types.content(self.param(index)?));
        let element = types.as_array(content).map_or(content, |array| array.element);
        element.as_scalar().ok_or_else(invalid_module)
    }

    pub(crate) fn may_read(&self, index: usize) -> bool {
        self.pointer(index).is_ok_and(|(ty, _)| ty.access.can_read())
    }

    pub(crate) fn may_write(&self, index: usize) -> bool {
        self.declared.effects == ExternalEffects::Writes
            && self.pointer(index).is_ok_and(|(ty, _)| ty.access.can_write())
    }

    /// How many of this invocation's calls have had the chance to change the outside world.
    pub(crate) fn earlier_events(&self) -> usize {
        self.thread.own.event_count
    }

    fn misuse(&self, deed: &str) -> Fault {
        let name = &self.declared.name;
        Fault::bad_call(format!("the callback of `{name}` {deed}, against its declaration"))
    }

    fn param(&self, index: usize) -> Result<Type, Fault> {
        let ty = self.declared.params.get(index).copied();
        ty.ok_or_else(|| self.misuse(&format!("asks for argument {index}")))
    }

    fn expect<T: Number>(&self, index: usize) -> Result<(), Fault> {
        if self.scalar_type(index)? == T::SCALAR {
            return Ok(());
        }
        Err(self.misuse(&format!("takes argument {index} for {}", T::SCALAR)))
    }

    fn pointer(&self, index: usize) -> Result<(PointerType, Lane), Fault> {
        let ty = self.thread.types.as_pointer(self.param(index)?);
        let ty = ty.ok_or_else(|| self.misuse(&format!("takes argument {index} for a pointer")))?;
        Ok((ty, self.thread.lane(self.args[index])))
    }

    /// The address and type of an element. No bounds policy covers an external function's indices.
    fn element(&mut self, index: usize, element: usize) -> Result<(Lane, Scalar), Fault> {
        let (count, scalar) = (self.element_count(index)?, self.scalar_type(index)?);
        self.thread.state.burn(1)?;
        if element >= count {
            let name = &self.declared.name;
            let message =
                format!("`{name}` uses element {element} of argument {index}, which has {count}");
            return Err(Fault::new(FaultKind::OutOfBounds, message));
        }
        let (_, start) = self.pointer(index)?;
        Ok((Lane { bits: start.bits + element as u64 * u64::from(scalar.size()), ..start }, scalar))
    }
}
