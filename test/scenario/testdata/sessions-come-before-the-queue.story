node box
user1: submit --gpus 4 --time 1h
user2: submit --gpus 4 --time 1h
user1: shell --gpus 1
at 09:00
job 3 running started 09:00 limit 4h
job 2 idle
