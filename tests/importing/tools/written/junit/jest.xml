<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="jest tests" tests="7" failures="2" errors="1" time="1.109">
  <testsuite name="cart" errors="0" failures="2" skipped="1" timestamp="2026-12-29T17:04:54" time="0.581" tests="6">
    <testcase classname="cart adds" name="cart adds" time="0.001">
    </testcase>
    <testcase classname="cart removes" name="cart removes" time="0.008">
      <failure>Error: expect(received).toBe(expected) // Object.is equality

Expected: 2
Received: 1
    at runTest (node_modules/jest-runner/build/index.js:315:7)</failure>
    </testcase>
    <testcase classname="cart skips" name="cart skips" time="0">
      <skipped/>
    </testcase>
    <testcase classname="cart later" name="cart later" time="0">
    </testcase>
    <testcase classname="cart same" name="cart same" time="0.001">
    </testcase>
    <testcase classname="cart same" name="cart same" time="0.001">
      <failure>Error: expect(received).toBe(expected) // Object.is equality

Expected: 1
Received: 2
    at runTest (node_modules/jest-runner/build/index.js:315:7)</failure>
    </testcase>
    <testcase classname=" " name=" " time="0.009">
    </testcase>
  </testsuite>
  <testsuite name="undefined" errors="0" failures="0" skipped="0" timestamp="2026-12-29T17:04:55" time="0.124" tests="1">
    <testcase classname=" x" name=" x" time="0.009">
    </testcase>
    <testcase classname=" Test execution failure: could be caused by test hooks like &apos;afterAll&apos;." name=" Test execution failure: could be caused by test hooks like &apos;afterAll&apos;." time="0">
      <failure>{&quot;message&quot;:&quot;&quot;,&quot;stack&quot;:&quot;Error: after\n    at Object.&lt;anonymous&gt; (j/c.test.js:1:45)\n    at Promise.finally.completed (node_modules/jest-circus/build/jestAdapterInit.js:1834:28)\n    at new Promise (&lt;anonymous&gt;)\n    at callAsyncCircusFn (node_modules/jest-circus/build/jestAdapterInit.js:1774:10)\n    at _callCircusHook (node_modules/jest-circus/build/jestAdapterInit.js:1136:40)\n    at _runTestsForDescribeBlockOnce (node_modules/jest-circus/build/jestAdapterInit.js:1039:7)\n    at _runTestsForDescribeBlock (node_modules/jest-circus/build/jestAdapterInit.js:824:5)\n    at run (node_modules/jest-circus/build/jestAdapterInit.js:789:3)\n    at runAndTransformResultsToJestFormat (node_modules/jest-circus/build/jestAdapterInit.js:2300:21)\n    at jestAdapter (node_modules/jest-circus/build/runner.js:111:19)\n    at runTestInternal (node_modules/jest-runner/build/index.js:247:16)\n    at runTest (node_modules/jest-runner/build/index.js:315:7)&quot;}</failure>
    </testcase>
  </testsuite>
  <testsuite name="j/b.test.js" errors="1" failures="0" skipped="0" timestamp="1970-01-01T00:00:00" time="0" tests="0">
    <testcase classname="Test suite failed to run" name="j/b.test.js" time="0">
      <error>  ● Test suite failed to run

    Cannot find module &apos;./missing&apos; from &apos;b.test.js&apos;

    &gt; 1 | require(&apos;./missing&apos;)
        | ^
      2 |
      at Object.require (b.test.js:1:1)
</error>
    </testcase>
    <testcase classname="Test suite failed to run" name="j/b.test.js" time="0">
      <failure>{&quot;code&quot;:&quot;MODULE_NOT_FOUND&quot;,&quot;hint&quot;:&quot;&quot;,&quot;requireStack&quot;:[&quot;j/b.test.js&quot;],&quot;siblingWithSimilarExtensionFound&quot;:false,&quot;moduleName&quot;:&quot;./missing&quot;,&quot;_originalMessage&quot;:&quot;Cannot find module &apos;./missing&apos; from &apos;b.test.js&apos;&quot;}</failure>
    </testcase>
  </testsuite>
</testsuites>