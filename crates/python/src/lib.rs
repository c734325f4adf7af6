//! The native half of the Python package: JSON text in and out, with the GIL released.

mod backend;
mod connections;
mod gate;
mod x402;

use pyo3::prelude::*;

pyo3::create_exception!(_native, Failure, pyo3::exceptions::PyException, "A code and a message.");

#[pymodule(name = "_native")]
fn native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("COMMANDS", outlay::Command::NAMES.to_vec())?;
    module.add("Failure", module.py().get_type::<Failure>())?;
    module.add_class::<backend::Handle>()?;
    module.add_class::<gate::Course>()?;
    module.add_class::<x402::Assets>()?;
    module.add_class::<x402::Offer>()?;
    module.add_function(wrap_pyfunction!(connections::before_fork, module)?)?;
    module.add_function(wrap_pyfunction!(connections::after_fork_in_parent, module)?)?;
    module.add_function(wrap_pyfunction!(connections::after_fork_in_child, module)?)
}

fn failure(error: outlay::Error) -> PyErr {
    Failure::new_err((error.code.to_string(), error.message))
}
