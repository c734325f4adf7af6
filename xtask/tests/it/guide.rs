//! The guides for engine authors show only code that the examples really build and run.

const GUIDES: [&str; 2] =
    [include_str!("../../../docs/engines.md"), include_str!("../../../docs/modules.md")];
const EXAMPLES: [&str; 9] = [
    include_str!("../../../examples/budget-only/src/main.rs"),
    include_str!("../../../examples/custom-engine/src/lib.rs"),
    include_str!("../../../examples/custom-engine/tests/engine.rs"),
    include_str!("../../../examples/custom-engine/policy.yaml"),
    include_str!("../../../examples/duplicate-invoice/src/lib.rs"),
    include_str!("../../../examples/duplicate-invoice/src/main.rs"),
    include_str!("../../../examples/duplicate-invoice/policy.yaml"),
    include_str!("../../../examples/wasm-engine/src/lib.rs"),
    include_str!("../../../examples/wasm-engine/policy.yaml"),
];

fn unindented(text: &str) -> String {
    text.lines().map(str::trim).collect::<Vec<_>>().join("\n")
}

#[test]
fn every_block_of_rust_or_yaml_is_from_an_example() {
    for guide in GUIDES {
        let blocks = guide.split("```").skip(1).step_by(2).filter_map(|it| it.split_once('\n'));
        let blocks: Vec<_> = blocks.filter(|(kind, _)| ["rust", "yaml"].contains(kind)).collect();
        assert!(!blocks.is_empty());
        for (_, block) in blocks {
            let code = unindented(block);
            assert!(EXAMPLES.iter().any(|file| unindented(file).contains(code.trim())), "{code}");
        }
    }
}
