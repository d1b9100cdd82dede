//! Copies a stream once while hashing it, so that the hash is of the very bytes that are written.

use std::io::{self, Read, Write};
use std::sync::mpsc;
use std::thread;

use cap_std::fs::File;
use interlock_ir::Hash;
use interlock_ir::canonical::Hasher;

const CHUNK_BYTES: usize = 512 << 10;
const CHUNKS_IN_FLIGHT: usize = 4;
/// How often the disk is told to start on what has been written, in chunks.
const FLUSH_EVERY: usize = 32;

pub(super) enum CopyError {
    Read(io::Error),
    Write(io::Error),
}

/// The hash of all that a stream holds.
pub(super) fn hash_stream(stream: impl Read) -> io::Result<Hash> {
    let mut hasher = Hasher::default();
    io::copy(
        &mut io::BufReader::with_capacity(256 << 10, stream),
        &mut hasher,
    )?;
    Ok(hasher.finish())
}

/// Reads the next chunk, and says whether more may follow.
fn fill(source: &mut impl Read, chunk: &mut Vec<u8>) -> Result<bool, CopyError> {
    chunk.clear();
    let length = source
        .take(CHUNK_BYTES as u64)
        .read_to_end(chunk)
        .map_err(CopyError::Read)?;
    Ok(length == CHUNK_BYTES)
}

/// Past the first chunk, hashing, writing and flushing each get a thread, and overlap.
pub(super) fn hashing(mut source: impl Read, mut destination: &File) -> Result<Hash, CopyError> {
    let mut hasher = Hasher::default();
    let mut chunk = Vec::with_capacity(CHUNK_BYTES);
    let has_more = fill(&mut source, &mut chunk)?;
    hasher.update(&chunk);
    destination.write_all(&chunk).map_err(CopyError::Write)?;
    if !has_more {
        return Ok(hasher.finish());
    }

    thread::scope(|scope| {
        let (to_hash, unhashed) = mpsc::channel::<Vec<u8>>();
        let (recycle, spare) = mpsc::channel();
        let (to_flush, flushes) = mpsc::sync_channel::<()>(1);
        for _ in 0..CHUNKS_IN_FLIGHT {
            recycle
                .send(Vec::with_capacity(CHUNK_BYTES))
                .expect("its receiver is in this scope");
        }
        let hashing = scope.spawn(move || {
            for chunk in unhashed {
                hasher.update(&chunk);
                // Once the copy has ended, nobody needs the buffer back.
                _ = recycle.send(chunk);
            }
            hasher.finish()
        });
        let flushing =
            scope.spawn(move || flushes.iter().try_for_each(|()| destination.sync_data()));

        for (count, mut chunk) in (1..).zip(&spare) {
            let has_more = fill(&mut source, &mut chunk)?;
            destination.write_all(&chunk).map_err(CopyError::Write)?;
            to_hash
                .send(chunk)
                .expect("the hashing thread outlives its sender");
            if !has_more {
                break;
            }
            if count % FLUSH_EVERY == 0 {
                // A flush that is already waiting will cover these bytes too.
                _ = to_flush.try_send(());
            }
        }
        drop((to_hash, to_flush));
        flushing
            .join()
            .expect("flushing does not panic")
            .map_err(CopyError::Write)?;
        Ok(hashing.join().expect("hashing does not panic"))
    })
}
