"""Which of an export's judgement files must say that they are set aside.

A file is checked as its events are replayed, and the rescore that marks it comes later in the log.
"""

from dataclasses import replace

from onetake.evidence.folder import ExportFolder, parse_event
from onetake.ledger.judgements import JudgementRecord
from onetake.ledger.records import Record
from onetake.system.storage.durable import exists


class SetAside:
    """Looks ahead for the rescores, up to the offset `end`."""

    def __init__(self, folder: ExportFolder, end: int) -> None:
        self._folder = folder
        self._periods: dict[str, int] = {}
        self._offset = 0
        self._read_up_to(end)

    def marked(self, record: Record, text: bytes | None) -> Record:
        """The record as its file, which holds `text`, should have it."""
        if not isinstance(record, JudgementRecord) or record.set_aside:
            return record
        if not self._covers(record) and b'\n  "set_aside": true' in (text or b""):
            self._read_up_to(self._folder.extent().log)  # a writer may have rescored meanwhile
        return replace(record, set_aside=True) if self._covers(record) else record

    def _covers(self, record: JudgementRecord) -> bool:
        return record.position < self._periods.get(record.scorer, 0)

    def _read_up_to(self, end: int) -> None:
        if not exists(self._folder.log):
            return
        with open(self._folder.log, "rb") as log:
            log.seek(self._offset)
            while self._offset < end and (line := log.readline()):
                self._offset += len(line)
                event = parse_event(line) if b'"scorer-rescored"' in line else None
                if event and event.kind == "scorer-rescored":
                    self._periods[str(event.data.get("scorer"))] = event.position
