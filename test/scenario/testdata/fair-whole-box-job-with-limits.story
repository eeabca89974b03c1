node box
user1: submit --gpus 1 --time 50m --runs 20m --count 2
after 7m
user1: submit --gpus 1 --time 50m --runs 33m --count 30
after 1m
user2: submit --gpus 4 --time 1h
at 09:30
job 3 running
