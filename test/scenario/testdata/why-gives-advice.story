node box
user1: submit --gpus 2 --time 2h
user2: submit --gpus 4 --time 1h
user3: submit --gpus 2 --time 3h
why 2 start 10:00:30 guaranteed no says "It needs 4 GPUs and 1 CPU for up to 1h" says "estimate" says "With --gpus 2 it would start now"
why 3 start 11:01 says "not a promise" says "With --time 2h it would start now"
user3: edit 3 --time 2h
job 3 running
