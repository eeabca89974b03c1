# The reservation ends within the grace, so evicting job 1 would gain nothing.
node box
user1: reserve --gpus 2 --for 10m
user2: submit --gpus 2 --opportunistic
at 08:09:45
user3: submit --gpus 2
job 2 idle expected 08:10 reason "job 1.0 (user2) holds 2 GPUs"
at 08:10
job 2 running
never "evicted"
