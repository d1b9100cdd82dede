//! Reads one escape of a URL, of JSON or of a string literal.

/// How many times a text was escaped, as when a log quotes a JSON body in JSON.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Depth {
    Once,
    Twice,
}

/// What an escape stands for.
pub(super) struct Escape {
    utf8: [u8; 4],
    length: usize,
    /// The bytes that the escape takes in the text.
    pub(super) width: usize,
}

/// Why a text does not start with an escape.
#[derive(PartialEq, Eq)]
pub(super) enum NoEscape {
    /// It starts with something else.
    Other,
    /// It ends before the escape does.
    CutShort,
}

impl Escape {
    pub(super) fn bytes(&self) -> &[u8] {
        &self.utf8[..self.length]
    }

    fn of_byte(byte: u8, width: usize) -> Self {
        Self {
            utf8: [byte, 0, 0, 0],
            length: 1,
            width,
        }
    }

    /// The escape that a text starts with.
    pub(super) fn at_start(text: &[u8], depth: Depth) -> Result<Self, NoEscape> {
        let lead = match (text, depth) {
            ([b'%', b'2', b'5', ..] | [b'\\', b'\\', b'\\', ..], Depth::Twice) => 3,
            ([b'\\', b'\\', ..], Depth::Twice) => 2,
            ([b'%' | b'\\', ..], _) => 1,
            _ => return Err(NoEscape::Other),
        };
        if text[0] == b'%' {
            return Ok(Self::of_byte(hex(text, lead, 2)? as u8, lead + 2));
        }
        let byte = match *text.get(lead).ok_or(NoEscape::CutShort)? {
            b'u' => return Self::unicode(text, lead),
            b'x' => return Ok(Self::of_byte(hex(text, lead + 1, 2)? as u8, lead + 3)),
            b'n' => b'\n',
            b'r' => b'\r',
            b't' => b'\t',
            other if other.is_ascii_punctuation() || other == b' ' => other,
            _ => return Err(NoEscape::Other),
        };
        Ok(Self::of_byte(byte, lead + 1))
    }

    /// `\u00e9`, or a pair of such for one character. `lead` is the number of backslashes.
    fn unicode(text: &[u8], lead: usize) -> Result<Self, NoEscape> {
        let unit_width = lead + "u0000".len();
        let mut units = [hex(text, lead + 1, 4)?, 0];
        let mut width = unit_width;
        if (0xd800..0xdc00).contains(&units[0]) {
            units[1] = hex(text, unit_width + lead + 1, 4)?;
            width += unit_width;
        }
        let Some(Ok(character)) = char::decode_utf16(units).next() else {
            return Err(NoEscape::Other);
        };
        let mut utf8 = [0; 4];
        let length = character.encode_utf8(&mut utf8).len();
        Ok(Self {
            utf8,
            length,
            width,
        })
    }
}

fn hex(text: &[u8], start: usize, digits: usize) -> Result<u16, NoEscape> {
    let mut number = 0;
    for at in start..start + digits {
        let byte = *text.get(at).ok_or(NoEscape::CutShort)?;
        let digit = char::from(byte).to_digit(16).ok_or(NoEscape::Other)?;
        number = number << 4 | digit as u16;
    }
    Ok(number)
}
