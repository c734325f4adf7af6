//! Encodings, and the settings file.

use outlay_config::{STARTER_SETTINGS, read_settings, read_text};
use std::fs;

#[test]
fn every_marked_encoding_reads_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("f");
    let units = || "\u{feff}name: é😀\n".encode_utf16();
    for bytes in [
        "\u{feff}name: é😀\n".as_bytes().to_vec(),
        units().flat_map(u16::to_le_bytes).collect(),
        units().flat_map(u16::to_be_bytes).collect(),
    ] {
        fs::write(&path, bytes).unwrap();
        assert_eq!(read_text(&path).unwrap(), "name: é😀\n");
    }
    fs::write(&path, b"a: 1\nname: caf\xe9\n").unwrap();
    let fault = read_text(&path).unwrap_err().to_string();
    assert!(fault.ends_with("f:2:10: it is not UTF-8: save the file as UTF-8 text"), "{fault}");
    fs::write(&path, b"\xff\xfea\0b").unwrap();
    assert!(read_text(&path).unwrap_err().to_string().contains("UTF-16, but is damaged"));
    assert!(read_text(folder.path()).unwrap_err().to_string().contains("cannot read the file"));
}

#[test]
fn settings_may_be_missing_or_empty_but_not_wrong() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("outlay.yaml");
    assert_eq!(read_settings(&path).unwrap().json().to_string(), "{}");
    let read = |text: &str| {
        fs::write(&path, text).unwrap();
        read_settings(&path).map_or_else(|fault| fault.to_string(), |d| d.json().to_string())
    };
    assert_eq!(read("# nothing\n"), "{}");
    assert_eq!(read(STARTER_SETTINGS), r#"{"version":1}"#);
    assert_eq!(read("mcp: {anything: 1}"), r#"{"mcp":{"anything":1}}"#);
    assert!(read("gatway: {}").ends_with(":1:1: unknown key \"gatway\" (did you mean `gateway`?)"));
    assert!(read("x402: {trust_receipts: true}").contains("unknown key \"x402\""));
    assert!(read("version: 2\nnew: 1").ends_with("settings, and this outlay reads version 1"));
    assert!(read("- store").ends_with("expected a mapping, found a list"));
}

#[cfg(unix)]
#[test]
fn a_broken_link_is_not_a_missing_settings_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("outlay.yaml");
    std::os::unix::fs::symlink(folder.path().join("gone"), &path).unwrap();
    assert!(read_settings(&path).unwrap_err().to_string().contains("cannot read the file"));
}
