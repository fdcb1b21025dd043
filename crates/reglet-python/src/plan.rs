//! The call path: checked once in Python for one set of array layouts, then replayed from here.
//!
//! Python proves that a call is safe for some example arrays. A plan remembers everything that the
//! proof looked at, and runs the kernel only on arrays that agree in all of it.

// Calling compiled C and reading the buffer protocol cannot be done in safe Rust.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyString, PyType};
use pyo3::{ffi, intern};
use smallvec::SmallVec;

use crate::checked_list::CheckedList;

/// The uniform entry point that `emit-c` gives every kernel: one word per parameter.
type Entry = unsafe extern "C" fn(*const u64) -> i32;

/// Where an array's elements are, as the buffer protocol tells it.
struct Layout {
    address: usize,
    writable: bool,
    shape_and_strides: SmallVec<[isize; 12]>,
}

impl Layout {
    fn of(array: &Bound<'_, PyAny>) -> PyResult<Self> {
        let mut buffer = MaybeUninit::<ffi::Py_buffer>::uninit();
        // PyO3's wrapper also asks for a format string, which NumPy builds anew each time and
        // cannot give for every record type.
        // SAFETY: the thread is attached. On success the buffer is initialised, its shape and
        // strides hold `ndim` entries, and it is released exactly once.
        unsafe {
            if ffi::PyObject_GetBuffer(array.as_ptr(), buffer.as_mut_ptr(), ffi::PyBUF_STRIDES) != 0
            {
                return Err(PyErr::fetch(array.py()));
            }
            let buffer = buffer.assume_init_mut();
            let shape_and_strides = (0..buffer.ndim as usize)
                .flat_map(|axis| [*buffer.shape.add(axis), *buffer.strides.add(axis)])
                .collect();
            let (address, writable) = (buffer.buf as usize, buffer.readonly == 0);
            ffi::PyBuffer_Release(buffer);
            Ok(Self { address, writable, shape_and_strides })
        }
    }
}

/// An array argument as Python describes it. Byte positions count from the array's first element.
#[derive(FromPyObject)]
struct ArrayArgument {
    name: Py<PyString>,
    word: usize,
    pointer_offset: isize,
    alignment: usize,
    written: bool,
    touched_bytes: (isize, isize),
}

/// An array argument, and what the example array for it looked like.
struct ExpectedArray {
    argument: ArrayArgument,
    class: Py<PyType>,
    dtype: Py<PyAny>,
    shape_and_strides: SmallVec<[isize; 12]>,
}

impl ExpectedArray {
    /// The array's address, if the array is like the example.
    fn address_of(&self, array: &Bound<'_, PyAny>) -> Option<usize> {
        if !array.get_type().is(&self.class) {
            return None;
        }
        let dtype = array.getattr(pyo3::intern!(array.py(), "dtype")).ok()?;
        let layout = Layout::of(array).ok()?;
        let fits = (dtype.is(&self.dtype) || dtype.eq(&self.dtype).ok()?)
            && layout.shape_and_strides == self.shape_and_strides
            && (layout.writable || !self.argument.written)
            && layout.address.is_multiple_of(self.argument.alignment);
        fits.then_some(layout.address)
    }
}

/// A scalar argument, with NumPy's letter for its kind and its size in bytes.
#[derive(FromPyObject)]
struct ScalarArgument {
    name: Py<PyString>,
    word: usize,
    kind: char,
    size: u32,
}

impl ScalarArgument {
    /// The value's bits, if it is a number that the parameter's type can hold.
    fn bits_of(&self, value: &Bound<'_, PyAny>) -> Option<u64> {
        let spare = 8u32.checked_sub(self.size).filter(|&bytes| bytes < 8)? * 8;
        match (self.kind, self.size) {
            ('b', _) => value.extract::<bool>().ok().map(u64::from),
            ('f', 8) => real_number(value).map(f64::to_bits),
            ('f', 4) => real_number(value).map(|x| u64::from((x as f32).to_bits())),
            ('i', _) => {
                let number = value.extract::<i64>().ok()?;
                (number << spare >> spare == number).then_some(number as u64)
            }
            ('u', _) => value.extract::<u64>().ok().filter(|&x| x << spare >> spare == x),
            _ => None,
        }
    }
}

/// NumPy's complex numbers would convert too, and lose their imaginary part.
fn real_number(value: &Bound<'_, PyAny>) -> Option<f64> {
    let imaginary = || value.getattr(intern!(value.py(), "imag")).ok()?.extract::<f64>().ok();
    let is_real = value.is_instance_of::<PyFloat>() || imaginary() == Some(0.0);
    is_real.then(|| value.extract().ok())?
}

/// The switch that skips a kernel's dry run, and the array whose bytes decide that run.
#[derive(FromPyObject)]
struct DryRunSwitch {
    word: usize,
    /// Its place among the arrays. Its touched bytes have no gap.
    array: usize,
}

/// Two arguments whose touched bytes interleave, and the distance between their addresses.
type Proximity = (usize, usize, usize);

/// A kernel with all that is constant in a call worked out.
#[pyclass(frozen, module = "reglet._native")]
pub(crate) struct Plan {
    entry: usize,
    words: Vec<u64>,
    arrays: Vec<ExpectedArray>,
    scalars: Vec<ScalarArgument>,
    proximities: Vec<Proximity>,
    dry_run: Option<DryRunSwitch>,
    checked: CheckedList,
}

