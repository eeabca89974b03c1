node box
user1: submit --gpus 4 --time 1h
user1: submit --gpus 4 --time 1h
user1: submit --gpus 4 --time 1h --priority 300
user2: submit --gpus 4 --time 1h --priority 1
at 10:00
job 4 failed started 09:00
job 3 running started 10:00
job 2 idle
