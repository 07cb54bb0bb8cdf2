// A reporter for node's own test runner.
'use strict';
const path = require('path');
const report = require('./report.cjs');

/**
 * @typedef {Error & {failureType?: string, exitCode?: number | null}} Failure
 * @typedef {{name: string, nesting: number, file?: string, message?: string, skip?: unknown, todo?: unknown,
 *   details?: {type?: string, duration_ms?: number, error?: Failure}}} Data
 */

const ownFlag = `--test-reporter=${__filename}`;

/** @param {Failure} [error] */
function describe(error) {
  const cause = /** @type {Error | undefined} */ (error?.cause);
  return cause?.stack || error?.message || '';
}

/** Follows the runner's events, which come file by file, in the order in which the tests are written. */
class Listener {
  /** @type {Data[]} the tests that have started, outermost first */
  open = [];
  /** @type {Map<string, string>} what each file has written to its standard error */
  errors = new Map();

  /** @param {string} type @param {Data} data */
  hear(type, data) {
    if (type === 'test:start') {
      this.open.splice(data.nesting, Infinity, data);
    } else if (type === 'test:stderr' && data.file) {
      const file = path.resolve(data.file);
      this.errors.set(file, ((this.errors.get(file) || '') + data.message).slice(-32 << 10));
    } else if (type === 'test:pass' || type === 'test:fail') {
      const isFile = data.nesting === 0 && data.file && path.resolve(data.name) === path.resolve(data.file);
      return isFile ? this.endFile(data) : this.endTest(data);
    }
  }

  /** @param {Data} data */
  endTest(data) {
    const error = data.details?.error;
    const failed = error && error.failureType !== 'subtestsFailed';
    const run = report.runOf((this.open[0] || data).file);
    if (data.details?.type !== 'suite') {
      const titles = [...this.open.slice(0, data.nesting), data].map((test) => test.name);
      const isSkipped = data.todo !== undefined || (data.skip !== undefined && !failed);
      run.test(titles, isSkipped ? 'skip' : failed ? 'fail' : 'pass', describe(error), data.details?.duration_ms);
    } else if (failed) {
      run.failed(describe(error));
    }
  }

  /** @param {Data} data of a file that has no tests, or that failed outside them */
  endFile(data) {
    const run = report.runOf(data.file);
    const error = data.details?.error;
    const output = this.errors.get(path.resolve(data.name)) || describe(error);
    // A script that only asserts is a test too.
    if (error?.exitCode && run.counts.size === 0 && /^\w*Error\b/m.test(output) && !output.includes('ERR_ASSERTION')) {
      run.unbuilt(output);
    } else if (error && error.failureType !== 'subtestsFailed') {
      run.failed(output);
    }
  }
}

/** @param {AsyncIterable<{type: string, data: Data}>} events */
async function* reporter(events) {
  const listener = new Listener();
  for await (const { type, data } of events) {
    listener.hear(type, data);
  }
}

/** @returns {string[]} the flags that add this reporter to those in use. Each needs a destination once there are two. */
function reporterFlags() {
  const flags = [...(process.env.NODE_OPTIONS || '').split(/\s+/), ...process.execArgv].map((flag) => flag.split('=')[0]);
  const toStdout = '--test-reporter-destination=stdout';
  const usual = flags.includes('--test-reporter') ? [] : [`--test-reporter=${parseInt(process.versions.node) < 23 ? 'tap' : 'spec'}`];
  return [...usual, ...(flags.includes('--test-reporter-destination') ? [] : [toStdout]), ownFlag, toStdout];
}

/**
 * Starts node again with the reporter, since it has read its flags by now.
 * @param {RegExp} testFile matches the path of a file that can be run by itself
 */
reporter.join = (testFile) => {
  if (process.execArgv.includes(ownFlag)) {
    // A test's own child processes would inherit them.
    process.execArgv = process.execArgv.filter((flag) => !flag.startsWith('--test-reporter='))
      .filter((flag) => !flag.startsWith('--test-reporter-destination='));
    return report.begin();
  }
  if (process.send || process.env.NODE_TEST_CONTEXT || !process.allowedNodeEnvironmentFlags.has('--test-reporter')) {
    return report.leave();
  }
  // A subtest runs only if its parents do.
  const names = report.onlyTitles.flat().map((title) => `--test-name-pattern=^${title}$`);
  const narrow = process.execArgv.includes('--test') && report.suites.length > 0 && report.suites.every((file) => testFile.test(file));
  const args = [...process.execArgv, ...reporterFlags(), ...names, ...(narrow ? report.suites : process.argv.slice(1))];
  const { status } = require('child_process').spawnSync(process.execPath, args, { stdio: 'inherit' });
  process.exit(status ?? 1);
};

module.exports = reporter;
