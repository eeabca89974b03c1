# Only one job of a user counts as aged at a time.
node box
user1: submit --gpus 4 --time 30h
user1: submit --gpus 4 --runs 1h --count 2
after 25h
user2: submit --gpus 4 --time 1h
at 14:00
job 2.0 running
at 15:00
job 3 running
job 2.1 idle
