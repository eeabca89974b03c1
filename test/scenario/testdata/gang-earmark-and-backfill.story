# The earmark holds on the idle node too, where only what ends in time may start.
node box1
node box2
policy
  queue: easy
user1: submit --gpus 4 --time 2h
user2: submit --nodes 2 --gpus 4 --time 1h
user3: submit --gpus 1 --time 2h1s
user3: submit --gpus 1 --time 2h
user3: submit --gpus 1
job 2 idle expected 10:00:30
job 3 idle expected 11:01
job 4 running on box2
job 5 idle
calendar earmark 2.0 10:00:30 11:01
at 10:00
job 2 running started 10:00 on box1,box2
at 11:00
job 2 failed ended 11:00 reason "time limit of 1h reached"
