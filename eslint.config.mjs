import js from "@eslint/js";

export default [
  { ignores: ["*", "!projects/"] },
  {
    files: ["projects/**/*.js"],
    languageOptions: { sourceType: "script" },
    rules: {
      ...js.configs.recommended.rules,
      eqeqeq: "error",
      // The page's scripts share one scope, and tsc checks the names across them.
      "no-undef": "off",
      "no-unused-vars": ["error", { vars: "local" }],
    },
  },
  { files: ["projects/insulator/app/page/*.js"], languageOptions: { sourceType: "module" } },
];
