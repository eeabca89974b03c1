"""Prints what HTCondor's own reader makes of a job event log, an event to a line."""

import sys

import htcondor2

for event in htcondor2.JobEventLog(sys.argv[1]).events(stop_after=0):
    facts = [f"{name}={event[name]}" for name in ("ReturnValue", "TerminatedBySignal", "HoldReasonCode") if name in event]
    print(f"{event.cluster}.{event.proc}", htcondor2.JobEventType(event.type).name, *facts)
