"""Controls for sealed outputs (R16)."""

from tests.controls.harness import Control, Edit

OUTPUTS = [
    Control(
        "a scorer's copy is not checked",
        "tests/runner/test_sealed_outputs.py::test_an_edited_output_is_not_judged[sqlite-change]",
        [Edit("src/onetake/evidence/outputs.py", "made if is_same else DIFFERS", "made")],
    ),
    Control(
        "a result does not wait for the store",
        "tests/runner/test_output_store.py"
        "::test_an_outage_is_waited_out_and_nothing_is_asked_twice[sqlite-False]",
        [Edit("src/onetake/runner/sealing.py", "if not counts:", "if True:")],
    ),
]
