node box
user1: reserve --gpus 4 --for 4h
user2: submit --gpus 4 --opportunistic --linger 1h
user3: submit --gpus 1 --time 10m
job 1 idle expected 08:15 reason "lent from 08:15 if unused"
at 09:00
reservation r1 lent
job 1 running started 08:15
job 2 idle
user1: shell --gpus 1 --runs 10m
reservation r1 active
why 3 start 09:00:30 guaranteed yes
at 09:30
job 3 completed started 09:00:30
job 1 running started 09:25:30
