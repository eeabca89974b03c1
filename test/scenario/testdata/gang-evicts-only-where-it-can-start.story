# The opportunistic gang runs on while evicting it would not free all three nodes, and then goes once.
node box1
node box2
node box3
user1: submit --gpus 4 --time 2h --runs 1h
user2: submit --nodes 2 --gpus 4 --opportunistic --linger 10s
user3: submit --nodes 3 --gpus 4 --time 1h
at 08:59
job 2 running attempts 1 on box2,box3
at 09:01
job 2 idle reason "evicted for job 3.0 (user3)"
job 3 running started 09:00:10
