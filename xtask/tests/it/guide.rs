//! The guide for engine authors shows only code that the example really builds and runs.

const GUIDE: &str = include_str!("../../../docs/engines.md");
const EXAMPLE: [&str; 3] = [
    include_str!("../../../examples/custom-engine/src/lib.rs"),
    include_str!("../../../examples/custom-engine/tests/engine.rs"),
    include_str!("../../../examples/custom-engine/policy.yaml"),
];

fn unindented(text: &str) -> String {
    text.lines().map(str::trim).collect::<Vec<_>>().join("\n")
}

#[test]
fn every_block_is_from_the_example() {
    let blocks: Vec<&str> = GUIDE.split("```").skip(1).step_by(2).collect();
    assert!(!blocks.is_empty());
    for block in blocks {
        let code = unindented(block.split_once('\n').unwrap().1);
        assert!(EXAMPLE.iter().any(|file| unindented(file).contains(&code)), "{code}");
    }
}
