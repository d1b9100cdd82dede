//! Secrets whose values are known.

use memchr::memmem;

use super::Secret;

/// Values to mask wherever they appear.
#[derive(Default)]
pub struct KnownValues {
    values: Vec<Vec<u8>>,
}

impl KnownValues {
    /// Adds each place where a value appears, in any order.
    pub fn find(&self, text: &[u8], found: &mut Vec<Secret>) {
        for value in &self.values {
            for at in memmem::find_iter(text, value) {
                found.push(Secret {
                    range: at..at + value.len(),
                    kind: "secret".into(),
                });
            }
        }
    }

    /// The start of the longest tail of a text that begins a value and does not complete it.
    pub fn unfinished_at(&self, text: &[u8]) -> Option<usize> {
        let longest = self.values.iter().map(Vec::len).max()?;
        (text.len().saturating_sub(longest)..text.len()).find(|&at| {
            let tail = &text[at..];
            self.values
                .iter()
                .any(|value| value.len() > tail.len() && value.starts_with(tail))
        })
    }
}
