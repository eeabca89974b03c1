# A user who removes the broken jobs does not wait out the bar with the mended ones.
node box1
node box2
user2: submit --gpus 4 --runs 3h
user1: submit --gpus 4 --count 100 --runs 1s --exit 1
after 20m
why 2 says "node box2 takes no jobs of user1"
user1: rm 2
user1: submit --gpus 4
job 3 running on box2
