// @ts-check
// ESLint runs from the repository's root, over all JavaScript there.
const js = require("@eslint/js");
const globals = require("globals");

const page = "internal/app/web/static/js";

// The page's first modules have no types, and are not checked.
const unchecked = [
  `${page}/{address,api,charts,dom,format,grid,main,shortcuts,sidebar,states,widgets}.js`,
  `${page}/diagram/{draw,place,route}.js`,
  `${page}/views/{activity,console,followers,jobs,key,keyspace,leaderboards,memory,overview,patterns,row,rows,structure,table}.js`,
];

/** tsc reads every file, and checks only those that ask for it. @type {import("eslint").Rule.RuleModule} */
const typeChecked = {
  create: (context) => ({
    Program(node) {
      if (!context.sourceCode.text.startsWith("// @ts-check\n")) {
        context.report({ node, message: "Start the file with // @ts-check, and give it JSDoc types." });
      }
    },
  }),
};

/** @type {import("eslint").Linter.Config[]} */
module.exports = [
  { ignores: ["bin/", "dist/", ...unchecked] },
  js.configs.recommended,
  { plugins: { relkey: { rules: { "type-checked": typeChecked } } }, rules: { "relkey/type-checked": "error" } },
  { files: ["tests/**/*.js"], languageOptions: { sourceType: "commonjs", globals: globals.node } },
  { files: [`${page}/**/*.js`], languageOptions: { globals: globals.browser } },
];
