//! The keyring.

use super::hashes;
use crate::{Keyring, TreeHead};
use std::{fs, thread};

#[test]
fn those_who_race_to_make_a_key_get_the_same_one() {
    let folder = tempfile::tempdir().unwrap();
    let open = || Keyring::open_or_create(folder.path()).unwrap().current().clone();
    let keys =
        thread::scope(|scope| [(); 6].map(|()| scope.spawn(open)).map(|t| t.join().unwrap()));
    assert!(keys.iter().all(|key| *key == open()));
}

#[test]
fn a_rotated_key_signs_until_it_is_retired() {
    let (folder, head) = (tempfile::tempdir().unwrap(), TreeHead::of(hashes(1)));
    let mut ring = Keyring::open_or_create(folder.path()).unwrap();
    let (old, old_secret) = (ring.current().clone(), ring.secret().reveal());
    ring.rotate().unwrap();
    let new = ring.current().clone();
    assert!(old != new && [&old, &new].iter().all(|key| ring.checkpoint(head).is_signed_by(key)));

    ring.retire().unwrap();
    assert!(ring.checkpoint(head).is_signed_by(&new) && !ring.checkpoint(head).is_signed_by(&old));
    assert_eq!(Keyring::public_keys(folder.path()).unwrap(), [new, old]);
    assert!(!fs::read_to_string(folder.path().join("keys.json")).unwrap().contains(&old_secret));
}

#[test]
fn a_damaged_or_newer_file_is_refused_and_kept() {
    let folder = tempfile::tempdir().unwrap();
    Keyring::open_or_create(folder.path()).unwrap();
    let path = folder.path().join("keys.json");
    for (text, cause) in [(r#"{"v": 2}"#, "format 2"), ("{}", "not a file of keys"), ("", "EOF")] {
        fs::write(&path, text).unwrap();
        let error = Keyring::open_or_create(folder.path()).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
    }
}

#[cfg(unix)]
#[test]
fn only_the_owner_may_read_keys() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("keys.json");
    Keyring::open_or_create(folder.path()).unwrap().rotate().unwrap();
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);

    fs::set_permissions(&path, fs::Permissions::from_mode(0o644)).unwrap();
    let error = Keyring::open_or_create(folder.path()).unwrap_err();
    assert!(error.to_string().contains("chmod 600"));
}
