node box
user1: submit --gpus 4 --runs 1h
user2: submit --gpus 1 --time 1h --count 4
user3: submit --gpus 1 --time 1h --count 4
at 09:00
job 2.1 running
job 3.1 running
job 2.2 idle
