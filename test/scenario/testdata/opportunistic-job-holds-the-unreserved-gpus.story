# The idle GPUs are the reservation's, so job 2 must wait for job 1 to go.
node box
user1: reserve --gpus 2 --for 2h
user2: submit --gpus 2 --opportunistic --linger 1h
user3: submit --gpus 2 --time 1h
job 2 idle expected 08:00:30 reason "other jobs are being stopped"
user1: submit --gpus 2
job 3 running started 08:00 in r1
after 1m
job 2 running started 08:00:30
