//! No secret reaches the model by accident.

mod results;
mod values;