#[pymethods]
impl Plan {
    #[new]
    fn new(
        entry: usize,
        words: Vec<i64>,
        arrays: Vec<ArrayArgument>,
        examples: Vec<Bound<'_, PyAny>>,
        scalars: Vec<ScalarArgument>,
        dry_run: Option<DryRunSwitch>,
    ) -> PyResult<Self> {
        let patched = arrays.iter().map(|a| a.word).chain(scalars.iter().map(|s| s.word));
        let fits = entry != 0
            && arrays.len() == examples.len()
            && dry_run.as_ref().is_none_or(|it| it.array < arrays.len())
            && patched.chain(dry_run.as_ref().map(|it| it.word)).all(|word| word < words.len());
        if !fits {
            return Err(PyValueError::new_err("the parts of the plan do not fit together"));
        }
        let mut addresses = Vec::new();
        let mut expected = Vec::new();
        for (argument, example) in arrays.into_iter().zip(&examples) {
            let layout = Layout::of(example)?;
            addresses.push(layout.address);
            expected.push(ExpectedArray {
                argument,
                class: example.get_type().unbind(),
                dtype: example.getattr("dtype")?.unbind(),
                shape_and_strides: layout.shape_and_strides,
            });
        }
        let proximities = proximities(&expected, &addresses);
        let words = words.into_iter().map(|word| word as u64).collect();
        let checked = CheckedList::default();
        Ok(Self { entry, words, arrays: expected, scalars, proximities, dry_run, checked })
    }

    /// Runs the kernel and gives its result (zero if it has none), or gives `None` and touches
    /// nothing if the arguments are not the kind that this plan was made for.
    pub fn run(
        &self,
        arrays: &Bound<'_, PyDict>,
        scalars: &Bound<'_, PyDict>,
    ) -> PyResult<Option<i64>> {
        let (mut words, mut held) = (SmallVec::from_slice(&self.words), SmallVec::new());
        if self.bind(arrays, scalars, &mut words, &mut held).is_none() {
            return Ok(None);
        }
        let mut unchecked = None;
        if let Some(switch) = &self.dry_run {
            let list = &self.arrays[switch.array].argument;
            let (start, end) = list.touched_bytes;
            let first =
                (words[list.word] as usize).wrapping_add_signed(start - list.pointer_offset);
            // SAFETY: these are the bytes of an array that `held` keeps alive. They are read only
            // before and after the kernel runs, and no other thread may change an index meanwhile.
            let entries = move || unsafe {
                std::slice::from_raw_parts(first as *const u8, start.abs_diff(end))
            };
            unchecked = (!self.checked.holds(entries())).then_some(entries);
            words[switch.word] = u64::from(unchecked.is_none());
        }
        // SAFETY: `entry` is a kernel's uniform entry point, in a library that is never unloaded.
        let entry = unsafe { std::mem::transmute::<usize, Entry>(self.entry) };
        let (status, result) = arrays.py().detach(|| {
            let mut result = 0i64;
            words.push(&raw mut result as u64);
            // SAFETY: the arrays agree with those that Python checked against the kernel's
            // footprint, and `held` keeps them alive.
            let status = unsafe { entry(words.as_ptr()) };
            (status, result)
        });
        if let (0, 0, Some(entries)) = (status, result, unchecked) {
            self.checked.note(entries());
        }
        match status {
            0 => Ok(Some(result)),
            _ => Err(PyMemoryError::new_err("no memory for the kernel's temporary fields")),
        }
    }
}

impl Plan {
    fn bind<'py>(
        &self,
        arrays: &Bound<'py, PyDict>,
        scalars: &Bound<'py, PyDict>,
        words: &mut SmallVec<[u64; 128]>,
        held: &mut SmallVec<[Bound<'py, PyAny>; 16]>,
    ) -> Option<()> {
        // Scalars come first: converting one may run Python code, which could change an array.
        for scalar in &self.scalars {
            words[scalar.word] = scalar.bits_of(&scalars.get_item(&scalar.name).ok()??)?;
        }
        let mut addresses = SmallVec::<[usize; 16]>::new();
        for expected in &self.arrays {
            let argument = &expected.argument;
            let array = arrays.get_item(&argument.name).ok()??;
            let address = expected.address_of(&array)?;
            words[argument.word] = address.wrapping_add_signed(argument.pointer_offset) as u64;
            addresses.push(address);
            held.push(array);
        }
        (proximities(&self.arrays, &addresses) == self.proximities).then_some(())
    }
}

/// The pairs that might overlap. Layouts and distance together decide whether they really do.
fn proximities(arrays: &[ExpectedArray], addresses: &[usize]) -> Vec<Proximity> {
    let span = |index: usize| {
        let (start, end) = arrays[index].argument.touched_bytes;
        addresses[index].wrapping_add_signed(start)..addresses[index].wrapping_add_signed(end)
    };
    let mut found = Vec::new();
    for written in (0..arrays.len()).filter(|&index| arrays[index].argument.written) {
        for other in (0..arrays.len()).filter(|&index| index != written) {
            let (first, second) = (span(written), span(other));
            if first.start.max(second.start) < first.end.min(second.end) {
                found.push((written, other, addresses[other].wrapping_sub(addresses[written])));
            }
        }
    }
    found
}
