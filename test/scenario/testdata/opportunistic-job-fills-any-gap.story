# It starts inside an earmark and just ahead of a reservation, and goes in time for each.
node box
user1: submit --gpus 2 --time 1h --linger 1h
user2: submit --gpus 4 --time 1h --runs 10m
user3: submit --gpus 2 --opportunistic --linger 1h
job 3 running
user1: reserve --gpus 4 --at 10:30 --for 1h
at 10:30
event 09:00 "job 3.0 is being evicted for job 2.0 (user2)"
job 2 completed started 09:00:30
event 10:29:29 "job 3.0 is being evicted for reservation r1"
job 3 idle attempts 2
