// Listens to mocha's runner, as a reporter does. Mocha takes only one of those, which stays the project's.
'use strict';
const { inspect } = require('util');
const report = require('./report.cjs');

/**
 * @typedef {{title: string, file?: string, parent?: Group, type?: string, duration?: number, pending?: boolean, titlePath(): string[]}} Test
 * @typedef {{file?: string, parent?: Group, eachTest?(visit: (test: Test) => void): void}} Group
 * @typedef {{on(event: string, listen: (test: Test, error: unknown) => void): void}} Runner
 * @typedef {{suite: {on(event: string, listen: (context: unknown, file: string) => void): void}, grep(pattern: RegExp): void,
 *   options: {grep?: RegExp}, loadFilesAsync?(...args: unknown[]): Promise<void>, run(...args: unknown[]): Runner}} Mocha
 */

/** @type {Test | undefined} */
let running;
/** @type {string | undefined} */
let loading;
/** @type {Mocha | undefined} The command's own. A test may make others. */
let outermost;

/** @param {Test | Group} [item] @returns {string | undefined} */
const fileOf = (item) => item && (item.file || fileOf(item.parent));

/** @param {unknown} error */
const describe = (error) => /** @type {Error | undefined} */ (error)?.stack || inspect(error);

/** @param {Mocha} mocha */
function isOutermost(mocha) {
  if (!outermost) {
    outermost = mocha;
    mocha.suite.on('pre-require', (_context, file) => (loading = file));
    report.begin(() => {
      if (running) {
        const run = report.runOf(fileOf(running));
        run.test(running.titlePath(), 'fail', 'The process exited during this test.');
        run.failed('');
        run.suite.crashed = true;
      }
    });
  }
  return mocha === outermost;
}

/** @param {Runner} runner */
function listen(runner) {
  /** @type {Set<Test>} */
  const ended = new Set();
  /** @param {Test} test @param {'pass' | 'fail' | 'skip'} status @param {string} output */
  const end = (test, status, output) => {
    running = undefined;
    ended.add(test);
    report.runOf(fileOf(test)).test(test.titlePath(), status, output, test.duration);
  };
  runner.on('test', (test) => (running = test));
  runner.on('end', () => (running = undefined));
  runner.on('pass', (test) => end(test, 'pass', ''));
  runner.on('pending', (test) => end(test, 'skip', ''));
  runner.on('fail', (test, error) => {
    if (test.type === 'test' && !ended.has(test)) {
      return end(test, 'fail', describe(error));
    }
    const output = `${test.title}: ${describe(error)}`;
    report.runOf(fileOf(test)).failed(output);
    if (test.type === 'hook') {
      // The rest of its group will not run.
      test.parent?.eachTest?.((rest) => ended.has(rest) || end(rest, rest.pending ? 'skip' : 'fail', output));
    }
  });
}

/** @param {string} dir that of mocha's package */
exports.join = (dir) => {
  const exported = require(dir);
  /** @type {Mocha} */
  const prototype = (exported.default || exported).prototype;
  const { loadFilesAsync, run } = prototype;
  if (loadFilesAsync) {
    prototype.loadFilesAsync = function (...args) {
      const reports = isOutermost(this);
      return loadFilesAsync.apply(this, args).catch((error) => {
        if (reports) {
          report.runOf(loading).unbuilt(describe(error));
        }
        throw error;
      });
    };
  }
  prototype.run = function (...args) {
    if (!isOutermost(this)) {
      return run.apply(this, args);
    }
    if (report.only && !this.options.grep) {
      this.grep(new RegExp(report.only));
    }
    const runner = run.apply(this, args);
    listen(runner);
    return runner;
  };
};
