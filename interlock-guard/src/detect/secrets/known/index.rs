//! Says where in a text a needle may start.
//!
//! It is built anew for each command, so it cannot be an automaton, which takes milliseconds to
//! build. It knows each run of four bytes in each needle's head. A head holds five such runs, so a
//! look at every fifth place of a text misses none.

use super::needle::Needle;

/// The length of a needle's head. No needle is shorter.
pub(super) const HEAD_BYTES: usize = 8;
const GRAM_BYTES: usize = 4;
const STRIDE: usize = HEAD_BYTES - GRAM_BYTES + 1;
const HASH_BITS: u32 = 17;
const FILTER_WORDS: usize = (1 << HASH_BITS) / 64;

pub(super) struct Index {
    /// A bit for the hash of each gram, which rules out nearly every place.
    filter: Box<[u64; FILTER_WORDS]>,
    /// Sorted by their bytes.
    grams: Vec<Gram>,
    /// The bytes that any head holds.
    in_heads: [bool; 256],
}

struct Gram {
    bytes: u32,
    offset: u8,
    needle: usize,
}

impl Index {
    pub(super) fn new(needles: &[Needle]) -> Self {
        let mut filter = Box::new([0; FILTER_WORDS]);
        let mut grams = Vec::with_capacity(needles.len() * STRIDE);
        let mut in_heads = [false; 256];
        for (position, needle) in needles.iter().enumerate() {
            let head = &needle.bytes[..HEAD_BYTES];
            for (offset, gram) in (0..).zip(head.array_windows()) {
                let bytes = u32::from_le_bytes(*gram);
                let (word, bit) = slot(bytes);
                filter[word] |= bit;
                grams.push(Gram {
                    bytes,
                    offset,
                    needle: position,
                });
            }
            for &byte in head {
                in_heads[usize::from(byte)] = true;
            }
        }
        grams.sort_unstable_by_key(|gram| gram.bytes);
        Self {
            filter,
            grams,
            in_heads,
        }
    }

    pub(super) fn is_in_a_head(&self, byte: u8) -> bool {
        self.in_heads[usize::from(byte)]
    }

    /// Visits each place where a needle's head may stand unescaped, with that needle's position.
    pub(super) fn candidates(&self, text: &[u8], visit: &mut dyn FnMut(usize, usize)) {
        let mut from = 0;
        while let Some((at, bytes)) = self.next_hit(text, from) {
            let first = self.grams.partition_point(|gram| gram.bytes < bytes);
            for gram in &self.grams[first..] {
                if gram.bytes != bytes {
                    break;
                }
                if let Some(start) = at.checked_sub(gram.offset.into()) {
                    visit(start, gram.needle);
                }
            }
            from = at + STRIDE;
        }
    }

    /// All output goes through the first loop, so it looks at four places for each branch.
    fn next_hit(&self, text: &[u8], mut at: usize) -> Option<(usize, u32)> {
        while let Some(block) = text.get(at..)?.first_chunk::<{ 4 * STRIDE }>() {
            let [a, b, c, d, _, e, f, g, h, _, i, j, k, l, _, m, n, o, p, _] = *block;
            let is_hit = self.may_know([a, b, c, d])
                | self.may_know([e, f, g, h])
                | self.may_know([i, j, k, l])
                | self.may_know([m, n, o, p]);
            if is_hit {
                break;
            }
            at += block.len();
        }
        loop {
            let gram = *text.get(at..)?.first_chunk()?;
            if self.may_know(gram) {
                return Some((at, u32::from_le_bytes(gram)));
            }
            at += STRIDE;
        }
    }

    #[inline(always)]
    fn may_know(&self, gram: [u8; GRAM_BYTES]) -> bool {
        let (word, bit) = slot(u32::from_le_bytes(gram));
        self.filter[word] & bit != 0
    }
}

fn slot(gram: u32) -> (usize, u64) {
    let hash = gram.wrapping_mul(0x9e37_79b1) >> (u32::BITS - HASH_BITS);
    (hash as usize / 64, 1 << (hash % 64))
}
