node box
user1: reserve --gpus 4 --for 2h
at 10:00
user3: submit --gpus 4 --time 1h
user1: submit --gpus 4 --time 1h
user2: submit --gpus 4 --time 1h
at 11:00
job 3 running
job 2 idle
