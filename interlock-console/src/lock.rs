//! The one-off code that unlocks a tab.

use interlock_host::files::FileError;
use interlock_host::random::random_hex;
use interlock_ir::Hash;

/// After this many wrong codes nothing unlocks until the console restarts.
const MAX_FAILURES: u8 = 10;

pub(crate) struct Lock {
    code: String,
    failures: u8,
    /// Hashes are compared, so the time that a comparison takes says nothing about a secret.
    tokens: Vec<Hash>,
}

pub(crate) enum Unlocking {
    Token(String),
    Wrong { tries_left: u8 },
    LockedOut,
}

impl Lock {
    pub(crate) fn new() -> Result<Self, FileError> {
        let groups: Result<Vec<_>, _> = (0..4).map(|_| random_hex::<2>()).collect();
        Ok(Self {
            code: groups?.join("-"),
            failures: 0,
            tokens: Vec::new(),
        })
    }

    pub(crate) fn code(&self) -> &str {
        &self.code
    }

    /// Takes the code, or the whole link.
    pub(crate) fn unlock(&mut self, given: &str) -> Result<Unlocking, FileError> {
        if self.failures >= MAX_FAILURES {
            return Ok(Unlocking::LockedOut);
        }
        let given = given.trim().rsplit('/').next().unwrap_or_default();
        if Hash::of(given.as_bytes()) != Hash::of(self.code.as_bytes()) {
            self.failures += 1;
            return Ok(match MAX_FAILURES - self.failures {
                0 => Unlocking::LockedOut,
                tries_left => Unlocking::Wrong { tries_left },
            });
        }
        let token = random_hex::<32>()?;
        self.tokens.push(Hash::of(token.as_bytes()));
        Ok(Unlocking::Token(token))
    }

    pub(crate) fn accepts(&self, token: &str) -> bool {
        self.tokens.contains(&Hash::of(token.as_bytes()))
    }

    pub(crate) fn relock(&mut self, token: &str) {
        let given = Hash::of(token.as_bytes());
        self.tokens.retain(|known| *known != given);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ten_wrong_codes_shut_out_the_right_one() {
        let mut lock = Lock::new().unwrap();
        let link = format!("http://127.0.0.1:1/#/unlock/{}", lock.code());
        for left in (1..10).rev() {
            let tried = lock.unlock("wrong").unwrap();
            assert!(matches!(tried, Unlocking::Wrong { tries_left } if tries_left == left));
        }
        let Unlocking::Token(token) = lock.unlock(&link).unwrap() else {
            panic!("one try was left");
        };
        for given in ["wrong", &link] {
            assert!(matches!(lock.unlock(given).unwrap(), Unlocking::LockedOut));
        }
        assert!(lock.accepts(&token));
    }
}
