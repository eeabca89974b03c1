# Two users' jobs fail on box2 alone, but a third's do well there.
node box1
node box2 --gpus 1
break box2 --for user1
break box2 --for user2
user3: submit --cpus 32 --runs 1s
user1: submit --gpus 1 --count 40 --runs 10m
user2: submit --gpus 1 --count 40 --runs 10m
after 30s
user3: submit --gpus 1 --runs 5s
after 1h
job 4 completed on box2
never "drained"
