node box
user1: submit --gpus 1 --time 12h --runs 10h --count 10000
after 7d
user2: submit --gpus 1 --time 12h --runs 10h
after 2h
job 2 running started "Mon 10:00"
