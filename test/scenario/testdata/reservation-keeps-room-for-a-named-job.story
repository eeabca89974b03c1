# Job 3 would hold a GPU that job 2 is about to need. Job 4 is gone by then.
node box
user1: reserve --gpus 4 --for 4h
user1: submit --gpus 2 --time 1h
user1: submit --gpus 4 --time 1h --reservation r1
user1: submit --gpus 1
user1: submit --gpus 1 --time 30m
job 3 idle
job 4 running in r1
at 09:00
job 2 running started 09:00
