//! Lists as they are published, and who is then refused. Every name and address here is made up.

use outlay_config::LoadedPolicy;
use outlay_core_types::{Request, Standing, Tally, Timestamp, Verdict};
use std::{convert::Infallible, fs};

const ETH: &str = "0x00112233445566778899AaBbCcDdEeFf00112233";
const XBT: &str = "1MadeUpAddressForTests9xQ7wV3kP5z";

fn load(item: &str, files: &[(&str, &str)]) -> Result<LoadedPolicy, String> {
    let folder = tempfile::tempdir().unwrap();
    let rules = "rules: [{id: free, when: {amount: {state: absent}}, then: APPROVE}]";
    let policy = format!("version: 1\nname: a\nsanctions: {{files: [{item}]}}\n{rules}\n");
    for (name, text) in [("policy.yaml", policy.as_str())].iter().chain(files) {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let prefix = folder.path().join("").display().to_string();
    let loaded = LoadedPolicy::read(&folder.path().join("policy.yaml"), &[]);
    loaded.map_err(|fault| fault.to_string().replace(&prefix, ""))
}

fn verdict(policy: &LoadedPolicy, request: Request) -> Verdict {
    let (action, now, governor) = (request.into(), Timestamp::EPOCH, &policy.governor);
    let nothing = |_: &_| Ok::<_, Infallible>(Tally::default());
    let snapshot = governor.snapshot(Standing::default(), &action, now, nothing).unwrap();
    governor.decide(&snapshot, &action, now).into_decision().verdict
}

#[track_caller]
fn assert_all(policy: &LoadedPolicy, expected: Verdict, payees: &[&str]) {
    for payee in payees {
        assert_eq!(verdict(policy, Request::new().counterparty(payee)), expected, "{payee}");
    }
}

fn sdn_row(number: u32, name: &str, remarks: &str) -> String {
    format!("{number},\"{name}\",\"individual\",\"TEST\",{}\"{remarks}\"\r\n", "-0- ,".repeat(7))
}

#[test]
fn ofac_s_people_match_in_both_orders_and_never_by_surname() {
    let label = "Digital Currency Address -";
    let sdn = [
        sdn_row(1, "QUILLON VARGO, Teodor", "DOB 1970; a.k.a. 'VARGO'."),
        sdn_row(2, "LARK, Mina, Jr.", &format!("{label} ETH {ETH}; alt. {label} XBT {XBT}.")),
        sdn_row(3, "'ANBAR 'ULWI, 'Isa Dara'", "-0- "),
        "\u{1a}".into(),
    ];
    let files =
        [("sdn.csv", &*sdn.concat()), ("alt.csv", "1,7,\"aka\",\"ORREL, Teo\",-0- \r\n\u{1a}")];
    let items = "{path: sdn.csv, format: ofac-sdn}, {path: alt.csv, format: OFAC-ALT}";
    let policy = load(items, &files).unwrap();
    let people = [
        "Teodor Quillon Vargo",
        "quillon vargo, teodor",
        "Quillon Vargo Teodor",
        "Mina Lark Jr.",
        "Mina Lark, Jr.",
        "Mina, Jr. LARK",
        "'Isa Dara' 'Anbar 'Ulwi",
        "Teo Orrel",
    ];
    assert_all(&policy, Verdict::Reject, &people);
    assert_all(&policy, Verdict::Reject, &[ETH, XBT]);
    assert_all(
        &policy,
        Verdict::Approve,
        &["Lark", "Vargo", "Quillon Vargo", "Orrel", "-0-", "aka"],
    );
    assert!(policy.warnings().is_empty());
}

#[test]
fn an_address_that_ofac_cuts_in_two_is_joined() {
    let (start, end) = XBT.split_at(3);
    let remarks = format!("{:>1000}", format!("Digital Currency Address - XBT {start}"));
    let rest = format!("9,\"{end}; alt. Digital Currency Address - ETH {ETH}.\"\r\n\u{1a}");
    let files = [("sdn.csv", &*sdn_row(9, "ORREL", &remarks)), ("more.csv", &rest)];
    let cut = load("{path: sdn.csv, format: ofac-sdn}", &files).unwrap();
    assert_all(&cut, Verdict::Approve, &[start]);
    assert!(cut.warnings()[0].help().unwrap().contains("comments: sdn_comments.csv"));
    let whole = load("{path: sdn.csv, format: ofac-sdn, comments: more.csv}", &files).unwrap();
    assert_all(&whole, Verdict::Reject, &[XBT, ETH]);
    assert_eq!((whole.warnings().len(), whole.files.len()), (0, 2));
}

#[test]
fn any_table_is_read_by_its_header() {
    let table = "\u{feff}id, Name ,first\r\n\r\n1,\"LARK, Mina\",\r\n2,Orrel,Teo\r\n3,,\r\n";
    let policy = load("{path: t.csv, column: name}", &[("t.csv", table)]).unwrap();
    assert_all(&policy, Verdict::Reject, &["Mina Lark", "orrel"]);
    assert_all(&policy, Verdict::Approve, &["Lark", "name", "1"]);
    let item = "{path: t.csv, column: [first, last], delimiter: ';'}";
    let policy = load(item, &[("t.csv", "last;first\nOrrel;Teo\n")]).unwrap();
    assert_all(&policy, Verdict::Reject, &["Teo Orrel"]);
}

#[test]
fn a_table_that_would_lose_names_is_refused_at_its_line() {
    let (column, sdn) = ("{path: t.csv, column: name}", "{path: t.csv, format: ofac-sdn}");
    for (item, table, expected) in [
        (column, "id,title\n1,a\n", "t.csv:1:1: the header has no column \"name\""),
        (column, "id;name\n1;a\n", "give the table's `delimiter`"),
        (column, "name,Name\na,b\n", "t.csv:1:1: the header has two columns"),
        (column, "name,land\na,b\n\nLARK, Mina,b\n", "t.csv:4:1: this row has 3 fields"),
        (column, "name\n\"a\nb\n", "t.csv:2:1: this name runs on"),
        (column, "name,note\na,\"open\nb,c\n", "t.csv:2:1: a quote in this row is never closed"),
        (sdn, "404: Not Found", "t.csv:1:1: this is not a row of OFAC's sdn.csv"),
        (sdn, "1,7,\"aka\",\"ORREL, Teo\",-0- ", "which has 12 fields"),
        ("{path: t.csv, format: ofac}", "", "unknown format \"ofac\""),
        ("{path: t.csv, format: ofac-alt, column: name}", "", "column does not fit this list"),
        ("{column: name}", "", "path is required"),
    ] {
        let fault = load(item, &[("t.csv", table)]).unwrap_err();
        assert!(fault.contains(expected), "{fault}");
    }
}

#[test]
fn a_part_of_a_plain_line_goes_to_a_person() {
    let policy =
        load("l.txt", &[("l.txt", "QUILLON VARGO, Teodor\nLARK, Mina\nOrrel, Teo\nOrrel")]);
    let policy = policy.unwrap();
    assert_all(&policy, Verdict::Reject, &["Teodor Quillon Vargo", "Lark, Mina", "Orrel"]);
    assert_all(&policy, Verdict::Escalate, &["Lark"]);
    assert_all(&policy, Verdict::Approve, &["Mina", "Ada Lark"]);
}

#[test]
fn an_address_matches_however_either_side_spells_it() {
    let bare = ETH.trim_start_matches("0x");
    let chain = "bip122:000000000000aaaa1111bbbb2222cccc";
    let spellings = |address: &str, others: [String; 4]| [&[address.into()], &others[..]].concat();
    let eth = [
        format!("eip155:1:{ETH}"),
        format!("ethereum:{ETH}@1?value=5"),
        format!("Digital Currency Address - ETH {ETH}"),
        bare.to_uppercase(),
    ];
    let xbt = [
        format!("{chain}:{XBT}"),
        format!("bitcoin:{XBT}?amount=1"),
        format!("alt. Digital Currency Address - XBT {XBT}."),
        format!("{XBT} (XBT)"),
    ];
    for spellings in [spellings(ETH, eth), spellings(XBT, xbt)] {
        for line in &spellings {
            let policy = load("l.txt", &[("l.txt", line)]).unwrap();
            assert_all(&policy, Verdict::Reject, &Vec::from_iter(spellings.iter().map(|s| &**s)));
            let other = format!("{chain}:1SomeOtherAddress9xQ7wV3kP5zAAAAA");
            assert_all(&policy, Verdict::Approve, &[&other, "eip155:1:0xabcdef", "ETH"]);
        }
    }
    let policy = load("l.txt", &[("l.txt", ETH)]).unwrap();
    let on = |target: String| verdict(&policy, Request::new().resource(&target));
    assert_eq!(on(format!("eip155:8453:{ETH}")), Verdict::Reject);
    assert_eq!(on(format!("/reports/{ETH}.pdf")), Verdict::Approve);
}

#[test]
fn a_list_with_no_names_is_warned_of() {
    for text in ["", "# nobody\n", "404: Not Found"] {
        let warnings = load("l.txt", &[("l.txt", text)]).unwrap().warnings();
        assert!(warnings[0].message().ends_with("no names, so it stops nobody"), "{warnings:?}");
        assert_eq!(warnings[0].line(), Some(3));
    }
}
