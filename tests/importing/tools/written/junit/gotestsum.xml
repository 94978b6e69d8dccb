<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="7" failures="3" errors="0" time="3.564572">
	<testsuite tests="7" failures="3" time="0.008000" name="shop" timestamp="2026-12-29T17:05:16Z">
		<properties>
			<property name="go.version" value="go1.19.8 linux/amd64"></property>
		</properties>
		<testcase classname="shop" name="TestCart" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestCart&#xA;    s_test.go:3: no&#xA;--- FAIL: TestCart (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="shop" name="TestNever" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestNever&#xA;    s_test.go:5: no&#xA;--- FAIL: TestNever (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="shop" name="TestNever" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestNever&#xA;    s_test.go:5: no&#xA;--- FAIL: TestNever (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="shop" name="TestSkip" time="0.000000">
			<skipped message="=== RUN   TestSkip&#xA;    s_test.go:6: &#xA;--- SKIP: TestSkip (0.00s)&#xA;"></skipped>
		</testcase>
		<testcase classname="shop" name="TestPrice/a" time="0.000000"></testcase>
		<testcase classname="shop" name="TestPrice" time="0.000000"></testcase>
		<testcase classname="shop" name="TestCart" time="0.000000"></testcase>
	</testsuite>
</testsuites>