//! What the chain shows, and what it does not.
#![cfg(test)]

use outlay_audit::{
    ChainCheck, Draft, Entry, EntryError, Head, MAX_ENTRY_BYTES, ProblemKind, ProblemKind::*,
};
use outlay_core_types::{Digest, Domain, Json, Timestamp};

fn journal() -> Vec<String> {
    let mut head = Head::default();
    let entry = |n: u8| {
        let body = format!(r#"{{"amount":"{n}.000000","rows":{n}}}"#);
        let mut draft = Draft::new("decision", &body);
        draft.seal("purpose", r#""café \"x\"\n""#, [n; 16]);
        draft.seal("args", r#"{"to":"acme"}"#, [n + 100; 16]);
        head.append(Timestamp::from_micros(n.into()), &draft)
    };
    (0..5).map(entry).collect()
}

fn check(lines: &[String]) -> ChainCheck {
    let mut check = ChainCheck::default();
    lines.iter().for_each(|line| drop(check.push(line)));
    check
}

fn problems(lines: &[String]) -> Vec<(u64, ProblemKind)> {
    check(lines).problems().iter().map(|problem| (problem.seq.unwrap(), problem.kind)).collect()
}

/// Sets or removes the member at a dotted path.
fn edit(line: &str, path: &str, value: Option<&str>) -> String {
    let mut entry: Json = line.parse().unwrap();
    let mut steps: Vec<&str> = path.split('.').collect();
    let last = steps.pop().unwrap();
    let parent = steps.iter().fold(entry.as_object_mut().unwrap(), |object, step| {
        object.get_mut(*step).unwrap().as_object_mut().unwrap()
    });
    match value {
        Some(value) => parent.insert(last.into(), value.parse().unwrap()),
        None => parent.remove(last),
    };
    entry.to_string()
}

/// The hash as an outside verifier computes it.
fn hash_of(line: &str) -> Digest {
    let hashed = edit(&edit(line, "hash", None), "open", None);
    Digest::untagged(&[b"outlay/entry/v1\0", hashed.as_bytes()])
}

#[test]
fn lines_are_canonical_json_and_hash_as_documented() {
    let lines = journal();
    for line in &lines {
        let json: Json = line.parse().unwrap();
        assert_eq!(&json.to_string(), line);
        assert_eq!(Entry::parse(line).unwrap().hash(), hash_of(line));
        let args = |part| json.get(part).unwrap().get("args").unwrap();
        let commitment = Digest::of_json(Domain::new("outlay/sealed/v1"), args("open"));
        assert_eq!(args("sealed"), &commitment.to_string().into());
    }
    let check = check(&lines);
    assert!(check.is_valid());
    assert_eq!((check.entries(), check.last_hash()), (5, Some(hash_of(&lines[4]))));
}

#[test]
fn each_kind_of_edit_is_reported_at_its_entry() {
    let zeros = format!("\"{}\"", Digest::default());
    let cases: [(_, _, &[_]); 14] = [
        ("at", Some(r#""2026-03-02T09:00:00.000000Z""#), &[(2, ContentHash)]),
        ("kind", Some(r#""void""#), &[(2, ContentHash)]),
        ("body.rows", Some("3"), &[(2, ContentHash)]),
        ("body.rows", None, &[(2, ContentHash)]),
        ("seq", Some("9"), &[(2, Sequence), (2, ContentHash), (3, Sequence)]),
        ("prev", Some("null"), &[(2, PrevHash), (2, ContentHash)]),
        ("prev", None, &[(2, Unreadable)]),
        ("hash", Some(&*zeros), &[(2, ContentHash), (3, PrevHash)]),
        ("sealed.args", Some(&*zeros), &[(2, ContentHash), (2, Commitment)]),
        ("open.args.value.to", Some(r#""other""#), &[(2, Commitment)]),
        ("open.args.salt", Some(r#""00""#), &[(2, Commitment)]),
        ("open.note", Some(r#"{"salt":"00","value":1}"#), &[(2, Commitment)]),
        ("note", Some("1"), &[(2, Unreadable)]),
        ("v", Some("0"), &[(2, Unreadable)]),
    ];
    for (path, value, expected) in cases {
        let mut lines = journal();
        lines[2] = edit(&lines[2], path, value);
        assert_eq!(problems(&lines), expected, "{path} = {value:?}");
    }
}

#[test]
fn every_changed_byte_and_every_torn_line_is_reported() {
    let first = journal().remove(0);
    for at in 0..first.len() {
        let mut changed = first.clone().into_bytes();
        changed[at] ^= 1;
        for bytes in [&changed, &first.as_bytes()[..at]] {
            let line = String::from_utf8_lossy(bytes).into_owned();
            assert!(!check(std::slice::from_ref(&line)).is_valid(), "{line}");
        }
    }
}

#[test]
fn an_edit_with_a_fresh_hash_breaks_the_next_link() {
    let mut lines = journal();
    let edited = edit(&lines[2], "body.rows", Some("7"));
    lines[2] = edit(&edited, "hash", Some(&format!("\"{}\"", hash_of(&edited))));
    assert_eq!(problems(&lines), [(3, PrevHash)]);
}

#[test]
fn swaps_gaps_and_repeats_are_reported_and_a_cut_tail_is_not() {
    let lines = journal();
    let cases: [(&[usize], &[u64]); 6] = [
        (&[0, 2, 1, 3, 4], &[1, 2, 3]),
        (&[0, 1, 3, 4], &[2]),
        (&[1, 2, 3, 4], &[0]),
        (&[0, 1, 1, 2], &[2]),
        (&[0, 1, 2], &[]),
        (&[], &[]),
    ];
    for (order, places) in cases {
        let reordered: Vec<String> = order.iter().map(|&at| lines[at].clone()).collect();
        let expected: Vec<_> =
            places.iter().flat_map(|&at| [(at, Sequence), (at, PrevHash)]).collect();
        assert_eq!(problems(&reordered), expected, "{order:?}");
    }
}

#[test]
fn a_withheld_value_keeps_the_chain_valid_and_is_named() {
    let mut lines = journal();
    lines[1] = edit(&lines[1], "open.purpose", None);
    assert_eq!(problems(&lines), []);
    let entry = Entry::parse(&lines[1]).unwrap();
    assert_eq!(entry.withheld().collect::<Vec<_>>(), ["purpose"]);
    assert_eq!((entry.opened("purpose"), entry.opened("args")), (None, Some(r#"{"to":"acme"}"#)));

    lines[1] = edit(&lines[1], "sealed.purpose", None);
    assert_eq!(problems(&lines), [(1, ContentHash)]);
}

#[test]
fn another_layout_of_the_same_values_is_accepted() {
    let relaid = |line: &String| {
        format!("{:#}\r", line.parse::<Json>().unwrap()).replace(r#""rows": 2"#, r#""rows": 2.0"#)
    };
    assert_eq!(problems(&journal().iter().map(relaid).collect::<Vec<_>>()), []);
}

#[test]
fn a_duplicate_key_is_reported_wherever_it_is() {
    for (key, twin, kind) in [
        (r#""seq":"#, r#""seq":0,"#, Unreadable),
        (r#""purpose":{"#, r#""purpose":1,"#, Unreadable),
        (r#""rows":"#, r#""rows":0,"#, ContentHash),
        (r#""to":"#, r#""to":"acme","#, Commitment),
    ] {
        let line = journal()[0].replace(key, &[twin, key].concat());
        assert_eq!(problems(&[line]), [(0, kind)], "{key}");
    }
}

#[test]
fn the_same_values_in_a_list_are_not_an_entry() {
    let entry: Json = journal()[0].parse().unwrap();
    let list = Json::array(entry.as_object().unwrap().values().cloned());
    assert_eq!(problems(&[list.to_string()]), [(0, Unreadable)]);
}

#[test]
fn all_problems_are_reported_in_one_pass() {
    let mut lines = journal();
    lines[0] = edit(&lines[0], "body.rows", Some("7"));
    lines[2] = "not json".into();
    lines[4] = edit(&lines[4], "open.purpose.value", Some("1"));
    assert_eq!(problems(&lines), [(0, ContentHash), (2, Unreadable), (4, Commitment)]);
}

#[test]
fn problems_beyond_the_list_are_counted() {
    let check = check(&vec![String::new(); ChainCheck::MAX_LISTED + 3]);
    assert_eq!((check.problems().len(), check.unlisted()), (ChainCheck::MAX_LISTED, 3));
}

#[test]
fn a_newer_format_is_refused_by_name_whatever_its_shape() {
    for line in [edit(&journal()[0], "v", Some("2")), r#"{"new":[],"v":2}"#.into()] {
        let error = Entry::parse(&line).unwrap_err();
        assert_eq!(error, EntryError::Newer(2));
        assert!(error.to_string().contains("format 2, and this outlay reads format 1"));
    }
}

#[test]
fn an_overlong_line_is_refused() {
    assert_eq!(Entry::parse(&" ".repeat(MAX_ENTRY_BYTES + 1)).unwrap_err(), EntryError::TooLong);
}

#[test]
fn text_cannot_move_between_neighbouring_fields() {
    let hash = |draft: &Draft<'_>| hash_of(&Head::default().append(Timestamp::EPOCH, draft));
    let plain = |left, right| hash(&Draft::new("note", &Json::array([left, right]).to_string()));
    let sealed = |left: &str, right: &str| {
        let mut draft = Draft::new("note", "{}");
        draft.seal("left", &Json::from(left).to_string(), [0; 16]);
        draft.seal("right", &Json::from(right).to_string(), [0; 16]);
        hash(&draft)
    };
    for joint in ["|", "", "\0", r#"",""#] {
        let (ab, bc) = (format!("a{joint}b"), format!("b{joint}c"));
        let (a, c) = ("a".to_owned(), "c".to_owned());
        assert_ne!(sealed(&a, &bc), sealed(&ab, &c));
        assert_ne!(plain(a, bc), plain(ab, c));
    }
}

#[test]
fn a_check_starts_in_the_middle_and_a_closing_line_break_is_no_tampering() {
    let (mut head, at) = (outlay_audit::Head::default(), outlay_core_types::Timestamp::EPOCH);
    let first = head.append(at, &outlay_audit::Draft::new("note", "{}"));
    let trusted = head;
    let mut draft = outlay_audit::Draft::new("note", "{}\r\n");
    draft.seal("text", "1\n", [7; 16]);
    let second = head.append(at, &draft);

    let mut check = outlay_audit::ChainCheck::after(&trusted);
    check.push(&second);
    assert_eq!((check.problems(), check.entries()), ([].as_slice(), 2));
    let mut check = outlay_audit::ChainCheck::after(&trusted);
    check.push(&first);
    assert_eq!(check.problems()[0].kind, outlay_audit::ProblemKind::Sequence);
}
