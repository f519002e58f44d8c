import js from "@eslint/js";
import globals from "globals";

const MARKUP = "Users' text must stay text.";

export default [
  js.configs.recommended,
  {
    languageOptions: {globals: globals.browser},
    rules: {
      eqeqeq: "error",
      "max-len": ["error", 120],
      "max-lines": ["error", 160],
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map(property => ({property, message: MARKUP})),
      ],
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  {files: ["**/templates/*.js"], languageOptions: {sourceType: "script"}},
];
