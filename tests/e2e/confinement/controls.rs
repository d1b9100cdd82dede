//! Shows that each attempt of the other tests works where nothing stops it.

use super::checks::generated;
use crate::support::confined::{attempts, inside, project, ways_to_change};

#[test]
fn every_way_to_change_a_file_works_unconfined() {
    let scratch = project(vec![], &[]);
    for way in ways_to_change("src/lib.rs") {
        scratch
            .sh("rm -rf src src2 new hard soft moved && mkdir src")
            .ok();
        if way != "mkdir src/lib.rs" {
            scratch.write("src/lib.rs", "original");
        }
        scratch.write("attempt", &way);
        if way.starts_with("umount") {
            // There must be a mount to remove. It is made in a namespace of the test's own.
            let mounted = "mount --bind -o ro src src && ! touch src/lib.rs && sh attempt && touch src/lib.rs";
            scratch.sh(&format!("unshare -Urm sh -c '{mounted}'")).ok();
        } else {
            scratch.sh("sh attempt").ok();
        }
    }
}

#[test]
fn the_same_ways_work_inside_on_a_file_that_is_not_protected() {
    let scratch = project(vec![generated()], &[]);
    // A confined command can change no mount.
    let needs_no_mount = |way: &String| !way.contains("umount");
    for way in ways_to_change("src/lib.rs")
        .into_iter()
        .filter(needs_no_mount)
    {
        scratch
            .sh("rm -rf src src2 new hard soft moved && mkdir src")
            .ok();
        if way != "mkdir src/lib.rs" {
            scratch.write("src/lib.rs", "original");
        }
        inside(&scratch, &[], &attempts(&[way])).ok().says("worked");
    }
}
