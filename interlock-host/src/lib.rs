//! This machine and project.
