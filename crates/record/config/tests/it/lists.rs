//! Sanctions lists.

use crate::load;
use outlay_config::load_policy;
use outlay_core_types::{Json, fold};
use std::fs;

/// The sanctioned names of a policy that names one list, or why it is refused.
fn listed(file: &str, contents: Option<&str>) -> Result<String, String> {
    Ok(sanctions(file, contents)?.get("counterparties").unwrap().to_string())
}

fn sanctions(file: &str, contents: Option<&str>) -> Result<Json, String> {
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
    Ok(governor.document().get("sanctions").unwrap().clone())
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
        r#"["acme, inc.","bank #5","c#","far co.,ltd","own"]"#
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
        ("l.txt", "Name, Country\nbad-co, XX\n", "l.txt:1:1: this is CSV"),
        ("l.txt", "1, bad-co, XX\n2, evil-co, XX\n", "l.txt:1:1: this is CSV"),
        ("l.txt", "Sanctions\nname;country\nbad-co;XX\n", "l.txt:2:1: this is CSV"),
        ("l.txt", "bad-co\tXX\n", "l.txt:1:1: this is TSV"),
        ("l.txt", "<?xml version=\"1.0\"?>\n<list/>\n", "l.txt:1:1: this is XML"),
        ("l.txt", "[\"bad-co\"]", "l.txt:1:1: this is JSON"),
        ("l.txt", "names:\n  - bad-co\n", "l.txt:2:1: this is YAML"),
    ] {
        let expected = format!("{expected}, and a list is plain text, one name a line");
        let fault = listed(file, Some(text)).unwrap_err();
        assert!(fault.starts_with(&expected), "{fault}");
    }
}

#[test]
fn a_line_that_may_hold_more_than_a_name_is_listed_whole_and_in_part() {
    for (line, name) in [
        ("Bad Co, RU", "bad co"),
        ("Bad Co,IR", "bad co"),
        ("Bad Co,", "bad co"),
        ("Bad Co; since May", "bad co"),
        ("Acme, Inc., US", "acme, inc."),
        ("\"Smith, John\", US", "smith, john"),
        ("• Bad Co", "bad co"),
        ("12. Bad Co, RU", "bad co"),
        ("Bad Co#old", "bad co"),
        ("https://bad.example/pay\t#old", "https://bad.example/pay"),
        ("Bad Co // old", "bad co"),
    ] {
        let sanctions = sanctions("l.txt", Some(&format!("first\nsecond\n{line}\n"))).unwrap();
        let has = |key, name: &str| {
            sanctions.get(key).and_then(Json::as_array).unwrap().contains(&name.into())
        };
        assert!(has("counterparties", &fold(line)) && has("partial", name), "{line}: {sanctions}");
        assert!(!has("counterparties", name), "{line}: {sanctions}");
    }
    assert_eq!(listed("l.txt", Some("\"Smith, John\"\n")).unwrap(), r#"["own","smith, john"]"#);
}

#[test]
fn names_that_yaml_would_join_or_cut_are_refused() {
    for (names, expected) in [
        ("\n    - Bad Co\n     - Evil Ltd", "5:7: this item runs on"),
        (" [\n    Bad Co\n    Evil Ltd\n   ]", "5:5: this item runs on"),
        ("\n    - |\n      Bad Co\n      Evil Ltd", "a name has one line"),
        (" [Acme, Inc., Bad Co]", "a comma has cut this off"),
    ] {
        let policy = format!("version: 1\nname: a\nsanctions:\n  counterparties:{names}\n");
        let fault = load(&policy).unwrap_err().to_string();
        assert!(fault.contains(expected), "{fault}");
    }
}

#[test]
fn a_match_that_only_looks_right_is_refused() {
    for (agent, expected) in
        [("buyer\u{a0}", "U+00A0"), ("'buyer '", "ends with a space"), ("buyer, scout", "[a, b]")]
    {
        let envelope = format!(
            "    - name: e\n      limit: 5\n      window: day\n      match:\n        agent: {agent}"
        );
        let policy = format!("version: 1\nname: a\nenvelopes:\n  external:\n{envelope}\n");
        let fault = load(&policy).unwrap_err().to_string();
        assert!(fault.contains(expected), "{fault}");
    }
}
