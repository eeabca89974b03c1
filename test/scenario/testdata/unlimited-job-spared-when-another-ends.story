node box
user2: submit --gpus 2 --runs 90m
user3: submit --gpus 2
user1: reserve --gpus 2 --at 10:00 --for 1h
at 11:00
job 2 running attempts 1
never "evicted"
