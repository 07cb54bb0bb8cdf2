// Runs one of a project's own tools, and prints its complaints as FILE:LINE:COLUMN: TEXT.
//
//     node lint.cjs TOOL PROJECT FOLDER FILE...
//
// The tool runs in FOLDER, and the complaints' paths start at PROJECT. The arguments' start at the checkout.
'use strict';
const { spawnSync } = require('child_process');
const fs = require('fs');
const { createRequire } = require('module');
const os = require('os');
const path = require('path');

/** @typedef {{file: string, line?: string | number, column?: string | number, text: string}} Complaint */

const root = fs.realpathSync(JSON.parse(process.env.MM_TEST_SESSION || '{"Root": "."}').Root);
const [tool, ...paths] = process.argv.slice(2);
const [project, folder, ...named] = paths.map((name) => path.join(root, name));
const files = named.filter((file) => fs.existsSync(file)).map((file) => './' + path.relative(folder, file));

/**
 * Returns what the tool printed. If it broke down, as opposed to complaining, so does this.
 * @param {string[]} args
 * @param {RegExp} complains matches the output with which it may fail
 */
function run(args, complains) {
  const bins = [];
  for (let dir = folder; dir.length >= root.length && dir !== '/'; dir = path.dirname(dir)) {
    bins.push(path.join(dir, 'node_modules/.bin'));
  }
  // Under Plug'n'Play, Yarn names the folder that holds a package's programs.
  const program = [...bins, process.env.BERRY_BIN_FOLDER || folder].map((dir) => path.join(dir, tool)).find((file) => fs.existsSync(file));
  if (!program) {
    giveUp('It is not installed.');
  }
  const { status, stdout, stderr, error } = spawnSync(program, args, { cwd: folder, encoding: 'utf8', maxBuffer: 256 << 20 });
  if (error || (status !== 0 && !complains.test(stdout))) {
    giveUp(error?.message || stdout + stderr);
  }
  return stdout;
}

/** @param {string} why @returns {never} */
function giveUp(why) {
  console.error(`${tool} did not run.\n${why.replace(/^/gm, '> ')}`);
  process.exit(2);
}

/** @returns {Complaint[]} */
function typeErrors() {
  const state = path.join(fs.mkdtempSync(path.join(os.tmpdir(), 'tsc')), 'state');
  const writeNothing = ['--noEmit', '--emitDeclarationOnly', 'false', '--incremental', '--tsBuildInfoFile', state];
  const error = /^(.+)\((\d+),(\d+)\): error (TS\d+: .*)/gm;
  return files
    .flatMap((config) => [...run(['--project', config, '--pretty', 'false', ...writeNothing], new RegExp(error)).matchAll(error)])
    .map(([, file, line, column, text]) => ({ file, line, column, text }))
    .filter(({ text }) => !text.startsWith('TS6305')); // a referenced project has not been built
}

/** @type {Record<string, () => Complaint[]>} */
const tools = {
  tsc: typeErrors,
  'vue-tsc': typeErrors,
  eslint() {
    /** @type {{filePath: string, messages: {severity: number, fatal?: boolean, line: number, column: number, message: string, ruleId: string}[]}[]} */
    const results = JSON.parse(run(['--format', 'json', ...files], /^\[\{/m).match(/^\[(\{.*)?\]$/m)?.[0] || '[]');
    // A fatal one is about a file that its settings do not provide for. The syntax has a check of its own.
    return results.flatMap(({ filePath, messages }) => messages
      .filter(({ severity, fatal }) => severity === 2 && !fatal)
      .map(({ line, column, message, ruleId }) => ({ file: filePath, line, column, text: `${message} (${ruleId})` })));
  },
  biome() {
    const error = /^::error title=([^,]*),file=(.*?),line=(\d+),endLine=\d+,col=(\d+),endColumn=\d+::(.*)/gm;
    const output = run(['check', '--reporter=github', '--colors=off', '--no-errors-on-unmatched', ...files], new RegExp(error));
    return [...output.matchAll(error)].map(([, rule, file, line, column, text]) => ({ file, line, column, text: `${text} (${rule})` }));
  },
  prettier() {
    const listed = run(['--list-different', ...files], /./).split('\n').filter(Boolean);
    return listed.map((file) => ({ file, text: 'This file is not formatted: run `prettier --write` on it.' }));
  },
  babel() {
    /** @type {{parseSync(code: string, options: object): unknown}} */
    const babel = createRequire(path.join(folder, 'package.json'))('@babel/core');
    const options = { cwd: folder, sourceType: 'unambiguous', parserOpts: { plugins: ['flow', 'jsx'], allowReturnOutsideFunction: true } };
    return files.flatMap((file) => {
      const filename = path.join(folder, file);
      try {
        babel.parseSync(fs.readFileSync(filename, 'utf8'), { ...options, filename });
        return [];
      } catch (error) {
        const { loc, message } = /** @type {Error & {loc?: {line: number, column: number}}} */ (error);
        return [{ file, ...loc, text: message.replace(`${filename}: `, '').replace(/ \(\d+:\d+\):?$/m, '') }];
      }
    });
  },
};

for (const { file, line, column, text } of files.length > 0 ? tools[tool]() : []) {
  const [reason] = text.split(`${root}/`).join('').split('\n');
  console.log(`${path.relative(project, path.resolve(folder, file))}:${line || 1}:${column || 1}: ${reason}`);
  process.exitCode = 1;
}
