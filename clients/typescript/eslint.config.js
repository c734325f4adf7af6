// Lints all of the repository's JavaScript and TypeScript. Run it from the repository's root.
import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

const olderThanThisCheck = "action,budgets,chart,dashboard,decisions,inbox,report,served,text";

export default [
  { ignores: ["**/target/", "**/dist/", "**/src/api.ts", `crates/serve/report/assets/{${olderThanThisCheck}}.js`] },
  js.configs.recommended,
  ...typescript.configs.recommended.map((config) => ({ ...config, files: ["**/*.ts"] })),
  { files: ["crates/serve/report/assets/*.js"], languageOptions: { sourceType: "script" } },
  { languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
