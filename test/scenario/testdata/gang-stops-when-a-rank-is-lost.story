node box1
node box2
user1: submit --nodes 2 --gpus 1 --linger 1h
crash box1
after 1m
job 1 running reason "node box1 is lost; unless it is back before its lease ends"
why 1 says "But node box1 is lost"
node box1
job 1 running attempts 1 reason "stopping: rank 0 on box1 was lost"
after 30s
job 1 running attempts 2 started 08:01:30
