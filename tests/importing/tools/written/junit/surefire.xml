<?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="https://maven.apache.org/surefire/maven-surefire-plugin/xsd/surefire-test-report.xsd" name="shop.CartTest" time="0.125" tests="13" errors="5" skipped="1" failures="4">
  <properties>
  </properties>
  <testcase name="empties" classname="shop.CartTest" time="0.01">
    <error type="java.lang.NullPointerException">java.lang.NullPointerException
	at shop.CartTest.empties(CartTest.java:7)
</error>
    <rerunError type="java.lang.NullPointerException">
      <stackTrace>java.lang.NullPointerException
	at shop.CartTest.empties(CartTest.java:7)
</stackTrace>
    </rerunError>
    <rerunError type="java.lang.NullPointerException">
      <stackTrace>java.lang.NullPointerException
	at shop.CartTest.empties(CartTest.java:7)
</stackTrace>
    </rerunError>
  </testcase>
  <testcase name="adds" classname="shop.CartTest" time="0">
    <flakyFailure type="java.lang.AssertionError">
      <stackTrace>java.lang.AssertionError
	at shop.CartTest.adds(CartTest.java:5)
</stackTrace>
    </flakyFailure>
  </testcase>
  <testcase name="later" classname="shop.CartTest" time="0">
    <skipped/>
  </testcase>
  <testcase name="never" classname="shop.CartTest" time="0">
    <failure message="no" type="java.lang.AssertionError">java.lang.AssertionError: no
	at shop.CartTest.never(CartTest.java:8)
</failure>
    <rerunFailure message="no" type="java.lang.AssertionError">
      <stackTrace>java.lang.AssertionError: no
	at shop.CartTest.never(CartTest.java:8)
</stackTrace>
    </rerunFailure>
    <rerunFailure message="no" type="java.lang.AssertionError">
      <stackTrace>java.lang.AssertionError: no
	at shop.CartTest.never(CartTest.java:8)
</stackTrace>
    </rerunFailure>
  </testcase>
  <testcase name="warms" classname="shop.CartTest" time="0">
    <flakyError message="cold" type="java.lang.IllegalStateException">
      <stackTrace>java.lang.IllegalStateException: cold
	at shop.CartTest.warms(CartTest.java:6)
</stackTrace>
    </flakyError>
    <flakyError message="cold" type="java.lang.IllegalStateException">
      <stackTrace>java.lang.IllegalStateException: cold
	at shop.CartTest.warms(CartTest.java:6)
</stackTrace>
    </flakyError>
  </testcase>
  <testcase name="removes" classname="shop.CartTest" time="0"/>
</testsuite>