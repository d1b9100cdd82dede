//! The broker's side of the write supervisor: its verdict on each change and each program.

mod judge;

pub(crate) use self::judge::RunJudge;
