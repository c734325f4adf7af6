//! Settings and arguments become requests.

use crate::{Places, ToolMap};
use outlay_core_types::{Json, Request, Risk, Setting};

fn map(tools: &str) -> Result<ToolMap, String> {
    ToolMap::read(&Setting::root(&tools.parse().unwrap())).map_err(|error| error.to_string())
}

fn describe(tools: &str, arguments: &str) -> Result<Request, String> {
    let mapping = map(tools)?.find(Some("files"), "a/tool");
    let places = Places::new(None, Some("/nowhere/home".into()));
    mapping.describe("a/tool", &arguments.parse().unwrap(), &places).map_err(|e| e.to_string())
}

fn targets(request: &Request) -> Vec<String> {
    request.targets.iter().map(|target| format!("{} {}", target.kind, target.value)).collect()
}

#[test]
fn targets_add_up_and_the_first_entry_decides_the_rest() {
    let request = describe(
        r#"[{"match": "*", "server": "other", "price": 9},
            {"match": ["x", "a/*"], "risk": "Read", "paths": "files.path", "price": 0.25},
            {"match": "*", "server": "files", "risk": "write", "targets": {"t": "table"}}]"#,
        r#"{"files": [{"path": "/nowhere/a/../b"}, {"PATH": "~/c"}], "t": ["users", 7]}"#,
    )
    .unwrap();
    assert_eq!(request.risk, Some(Risk::Read));
    assert_eq!(request.amount.as_deref(), Some("0.250000"));
    let expected = ["path /nowhere/b", "path /nowhere/home/c", "table users", "table 7"];
    assert_eq!(targets(&request), expected);
}

#[test]
fn a_price_in_an_argument_is_exact_and_never_optional() {
    let tools = r#"[{"match": "*", "price_from": "sum", "counterparty_from": "to"}]"#;
    let request = describe(tools, r#"{"sum": 12345678901234.567891, "to": "acme"}"#).unwrap();
    assert_eq!(request.amount.as_deref(), Some("12345678901234.567891"));
    assert_eq!(request.counterparty.as_deref(), Some("acme"));
    for arguments in [r#"{"to": "a"}"#, r#"{"sum": null, "to": "a"}"#, r#"{"sum": 1, "Sum": 9}"#] {
        assert_eq!(describe(tools, arguments).unwrap_err(), "the argument sum needs one value");
    }
}

#[test]
fn a_path_that_cannot_be_placed_is_refused() {
    let tools = r#"[{"match": "*", "paths": "path"}]"#;
    for (arguments, problem) in [
        (r#"{"path": "a"}"#, "relative"),
        (r#"{"path": "~root/a"}"#, "another user"),
        (r#"{"path": "/a\u0000b"}"#, "zero byte"),
        (r#"{"path": {"a": 1}}"#, "a mapping"),
    ] {
        assert!(describe(tools, arguments).unwrap_err().contains(problem), "{arguments}");
    }
    let based = r#"[{"match": "*", "paths": "path", "base": "/nowhere"}]"#;
    assert_eq!(targets(&describe(based, r#"{"path": "a"}"#).unwrap()), ["path /nowhere/a"]);
    assert_eq!(targets(&describe(based, r#"{"path": " /b "}"#).unwrap())[1], "path /b");
}

#[test]
fn a_file_url_is_also_its_path() {
    let tools = r#"[{"match": "*", "targets": {"url": "url"}}]"#;
    let request = describe(tools, r#"{"url": "FILE://localhost/nowhere/%61%20b"}"#).unwrap();
    assert_eq!(targets(&request)[1], "path /nowhere/a b");
}

#[cfg(unix)]
#[test]
fn links_are_followed_to_files_that_are_yet_to_be_made() {
    let folder = tempfile::tempdir().unwrap();
    let top = folder.path().canonicalize().unwrap();
    std::fs::create_dir_all(top.join("secret/inner")).unwrap();
    for (link, to) in [("door", "secret/inner"), ("dangling", "secret/new"), ("loop", "loop")] {
        std::os::unix::fs::symlink(to, top.join(link)).unwrap();
    }
    let top = top.display();
    for (path, meanings) in [
        ("door/new/file", vec!["door/new/file", "secret/inner/new/file"]),
        ("dangling", vec!["dangling", "secret/new"]),
        ("door/../key", vec!["key", "secret/key"]),
        ("loop/x", vec!["loop/x"]),
    ] {
        let arguments = format!(r#"{{"p": "{top}/{path}"}}"#);
        let request = describe(r#"[{"match": "*", "paths": "p"}]"#, &arguments).unwrap();
        let expected: Vec<_> = meanings.iter().map(|path| format!("path {top}/{path}")).collect();
        assert_eq!(targets(&request), expected);
    }
}

#[test]
fn a_shell_line_is_split_and_kept() {
    let tools = r#"[{"match": "*", "shell": "cmd"}]"#;
    let args = |arguments| describe(tools, arguments).map(|request| request.args.unwrap());
    let expected = r#"{"cmd": "a; b", "command": ["a", "b"], "command_line": "a; b"}"#;
    assert_eq!(args(r#"{"cmd": "a; b"}"#), Ok(expected.parse().unwrap()));
    let list = args(r#"{"cmd": ["sh", "-c", "a; b"]}"#).unwrap();
    assert_eq!(list.get("command"), Some(&Json::array(["sh -c 'a; b'", "a", "b"])));
    assert!(args(r#"{"cmd": "a", "command": ["b"]}"#).unwrap_err().contains("argument command"));
}

#[test]
fn bad_settings_name_their_place() {
    for (tools, message) in [
        (r#"[{"match": "*", "prise": 1}]"#, r#"0.prise: unknown key "prise""#),
        (r#"[{"price": 1}]"#, "0: match is required"),
        (r#"[{"match": []}]"#, "0.match: the list is empty"),
        (r#"[{"match": "*", "price": -1}]"#, "0.price: an amount cannot be negative"),
        (r#"[{"match": "*", "base": "x"}]"#, "0.base: expected an absolute path"),
        (
            r#"[{"match": "*", "price": 1, "price_from": "a"}]"#,
            "0.price_from: give price or price_from, not both",
        ),
    ] {
        assert_eq!(map(tools).unwrap_err(), message);
    }
}
