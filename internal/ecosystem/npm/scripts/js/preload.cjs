// Each node that a check starts loads this first. It adds mm's reporter to a test runner, and leaves any other program alone.
'use strict';
const fs = require('fs');
const path = require('path');

const testFile = /\/(tests?|spec|__tests__)\/|[/._-](tests?|spec)\.\w+$/;
const otherRunner = /\/node_modules\/(ava|tap|tape|uvu|jasmine|karma|qunit|@hapi\/lab|@playwright\/test|playwright)\//;

/** @returns {string} the real path of the program's main file, or "" */
function mainFile() {
  try {
    return require.resolve(path.resolve(process.argv[1]));
  } catch {
    return '';
  }
}

/**
 * Adds arguments to the runner's own, and takes out those with which it would never end.
 * @param {string[]} first
 * @param {string[]} last
 */
function addArguments(first, last) {
  const own = process.argv.splice(2).filter((arg) => !/^--watch(All)?$/.test(arg));
  own.splice(own.includes('--') ? own.indexOf('--') : own.length, 0, ...last);
  process.argv.push(...first, ...own);
}

/** @param {typeof import('./report.cjs')} report */
function joinJest(report) {
  const usual = process.argv.some((arg) => arg.startsWith('--reporters')) ? [] : ['--reporters=default'];
  const files = report.suites.map((file) => report.escape(file));
  addArguments(files, [...usual, `--reporters=${__dirname}/jest.cjs`, ...narrowing(report)]);
  report.begin();
}

/** @param {typeof import('./report.cjs')} report */
function joinVitest(report) {
  if (!['bench', 'init', 'list'].includes(process.argv[2])) {
    const usual = process.argv.some((arg) => /^--reporter(=|$)/.test(arg)) ? [] : ['--reporter=default'];
    addArguments([], [...narrowing(report), ...usual, `--reporter=${__dirname}/vitest.mjs`, ...report.suites]);
    report.begin();
  }
}

/**
 * Returns the flags with which jest and vitest run some tests only. One that is given twice would stop them.
 * @param {typeof import('./report.cjs')} report
 */
function narrowing(report) {
  const flags = [];
  if (report.only && !process.argv.some((arg) => /^(-t|--testNamePattern)(=|$)/.test(arg))) {
    flags.push(`--testNamePattern=${report.only}`);
  }
  if (report.suites.length > 0 && !process.argv.includes('--passWithNoTests')) {
    flags.push('--passWithNoTests');
  }
  return flags;
}

function start() {
  const report = require('./report.cjs');
  const main = mainFile();
  const mocha = /^(.*\/node_modules\/mocha)\/(bin|lib\/cli)\//.exec(main);
  const isOwn = main.startsWith(report.root + '/') && !main.includes('/node_modules/');
  if (process.execArgv.includes('--test') || (isOwn && /['"]node:test['"]/.test(fs.readFileSync(main, 'utf8')))) {
    require('./node.cjs').join(testFile);
  } else if (/\/node_modules\/(jest(-cli)?\/bin\/jest|react-scripts\/scripts\/test)\.js$/.test(main)) {
    joinJest(report);
  } else if (main.endsWith('/node_modules/vitest/vitest.mjs')) {
    joinVitest(report);
  } else if (mocha) {
    require('./mocha.cjs').join(mocha[1]);
  } else if (otherRunner.test(main) || (isOwn && testFile.test(main.slice(report.root.length)) && !/\/(scripts?|tools|bin)\/[^/]+$/.test(main))) {
    report.leave();
  }
}

if (process.env.MM_TEST_SESSION && require('worker_threads').isMainThread) {
  start();
}
