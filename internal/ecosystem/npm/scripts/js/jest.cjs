// A reporter for jest.
'use strict';
const { FileRun } = require('./report.cjs');

/**
 * @typedef {{ancestorTitles: string[], title: string, status: string, failureMessages: string[], duration?: number | null}} Test
 * @typedef {{testFilePath: string, testResults: Test[], testExecError?: {message: string}, failureMessage?: string | null}} Result
 */

module.exports = class {
  /** @param {unknown} _file @param {Result} result */
  onTestResult(_file, result) {
    const run = new FileRun(result.testFilePath);
    for (const test of result.testResults) {
      const status = test.status === 'passed' ? 'pass' : test.status === 'failed' ? 'fail' : 'skip';
      run.test([...test.ancestorTitles, test.title], status, test.failureMessages.join('\n'), test.duration);
    }
    if (result.testExecError && result.testResults.length === 0) {
      run.unbuilt(result.failureMessage || result.testExecError.message);
    } else if (result.testExecError) {
      run.failed(result.testExecError.message || result.failureMessage || '');
    }
  }
};
