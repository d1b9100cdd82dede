import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-eval": "error", "no-implied-eval": "error", "prefer-const": "error" } },
  // The tests hand functions to the page, so they see the browser's names too.
  { languageOptions: { globals: globals.browser } },
  { files: ["browser/**"], languageOptions: { globals: globals.node } },
];
