node box
user1: submit --gpus 1 --runs 20m --count 2
after 7m
user1: submit --gpus 1 --runs 33m --count 30
after 1m
user2: submit --gpus 4
at 08:40
job 3 running started 08:40
