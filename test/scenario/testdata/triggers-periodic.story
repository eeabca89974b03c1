node box1
user1: submit --periodic_hold "RemoteWallClockTime > 600" --periodic_hold_subcode 7 --periodic_release "HoldReasonSubCode == 7 && NumHolds < 2 && time() - EnteredCurrentStatus >= 60"
unwarned
after 10m
review
job 1 running
after 1s
review
job 1 held reason "periodic_hold is true (RemoteWallClockTime > 600)"
review
job 1 held
after 1m
review
job 1 running attempts 2
review
after 1h
review
job 1 held

# A user's own hold is not for a trigger to undo.
user1: submit --hold --periodic_release true --count 2
user1: hold 2.1
user1: submit --periodic_release true
user1: hold 3
review
job 2.0 running
job 2.1 held
job 3 held

user1: submit --count 4 --at +1h --periodic_remove "ProcId % 2 == 1"
review
job 4.0 idle
job 4.1 removed reason "periodic_remove is true"
job 4.2 idle
job 4.3 removed

user1: submit --periodic_vacate "NumJobStarts == 1"
after 1m
review
review
job 5 running attempts 2

user1: submit --periodic_hold "DiskUsage > 5 || MemoryUsage > 100000"
warned "periodic_hold names DiskUsage, which the job does not have" "MemoryUsage, which is measured only when an attempt ends"
user1: shell --periodic_hold true
refused "takes no triggers"

# Each level multiplies the work. A trigger that does too much is an error, which does not fire.
user1: submit --hold --periodic_remove "[a=1; b=a+a+a+a; c=b+b+b+b; d=c+c+c+c; e=d+d+d+d; f=e+e+e+e].f > 0"
user1: submit --hold --periodic_remove "[a=1; b=a+a+a+a; c=b+b+b+b; d=c+c+c+c; e=d+d+d+d; f=e+e+e+e; g=f+f+f+f].g > 0"
review
job 7 removed
job 8 held
