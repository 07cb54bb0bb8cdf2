// Collects one runner's results, and saves them as a testrun.Report.
'use strict';
const { existsSync, realpathSync, writeFileSync } = require('fs');
const path = require('path');
const { fileURLToPath } = require('url');

/**
 * @typedef {'skip' | 'pass' | 'fail'} Status
 * @typedef {{tests: Record<string, Status>, output: Record<string, string>, seconds: number,
 *   failed?: boolean, crashed?: boolean, unbuilt?: boolean, build_output?: string}} Suite
 * @type {{Root: string, Reports: string, Known: string[] | null, Only: string[] | null}}
 */
const session = JSON.parse(process.env.MM_TEST_SESSION || '{"Root": "/"}');
const root = realpathSync(session.Root);
const workingDir = process.cwd();
const separator = ' > ';
const maxOutput = 32 << 10;
/** @type {Status[]} */
const mildestFirst = ['skip', 'pass', 'fail'];
/** @type {Record<string, Suite>} */
const results = Object.create(null);
let allKnown = true;

/** @param {string} text */
const escape = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

/** @param {string} text */
const withoutRoot = (text) => text.split(`file://${root}/`).join('').split(`${root}/`).join('');

/** @param {string} text */
const plain = (text) => withoutRoot(text.replace(/\x1b\[[\d;]*m/g, '')).slice(0, maxOutput);

/** For each test of Session.Only, patterns for the titles of its groups and for its own. */
const onlyTitles = (session.Only || []).map((name) =>
  name.replace(/ #\d+$/, '').split(separator).map((title) => escape(title).replace(/\\\|/g, '[|/]')));

/** One run of a test file. */
class FileRun {
  /** @param {string} [file] its path or URL; without one, the package as a whole */
  constructor(file = 'package.json') {
    this.key = path.relative(root, file.startsWith('file:') ? fileURLToPath(file) : path.resolve(workingDir, file));
    /** @type {Map<string, number>} how often each name has come */
    this.counts = new Map();
    /** @type {Suite} */
    this.suite = results[this.key] || { tests: Object.create(null), output: Object.create(null), seconds: 0 };
    if (!this.key.startsWith('../')) {
      results[this.key] = this.suite;
    }
  }

  /**
   * @param {string[]} titles those of its groups, and then its own
   * @param {Status} status
   * @param {string} output
   * @param {number | null} [milliseconds]
   */
  test(titles, status, output, milliseconds) {
    const title = withoutRoot(titles.join(separator)).replace(/\//g, '|') || '(no name)';
    const count = (this.counts.get(title) || 0) + 1;
    this.counts.set(title, count);
    const name = count > 1 ? `${title} #${count}` : title;
    const leftOut = status === 'skip' && session.Only?.length && !session.Only.includes(name);
    if (leftOut || mildestFirst.indexOf(status) < mildestFirst.indexOf(this.suite.tests[name])) {
      return;
    }
    this.suite.tests[name] = status;
    this.suite.seconds += (milliseconds || 0) / 1000;
    if (status === 'fail') {
      this.suite.failed = true;
      this.suite.output[name] = plain(output);
      allKnown = allKnown && [name, `${this.key}.${name}`].some((form) => session.Known?.includes(form));
    }
  }

  /** @param {string} output of a failure that belongs to no test */
  failed(output) {
    this.suite.failed = true;
    this.suite.output[''] = plain((this.suite.output[''] || '') + output + '\n');
    allKnown = false;
  }

  /** @param {string} output of the error that kept the file from loading */
  unbuilt(output) {
    const text = plain(output);
    // Some runners give paths from their own folder.
    const places = [...text.matchAll(/([\w@./-]+\.[cm]?[jt]sx?):(\d+)/g)]
      .flatMap(([, name, line]) => [root, workingDir].map((dir) => ({ file: path.resolve(dir, name), line })))
      .filter(({ file }) => file.startsWith(`${root}/`) && !file.includes('/node_modules/') && existsSync(file));
    const place = places.length > 0 ? `${withoutRoot(places[0].file)}:${places[0].line}` : `${this.key}:1`;
    const [reason] = /\w*Error\b.*|\berror\b.*|Cannot .*/.exec(text) || ['The file cannot be loaded.'];
    // The first line has the form of a compiler's error, by which the gate tells one cause from another.
    Object.assign(this.suite, { failed: true, unbuilt: true, build_output: `${place}: ${reason}\n${text}` });
    allKnown = false;
  }
}

/** @type {Map<string | undefined, FileRun>} */
const runs = new Map();

/** @param {string} [file] @returns {FileRun} its run, for a runner that runs each file once */
function runOf(file) {
  const run = runs.get(file) || new FileRun(file);
  runs.set(file, run);
  return run;
}

/** Keeps mm out of all that this process starts: a runner that a test starts is that test's own business. */
function leave() {
  delete process.env.MM_TEST_SESSION;
  delete process.env.MM_SUITES;
  process.env.NODE_OPTIONS = (process.env.NODE_OPTIONS || '').replace(`--require "${__dirname}/preload.cjs"`, '').trim();
  if (!process.env.NODE_OPTIONS) {
    delete process.env.NODE_OPTIONS;
  }
}

/**
 * Makes this process the one that reports, when it exits.
 * @param {() => void} [last] adds the last results
 */
function begin(last) {
  leave();
  const file = path.join(session.Reports, `js-${process.pid}-${Date.now()}`);
  const emit = process.emit;
  // Not a listener: runners set the exit status in listeners that they add later.
  process.emit = /** @type {typeof emit} */ (function (/** @type {Parameters<typeof emit>} */ ...args) {
    const heard = emit.apply(process, args);
    if (String(args[0]) === 'exit') {
      last?.();
      save(file);
    }
    return heard;
  });
}

/** @param {string} file */
function save(file) {
  writeFileSync(file, JSON.stringify({ suites: results }));
  if (allKnown && Object.values(results).some((suite) => suite.failed)) {
    process.exitCode = 0;
  }
}

/** A pattern for the full names of the tests to run, or "" for all. */
const only = onlyTitles.map((titles) => `(?:^| )${titles.join('(?: > | )')}$`).join('|');

/** The paths of the only files that need to run, if any. */
const suites = (process.env.MM_SUITES || '').split('\n').filter(Boolean).map((name) => path.join(root, name));

module.exports = { FileRun, begin, escape, leave, only, onlyTitles, root, runOf, suites };
