const js = require("@eslint/js");
const globals = require("globals");

/** @type {import("eslint").Linter.Config[]} */
module.exports = [js.configs.recommended, { languageOptions: { sourceType: "commonjs", globals: globals.node } }];
