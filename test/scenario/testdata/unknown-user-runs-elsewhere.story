node box1
node box2
node box3
break box1 --for user1 --refuse
user1: submit --gpus 4 --nodes 2 --runs 1m
after 1m
event 08:00:01 "node box1 takes no jobs of user1 until 08:10:01: the owner has no account on the node"
job 1 running on box2,box3
user1: submit --gpus 4 --runs 5m
user2: submit --gpus 4 --runs 1m
job 2 idle
job 3 running on box1
after 2m
job 2 running on box2 attempts 1
# With no node left to ask, a job is told instead of waiting.
break box2 --for user1 --refuse
break box3 --for user1 --refuse
after 1h
user1: submit --gpus 4 --count 9
after 1m
count idle 0 running 0
job 4.8 failed reason "refused it: the owner has no account on the node"
