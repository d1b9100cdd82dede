//! The one-off code that unlocks a tab.

use interlock_broker::Result;
use interlock_host::home::random_hex;
use interlock_ir::Hash;

/// After this many wrong codes nothing unlocks until the console restarts.
const MOST_FAILURES: u8 = 10;

pub struct Lock {
    code: String,
    failures: u8,
    /// Hashes are compared, so the time that a comparison takes says nothing about a secret.
    tokens: Vec<Hash>,
}

pub enum Unlocking {
    Token(String),
    Wrong { tries_left: u8 },
    LockedOut,
}

impl Lock {
    pub fn new() -> Result<Self> {
        let groups: Vec<_> = (0..4).map(|_| random_hex::<2>()).collect::<Result<_>>()?;
        Ok(Self {
            code: groups.join("-"),
            failures: 0,
            tokens: Vec::new(),
        })
    }

    pub fn code(&self) -> &str {
        &self.code
    }

    /// Takes the code, or the whole link.
    pub fn unlock(&mut self, given: &str) -> Result<Unlocking> {
        let given = given.trim().rsplit('/').next().unwrap_or_default();
        if self.failures >= MOST_FAILURES {
            return Ok(Unlocking::LockedOut);
        } else if Hash::of(given.as_bytes()) != Hash::of(self.code.as_bytes()) {
            self.failures += 1;
            return Ok(if self.failures == MOST_FAILURES {
                Unlocking::LockedOut
            } else {
                Unlocking::Wrong {
                    tries_left: MOST_FAILURES - self.failures,
                }
            });
        }
        let token = random_hex::<32>()?;
        self.tokens.push(Hash::of(token.as_bytes()));
        Ok(Unlocking::Token(token))
    }

    pub fn accepts(&self, token: &str) -> bool {
        self.tokens.contains(&Hash::of(token.as_bytes()))
    }

    pub fn relock(&mut self, token: &str) {
        self.tokens
            .retain(|known| *known != Hash::of(token.as_bytes()));
    }
}
