node box1 --gpus 1
# A hold comes before a removal, also while the job takes its time to stop.
user1: submit --linger 10s --periodic_hold "JobStatus == 2" --periodic_remove "JobStatus == 2"
review
review
after 10s
review
job 1 held

# A release does too, even one that has to wait.
user1: submit --runs 1s --on_exit_hold true --periodic_release "NumJobStarts < 3" --periodic_remove "JobStatus == 5"
after 1s
review
after 1s
review
job 2 held attempts 2
after 1s
review
after 1s
review
job 2 removed attempts 3

# The periodic ones are asked at an exit too, and first.
user1: submit --runs 1m --periodic_hold "RemoteWallClockTime >= 60" --on_exit_remove false
user1: submit --runs 1m --periodic_remove "NumJobCompletions == 1" --on_exit_hold true
after 1m
job 3 held reason "periodic_hold is true"
job 4 removed reason "periodic_remove is true"

# A reason in the job's own words is still told as a hold.
user1: submit --runs 1m --on_exit_hold true --on_exit_hold_reason "strcat(4, 2)"
after 1m
job 5 held reason 42
event 08:02:14 "job 5.0 held: 42"
