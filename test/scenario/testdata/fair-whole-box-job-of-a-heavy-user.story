# Lighter users keep passing it, until it has aged.
node box
user1: submit --gpus 4 --runs 3d
after 3d
user2: submit --gpus 1 --runs 5h --count 2
after 1h
user3: submit --gpus 1 --runs 7h --count 100
user2: submit --gpus 1 --runs 5h --count 100
user1: submit --gpus 4
after 2d
job 5 running
