<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testcase name="one" time="0.013640" classname="test" failure="no">
		<failure type="testCodeFailure" message="no">
Error [ERR_TEST_FAILURE]: no
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: Error: no
}
		</failure>
	</testcase>
	<testcase name="two" time="0.000191" classname="test"/>
	<testcase name="skipped" time="0.000116" classname="test">
		<skipped type="skipped" message="true"/>
	</testcase>
	<testcase name="later" time="0.000141" classname="test" failure="no">
		<skipped type="todo" message="true"/>
		<failure type="testCodeFailure" message="no">
[Error [ERR_TEST_FAILURE]: no] {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: Error: no
}
		</failure>
	</testcase>
	<testsuite name="cart" time="0.002301" disabled="0" errors="0" tests="3" failures="1" skipped="0">
		<testcase name="adds" time="0.000295" classname="test"/>
		<testcase name="adds" time="0.000139" classname="test" failure="no">
			<failure type="testCodeFailure" message="no">
Error [ERR_TEST_FAILURE]: no
    at async Promise.all (index 0) {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: Error: no
      at async Promise.all (index 0)
}
			</failure>
		</testcase>
		<testsuite name="empty" time="0.000471" disabled="0" errors="0" tests="1" failures="0" skipped="0">
			<testcase name="costs 0" time="0.000138" classname="test"/>
		</testsuite>
	</testsuite>
	<testsuite name="tax" time="0.000628" disabled="0" errors="0" tests="1" failures="1" skipped="0">
		<testsuite name="empty" time="0.000383" disabled="0" errors="0" tests="1" failures="1" skipped="0">
			<testcase name="costs 0" time="0.000213" classname="test" failure="no">
				<failure type="testCodeFailure" message="no">
Error [ERR_TEST_FAILURE]: no
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: Error: no
}
				</failure>
			</testcase>
		</testsuite>
	</testsuite>
	<testsuite name="parent" time="0.000679" disabled="0" errors="0" tests="1" failures="0" skipped="0">
		<testcase name="child" time="0.000275" classname="test"/>
	</testsuite>
	<testcase name="slow" time="0.030550" classname="test" failure="test timed out after 10ms">
		<failure type="testTimeoutFailure" message="test timed out after 10ms">
[Error [ERR_TEST_FAILURE]: test timed out after 10ms] { code: 'ERR_TEST_FAILURE', failureType: 'testTimeoutFailure', cause: 'test timed out after 10ms' }
		</failure>
	</testcase>
	<!-- tests 11 -->
	<!-- suites 4 -->
	<!-- pass 4 -->
	<!-- fail 4 -->
	<!-- cancelled 1 -->
	<!-- skipped 1 -->
	<!-- todo 1 -->
	<!-- duration_ms 272.700439 -->
</testsuites>
