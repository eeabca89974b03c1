node box1 --gpus 1
# This is how a file keeps an evicted job from running again. No review comes in between.
user1: submit --gpus 1 --periodic_hold "NumJobStarts >= 1 && JobStatus == 1"
job 1 running
crash box1
node box1 --gpus 1
job 1 held attempts 1

# One verdict serves a whole array, and takes no place from another job.
user1: submit --gpus 1 --count 100000 --periodic_remove true
event 08:00 "jobs 2.0 to 2.99999 removed"
user1: submit --gpus 1 --count 3 --periodic_remove "ProcId < 2"
job 3.1 removed attempts 0
job 3.2 running

# A released job has a minute in which to start.
user1: release 1
review
job 1 idle
after 1m
review
job 1 held
user1: release 1
user1: rm 3
job 1 running

# Each job draws for itself.
user1: submit --count 40 --hold --periodic_remove "random(2) == 0"
review
never "jobs 4.0 to 4.39 removed"
user1: rm 4
never "jobs 4.0 to 4.39 removed"
