//! What YAML and JSON are read as, and what is refused.

use outlay_config::Document;

fn json(text: &str) -> String {
    Document::parse("p.yaml", text).unwrap().json().to_string()
}

fn refusal(text: &str) -> String {
    Document::parse("p.yaml", text).unwrap_err().to_string()
}

#[test]
fn bare_numbers_are_exact() {
    assert_eq!(
        json("[12345678901234.567891, 0.1, .5, +1, -2, 1e3, 50.0, 0]"),
        "[12345678901234.567891,0.1,0.5,1,-2,1000,50,0]"
    );
}

#[test]
fn only_plain_numbers_truth_values_and_nothing_are_not_text() {
    assert_eq!(
        json("[NO, yes, on, 0xABC, 007, 0o7, 1_000, 1:30, .nan, .inf, 2026-03-02, '1', e5]"),
        r#"["NO","yes","on","0xABC","007","0o7","1_000","1:30",".nan",".inf","2026-03-02","1","e5"]"#
    );
    assert_eq!(
        json("[TRUE, False, tRue, null, ~, 'null']"),
        r#"[true,false,true,null,null,"null"]"#
    );
    assert_eq!(json("a:\nb: ''\n"), r#"{"a":null,"b":""}"#);
    assert_eq!(json("# nothing\n"), "null");
}

#[test]
fn duplicate_keys_are_refused() {
    assert_eq!(refusal("a: 1\nb: 2\na: 3\n"), "p.yaml:3:1: duplicate key \"a\", first on line 1");
    assert_eq!(refusal("{1: a, \"1\": b}"), "p.yaml:1:8: duplicate key \"1\", first on line 1");
    assert_eq!(
        refusal("{\n\t\"a\":\t\"\\ud83d\\ude00\",\n\t\"a\": 2\n}"),
        "p.yaml:3:2: duplicate key \"a\", first on line 2"
    );
}

#[test]
fn what_hides_a_value_is_refused_by_name() {
    for (text, expected) in [
        ("a: &x [1, 1]\nb: [*x, *x]\n", "p.yaml:1:4: anchors and aliases are not read"),
        ("matches: *.pem\n", "p.yaml:1:10: anchors and aliases are not read"),
        ("matches: **/.env\n", "p.yaml:1:10: anchors and aliases are not read"),
        ("a: !!str 1\n", "p.yaml:1:4: tags are not read"),
        ("<<: {a: 1}\n", "p.yaml:1:1: merge keys are not read"),
        ("a: 1\n---\na: 2\n", "p.yaml:3:1: a second document begins here"),
        ("matches: “/etc/**”\n", "p.yaml:1:10: curly quotes do not quote"),
        ("```yaml\na: 1\n```\n", "p.yaml:1:1: a Markdown fence"),
        ("// why\n{\n\"a\": 1}", "p.yaml:1:1: a comment begins with #"),
        ("a:\u{a0}1\nb: 2\n", "p.yaml:1:1: this line has a no-break space"),
        ("[a]: 1\n", "p.yaml:1:1: a key is text"),
        ("a: 1\n\0b: 2\n", "p.yaml:2:1: a control character"),
        ("a: 1e9999999999999\n", "p.yaml:1:4: the exponent is beyond"),
        ("a:\n\tb: 1\n", "p.yaml:2:2: not valid YAML: tabs"),
    ] {
        assert!(refusal(text).starts_with(expected), "{text:?}: {}", refusal(text));
    }
}

#[test]
fn layout_changes_nothing() {
    for text in [
        "\u{feff}a: 1\r\nb: [x]\r\n",
        "a: 1\rb: [x]\r",
        "---\na: 1\n\nb:\n- x\n...\n",
        "a: 1\nb: [x]\n---\n",
        "{\n\t\"a\":\t1,\n\t\"b\": [\n\t\t\"x\"\n\t]\n}",
        "{\"a\":1,\"b\":[\"\\u0078\"]}",
    ] {
        assert_eq!(json(text), r#"{"a":1,"b":["x"]}"#, "{text:?}");
    }
    assert_eq!(json(r#"["\ud83d\ude00"]"#), "[\"😀\"]");
}

#[test]
fn a_file_of_tiny_mappings_is_refused_before_it_is_built() {
    let text = format!("[{}{{}}]", "{},".repeat(1_000_000));
    assert_eq!(refusal(&text), "p.yaml: a file holds at most 1000000 mappings");
}

#[test]
fn size_and_depth_are_limited() {
    for deep in ["[".repeat(200), "[".repeat(100_000), "- ".repeat(100_000), "{a: ".repeat(5_000)] {
        assert!(refusal(&deep).ends_with("nested more than 100 deep"), "{}", refusal(&deep));
    }
    assert_eq!(refusal(&" ".repeat(33 << 20)), "p.yaml: the file is larger than 32 MiB");
}
