//! Another program's output, with its colours and nothing else that a terminal would obey.

use interlock_ir::text::inert;

const CSI: &str = "\u{1b}[";
const RESET: &str = "\u{1b}[0m";

/// One line with its colours, which end with it.
pub(crate) fn kept(line: &str) -> String {
    let mut shown = rewrite(line, is_colour);
    if shown.contains(CSI) {
        shown += RESET;
    }
    shown
}

/// One line without its colours.
pub(crate) fn stripped(line: &str) -> String {
    rewrite(line, |_| false)
}

/// Drops each control sequence but the colours that `keeps` accepts, and escapes all other controls.
fn rewrite(line: &str, keeps: fn(&str) -> bool) -> String {
    let mut shown = String::new();
    for (at, piece) in line.split(CSI).enumerate() {
        let mut text = piece;
        if at > 0 {
            let rest = piece.trim_start_matches(|c| matches!(c, ' '..='?'));
            let parameters = &piece[..piece.len() - rest.len()];
            match rest.strip_prefix(|c| matches!(c, '@'..='~')) {
                Some(after) if rest.starts_with('m') && keeps(parameters) => {
                    shown.extend([CSI, parameters, "m"]);
                    text = after;
                }
                Some(after) => text = after,
                None => shown += &inert(CSI),
            }
        }
        shown += &inert(&text.replace('\t', "    "));
    }
    shown
}

/// Whether these parameters set only colours and weights. Others hide text, or change the font.
fn is_colour(parameters: &str) -> bool {
    let number = |text: &str| match text {
        "" => Some(0),
        _ if text.starts_with('+') => None,
        _ => text.parse::<u8>().ok(),
    };
    let Some(numbers) = parameters
        .split(';')
        .map(number)
        .collect::<Option<Vec<_>>>()
    else {
        return false;
    };
    let mut rest = &numbers[..];
    loop {
        rest = match rest {
            [] => return true,
            [38 | 48, 5, _, rest @ ..] | [38 | 48, 2, _, _, _, rest @ ..] => rest,
            [
                0..=4 | 7 | 9 | 21..=37 | 39..=47 | 49 | 90..=97 | 100..=107,
                rest @ ..,
            ] => rest,
            _ => return false,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_colours_get_through() {
        for (line, with, without) in [
            ("plain\ttext", "plain    text", "plain    text"),
            ("^[90mgrey^[m", "^[90mgrey^[m^[0m", "grey"),
            ("^[1;38;5;8mx", "^[1;38;5;8mx^[0m", "x"),
            ("^[48;2;1;2;3mx", "^[48;2;1;2;3mx^[0m", "x"),
            ("^[8mhidden^[31;8m", "hidden", "hidden"),
            ("^[2J^[?25l^[>4;2m^[6nx", "x", "x"),
            (
                "^]0;title\u{7}",
                r"\u{1b}]0;title\u{7}",
                r"\u{1b}]0;title\u{7}",
            ),
            ("^[3\r\u{9b}m", r"\u{1b}[3\r\u{9b}m", r"\u{1b}[3\r\u{9b}m"),
        ] {
            let escaped = |text: &str| text.replace('^', "\u{1b}");
            assert_eq!(kept(&escaped(line)), escaped(with), "{line}");
            assert_eq!(stripped(&escaped(line)), without, "{line}");
        }
    }
}
