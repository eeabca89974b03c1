# Nodes of any size that fits will do, and none is taken until all are free.
node box1
node box2 --gpus 8
node box3 --gpus 1
user1: submit --gpus 8 --time 1h --runs 30m
user2: submit --nodes 2 --gpus 2 --time 1h --runs 10m --rank 1 --others-run 5m
job 2 idle expected 09:00:30
count running 1
why 2 says "2 GPUs and 1 CPU on each of 2 nodes" says "job 1.0 (user1) holds 8 GPUs" says "has an earmark"
at 08:36
job 2 running started 08:30 on box1,box2
event 08:30 "job 2.0 started on box1 and box2"
user3: submit --gpus 4
job 3 running on box1
at 08:40
job 2 completed ended 08:40 attempts 1
