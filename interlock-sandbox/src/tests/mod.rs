//! Planning, on data.
