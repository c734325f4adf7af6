//! Sanctions lists.

use crate::load;
use outlay_config::load_policy;
use std::fs;

/// The sanctioned names of a policy that names one list, or why it is refused.
fn listed(file: &str, contents: Option<&str>) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    let (policy, list) = (folder.path().join("policy.yaml"), folder.path().join(file));
    let text =
        format!("version: 1\nname: a\nsanctions: {{counterparties: [own], files: [{file}]}}");
    fs::write(&policy, text).unwrap();
    contents.inspect(|contents| fs::write(&list, contents).unwrap());
    let prefix = folder.path().join("").display().to_string();
    let (governor, files) =
        load_policy(&policy, &[]).map_err(|fault| fault.to_string().replace(&prefix, ""))?;
    assert_eq!(files, [list]);
    assert_eq!(load(&governor.document().to_string()).unwrap().digest(), governor.digest());
    Ok(governor.document().get("sanctions").unwrap().get("counterparties").unwrap().to_string())
}

#[test]
fn a_list_reads_the_same_however_it_is_saved() {
    for text in [
        "bad-co\n0xab\n",
        "\u{feff}# from legal\r\n\r\n  BAD-CO  # since May\r\n0xAB\r\nbad-co",
        "\"bad-co\"\r0xab\t# a wallet\r",
        "bad-co\n\u{feff}# a second file\n0xab\n",
    ] {
        assert_eq!(listed("l.txt", Some(text)).unwrap(), r#"["0xab","bad-co","own"]"#, "{text:?}");
    }
}

#[test]
fn names_keep_their_commas_and_hashes() {
    assert_eq!(
        listed("l.txt", Some("Acme, Inc.\nFar Co.,Ltd\nBank #5\nC#\n")).unwrap(),
        r#"["acme, inc.","bank","bank #5","c#","far co.,ltd","own"]"#
    );
}

#[test]
fn a_missing_list_is_never_an_empty_one() {
    let fault = listed("l.txt", None).unwrap_err();
    assert!(fault.starts_with("policy.yaml:3:44: l.txt: cannot read the file"), "{fault}");
    assert_eq!(listed("l.txt", Some("# nobody yet\n")).unwrap(), r#"["own"]"#);
}

#[test]
fn another_format_is_refused_by_name() {
    for (file, text, expected) in [
        ("l.CSV", "bad-co\n", "policy.yaml:3:44: l.CSV: this is CSV"),
        ("l.txt", "name,country\nbad-co,XX\n", "l.txt:1:1: this is CSV"),
        ("l.txt", "Sanctions\nname;country\nbad-co;XX\n", "l.txt:2:1: this is CSV"),
        ("l.txt", "bad-co\tXX\n", "l.txt:1:1: this is TSV"),
        ("l.txt", "<?xml version=\"1.0\"?>\n<list/>\n", "l.txt:1:1: this is XML"),
        ("l.txt", "[\"bad-co\"]", "l.txt:1:1: this is JSON"),
        ("l.txt", "names:\n  - bad-co\n", "l.txt:2:1: this is YAML"),
    ] {
        let expected = format!("{expected}, and a list is plain text, one name a line");
        assert_eq!(listed(file, Some(text)).unwrap_err(), expected);
    }
}
