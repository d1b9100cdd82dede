//! Reading the files that people save, and replacing files whole.

mod error;
mod lines;
mod replace;
mod stamp;
mod state;
mod text;

pub(crate) use self::error::without_position;
pub use self::error::{FileError, IoContext};
pub use self::lines::{Line, Lines, MAX_LINE_BYTES, parse_lines};
pub use self::replace::{Replacement, write, write_all};
pub use self::stamp::FileStamp;
pub use self::state::{FormatV1, REPAIR_ADVICE, StateError, read_state, set_aside, update_state};
pub use self::text::{
    MAX_DOCUMENT_BYTES, bytes_from, check_values, exact_text_from, from_json, if_there, open,
    parse, read_text, read_text_if_there, text_from,
};
